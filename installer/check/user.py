"""An ordinary user, whose PATH holds only `fairdesk` and who has no network."""

import json
import pwd
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from installer.target import BuildError, run, say

_NAME = "fairdesk-check"


@dataclass(frozen=True)
class User:
    home: Path

    def give(self, path: Path) -> None:
        run("chown", "-R", f"{_NAME}:", path)

    @contextmanager
    def having(self, program: Path) -> Iterator[None]:
        (link := self.home / "bin" / "fairdesk").symlink_to(program)
        try:
            yield
        finally:
            link.unlink()
            for project in self.home.glob("*.fairdesk"):
                project.unlink()

    def command(self, *words: str | Path, loopback: bool = False) -> list[str]:
        """`words` may open with variables, as NAME=VALUE."""
        alone = ["unshare", "--net"]
        if loopback:
            alone += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        ordinary = ["setpriv", "--reuid", _NAME, "--regid", _NAME, "--clear-groups"]
        bare = ["env", "-i", f"HOME={self.home}", f"PATH={self.home}/bin", "LANG=C.UTF-8"]
        return [*alone, *ordinary, *bare, *map(str, words)]

    def run(self, *words: str | Path, loopback: bool = False) -> str:
        command = self.command(*words, loopback=loopback)
        done = subprocess.run(command, cwd=self.home, capture_output=True, text=True)
        said = f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        expect(not done.returncode, f"{words} exited with {done.returncode}:\n{said}")
        return done.stdout

    def fairdesk(self, *words: str, loopback: bool = False) -> Any:
        return json.loads(self.run("fairdesk", *words, "--json", loopback=loopback))

    def check_isolation(self) -> None:
        expect(self.run("/usr/bin/id", "-u").strip() != "0", "The user is root.")
        python = self.run("/bin/sh", "-c", "command -v python || command -v python3 || true")
        expect(not python, f"The user has a Python: {python}")
        expect(not self.run("/usr/bin/tail", "-n", "+2", "/proc/net/route"), "There is a network.")


@contextmanager
def new_user() -> Iterator[User]:
    if any(account.pw_name == _NAME for account in pwd.getpwall()):
        raise BuildError(
            f"There is a user {_NAME} already. If no check is running: userdel {_NAME}"
        )
    with TemporaryDirectory(prefix="fairdesk é ") as home:  # paths are seldom plain
        run("useradd", "--user-group", "--no-create-home", "--home-dir", home, _NAME)
        try:
            (Path(home) / "bin").mkdir()
            yield User(Path(home))
        finally:
            run("userdel", _NAME)


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise BuildError(otherwise)


@contextmanager
def step(name: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    say(f"ok  {name} ({time.monotonic() - began:.0f} s)")
