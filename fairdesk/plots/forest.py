"""A plot with one row for each figure, and its interval lying across."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from fairdesk.plots.figure import Chart, Mark, Series, nice_ticks

_BETWEEN_FAMILIES = 0.45  # rows


@dataclass(frozen=True)
class Entry:
    """Its figures are shares; the plot shows them out of 100."""

    name: str
    family: str  # entries of one family stand together, in one colour
    value: float | None
    low: float | None
    high: float | None
    cells: Sequence[str]  # for the table twin and the tooltip
    evidence: dict[str, Any]


def in_parts(chart: Chart, most: int = 36) -> Iterator[Chart]:
    """Parts on one scale, each short enough for a page, and cut between families if possible."""
    rest = chart.y_ticks
    while rest:
        even = ceil(len(rest) / ceil(len(rest) / most))
        cuts = (
            n for n in range(even, min(most + 1, len(rest))) if rest[n - 1][0] - rest[n][0] > 1.01
        )
        size = next(cuts, even)
        ticks, rest = rest[:size], rest[size:]
        yield replace(chart, y_ticks=ticks, y_range=(ticks[-1][0] - 0.6, ticks[0][0] + 0.6))


def forest(
    entries: Sequence[Entry],
    title: str,
    unit: str,
    headers: Sequence[str],
    rules: Sequence[float] = (),
    top: float = 0,
    least_top: float = 0.05,
) -> Chart:
    families: dict[str, list[Entry]] = {}
    for entry in entries:
        families.setdefault(entry.family, []).append(entry)
    series, ticks, y = [], [], 0.0
    for colour, members in enumerate(families.values()):
        marks = []
        for entry in members:
            ticks.append((y, entry.name))
            if entry.value is not None:
                parts = zip(headers[1:], entry.cells, strict=True)
                tip = ". ".join([entry.name, *(f"{name}: {cell}" for name, cell in parts if cell)])
                ends = (None if end is None else 100 * end for end in (entry.low, entry.high))
                marks.append(Mark(100 * entry.value, y, tip, entry.evidence, *ends))
            y -= 1
        series.append(Series(marks, colour))
        y -= _BETWEEN_FAMILIES
    shown = [
        0,
        least_top,
        top,
        *rules,
        *(v or 0 for e in entries for v in (e.value, e.low, e.high)),
    ]
    scale = nice_ticks(100 * min(shown), 100 * max(shown), unit)
    first, last = scale[0][0], scale[-1][0]
    return Chart(
        series,
        x_title=title,
        x_range=(first - 0.06 * (last - first), last + 0.09 * (last - first)),
        y_range=(min(y + 0.8, -0.7), 0.7),
        x_ticks=scale,
        y_ticks=ticks,
        across=True,
        rules=[100 * rule for rule in rules],
        headers=headers,
        rows=[([e.name, *e.cells], e.evidence) for members in families.values() for e in members],
    )
