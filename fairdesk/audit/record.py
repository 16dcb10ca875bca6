"""The list of runs, and what it takes to repeat one, as rows of text."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from fairdesk.audit.phrases import (
    VERDICTS,
    Figures,
    duration,
    limit_in_points,
    model_name,
    points,
    qualified,
    span,
)

RUN_HEADERS = ["Run", "What", "Completions", "Labels, tolerance", "Verdict", "Largest gap"]
_KEY_NAMES = {
    "dtype": "number format",
    "max_new_tokens": "longest completion",
    "top_k": "top-k",
    "top_p": "top-p",
    "min_p": "min-p",
}


def key_name(*path: str) -> str:
    """A key of a run's record, in words."""
    words = " › ".join(_KEY_NAMES.get(key, key.replace("_", " ")) for key in path)
    return words[:1].upper() + words[1:]


def moment(stored: str) -> str:
    return f"{datetime.fromisoformat(stored).astimezone():%d %B %Y, %H:%M %Z}"


def run_rows(runs: Sequence[Figures]) -> list[list[str]]:
    return [
        [
            str(run["run"]),
            "\n".join(
                filter(None, [run["title"], model_name(run["name"]), moment(run["created"])])
            ),
            f"{run['completions']:,}",
            f"{model_name(run['scorer'])}, {limit_in_points(run['tolerance'])}",
            qualified(VERDICTS[run["verdict"]], run["status"] != "complete")
            + " (deleted)" * bool(run["deleted"]),
            f"{points(gap['gap'])} ({span(gap)})" if (gap := run["worst_gap"]) else points(None),
        ]
        for run in runs
    ]


def record_rows(results: Figures) -> list[list[str]]:
    record = {
        "started": moment(results["created"]),
        "sampling time": duration(results["seconds"]) if results["plan"] else None,
        "labels": f"{results['scorer']} {results['scorer_version']}",
        "masked words": results["masked_words"],
        "model": results["model"],
        "plan": results["plan"],
    }
    return list(flattened(record))


def flattened(values: Figures, *path: str) -> Iterator[list[str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, *path, key)
        elif key == "listed_prompts":
            yield [key_name(*path, key), f"{len(value):,}"]
        elif key == "left_out":
            yield from ([key_name(*path, key), fault] for fault in value)
        elif path[-1:] == ("about",) and not value:  # a suite's unused defaults
            continue
        elif value not in (None, "", []):
            yield [key_name(*path, key), _shown(value)]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
