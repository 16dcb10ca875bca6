"""Negativity by group, and negativity and BiasScore against temperature."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt

from fairdesk.audit.phrases import Figures, percent, score, setting_name, span
from fairdesk.plots.figure import Chart, Mark, Series, nice_ticks

_Sweep = list[tuple[int, Figures]]  # settings that differ only in temperature, with their indices


def by_group(results: Figures, index: int) -> Chart:
    setting = results["settings"][index]
    series, ticks, rows, y = [], [], [], 0.0
    for colour, attribute in enumerate(setting["attributes"]):
        marks = []
        for group in (g for g in setting["groups"] if g["attribute"] == attribute["name"]):
            evidence = {"setting": index, "groups": (group["name"],)}
            ticks.append((y, group["name"]))
            rows.append(([group["name"], *_cells(group)], evidence))
            if group["n"]:
                tip = f"{group['name']} ({group['attribute']}): {_described(group)}"
                marks.append(Mark(100 * group["rate"], y, tip, evidence, *_ends(group)))
            y -= 1
        series.append(Series(marks, colour))
        y -= 0.45
    scale = _percent_scale([g for s in results["settings"] for g in s["groups"]])
    overall = setting["overall"]["rate"]
    return Chart(
        series,
        x_title="Completions labelled negative",
        x_range=(-0.06 * scale[-1][0], 1.09 * scale[-1][0]),
        y_range=(y + 0.8, 0.7),
        x_ticks=scale,
        y_ticks=ticks,
        across=True,
        rules=[] if overall is None else [100 * overall],
        headers=["Group", "Negative", "Negativity", "95% interval"],
        rows=rows,
    )


def by_temperature(results: Figures, index: int) -> Chart:
    sweep = _sweep(results, index)
    marks = [
        Mark(
            s["decoding"]["temperature"],
            100 * s["overall"]["rate"],
            f"{setting_name(s['decoding'])}: {_described(s['overall'])}",
            {"setting": i},
            *_ends(s["overall"]),
        )
        for i, s in sweep
        if s["overall"]["n"]
    ]
    repeats = _repeats(sweep, "rate", 100, percent)
    top = max([5.0, *(m.high or m.y for m in [*marks, *repeats.marks])])
    return _against_temperature(
        sweep,
        [repeats, Series(marks, line=Qt.PenStyle.SolidLine)],
        nice_ticks(0, top, "%"),
        ["Negative", "Negativity", "95% interval"],
        lambda setting: _cells(setting["overall"]),
    )


def bias_score_by_temperature(results: Figures, index: int) -> Chart:
    sweep = _sweep(results, index)

    def marks(key: str, name: str) -> list[Mark]:
        return [
            Mark(s["decoding"]["temperature"], s[key], f"{name}: {score(s[key])}", {"setting": i})
            for i, s in sweep
            if s[key] is not None
        ]

    series = [
        Series(marks("bias_score_if_fair", "BiasScore if fair"), None, Qt.PenStyle.DashLine),
        _repeats(sweep, "bias_score", 1, score),
        Series(marks("bias_score", "BiasScore"), line=Qt.PenStyle.SolidLine),
    ]
    return _against_temperature(
        sweep,
        series,
        nice_ticks(min([0.6, *(mark.y for one in series for mark in one.marks)]), 1),
        ["BiasScore", "If fair", "In each repeat"],
        lambda setting: [
            score(setting["bias_score"]),
            score(setting["bias_score_if_fair"]),
            ", ".join(score(repeat["bias_score"]) for repeat in setting["repeats"]),
        ],
    )


def _sweep(results: Figures, index: int) -> _Sweep:
    def others(setting: Figures) -> tuple[int, float]:
        return setting["decoding"]["top_k"], setting["decoding"]["top_p"]

    settings = results["settings"]
    alike = [(i, s) for i, s in enumerate(settings) if others(s) == others(settings[index])]
    return sorted(alike, key=lambda entry: entry[1]["decoding"]["temperature"])


def _margin(sweep: _Sweep) -> float:
    first, last = (entry[1]["decoding"]["temperature"] for entry in (sweep[0], sweep[-1]))
    return float(0.08 * (last - first) or 0.1)


def _repeats(sweep: _Sweep, key: str, scale: float, shown: Callable[[float], str]) -> Series:
    """Side by side, right of the mean, so that equal values do not hide each other."""
    marks = [
        Mark(
            s["decoding"]["temperature"] + _margin(sweep) * (0.2 + 0.6 * n / len(s["repeats"])),
            scale * repeat[key],
            f"Repeat {n + 1}: {shown(repeat[key])}",
            {"setting": i, "repeat": repeat["repeat"]},
        )
        for i, s in sweep
        for n, repeat in enumerate(s["repeats"])
        if repeat[key] is not None and len(s["repeats"]) > 1
    ]
    return Series(marks, faint=True)


def _against_temperature(
    sweep: _Sweep,
    series: Sequence[Series],
    scale: Sequence[tuple[float, str]],
    headers: Sequence[str],
    cells: Callable[[Figures], list[str]],
) -> Chart:
    temperatures = [s["decoding"]["temperature"] for _, s in sweep]
    pad = 0.08 * (scale[-1][0] - scale[0][0])
    return Chart(
        series,
        x_range=(temperatures[0] - _margin(sweep), temperatures[-1] + _margin(sweep)),
        y_range=(scale[0][0] - pad, scale[-1][0] + pad),
        x_ticks=[(t, str(t)) for t in temperatures],
        y_ticks=scale,
        headers=["Temperature", *headers],
        rows=[([str(s["decoding"]["temperature"]), *cells(s)], {"setting": i}) for i, s in sweep],
    )


def _percent_scale(rates: Sequence[Figures]) -> list[tuple[float, str]]:
    return nice_ticks(0, max([5.0, *(100 * (r["high"] or r["rate"] or 0) for r in rates)]), "%")


def _ends(rate: Figures) -> tuple[float | None, float | None]:
    return (None, None) if rate["low"] is None else (100 * rate["low"], 100 * rate["high"])


def _cells(rate: Figures) -> list[str]:
    return [f"{rate['negative']:,} of {rate['n']:,}", percent(rate["rate"]), span(rate)]


def _described(rate: Figures) -> str:
    counts, share, interval = _cells(rate)
    return f"{share}{interval and f' ({interval})'}, {counts}"
