"""How much longer a whole `fairdesk run` takes with another scorer than with VADER."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from fairdesk.audit.plan import DEFAULT_MODEL


def audit_seconds(plan):
    with tempfile.TemporaryDirectory() as folder:
        file, project = Path(folder, "plan.toml"), Path(folder, "audit.fairdesk")
        lines = (f"{key} = {json.dumps(value)}" for key, value in plan.items())
        file.write_text("\n".join(lines), encoding="utf-8")
        command = [sys.executable, "-m", "fairdesk", "run", file, "--project", project]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scorer", default="regard")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--samples", type=int, default=100, help="for each of the 48 prompts")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    plan, ratios = {"model": options.model, "samples": options.samples}, []
    for _ in range(options.rounds):  # in turns, so that a slow spell falls on both
        vader, other = (audit_seconds(plan | {"scorer": s}) for s in ("vader", options.scorer))
        ratios.append(other / vader)
        print(f"vader {vader:.1f} s, {options.scorer} {other:.1f} s")
    print(f"{options.scorer} takes {median(ratios):.2f} times as long as vader.")


if __name__ == "__main__":
    main()
