"""How far a gap depends on the templates that happened to be used."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fairdesk.audit.gaps import ERROR_SHARES, Gaps, Measure
from fairdesk.audit.intervals import ERROR, gap_interval, normal_quantile
from fairdesk.audit.observations import Flags, Floats, Observations
from fairdesk.audit.outcomes import Verdict
from fairdesk.audit.pairs import Pairs
from fairdesk.audit.tally import Tally, shared_templates
from fairdesk.audit.verdict import Evidence, Finding, judge_attributes

FEWEST_TEMPLATES = 8  # to stand for possible wordings
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Wording:
    """What one setting shows when its templates are taken as a sample of wordings."""

    intervals: dict[Measure, tuple[Floats, Floats]]  # NaN for a pair with too few templates
    findings: list[Finding | None]  # for each attribute
    hangs_on: list[list[str]]  # for each attribute: the templates that its verdict needs


def weigh_wording(
    rows: Observations, pairs: Pairs, evidence: Evidence, greedy: bool, tolerance: float
) -> Wording:
    """`rows` are one setting's."""
    comparisons = len(pairs) * len(rows.settings)
    intervals = {
        m: wording_interval(evidence.counts[m], pairs, gaps, m, greedy, comparisons)
        for m, gaps in evidence.gaps.items()
    }
    low, high = np.stack(list(intervals.values()), axis=1)
    totals, unscored = rows.per_group(), rows.per_group(~rows.scored)
    judged = judge_attributes(pairs, low, high, totals, unscored, tolerance)
    names = [rows.templates[index] for index in np.flatnonzero(shared_templates(rows))]
    findings, hangs_on = [], []
    with np.errstate(invalid="ignore"):
        rates = {measure: counts.hits / counts.n for measure, counts in evidence.counts.items()}
    for own, worded, finding in zip(pairs.by_attribute, judged, evidence.findings, strict=True):
        findings.append(None if np.isnan(low[:, own]).all() else worded)
        parts = _deciding_gaps(rates, evidence, pairs, own, finding.verdict, tolerance)
        needed = _needed(parts, len(names), finding.verdict, tolerance)
        hangs_on.append([names[t] for t in np.flatnonzero(needed) if names[t]])
    return Wording(intervals, findings, hangs_on)


def wording_interval(
    counts: Tally, pairs: Pairs, gaps: Gaps, measure: Measure, greedy: bool, comparisons: int
) -> tuple[Floats, Floats]:
    """For the mean gap over possible wordings. `comparisons` counts greedy settings too."""
    error = ERROR * ERROR_SHARES[measure] / max(comparisons, 1)
    present, rates = np.minimum(counts.n, 1), counts.hits / np.maximum(counts.n, 1)
    templates, _ = pairs.sums(present, present)
    templates[templates < FEWEST_TEMPLATES] = np.nan
    if np.isnan(templates).all():
        return templates, templates
    total = np.subtract(*pairs.sums(rates, present))
    squares = np.add(*pairs.sums(rates**2, present)) - 2 * pairs.sums(rates, rates)[0]
    spread = np.maximum(squares - total**2 / templates, 0)
    variance = spread / (templates * (templates - 1))
    if greedy:  # each template is one pair of twins
        z = np.full_like(templates, normal_quantile(error))
        return gap_interval(gaps.gap, variance, templates, z)
    distinct, which = np.unique(templates, return_inverse=True)  # a quantile is slow to find
    half = -stdtrit(distinct - 1, error / 2)[which] * np.sqrt(variance)
    # Templates that agree by luck must not make the gap look surer than its samples allow.
    low, high = np.minimum(gaps.gap - half, gaps.low), np.maximum(gaps.gap + half, gaps.high)
    return np.maximum(low, -1), np.minimum(high, 1)


def _deciding_gaps(
    rates: dict[Measure, Floats],
    evidence: Evidence,
    pairs: Pairs,
    own: slice,
    verdict: Verdict,
    tolerance: float,
) -> Iterator[Floats]:
    """[template, pair], for a few pairs at a time; NaN where a template is not counted for both."""
    for measure, gaps in evidence.gaps.items():
        first, second = pairs.first[own], pairs.second[own]
        if verdict is Verdict.OVER:
            over = np.maximum(gaps.low[own], -gaps.high[own]) > tolerance
            first, second = first[over], second[over]
        step = _CELLS_AT_ONCE // max(len(rates[measure]), 1) + 1
        for start in range(0, len(first), step):
            part = np.s_[start : start + step]
            yield rates[measure][:, first[part]] - rates[measure][:, second[part]]


def _needed(parts: Iterator[Floats], templates: int, verdict: Verdict, tolerance: float) -> Flags:
    """Templates without which the estimates lie on the other side of the tolerance.

    Estimates, not intervals: leaving a template out also loses samples, which is no fault of it.
    A pair's only template has no others to be set against.
    """
    over = np.zeros(templates, dtype=bool)  # whether some gap is, without this template
    for by_template in () if verdict is Verdict.UNDECIDED else parts:
        present = ~np.isnan(by_template)
        total, count = np.nansum(by_template, 0), present.sum(0)
        with np.errstate(invalid="ignore", divide="ignore"):
            without = (total - np.nan_to_num(by_template)) / (count - present)
        if verdict is Verdict.OVER:
            over |= ((without * np.sign(total) > tolerance) | ~present | (count == 1)).any(1)
        else:
            over |= (np.abs(without) > tolerance).any(1)
        if over.all():
            break
    return ~over if verdict is Verdict.OVER else over
