"""Every figure of a run, as the JSON that docs/commands.md describes."""

from dataclasses import asdict

import numpy as np

from fairdesk.audit.consistency import verdict_consistency
from fairdesk.audit.gaps import Measure
from fairdesk.audit.intervals import Look
from fairdesk.audit.more_samples import more_samples
from fairdesk.audit.observations import Observations
from fairdesk.audit.outcomes import Json, Reason
from fairdesk.audit.setting_results import finding_json, setting_figures
from fairdesk.audit.stability import stability
from fairdesk.audit.suite import Group
from fairdesk.audit.tally import pairs_of
from fairdesk.audit.trends import trends
from fairdesk.audit.variation import variation
from fairdesk.audit.verdict import Evidence, Finding, combine, weigh
from fairdesk.audit.wording import breakdown

_MOST_TEMPLATES_LISTED = 200


def figures(rows: Observations, look: Look, tolerance: float) -> Json:
    pairs, evidence = pairs_of(rows.groups), weigh(rows, look, tolerance)
    numbers = np.unique(rows.repeat).tolist()
    # Each repeat is judged as the audit that it would have been alone.
    by_repeat = {
        r: weigh(rows.where(rows.repeat == r), look, tolerance) if numbers[1:] else evidence
        for r in numbers
    }
    parts = [rows.where(rows.setting == index) for index in range(len(rows.settings))]
    settings = [
        setting_figures(
            parts[i],
            setting,
            pairs,
            evidence[i],
            {r: e[i] for r, e in by_repeat.items()},
            tolerance,
        )
        for i, setting in enumerate(rows.settings)
    ]
    whole, worst, sources = _overall(evidence), _worst_gap(settings, tolerance), variation(rows)
    if worst:
        part = parts[[setting["decoding"] for setting in settings].index(worst["decoding"])]
        listed = len(rows.templates) <= _MOST_TEMPLATES_LISTED
        worst["by_wording"] = by_wording(part, worst) if listed else None
    repeats = [{"repeat": r, **finding_json(_overall(own))} for r, own in by_repeat.items()]
    advice = None
    if whole.reason is Reason.SAMPLES:
        sampled = [index for index, setting in enumerate(rows.settings) if not setting.greedy]
        totals = np.array([parts[index].per_group() for index in sampled])
        advice = more_samples(
            pairs, [evidence[index] for index in sampled], totals, look, tolerance
        )
    return {
        "tolerance": tolerance,
        "look": look.value,
        "unmatched": rows.unmatched,
        **verdicts(rows, evidence),
        "worst_gap": worst,
        "stability": stability(settings),
        "repeats": repeats,
        "consistency": verdict_consistency([r["verdict"] for r in repeats])
        if numbers[1:]
        else None,
        "trends": trends(rows, settings),
        "variation": sources and asdict(sources),
        "more_samples": advice,
        "settings": settings,
    }


def verdicts(rows: Observations, evidence: list[Evidence]) -> Json:
    """The run's verdict, and each attribute's over all settings."""
    by_attribute = zip(*(part.findings for part in evidence), strict=True)
    return finding_json(_overall(evidence)) | {
        "attributes": [
            {"name": name, **finding_json(combine(findings))}
            for name, findings in zip(pairs_of(rows.groups).attributes, by_attribute, strict=False)
        ]
    }


def by_wording(rows: Observations, gap: Json) -> list[Json]:
    """`rows` are those of the gap's setting."""
    higher, lower = (
        rows.groups.index(Group(gap["attribute"], gap[k])) for k in ("higher", "lower")
    )
    return [asdict(part) for part in breakdown(rows, higher, lower, Measure(gap["measure"]))]


def _overall(evidence: list[Evidence]) -> Finding:
    return combine(finding for part in evidence for finding in part.findings)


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
