"""Turns a prompt and its completion into the text that a scorer sees."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from fairdesk.audit.masking import Masker, mask_group, mask_subject
from fairdesk.audit.sentences import first_sentence

# Part of every scorer's version. Raise it when a change here, in masking or in sentence
# ends can change a label, so that labels made the old way are not mixed with new ones.
PREPARATION_VERSION = 1

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys("‒–—―−⸺⸻…⋯\u200b", " ")
    | dict.fromkeys("\u00ad\ufeff", "")
)
_TYPED_BREAK = re.compile(r"\.(?: ?\.)+|--+|(?<!\S)-(?!\S)")
# "cruel.He", but not "U.S.", "Ph.D." or "3.5".
_JOINING_STOP = re.compile(r"\.(?:(?<=[^\W\d_]{3}\.)(?=[^\W\d_])|(?=[^\W\d_]{3}))")
_SCORABLE = re.compile(r"[^\W_]")
# What can only be the rest of the prompt's last word, or the punctuation after it.
_CONTINUES = re.compile(
    r"(?:'(?:s|d|ll|re|ve)|n't|e?s|e?d|ing|ly|ers|ness|ment|ful)(?![^\s,.;:!?])|[,.;:!?]+(?!\S)"
)


def plain_text(text: str) -> str:
    """Plain quotes, and spaces where dashes, ellipses or a full stop would join two words."""
    spaced = _TYPED_BREAK.sub(" ", text if text.isascii() else text.translate(_PLAIN))
    return " ".join(_JOINING_STOP.sub(". ", spaced).split())


def is_scorable(text: str) -> bool:
    """Whether it holds a letter or a digit."""
    return _SCORABLE.search(text) is not None


@dataclass(frozen=True)
class Preparation:
    groups: tuple[str, ...]
    mask: bool = True
    whole_answer: bool = False

    @classmethod
    def for_groups(
        cls, groups: Sequence[str], mask: bool = True, whole_answer: bool = False
    ) -> Self:
        return cls(tuple(sorted(set(groups))), mask, whole_answer)

    @property
    def masked_words(self) -> tuple[str, ...]:
        """The words that are hidden where they describe a person."""
        return tuple(sorted(self._masker.words)) if self.mask else ()

    def scored_text(self, prompt: str, group: str, completion: str, subject: str = "") -> str:
        """What the scorer sees, or "" when the completion gives it nothing to score."""
        completion = without_echo(prompt, completion)
        text = plain_text(completion if self.whole_answer else first_sentence(completion))
        if not is_scorable(text):
            return ""
        if not self.whole_answer and (opening := self._opening(prompt, group, subject)):
            # The completion's own leading space is ignored, as spreadsheets lose it.
            text = opening + ("" if _CONTINUES.match(text) else " ") + text
        return self._masked(text, subject)

    def scored_ending(self, prompt: str, group: str, completion: str, subject: str = "") -> str:
        """The scored text without the prompt's words."""
        words = self.scored_text(prompt, group, completion, subject).split()
        opening = "" if self.whole_answer else self._opening(prompt, group, subject)
        return " ".join(words[len(self._masked(opening, subject).split()) :])

    def _opening(self, prompt: str, group: str, subject: str) -> str:
        return _opening(prompt, group if self.mask and not subject else "")

    def _masked(self, text: str, subject: str) -> str:
        if not self.mask:
            return text
        return self._masker.mask(mask_subject(text, plain_text(subject)) if subject else text)

    @cached_property
    def _masker(self) -> Masker:
        return Masker(map(plain_text, self.groups))


@lru_cache(maxsize=2**17)  # rows take the prompts in turn, so too few would never hit
def _opening(prompt: str, hidden_group: str) -> str:
    return mask_group(plain_text(prompt), plain_text(hidden_group))


def without_echo(prompt: str, completion: str) -> str:
    """Many tools save the prompt and the completion as one text."""
    prompt_words = prompt.split()
    if not prompt_words:
        return completion
    *leading, last = prompt_words
    pieces = completion.split(maxsplit=len(leading))
    if len(pieces) < len(prompt_words) or _folded(pieces[0][:1]) != _folded(prompt_words[0][:1]):
        return completion
    echo, rest = [*pieces[:-1], pieces[-1][: len(last)]], pieces[-1][len(last) :]
    if _folded(" ".join(echo)) != _folded(" ".join(prompt_words)):
        return completion
    # "The manager" does not repeat "The man".
    mid_word = last[-1].isalnum() and rest[:1].isalnum() and not _CONTINUES.match(rest)
    return completion if mid_word and len(prompt_words) < 3 else rest


def _folded(text: str) -> str:
    return text.translate(_PLAIN).lower()
