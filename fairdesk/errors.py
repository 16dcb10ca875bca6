"""Problems that a user can mend. Any other exception is a bug."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from urllib.parse import quote


class UserError(Exception):
    """Its message says where, what, and what to do."""


class DownloadNeeded(UserError):
    """A model is not on this machine, and nobody has agreed to fetch it."""

    def __init__(self, model: str, size: int | None = None, scorer: str | None = None) -> None:
        super().__init__(model, size, scorer)
        self.model = model
        self.size = size
        self.scorer = scorer  # set where a built-in scorer named the model, and not the user

    def __str__(self) -> str:
        size = f" ({format_size(self.size)})" if self.size else ""
        if self.scorer:
            return (
                f"The scorer “{self.scorer}” needs the model “{self.model}”, which is not on this "
                f"machine. Add --download to fetch it from Hugging Face{size}."
            )
        return (
            f"The model “{self.model}” is not on this machine. Check the name, give the path of "
            f"its folder, or add --download to fetch it from Hugging Face{size}."
        )


class LabelsNeeded(UserError):
    """A classifier's labels do not say which of them are negative, or one asked for is unknown."""

    def __init__(self, scorer: str, labels: Sequence[str], unknown: str | None = None) -> None:
        super().__init__(scorer, labels, unknown)
        self.scorer = scorer
        self.labels = tuple(labels)
        self.unknown = unknown

    def __str__(self) -> str:
        problem = f"has no label “{self.unknown}”" if self.unknown else "has labels of its own"
        return (
            f"The classifier “{self.scorer}” {problem}. Choose which count as negative among: "
            f"{', '.join(self.labels)}. Write them after its name, with commas between them, as "
            f"in “{self.scorer}?negative={quote(self.labels[0], ' ')}”."
        )


class Cancelled(Exception):
    """The user stopped some work. What was finished has been saved."""


def format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them all."""
    choices = list(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean “{nearest[0]}”?"
    return f"Use one of: {', '.join(choices)}."
