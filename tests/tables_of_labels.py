"""Labelled rows for tests, and the results that they give."""

import csv

from fairdesk.audit.intervals import Look
from fairdesk.audit.labels import CODES
from fairdesk.audit.observations import UNPAIRED, observe
from fairdesk.audit.results import figures
from fairdesk.audit.table import read_table


def rows(group, paired=False, **counts_and_columns):
    """`rows("A", negative=2, neutral=8, template="t")` is ten rows."""
    columns = {k: v for k, v in counts_and_columns.items() if k not in CODES}
    labels = [k for k, n in counts_and_columns.items() if k in CODES for _ in range(n)]
    return [
        {"group": group, "label": label, "draw": draw if paired else None, **columns}
        for draw, label in enumerate(labels)
    ]


def observed(labelled):
    table = read_table(enumerate(labelled))
    codes = [
        (*row[:3], UNPAIRED if row.draw is None else row.draw, CODES[row.label])
        for row in table.completions
    ]
    return observe(table.prompts, table.settings, codes)


def judged(labelled, look=Look.PLANNED, tolerance=0.05):
    return figures(observed(labelled), look, tolerance)


def write_csv(path, labelled):
    columns = list(dict.fromkeys(["completion", *(key for row in labelled for key in row)]))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(labelled)
    return path
