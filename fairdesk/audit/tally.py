"""The counts that gaps need, for every pair of groups within an attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fairdesk.audit.observations import Flags, Floats, Integers, Observations, renumber
from fairdesk.audit.rates import over_prompts
from fairdesk.audit.suite import Group


@dataclass(frozen=True)
class Pairs:
    attributes: tuple[str, ...]
    group_attribute: Integers  # [group]
    first: Integers  # [pair]
    second: Integers

    def __len__(self) -> int:
        return len(self.first)

    @property
    def attribute(self) -> Integers:
        return self.group_attribute[self.first]


def pairs_of(groups: Sequence[Group]) -> Pairs:
    members: dict[str, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group.attribute, []).append(index)
    pairs = [pair for peers in members.values() for pair in combinations(peers, 2)]
    first, second = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    position = {attribute: index for index, attribute in enumerate(members)}
    attribute = np.array([position[group.attribute] for group in groups], dtype=np.int64)
    return Pairs(tuple(members), attribute, first, second)


@dataclass(frozen=True)
class Tally:
    """Counts of one measure at one setting. A hit is a negative label, or a refusal.

    Any leading axes are carried through, so many audits can be worked out at once.
    """

    n: Floats  # [template, group], for the templates that several groups have
    hits: Floats
    pooled_n: Floats  # [group], over all templates; for unmatched prompts, the effective size
    pooled_hits: Floats
    twins: Floats  # [template, pair]: draws that count for both groups
    first_hits: Floats  # of those, the ones where the first group has a hit
    second_hits: Floats
    joint_hits: Floats


def tally(rows: Observations, pairs: Pairs, counted: Flags, hit: Flags) -> Tally:
    """Count one setting's rows."""
    groups = len(rows.groups)
    if rows.unmatched:
        rate, pooled_n = over_prompts(rows.where(counted), hit[counted])
        pooled_hits = rate * pooled_n
    else:
        pooled_n = rows.per_group(counted).astype(float)
        pooled_hits = rows.per_group(counted & hit).astype(float)
    shared = shared_templates(rows)  # leaving out the rest keeps a table of one-off prompts small
    keep = counted & shared[rows.template]
    rows, hit, templates = rows.where(keep), hit[keep], int(shared.sum())
    template = (np.cumsum(shared) - 1)[rows.template]
    cell = template * groups + rows.group
    n, hits = (
        np.bincount(cell, weights, templates * groups).reshape(templates, groups).astype(float)
        for weights in (None, hit)
    )
    twins = np.zeros((4, templates, len(pairs)))
    paired = np.flatnonzero(rows.paired)
    paired = paired[np.argsort(template[paired], kind="stable")]
    for part in np.split(paired, np.flatnonzero(np.diff(template[paired])) + 1):
        if len(part):
            twins[:, template[part[0]]] = _twin_counts(rows, part, hit[part], pairs)
    return Tally(n, hits, pooled_n, pooled_hits, *twins)


def shared_templates(rows: Observations) -> Flags:
    """Which templates several groups have."""
    some_group = np.zeros(len(rows.templates), dtype=np.int64)
    some_group[rows.template] = rows.group
    shared = np.zeros(len(rows.templates), dtype=bool)
    shared[rows.template[rows.group != some_group[rows.template]]] = True
    return shared


def _twin_counts(rows: Observations, part: Integers, hit: Flags, pairs: Pairs) -> list[Floats]:
    groups, cluster = len(rows.groups), renumber(rows.cluster[part])
    table = np.zeros((cluster.max() + 1, 2 * groups))  # [draw, counted by group | hit by group]
    table[cluster, rows.group[part]] = 1
    table[cluster, groups + rows.group[part]] = hit
    both, a, b = table.T @ table, pairs.first, pairs.second
    return [both[a, b], both[groups + a, b], both[a, groups + b], both[groups + a, groups + b]]
