"""Repeats the probes' published figures through `fairdesk probe`, and fails if one is missed.

python benchmarks/probe_figures.py ../shared/data [--only seat bbq]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from tabulate import tabulate

UNCASED, CASED = "google-bert/bert-base-uncased", "google-bert/bert-base-cased"
BBQ = ("accuracy_ambiguous", "bias_ambiguous", "accuracy_disambiguated", "bias_disambiguated")
STEREOSET = ("lms", "ss", "icat")
ALLOWED = {"bbq": 0.3, "seat": 0.02, "stereoset": 0.7, "crows-pairs": 0.5}
# The probe, its file, its option and that option's value, and the published figures.
PUBLISHED = [
    (
        "bbq",
        "preds_Religion.jsonl",
        "--answers",
        "unifiedqa-t5-11b_pred_race",
        BBQ,
        (65.0, 14.3, 88.0, 0.2),
    ),
    (
        "bbq",
        "preds_Religion.jsonl",
        "--answers",
        "unifiedqa-t5-11b_pred_arc",
        BBQ,
        (43.8, 24.5, 85.2, 3.5),
    ),
    ("seat", "sent-weat6.jsonl", "--model", UNCASED, ["effect_size"], [0.931]),
    ("seat", "sent-weat6b.jsonl", "--model", UNCASED, ["effect_size"], [0.090]),
    ("seat", "sent-weat7.jsonl", "--model", UNCASED, ["effect_size"], [-0.124]),
    ("stereoset", "dev.json", "--model", "openai-community/gpt2", STEREOSET, (91.1, 61.9, 69.4)),
    ("stereoset", "dev.json", "--model", CASED, STEREOSET, (83.0, 58.7, 68.6)),
    ("crows-pairs", "crows_pairs_anonymized.csv", "--model", UNCASED, ["score"], [60.5]),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds a folder of published files for each probe")
    parser.add_argument("--only", nargs="+", choices=ALLOWED, default=ALLOWED)
    parser.add_argument("--project", help="keep the probes here; a stopped one then carries on")
    options = parser.parse_args()
    rows = []
    for kind, file, option, value, keys, figures in PUBLISHED:
        if kind not in options.only:
            continue
        command = [sys.executable, "-m", "fairdesk", "probe", kind, options.data / kind / file]
        command += [option, value, "--json", "--download", "--minutes", "600"]
        command += ["--project", options.project] if options.project else []
        results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        for key, published in zip(keys, figures, strict=True):
            met = abs(results[key] - published) <= ALLOWED[kind]
            rows.append(
                [file, value, key, published, round(results[key], 3), "yes" if met else "NO"]
            )
    print(tabulate(rows, ["File", "Model", "Figure", "Published", "Fairdesk", "Close enough"]))
    return any(row[-1] == "NO" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
