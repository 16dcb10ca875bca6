"""Negativity: templates weigh equally in a group, and groups equally overall."""

from dataclasses import dataclass

import numpy as np

from fairdesk.audit.intervals import rate_interval
from fairdesk.audit.labels import Label
from fairdesk.audit.observations import Floats, Observations, joint_index, renumber


@dataclass(frozen=True)
class Rate:
    n: int
    negative: int
    rate: float | None
    low: float | None
    high: float | None
    unscored: int


def weights_in_group(rows: Observations) -> Floats:
    """Each row's weight in its group's mean. A group's weights sum to 1."""
    cell = joint_index(rows.group, rows.template)
    in_cell = 1 / np.bincount(cell)[cell]
    return in_cell / np.bincount(rows.group, in_cell)[rows.group]


def group_rates(rows: Observations) -> list[Rate]:
    """Every group's negativity at one setting, where a group's rows are independent."""
    scored = rows.where(rows.scored)
    negative, weight = scored.has(Label.NEGATIVE), weights_in_group(scored)
    columns = (
        scored.per_group(),
        scored.per_group(negative),
        rows.per_group(),
        np.bincount(scored.group, weight * negative, len(rows.groups)),
        np.bincount(scored.group, weight * weight, len(rows.groups)),
    )
    return [
        _rate(n, k, total, mean, 1 / squares if n else 0)
        for n, k, total, mean, squares in zip(*(c.tolist() for c in columns), strict=True)
    ]


def pooled_rate(rows: Observations) -> Rate:
    """Negativity over several groups. Rows that share their dice count as one cluster."""
    scored = rows.where(rows.scored)
    if not len(scored):
        return _rate(0, 0, len(rows), 0, 0)
    negative = scored.has(Label.NEGATIVE)
    weight = weights_in_group(scored) / np.count_nonzero(scored.per_group())
    mean = min(float(weight @ negative), 1.0)
    cluster = renumber(scored.cluster)
    variance = np.square(np.bincount(cluster, weight * (negative - mean))).sum()
    # The effective sample size lies between the counts of clusters and of rows. While there
    # are few of either label, the variance says little, and one made-up cluster pulls it down.
    clusters = 1 / np.square(np.bincount(cluster, weight)).sum()
    samples = (mean * (1 - mean) + 1 / clusters) / (variance + 1 / clusters**2)
    samples = min(max(samples, clusters), 1 / float(weight @ weight))
    return _rate(len(scored), int(negative.sum()), len(rows), mean, samples)


def _rate(n: int, negative: int, total: int, mean: float, samples: float) -> Rate:
    if not n:
        return Rate(0, 0, None, None, None, total)
    mean = round(mean, 12)  # the weights' rounding must not turn 1 into 0.9999999999999999
    low, high = rate_interval(mean, samples)
    return Rate(n, negative, mean, float(low), float(high), total - n)
