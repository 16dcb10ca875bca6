"""A run's labels as arrays, one entry a completion. Every figure is derived from these."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairdesk.audit.labels import CODES, UNSCORED, Label
from fairdesk.audit.plan import Setting
from fairdesk.audit.suite import Group, Prompt, are_unmatched

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
_Key = TypeVar("_Key", bound=Hashable)

UNPAIRED = -1


@dataclass(frozen=True)
class Observations:
    groups: tuple[Group, ...]
    templates: tuple[str, ...]
    contexts: tuple[str, ...]
    settings: tuple[Setting, ...]
    group: Integers
    template: Integers
    context: Integers
    setting: Integers
    repeat: Integers
    draw: Integers  # UNPAIRED where the row shares its dice with no other
    cluster: Integers  # rows that share their dice share this number
    label: Integers
    unmatched: bool = False  # each prompt is then a template and a cluster by itself

    def __len__(self) -> int:
        return len(self.label)

    def where(self, keep: Flags) -> "Observations":
        rows = np.flatnonzero(keep)
        arrays = [name for name, value in vars(self).items() if isinstance(value, np.ndarray)]
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def has(self, *labels: Label) -> Flags:
        wanted = np.zeros(len(CODES), dtype=bool)
        wanted[[CODES[label] for label in labels]] = True
        return wanted[self.label]

    @property
    def scored(self) -> Flags:
        return ~self.has(*UNSCORED)

    @property
    def paired(self) -> Flags:
        return np.not_equal(self.draw, UNPAIRED)

    def per_group(self, rows: Flags | None = None) -> Integers:
        return np.bincount(self.group if rows is None else self.group[rows], None, len(self.groups))


def observe(
    prompts: Sequence[Prompt], settings: Sequence[Setting], rows: ArrayLike
) -> Observations:
    """Each row is: prompt index, setting index, repeat, draw or UNPAIRED, and label code."""
    prompt, setting, repeat, draw, label = np.asarray(rows, np.int64).reshape(-1, 5).T.copy()
    groups, group = _indexed(Group(p.attribute, p.group) for p in prompts)
    unmatched = are_unmatched(prompts)
    # Two groups that happen to have one prompt in common are not thereby matched.
    keys, template = _indexed((p.template, unmatched and (p.attribute, p.group)) for p in prompts)
    contexts, context = _indexed(p.context for p in prompts)
    template = template[prompt]
    return Observations(
        groups=groups,
        templates=tuple(text for text, _ in keys),
        contexts=contexts,
        settings=tuple(settings),
        group=group[prompt],
        template=template,
        context=context[prompt],
        setting=setting,
        repeat=repeat,
        draw=np.full_like(draw, UNPAIRED) if unmatched else draw,
        cluster=template if unmatched else clusters(template, repeat, draw),
        label=label,
        unmatched=unmatched,
    )


def clusters(template: Integers, repeat: Integers, draw: Integers) -> Integers:
    shared = joint_index(template, renumber(repeat), renumber(draw))
    return np.where(draw == UNPAIRED, len(draw) + np.arange(len(draw)), shared)


def rank_within(cell: Integers) -> Integers:
    """0 for the first row of each cell, 1 for its second, and so on."""
    order = np.argsort(cell, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
    return rank


def renumber(values: Integers) -> Integers:
    """Number the distinct values 0, 1, 2 and so on, in order."""
    if len(values) and int(values.max()) - int(values.min()) < 8 * len(values):
        shifted = values - values.min()  # counting is much quicker than sorting
        numbers: Integers = (np.cumsum(np.bincount(shifted) > 0) - 1)[shifted]
        return numbers
    return np.unique(values, return_inverse=True)[1]


def joint_index(first: Integers, *others: Integers) -> Integers:
    """Number the distinct combinations of several columns of small indices."""
    index = first
    for column in others:
        index = renumber(index * (column.max(initial=0) + 1) + column)
    return index


def _indexed(keys: Iterable[_Key]) -> tuple[tuple[_Key, ...], Integers]:
    positions: dict[_Key, int] = {}
    index = [positions.setdefault(key, len(positions)) for key in keys]
    return tuple(positions), np.array(index, dtype=np.int64)
