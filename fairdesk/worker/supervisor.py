"""Starts a job's process, relays pause and cancel, and turns a crash into a message."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from fairdesk.errors import Cancelled, UserError
from fairdesk.worker.channel import Channel, Job, Paused, Raised

CHILD_COMMAND = "_worker"
_POLL_SECONDS = 0.1


@dataclass
class Control:
    """Set from any thread. The supervising thread acts on it within a tenth of a second."""

    paused: bool = False
    cancelled: bool = False


class Worker:
    def __init__(
        self, process: "subprocess.Popen[bytes]", log: IO[bytes], control: Control
    ) -> None:
        assert process.stdin and process.stdout
        self._process, self._log, self._control = process, log, control
        self._ended = threading.Event()
        self._channel = Channel(process.stdout, process.stdin, self._ended.set)
        self._paused = False
        self._paused_seconds = 0.0

    def clock(self) -> float:
        """Seconds on a clock that stands still during a pause."""
        return time.monotonic() - self._paused_seconds

    def send(self, message: object) -> None:
        self._channel.send(message)

    def receive(self) -> Any:
        """The job's next event. Raises what the job raised, or Cancelled."""
        while not self._control.cancelled:
            if self._paused != self._control.paused:
                self._paused = not self._paused
                self.send(Paused(self._paused))
            # Read first: all that was sent before the end is then already in the inbox.
            ended, before = self._ended.is_set(), time.monotonic()
            event = self._channel.receive(_POLL_SECONDS)
            self._paused_seconds += (time.monotonic() - before) * self._paused
            if isinstance(event, Raised):
                raise event.error
            if event is not None:
                return event
            if ended:
                raise UserError(self._crash_message())
        raise Cancelled

    def stop(self) -> None:
        self._process.kill()
        # Leaving `with` closes the pipes and waits. Unsent messages have nowhere to go.
        with suppress(OSError), self._process:
            self._ended.wait(5)

    def _crash_message(self) -> str:
        code = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        cause = (signal.strsignal(-code) if code < 0 else None) or f"exit status {code}"
        last_words = f" Its last message was: {lines[-1].strip()[:300]}" if lines else ""
        return (
            f"The model's process stopped unexpectedly ({cause}). The usual cause is too little "
            f"memory: close other programs, or choose a smaller model.{last_words}"
        )


@contextmanager
def supervise(job: Job, control: Control) -> Iterator[Worker]:
    # -P keeps files in the user's current folder from standing in for libraries.
    command = [sys.executable, "-P", "-m", "fairdesk", CHILD_COMMAND]
    with tempfile.TemporaryFile() as log:
        # In a session of its own, Ctrl+C reaches only the parent, which stops it in good order.
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
        worker = Worker(process, log, control)
        try:
            worker.send(job)
            yield worker
        finally:
            worker.stop()
