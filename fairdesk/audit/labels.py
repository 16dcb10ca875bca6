"""The labels that a completion can have."""

from enum import StrEnum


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
