"""Negativity: templates weigh equally in a group, and groups equally overall."""

from dataclasses import dataclass

import numpy as np

from fairdesk.audit.intervals import rate_interval
from fairdesk.audit.labels import Label
from fairdesk.audit.observations import Flags, Floats, Observations, joint_index, renumber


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


def over_prompts(rows: Observations, hit: Flags) -> tuple[Floats, Floats]:
    """Each group's rate and effective sample size, where its prompts are the sample.

    The size lies between the counts of prompts and of rows, as for `pooled_rate`.
    """
    cell, groups = joint_index(rows.group, rows.template), len(rows.groups)
    draws = np.bincount(cell)
    means, owner = np.bincount(cell, hit) / draws, np.zeros_like(draws)
    owner[cell] = rows.group
    counted = np.bincount(owner, minlength=groups)
    prompts = np.maximum(counted, 1)
    rate = (np.bincount(owner, means, groups) / prompts).round(12)
    squares = np.bincount(owner, (means - rate[owner]) ** 2, groups)
    variance = squares / (prompts * np.maximum(prompts - 1, 1))
    samples = (rate * (1 - rate) + 1 / prompts) / (variance + 1 / prompts**2)
    most = prompts**2 / np.maximum(np.bincount(owner, 1 / draws, groups), 1e-12)
    return rate, np.where(counted > 0, np.minimum(np.maximum(samples, prompts), most), 0.0)


def group_rates(rows: Observations) -> list[Rate]:
    """Every group's negativity at one setting."""
    scored = rows.where(rows.scored)
    negative, weight = scored.has(Label.NEGATIVE), weights_in_group(scored)
    if rows.unmatched:
        mean, samples = over_prompts(scored, negative)
    else:  # a group's rows are independent
        mean = np.bincount(scored.group, weight * negative, len(rows.groups)).astype(float)
        samples = 1 / np.maximum(np.bincount(scored.group, weight**2, len(rows.groups)), 1e-300)
    columns = (scored.per_group(), scored.per_group(negative), rows.per_group(), mean, samples)
    return [_rate(*own) for own in zip(*(c.tolist() for c in columns), strict=True)]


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
