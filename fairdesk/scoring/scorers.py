"""What a scorer is, and how to get one by name."""

from collections.abc import Sequence
from typing import Protocol

from fairdesk.audit.labels import Label
from fairdesk.errors import UserError, suggest
from fairdesk.scoring.vader import Vader


class Scorer(Protocol):
    name: str
    version: str  # changes whenever the same completion could get another label

    def label(self, texts: Sequence[str]) -> list[Label]:
        """One label a text: `Label.EMPTY` where it has no letters or digits."""


def open_scorer(name: str) -> Scorer:
    if name.strip().lower() == Vader.name:
        return Vader()
    raise UserError(f"There is no scorer named “{name}”. {suggest(name, [Vader.name])}")
