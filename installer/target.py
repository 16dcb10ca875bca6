"""What is being built, where its parts go, and how a step is run."""

import os
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
APP_FILES = ROOT / "installer" / "app"
CONSTRAINTS = ROOT / "constraints.txt"
DIST = ROOT / "dist"
FLAVOURS = ("cpu", "cuda")

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
VERSION: str = _PROJECT["version"]
DESCRIPTION: str = _PROJECT["description"]


class BuildError(Exception):
    """Its message says what failed and what to do."""


@dataclass(frozen=True)
class Target:
    flavour: str

    @property
    def folder(self) -> Path:
        return ROOT / "build" / self.flavour

    @property
    def environment(self) -> Path:
        return self.folder / "environment"

    @property
    def python(self) -> Path:
        return self.environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    @property
    def wheels(self) -> Path:
        """Kept between builds, as llama.cpp is slow to compile."""
        return self.folder / "wheels"

    @property
    def stage(self) -> Path:
        """Emptied by each build."""
        return self.folder / "stage"

    @property
    def app(self) -> Path:
        return self.stage / "fairdesk"

    @property
    def stem(self) -> str:
        """The installers' name, before its suffix."""
        system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
        return f"fairdesk-{VERSION}-{system}-{platform.machine().lower()}-{self.flavour}"


def pin(package: str) -> str:
    return CONSTRAINTS.read_text().partition(f"\n{package}==")[2].partition("\n")[0]


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    if status := subprocess.call(command, cwd=cwd):
        words = " ".join([Path(command[0]).name, *map(str, command[1:4])])
        raise BuildError(f"“{words} …” failed with status {status}. Its message is above.")


def tool(name: str, cure: str, path: str | None = None) -> str:
    if found := shutil.which(name) or (path and shutil.which(name, path=path)):
        return found
    raise BuildError(f"“{name}” is missing. {cure}")


def explained(work: Callable[[], None]) -> int:
    try:
        work()
    except (BuildError, OSError) as problem:
        say(f"Stopped. {problem}")
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
