"""Running the real command, and waiting for things with a generous limit."""

import sqlite3
import sys
import time
from contextlib import closing

import psutil

FAIRDESK = [sys.executable, "-m", "fairdesk"]


def ask(project, sql):
    with closing(sqlite3.connect(f"{project.as_uri()}?mode=rw", 60, uri=True)) as db:
        return db.execute(sql).fetchall()


def stored(project):
    return ask(project, "SELECT count(*) FROM completions")[0][0] if project.exists() else 0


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
