"""Running the real command, and waiting for things with a generous limit."""

import sys
import time

import psutil

FAIRDESK = [sys.executable, "-m", "fairdesk"]


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def wait_until_gone(process):
    def gone():
        try:
            return process.status() == psutil.STATUS_ZOMBIE  # a container may never reap it
        except psutil.NoSuchProcess:
            return True

    wait_until(gone)
