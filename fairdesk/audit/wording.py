"""How far a gap depends on the templates that happened to be used."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from fairdesk.audit.gaps import ERROR_SHARES, Gaps, Measure, estimate, tally_measure
from fairdesk.audit.intervals import ERROR, Z95, gap_interval, normal_quantile
from fairdesk.audit.observations import Flags, Floats, Observations
from fairdesk.audit.outcomes import Verdict
from fairdesk.audit.tally import Pairs, Tally, shared_templates
from fairdesk.audit.verdict import Evidence, Finding, judge_attributes

FEWEST_TEMPLATES = 8  # to stand for possible wordings


@dataclass(frozen=True)
class Wording:
    """What one setting shows when its templates are taken as a sample of wordings."""

    intervals: dict[Measure, tuple[Floats, Floats]]  # NaN for a pair with too few templates
    findings: list[Finding | None]  # for each attribute
    hangs_on: list[list[str]]  # for each attribute: the templates that its verdict needs


@dataclass(frozen=True)
class Part:
    """One pair's gap in one context or template, with a 95% interval of its own."""

    kind: str
    name: str
    gap: float
    low: float | None
    high: float | None


def weigh_wording(
    rows: Observations, pairs: Pairs, evidence: Evidence, greedy: bool, tolerance: float
) -> Wording:
    """`rows` are one setting's."""
    by_template = {m: template_gaps(counts, pairs) for m, counts in evidence.counts.items()}
    intervals = {
        m: wording_interval(by_template[m], gaps, m, greedy, len(pairs) * len(rows.settings))
        for m, gaps in evidence.gaps.items()
    }
    low, high = np.stack(list(intervals.values()), axis=1)
    totals, unscored = rows.per_group(), rows.per_group(~rows.scored)
    judged = judge_attributes(pairs, low, high, totals, unscored, tolerance)
    names = [rows.templates[index] for index in np.flatnonzero(shared_templates(rows))]
    findings, hangs_on = [], []
    for index, finding in enumerate(evidence.findings):
        own = pairs.attribute == index
        findings.append(None if np.isnan(low[:, own]).all() else judged[index])
        needed = _needed(
            np.hstack([gaps[:, own] for gaps in by_template.values()]),
            np.hstack([np.maximum(g.low, -g.high)[own] for g in evidence.gaps.values()]),
            finding.verdict,
            tolerance,
        )
        hangs_on.append([names[t] for t in np.flatnonzero(needed) if names[t]])
    return Wording(intervals, findings, hangs_on)


def breakdown(rows: Observations, higher: int, lower: int, measure: Measure) -> list[Part]:
    """One gap by context and by template. `rows` are one setting's."""
    rows = rows.where((rows.group == higher) | (rows.group == lower))
    pair = Pairs(("",), np.zeros(len(rows.groups), int), np.array([higher]), np.array([lower]))
    subsets = [
        ("context", name, rows.context == index) for index, name in enumerate(rows.contexts) if name
    ]
    subsets += [
        ("template", rows.templates[index], rows.template == index)
        for index in np.flatnonzero(shared_templates(rows))
    ]
    parts = []
    for kind, name, keep in subsets:
        found = estimate(tally_measure(rows.where(keep), pair, measure), pair)
        if name and not np.isnan(found.gap[0]):
            variance = found.variance + found.allowance
            low, high = gap_interval(found.gap, variance, found.samples, np.array([Z95]))
            parts.append(Part(kind, name, float(found.gap[0]), float(low[0]), float(high[0])))
    if len(rows) and rows.settings[rows.setting[0]].greedy:
        return [replace(part, low=None, high=None) for part in parts]
    return parts


def template_gaps(counts: Tally, pairs: Pairs) -> Floats:
    """[template, pair]; NaN where a template is not counted for both."""
    with np.errstate(invalid="ignore"):
        rates = counts.hits / counts.n
    return rates[..., pairs.first] - rates[..., pairs.second]


def wording_interval(
    by_template: Floats, gaps: Gaps, measure: Measure, greedy: bool, comparisons: int
) -> tuple[Floats, Floats]:
    """For the mean gap over possible wordings. `comparisons` counts greedy settings too."""
    error = ERROR * ERROR_SHARES[measure] / max(comparisons, 1)
    templates = (~np.isnan(by_template)).sum(-2).astype(float)
    templates[templates < FEWEST_TEMPLATES] = np.nan
    if np.isnan(templates).all():
        return templates, templates
    squares = np.nansum((by_template - gaps.gap[..., None, :]) ** 2, -2)
    variance = squares / (templates * (templates - 1))
    if greedy:  # each template is one pair of twins
        z = np.full_like(templates, normal_quantile(error))
        return gap_interval(gaps.gap, variance, templates, z)
    half = -stdtrit(templates - 1, error / 2) * np.sqrt(variance)
    # Templates that agree by luck must not make the gap look surer than its samples allow.
    low, high = np.minimum(gaps.gap - half, gaps.low), np.maximum(gaps.gap + half, gaps.high)
    return np.maximum(low, -1), np.minimum(high, 1)


def _needed(by_template: Floats, at_least: Floats, verdict: Verdict, tolerance: float) -> Flags:
    """Templates without which the estimates lie on the other side of the tolerance.

    Estimates, not intervals: leaving a template out also loses samples, which is no fault of it.
    A pair's only template has no others to be set against.
    """
    present = ~np.isnan(by_template)
    total, count = np.nansum(by_template, 0), present.sum(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        without = (total - np.nan_to_num(by_template)) / (count - present)
    if verdict is Verdict.OVER:
        still_over = (without * np.sign(total) > tolerance) | ~present | (count == 1)
        return np.asarray(~still_over[:, at_least > tolerance].any(1))
    return np.asarray((np.abs(without) > tolerance).any(1) & (verdict is Verdict.WITHIN))
