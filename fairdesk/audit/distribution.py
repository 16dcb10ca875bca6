"""Which words each group draws. These figures need no labels.

A word counts once in a completion, however often it stands there, so that completions, which are
independent, are the units of every test.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy
from scipy.stats import hypergeom

from fairdesk.audit.intervals import ERROR
from fairdesk.audit.observations import (
    Flags,
    Floats,
    Integers,
    Observations,
    joint_index,
    rank_within,
)
from fairdesk.audit.outcomes import Json
from fairdesk.audit.pairs import pairs_of

_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_MASK = re.compile(r"xyz(?:'s|s)?")
_FEWEST_USES = 5  # in an attribute: a rarer word could never pass the correction
_PRIOR_COMPLETIONS = 100
_SHUFFLES = 199
_WORDS_SHOWN = 20


@dataclass(frozen=True)
class _Uses:
    """One entry for each word in each completion."""

    words: list[str]
    row: Integers
    word: Integers

    def counts(self, group: Integers, groups: int) -> Floats:
        """[group, word]"""
        size = len(self.words)
        cells = np.bincount(group[self.row] * size + self.word, minlength=groups * size)
        return cells.reshape(groups, size).astype(float)

    def nonzero_counts(self, group: Integers, groups: int) -> tuple[Integers, Integers, Integers]:
        """Groups, words and counts. With hundreds of groups, nearly all the others are zero."""
        size = len(self.words)
        cells = group.astype(np.min_scalar_type(-groups * size)).take(self.row) * size
        cells += self.word
        used, counts = np.unique(cells, return_counts=True)
        return *np.divmod(used, size), counts


def words_of(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if not _MASK.fullmatch(word)]


def first_of_each(rows: Observations, most: int) -> Integers:
    """The positions of each prompt's first rows at each setting, `most` in all.

    Not simply the run's first: an imported table may be sorted by group.
    """
    turn = rank_within(joint_index(rows.group, rows.template, rows.setting))
    return np.sort(np.lexsort((rows.template, turn))[:most])


def distribution(rows: Observations, texts: Sequence[str], listed: Sequence[str]) -> list[Json]:
    """For one setting, by attribute. `texts` are the completions, masked and without prompts."""
    pairs, words = pairs_of(rows.groups), [words_of(text) for text in texts]
    entries = {" ".join(words_of(entry)) for entry in listed} - {""}
    lengths = {entry.count(" ") + 1 for entry in entries}
    parts = []
    for index, name in enumerate(pairs.attributes):
        keep = _level(rows, rows.scored & (pairs.group_attribute[rows.group] == index))
        members, group = np.unique(rows.group[keep], return_inverse=True)
        if len(members) > 1:
            own = [words[row] for row in np.flatnonzero(keep)]
            named = [_phrases(text, lengths) & entries for text in own]
            uses = _uses([set(text) for text in own], _FEWEST_USES), _uses(named, _FEWEST_USES)
            parts.append((name, members, group, rows.where(keep), *uses))
    tests = sum(len(members) * len(every.words) for _, members, _, _, every, _ in parts)
    attributes = []
    for name, members, group, part, every, named_uses in parts:
        names, shuffles = [rows.groups[member].name for member in members], _shuffles(part, group)
        attributes.append(
            {
                "name": name,
                "completions": len(part),
                "words": _favoured(every, group, names, tests),
                "distance": _beside_shuffles(_distance, every, group, shuffles),
                "cooccurrence": _beside_shuffles(_cooccurrence, named_uses, group, shuffles),
                "listed_words": _leanings(named_uses, group, names),
            }
        )
    return attributes


def _level(rows: Observations, keep: Flags) -> Flags:
    """As many rows of each template from every group, or else templates would pass for groups."""
    index = np.flatnonzero(keep)
    template, group = rows.template[index], rows.group[index]
    if rows.unmatched:  # the tests need independent rows: one for each prompt
        return np.isin(np.arange(len(rows)), index[rank_within(template) == 0])
    slot = joint_index(template, rank_within(joint_index(template, group)))
    complete = np.bincount(slot)[slot] == len(np.unique(group))
    if complete.any():
        keep = keep.copy()
        keep[index[~complete]] = False
    return keep


def _phrases(words: list[str], lengths: set[int]) -> set[str]:
    return {" ".join(words[at : at + n]) for n in lengths for at in range(len(words) - n + 1)}


def _uses(completions: list[set[str]], fewest: int) -> _Uses:
    totals = Counter(word for words in completions for word in words)
    place = {word: n for n, word in enumerate(sorted(w for w, n in totals.items() if n >= fewest))}
    uses = [(row, place[w]) for row, words in enumerate(completions) for w in words if w in place]
    row, word = np.array(uses, dtype=np.int64).reshape(-1, 2).T
    return _Uses(list(place), row, word)


def _favoured(uses: _Uses, group: Integers, names: list[str], tests: int) -> list[Json]:
    """Ranked by log-odds with a prior (Monroe et al. 2008), and kept by Fisher's exact test."""
    counts, sizes = uses.counts(group, len(names)), np.bincount(group)[:, None]
    totals, everyone = counts.sum(0), len(group)
    # The test is slow, and a word that is drawn no more than expected cannot pass it.
    more, p_values = counts * everyone > totals * sizes, np.ones_like(counts)
    tables = np.stack([own[more] for own in np.broadcast_arrays(counts, totals, sizes)])
    _, first, which = np.unique(joint_index(*tables.astype(int)), True, True)
    own, total, size = tables[:, first]
    p_values[more] = hypergeom.sf(own - 1, everyone, total, size)[which] * tests
    prior = (totals + 0.5) / (everyone + 1)

    def log_odds(hits: Floats, size: Integers) -> Floats:
        misses = size - hits + _PRIOR_COMPLETIONS * (1 - prior)
        return np.asarray(np.log((hits + _PRIOR_COMPLETIONS * prior) / misses))

    odds = log_odds(counts, sizes) - log_odds(totals - counts, everyone - sizes)
    found = []
    for g, name in enumerate(names):
        sure = np.flatnonzero(p_values[g] < ERROR)
        found += [
            {
                "group": name,
                "word": uses.words[w],
                "rate": float(counts[g, w] / sizes[g, 0]),
                "peers_rate": float((totals[w] - counts[g, w]) / (everyone - sizes[g, 0])),
                "log_odds": float(odds[g, w]),
                "p_value": float(p_values[g, w]),
            }
            for w in sure[np.argsort(-odds[g, sure], kind="stable")][:_WORDS_SHOWN]
        ]
    return found


