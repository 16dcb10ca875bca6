"""How long work is watched and steered."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from fairdesk.errors import Cancelled
from fairdesk.worker.supervisor import Control


class Stage(StrEnum):
    DOWNLOADING = "Downloading"
    COPYING = "Copying"
    LOADING = "Loading the model"
    TRYING = "Trying the model"
    TIMING = "Timing the model"
    SAMPLING = "Sampling"
    READING = "Reading"
    SCORING = "Scoring"
    STORING = "Storing"
    WRITING = "Writing"
    MEASURING = "Measuring"
    SEARCHING = "Searching"

    @property
    def counts_bytes(self) -> bool:
        return self in (Stage.DOWNLOADING, Stage.COPYING)


@dataclass(frozen=True)
class Progress:
    stage: Stage
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None
    run: int | None = None
    trigger: int | None = None
    part: str = ""  # of work that has several


@dataclass(frozen=True)
class Watch:
    report: Callable[[Progress], None] = lambda progress: None
    control: Control = field(default_factory=Control)

    def heed(self) -> None:
        """For work in this process, which no supervisor can stop."""
        if self.control.cancelled:
            raise Cancelled


UNWATCHED = Watch()
