"""Tells a hung process from a slow one."""

from contextlib import suppress

import psutil

# In seconds. A job that waits for a server wakes more often than the first.
STILLNESS = 45.0  # with no work done at all
SILENCE = 3600.0  # at work with nothing to show. Loading a model may take any time.


class Watchdog:
    def __init__(self, process: int) -> None:
        self._process = process
        self._signs: object = None
        self._still = self._silent = 0.0
        self._has_answered = False

    def heard(self) -> None:
        self._still, self._silent, self._has_answered = 0.0, 0.0, True

    def is_hung(self, waited: float) -> bool:
        """Given the waits and not a clock, so that a machine's sleep does not count."""
        before, self._signs = self._signs, self._signs_of_life()
        self._still = self._still + waited if self._signs == before else 0.0
        self._silent += waited * self._has_answered
        return self._still > STILLNESS or self._silent > SILENCE

    def _signs_of_life(self) -> object:
        with suppress(psutil.Error):
            process = psutil.Process(self._process)
            # One that waits for a slow disk uses no processor time, but is often woken.
            return process.cpu_times()[:2], process.num_ctx_switches()
        return object()  # where the system will not say, it gets the benefit of the doubt