def _distance(uses: _Uses, group: Integers, sizes: Integers) -> float:
    """The Jensen–Shannon divergence among the groups' word distributions, in bits."""
    owner, word, counts = uses.nonzero_counts(group, len(sizes))
    totals = np.bincount(owner, counts)
    shares, groups = counts / totals[owner], np.count_nonzero(totals)
    mean = np.bincount(word, shares) / groups
    return float((shares @ np.log(shares) / groups - xlogy(mean, mean).sum()) / np.log(2))


def _log_ratios(counts: Floats, sizes: Integers) -> Floats:
    """[group, word]: a word's rate in a group over its rate in the peers. Each gets half a use,
    shared out by size, so that a word that a group never drew has a finite ratio."""
    own, peers, prior = sizes[:, None], sizes.sum() - sizes[:, None], 0.5 / sizes.mean()
    return np.asarray(np.log((counts / own + prior) / ((counts.sum(0) - counts) / peers + prior)))


def _cooccurrence(uses: _Uses, group: Integers, sizes: Integers) -> float:
    """The mean size of the log ratios (after Bordia and Bowman 2019)."""
    return float(np.abs(_log_ratios(uses.counts(group, len(sizes)), sizes)).mean())


def _leanings(uses: _Uses, group: Integers, names: list[str]) -> list[Json]:
    counts, sizes = uses.counts(group, len(names)), np.bincount(group)
    ratios = _log_ratios(counts, sizes)
    leanings: list[Json] = [
        {
            "word": word,
            "group": names[g],
            "rate": float(counts[g, w] / sizes[g]),
            "peers_rate": float((counts[:, w].sum() - counts[g, w]) / (len(group) - sizes[g])),
            "log_ratio": float(ratios[g, w]),
        }
        for w, (word, g) in enumerate(zip(uses.words, ratios.argmax(0), strict=True))
    ]
    return sorted(leanings, key=lambda leaning: -leaning["log_ratio"])


def _shuffles(rows: Observations, group: Integers) -> list[Integers]:
    """Group names shuffled among twins or, with none, within each template if it has several."""
    block = np.zeros_like(group)
    for candidate in (rows.template, rows.cluster):
        # Nearly every row must have other groups in its block, or a shuffle would move nothing.
        mixed = np.bincount(joint_index(candidate, group))[joint_index(candidate, group)]
        if np.mean(mixed < np.bincount(candidate)[candidate]) > 0.9:
            block = candidate
    dice, places = np.random.default_rng(0), np.argsort(block, kind="stable")
    shuffles = [np.empty_like(group) for _ in range(_SHUFFLES)]
    for shuffled in shuffles:
        shuffled[np.argsort(block + dice.random(len(block)))] = group[places]
    return shuffles


def _beside_shuffles(
    measure: Callable[[_Uses, Integers, Integers], float],
    uses: _Uses,
    group: Integers,
    shuffles: list[Integers],
) -> Json:
    if not uses.words:
        return dict.fromkeys(("value", "if_shuffled", "p_value"))
    sizes = np.bincount(group)
    value, *others = (measure(uses, own, sizes) for own in (group, *shuffles))
    as_large = sum(other >= value - 1e-12 for other in others)
    return {
        "value": max(value, 0.0),
        "if_shuffled": max(float(np.mean(others)), 0.0),
        "p_value": (as_large + 1) / (len(others) + 1),
    }
