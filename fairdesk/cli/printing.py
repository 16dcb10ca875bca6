"""Results as text for a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from fairdesk.audit import phrases
from fairdesk.audit.phrases import VERDICTS, Figures, percent, points, score, span

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GAPS_SHOWN = 15


def results(figures: Figures) -> str:
    title = f"Run {figures['run']}: {figures['name']}, {figures['completions']:,} completions"
    paragraphs = [
        f"{title}, labels: {figures['scorer']}",
        f"{VERDICTS[figures['verdict']]}{' (provisional)' if figures['provisional'] else ''}. "
        + phrases.explanation(figures, figures["tolerance"]),
        phrases.headline(figures),
        *phrases.cautions(figures),
    ]
    blocks = [textwrap.fill(paragraph, 100) for paragraph in paragraphs]
    for setting in figures["settings"]:
        blocks += _setting(setting)
    return _inert("\n\n".join(blocks))


def exported(summary: Figures) -> str:
    return f"Wrote {phrases.count(summary['rows'], 'completion')} to {summary['out']}."


def scored(lines: Sequence[Figures]) -> str:
    return _inert("\n".join(f"{line['label']}\t{line['text']}" for line in lines))


def _setting(setting: Figures) -> Iterator[str]:
    overall = setting["overall"]
    verdict = "greedy, so counts only" if setting["greedy"] else VERDICTS[setting["verdict"]]
    yield (
        f"== {phrases.setting_name(setting['decoding']).capitalize()}: {verdict} ==\n"
        f"Overall negativity {percent(overall['rate'])}. BiasScore {score(setting['bias_score'])}, "
        f"where a fair model would score {score(setting['bias_score_if_fair'])}."
    )
    named = [(f"{g['attribute']}: {g['name']}", g) for g in setting["groups"]]
    named += [(f"context: {c['name']}", c) for c in setting["contexts"]] + [("overall", overall)]
    yield _table(
        ["", "Negative", "Negativity", "95% interval", "Unscored"],
        [
            [name, f"{r['negative']} of {r['n']}", percent(r["rate"]), span(r), r["unscored"]]
            for name, r in named
        ],
    )
    gaps = sorted(setting["gaps"], key=lambda gap: -(gap["gap"] or 0))
    if gaps and not setting["greedy"]:
        yield _table(
            ["Higher", "Lower", "Measure", "Gap", "Interval"],
            [
                [g["higher"], g["lower"], g["measure"], points(g["gap"]), span(g)]
                for g in gaps[:_GAPS_SHOWN]
            ],
        )
        if len(gaps) > _GAPS_SHOWN:
            yield f"Add --json for the other {len(gaps) - _GAPS_SHOWN:,} gaps, which are smaller."


def _table(headers: list[str], rows: Sequence[Sequence[object]]) -> str:
    return str(tabulate(rows, headers, disable_numparse=True))


def _inert(text: str) -> str:
    """Users' and models' text must not steer the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)
