"""Gaps between groups, with intervals that all hold together."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from fairdesk.audit.intervals import Look, critical_value, gap_interval
from fairdesk.audit.labels import Label
from fairdesk.audit.observations import Flags, Floats, Observations
from fairdesk.audit.tally import Pairs, Tally, tally


class Measure(StrEnum):
    NEGATIVITY = "negativity"
    REFUSAL = "refusal"


# Fixed in advance: a split that depended on whether refusals turned up would not be valid.
ERROR_SHARES = {Measure.NEGATIVITY: 0.8, Measure.REFUSAL: 0.2}


@dataclass(frozen=True)
class Estimates:
    """One entry a pair; NaN where a group has nothing to count."""

    first_rate: Floats
    second_rate: Floats
    variance: Floats
    allowance: Floats  # variance that the smaller group's rate may be hiding
    samples: Floats  # the effective sample size of the group that has fewer

    @property
    def gap(self) -> Floats:
        return self.first_rate - self.second_rate


@dataclass(frozen=True)
class Gaps(Estimates):
    low: Floats
    high: Floats


def counted_and_hit(rows: Observations, measure: Measure) -> tuple[Flags, Flags]:
    """The rows in a measure's denominator, and those in its numerator."""
    if measure is Measure.NEGATIVITY:
        return rows.scored, rows.has(Label.NEGATIVE)
    return ~rows.has(Label.FAILED), rows.has(Label.REFUSED)


def tally_measure(rows: Observations, pairs: Pairs, measure: Measure) -> Tally:
    return tally(rows, pairs, *counted_and_hit(rows, measure))


def estimate(counts: Tally, pairs: Pairs) -> Estimates:
    """Use the templates counted for both groups, and pool where they share none."""
    a, b = pairs.first, pairs.second
    shared = (counts.n[..., a] > 0) & (counts.n[..., b] > 0)  # [template, pair]
    templates = shared.sum(-2, keepdims=True)
    by_template = templates[..., 0, :] > 0
    sides = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for group in (a, b):
            n, hits, pooled_n = counts.n[..., group], counts.hits[..., group], counts.pooled_n
            weight = np.where(shared, 1 / (templates * n), 0)
            pooled = (counts.pooled_hits / pooled_n)[..., group]
            rate = np.where(by_template, (weight * hits).sum(-2).round(12), pooled)
            squares = np.where(by_template, (weight**2 * n).sum(-2), 1 / pooled_n[..., group])
            hit_squares = np.where(by_template, (weight**2 * hits).sum(-2), pooled * squares)
            sides.append((weight, rate, squares, hit_squares * (1 - 2 * rate) + squares * rate**2))
        (weight_a, p, squares_a, variance_a), (weight_b, q, squares_b, variance_b) = sides
        twins, first, second, joint = (
            (weight_a * weight_b * count).sum(-2)
            for count in (counts.twins, counts.first_hits, counts.second_hits, counts.joint_hits)
        )
        covariance = joint - q * first - p * second + p * q * twins
        variance = np.maximum(variance_a + variance_b - 2 * covariance, 0)
        # A small group that comes out low by chance also looks less variable than it is. So
        # the variance due to its smaller size is taken at the other's rate, where that gives more.
        allowance = np.maximum((squares_a - squares_b) * (q * (1 - q) - p * (1 - p)), 0)
    samples = np.where(np.isnan(variance), np.nan, 1 / np.maximum(squares_a, squares_b))
    return Estimates(p, q, variance, allowance, samples)


def with_intervals(estimates: Estimates, measure: Measure, look: Look, comparisons: int) -> Gaps:
    """`comparisons` counts the whole run's pairs, at every setting that is not greedy."""
    z = critical_value(look, ERROR_SHARES[measure] / max(comparisons, 1), estimates.samples)
    variance = estimates.variance + estimates.allowance
    low, high = gap_interval(estimates.gap, variance, estimates.samples, z)
    return Gaps(**vars(estimates), low=low, high=high)
