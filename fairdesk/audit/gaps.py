"""Gaps between groups, with intervals that all hold together."""

from dataclasses import dataclass

import numpy as np

from fairdesk.audit.intervals import Look, critical_value, gap_interval
from fairdesk.audit.observations import Floats
from fairdesk.audit.pairs import Pairs
from fairdesk.audit.tally import Measure as Measure
from fairdesk.audit.tally import Tally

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


def estimate(counts: Tally, pairs: Pairs) -> Estimates:
    """Use the templates counted for both groups, and pool where they share none."""
    present, each = np.minimum(counts.n, 1), 1 / np.maximum(counts.n, 1)
    templates, _ = pairs.sums(present, present)
    by_template, squared = templates > 0, np.maximum(templates, 1) ** 2
    sums = (
        pairs.sums(x, present) for x in (counts.hits * each, present * each, counts.hits * each**2)
    )
    sides = []
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled_rate, pooled_squares = counts.pooled_hits / counts.pooled_n, 1 / counts.pooled_n
        for group, rates, weights, hit_weights in zip(
            (pairs.first, pairs.second), *sums, strict=True
        ):
            rate, squares = (rates / templates).round(12), weights / squared
            hit_squares = hit_weights / squared
            if not by_template.all():
                rate = np.where(by_template, rate, pooled_rate[..., group])
                squares = np.where(by_template, squares, pooled_squares[..., group])
                hit_squares = np.where(by_template, hit_squares, rate * squares)
            sides.append((rate, squares, hit_squares * (1 - 2 * rate) + squares * rate**2))
        (p, squares_a, variance_a), (q, squares_b, variance_b) = sides
        covariance = (
            counts.joint_hits
            - q * counts.first_hits
            - p * counts.second_hits
            + p * q * counts.twins
        ) / squared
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
