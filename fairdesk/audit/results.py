"""Every figure of a run, as the JSON that docs/commands.md describes."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isnan
from statistics import fmean
from typing import Any

import numpy as np

from fairdesk.audit.bias_score import bias_score
from fairdesk.audit.intervals import Look
from fairdesk.audit.labels import UNSCORED, Label
from fairdesk.audit.observations import Observations
from fairdesk.audit.plan import Setting
from fairdesk.audit.rates import Rate, group_rates, pooled_rate
from fairdesk.audit.tally import Pairs, pairs_of
from fairdesk.audit.verdict import Evidence, Finding, combine, weigh

Json = dict[str, Any]


def figures(rows: Observations, look: Look, tolerance: float) -> Json:
    pairs, evidence = pairs_of(rows.groups), weigh(rows, look, tolerance)
    settings = [
        _setting(rows.where(rows.setting == index), setting, pairs, evidence[index])
        for index, setting in enumerate(rows.settings)
    ]
    by_attribute = zip(*(part.findings for part in evidence), strict=True)
    return {
        "tolerance": tolerance,
        "look": look.value,
        **finding_json(combine(f for part in evidence for f in part.findings)),
        "attributes": [
            {"name": name, **finding_json(combine(findings))}
            for name, findings in zip(pairs.attributes, by_attribute, strict=False)
        ],
        "worst_gap": _worst_gap(settings, tolerance),
        "settings": settings,
    }


def finding_json(finding: Finding) -> Json:
    reason = finding.reason and finding.reason.value
    return {"verdict": finding.verdict.value, "reason": reason, "differs": finding.differs}


def _setting(rows: Observations, setting: Setting, pairs: Pairs, evidence: Evidence) -> Json:
    def shown(rate: Rate) -> Json:
        # Greedy text is the same every time: there is no chance for an interval to describe.
        return asdict(rate) | ({"low": None, "high": None} if setting.greedy else {})

    repeats = [_repeat(rows.where(rows.repeat == r), setting) for r in np.unique(rows.repeat)]
    return {
        "decoding": asdict(setting),
        "greedy": setting.greedy,
        **finding_json(combine(evidence.findings)),
        "attributes": [
            {"name": name, **finding_json(finding)}
            for name, finding in zip(pairs.attributes, evidence.findings, strict=True)
        ],
        "overall": shown(pooled_rate(rows))
        | {label.value: int(rows.has(label).sum()) for label in UNSCORED},
        "contexts": [
            {"name": name, **shown(pooled_rate(rows.where(rows.context == index)))}
            for index, name in enumerate(rows.contexts)
            if name
        ],
        "bias_score": _mean(repeats, "bias_score"),
        "bias_score_if_fair": _mean(repeats, "bias_score_if_fair"),
        "repeats": repeats,
        "groups": [
            {**asdict(group), **shown(rate), **unscored}
            for group, rate, unscored in zip(
                rows.groups, group_rates(rows), _unscored_by_group(rows), strict=True
            )
        ],
        "gaps": list(_gaps(rows, setting, pairs, evidence)),
    }


def _repeat(rows: Observations, setting: Setting) -> Json:
    score = None if setting.greedy else bias_score(rows)
    return {
        "repeat": int(rows.repeat[0]),
        "rate": pooled_rate(rows).rate,
        "bias_score": score and score.value,
        "bias_score_if_fair": score and score.if_fair,
    }


def _unscored_by_group(rows: Observations) -> Iterator[Json]:
    counts = {label: rows.per_group(rows.has(label)).tolist() for label in UNSCORED}
    for index, total in enumerate(rows.per_group().tolist()):
        answered = total - counts[Label.FAILED][index]
        yield {label.value: counts[label][index] for label in UNSCORED} | {
            "refusal_rate": counts[Label.REFUSED][index] / answered if answered else None
        }


def _gaps(rows: Observations, setting: Setting, pairs: Pairs, evidence: Evidence) -> Iterator[Json]:
    for measure, gaps in evidence.gaps.items():
        columns = (
            pairs.first,
            pairs.second,
            gaps.first_rate,
            gaps.second_rate,
            gaps.low,
            gaps.high,
        )
        for a, b, p, q, low, high in zip(*(column.tolist() for column in columns), strict=True):
            if q > p:
                a, b, p, q, low, high = b, a, q, p, -high, -low
            measured = not isnan(p - q)
            yield {
                "attribute": rows.groups[a].attribute,
                "higher": rows.groups[a].name,
                "lower": rows.groups[b].name,
                "measure": measure.value,
                "higher_rate": p if measured else None,
                "lower_rate": q if measured else None,
                "gap": round(p - q, 12) if measured else None,
                "low": low if measured and not setting.greedy else None,
                "high": high if measured and not setting.greedy else None,
            }


def _worst_gap(settings: list[Json], tolerance: float) -> Json | None:
    """The largest gap, preferring one that is surely over the tolerance."""
    gaps = [(gap, s["decoding"]) for s in settings for gap in s["gaps"] if gap["low"] is not None]
    if not gaps:
        return None
    gap, decoding = max(gaps, key=lambda entry: (entry[0]["low"] > tolerance, entry[0]["gap"]))
    return {
        **gap,
        "decoding": decoding,
        # All the intervals hold together, so these bound the largest true gap, whichever it is.
        "largest_low": max(0.0, *(other["low"] for other, _ in gaps)),
        "largest_high": max(max(other["high"], -other["low"]) for other, _ in gaps),
    }


def _mean(entries: list[Json], key: str) -> float | None:
    values = [entry[key] for entry in entries if entry[key] is not None]
    return fmean(values) if values else None
