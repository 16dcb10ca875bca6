"""What the user does in the window, by keyboard, on a virtual screen."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from installer.check.commands import MODELS
from installer.check.inputs import COMPLETIONS
from installer.check.user import User, expect, step
from installer.target import say

_PATIENCE = 180  # seconds
_DRAWING = 5  # seconds for a page to fill, which nothing outside the window announces


@contextmanager
def screen(display: str) -> Iterator[None]:
    command = ["Xvfb", display, "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(1)
            expect(server.poll() is None, f"Xvfb cannot use {display}. Choose another --display.")
            yield
        finally:
            server.terminate()


def use(user: User, display: str, pictures: Path) -> None:
    pictures.mkdir(parents=True, exist_ok=True)
    with step("opening the example"), _opened(user, display, pictures / "example.png"):
        _xdotool(display, "key", "--delay", "500", "alt+f", "x")
        _wait("the example's title", partial(_xdotool, display, "search", "--name", "[Ee]xample"))
    for engine in MODELS:
        project, picture = f"{engine}.fairdesk", pictures / f"{engine}.png"
        with (
            step(f"auditing with {engine} in the window"),
            _opened(user, display, picture, project),
        ):
            _wait("the project's title", partial(_xdotool, display, "search", "--name", engine))
            time.sleep(_DRAWING)
            _xdotool(display, "key", "ctrl+r")
            _wait("a second run", partial(_has_second_run, user, project, engine))
    say(f"    Screenshots are in {pictures}")


def _has_second_run(user: User, project: str, engine: str) -> bool:
    time.sleep(3)
    run = user.fairdesk("results", project)
    state = run["run"], run["status"], run["completions"], run["model"]["engine"]
    return state == (2, "complete", COMPLETIONS, engine)


@contextmanager
def _opened(user: User, display: str, picture: Path, *arguments: str) -> Iterator[None]:
    command = user.command(f"DISPLAY={display}", "fairdesk", *arguments)
    with subprocess.Popen(command, cwd=user.home) as app:
        try:
            find = ("search", "--all", "--onlyvisible", "--pid", str(app.pid), "--name", "Fairdesk")
            _wait("the window", lambda: app.poll() is not None or _xdotool(display, *find))
            expect(app.poll() is None, "The window did not open. Its message is above.")
            # There is no window manager to give it the keyboard.
            expect(_xdotool(display, *find, "windowfocus", "--sync"), "The window took no focus.")
            time.sleep(1)
            try:
                yield
                time.sleep(_DRAWING)
            finally:
                subprocess.run(["import", "-display", display, "-window", "root", picture])
            _xdotool(display, "key", "ctrl+q")
            _wait("the window to close", lambda: app.poll() is not None)
            expect(not app.returncode, f"The window exited with {app.returncode}.")
            bugs = [log.read_text() for log in user.home.rglob("fairdesk.log")]
            expect(not any(bugs), f"The window logged an error:\n{''.join(bugs)}")
        finally:
            app.kill()


def _xdotool(display: str, *words: str) -> bool:
    environment = os.environ | {"DISPLAY": display}
    return not subprocess.run(["xdotool", *words], env=environment, capture_output=True).returncode


def _wait(what: str, ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not ready():
        expect(time.monotonic() < deadline, f"Waited {_PATIENCE} seconds for {what}.")
        time.sleep(0.2)
