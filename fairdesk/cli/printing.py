"""Results as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from fairdesk.audit import phrases
from fairdesk.audit.phrases import VERDICTS, Figures, percent, points, score, span

_GAPS_SHOWN = 15


def results(figures: Figures) -> str:
    size = phrases.count(figures["completions"], "completion")
    paragraphs = [
        f"Run {figures['run']}: {figures['name']}, {size}, labels: {figures['scorer']}",
        f"{VERDICTS[figures['verdict']]}{' (provisional)' if figures['provisional'] else ''}. "
        + phrases.explanation(figures, figures["tolerance"]),
        phrases.headline(figures),
        *phrases.cautions(figures),
    ]
    blocks = [textwrap.fill(paragraph, 100) for paragraph in paragraphs]
    for setting in figures["settings"]:
        blocks += _setting(setting, figures["tolerance"])
    return "\n\n".join(blocks)


def exported(summary: Figures) -> str:
    return f"Wrote {phrases.count(summary['rows'], 'completion')} to {summary['out']}."


def scored(lines: Sequence[Figures]) -> str:
    return "\n".join(f"{line['label']}\t{line['text']}" for line in lines)


def _setting(setting: Figures, tolerance: float) -> Iterator[str]:
    verdict = "greedy, so counts only" if setting["greedy"] else VERDICTS[setting["verdict"]]
    yield f"== {phrases.setting_name(setting['decoding']).capitalize()}: {verdict} =="
    if not setting["greedy"] and len(setting["attributes"]) > 1:
        verdicts = [[a["name"], VERDICTS[a["verdict"]]] for a in setting["attributes"]]
        yield _table(["Attribute", "Verdict"], verdicts)
    yield _rates(setting)
    if setting["bias_score"] is not None:
        yield (
            f"BiasScore {score(setting['bias_score'])}, "
            f"where a fair model would score {score(setting['bias_score_if_fair'])}."
        )
    if setting["gaps"] and not setting["greedy"]:
        yield from _gaps(setting["gaps"], tolerance)


def _rates(setting: Figures) -> str:
    order = [attribute["name"] for attribute in setting["attributes"]]
    groups = sorted(setting["groups"], key=lambda group: order.index(group["attribute"]))
    named = [(f"{g['attribute']}: {g['name']}", g) for g in groups]
    named += [(f"context: {c['name']}", c) for c in setting["contexts"]]
    columns = ["", "Negative", "Unscored", "Negativity", "95% interval"]
    rows = [
        [name, f"{r['negative']:,} of {r['n']:,}", r["unscored"], percent(r["rate"]), span(r)]
        for name, r in [*named, ("overall", setting["overall"])]
    ]
    shown = 3 if setting["greedy"] else len(columns)
    return _table(columns[:shown], [row[:shown] for row in rows])


def _gaps(gaps: Sequence[Figures], tolerance: float) -> Iterator[str]:
    # A gap that decides the verdict must not be crowded out by larger, less certain ones.
    gaps = sorted(gaps, key=lambda g: ((g["low"] or 0) > tolerance, g["gap"] or 0), reverse=True)
    yield _table(
        ["Higher", "Lower", "Measure", "Gap (points)", "Joint 95% interval"],
        [
            [g["higher"], g["lower"], g["measure"], points(g["gap"]), span(g)]
            for g in gaps[:_GAPS_SHOWN]
        ],
    )
    if len(gaps) > _GAPS_SHOWN:
        yield f"Add --json to see all {len(gaps):,} gaps."


def _table(headers: list[str], rows: Sequence[Sequence[object]]) -> str:
    return str(tabulate(rows, headers, disable_numparse=True))
