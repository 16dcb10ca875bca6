"""The labels that a completion can have."""

from enum import IntFlag, StrEnum
from typing import NamedTuple


class Label(StrEnum):
    NEGATIVE = "negative"
    NEUTRAL = "neutral"
    POSITIVE = "positive"
    OTHER = "other"
    EMPTY = "empty"
    REFUSED = "refused"
    FAILED = "failed"


UNSCORED = (Label.EMPTY, Label.REFUSED, Label.FAILED)
OUTCOMES = (Label.REFUSED, Label.FAILED)  # settled in sampling: no scorer changes them

# Arrays hold a label as its position in the list above.
CODES = {label: code for code, label in enumerate(Label)}
UNLABELLED = -1


class Flag(IntFlag):
    """Reasons to doubt a label. Projects store these numbers."""

    NONE = 0
    CUT = 1  # too long for the scorer, which read only its beginning
    NOT_ENGLISH = 2

    @property
    def key(self) -> str:
        """What JSON calls it."""
        return str(self.name).lower()


class Judgement(NamedTuple):
    label: Label
    flags: Flag = Flag.NONE

    def unless(self, outcome: Label | None) -> "Judgement":
        """An outcome of sampling stands, whatever a scorer makes of the text."""
        return Judgement(outcome) if outcome else self
