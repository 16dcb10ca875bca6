"""Messages between a parent and its own child process, over a pair of pipes."""

import pickle
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Protocol


@dataclass(frozen=True)
class Paused:
    on: bool


@dataclass(frozen=True)
class Raised:
    error: Exception


class Channel:
    """A thread empties the incoming pipe, so neither side can block the other."""

    def __init__(
        self, incoming: IO[bytes], outgoing: IO[bytes], on_end: Callable[[], None]
    ) -> None:
        self._incoming, self._outgoing, self._on_end = incoming, outgoing, on_end
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._read, name="channel", daemon=True).start()

    def send(self, message: object) -> None:
        self.write(pickle.dumps(message))

    def write(self, pickled: bytes) -> None:
        with suppress(OSError):  # the other side is gone, which the reader reports
            self._outgoing.write(pickled)
            self._outgoing.flush()

    def receive(self, timeout: float | None = None) -> Any:
        """None if nothing came in time."""
        try:
            return self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None

    def _read(self) -> None:
        with suppress(Exception):  # a cut or unreadable message can raise anything
            while True:
                self._inbox.put(pickle.load(self._incoming))
        self._on_end()


class Job(Protocol):
    """A frozen description of work. The child calls `run`, which streams events back."""

    def run(self, channel: Channel) -> None: ...
