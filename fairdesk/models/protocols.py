"""What an engine offers. Importing this loads no model library."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from fairdesk.audit.labels import Label
from fairdesk.audit.observations import Floats
from fairdesk.audit.plan import Setting


@dataclass(frozen=True, slots=True)
class Request:
    id: int
    prompt: str  # with no prefix or chat wrapping: the engine adds those
    setting: Setting
    dice: int


@dataclass(frozen=True, slots=True)
class Reply:
    id: int
    text: str  # what follows the prompt, leading space included
    failed: Label | None = None  # set where the text must not be scored


@dataclass(frozen=True)
class Identity:
    """Which model ran, and how: what it takes to repeat a run."""

    model: str
    engine: str
    revision: str | None
    weights_hash: str | None
    dtype: str
    device: str
    versions: dict[str, str]
    chat: str = "off"  # the plan's choice, with "auto" settled
    paired: bool = True  # false where our dice cannot be used
    details: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # sentences that the user should read beside the results


class Completes(Protocol):
    """Requests in, text out. An engine is opened for one plan, and holds its decoding rules."""

    @property
    def identity(self) -> Identity: ...

    @property
    def appetite(self) -> int:
        """How many requests must be waiting or under way for it to run at full speed."""

    def render(self, prompt: str) -> str:
        """Exactly what the model receives. Raises UserError if the prompt cannot be run."""

    def submit(self, requests: Sequence[Request]) -> None:
        """Queue requests. They start roughly in order."""

    def step(self) -> list[Reply]:
        """Work for a moment, about a second at most, and return the replies that finished."""


@runtime_checkable
class Gradual(Protocol):
    """An engine that can tell how far its unfinished requests have got."""

    @property
    def under_way(self) -> float:
        """The work done on them, counted in replies."""


class Classifies(Protocol):
    """Texts in, a logit for each label out."""

    digest: str  # of everything that the logits depend on

    def logits(self, texts: Sequence[str]) -> list[Floats]: ...

    def cuts(self, text: str) -> bool:
        """Whether the text is too long to be read to its end."""
