"""Windows: a set-up program, made by Inno Setup."""

import os
from pathlib import Path

from installer import licences
from installer.target import APP_FILES, DIST, VERSION, Target, run, tool


def check_tools() -> None:
    _compiler()


def package(target: Target) -> None:
    (target.app / "_internal" / licences.FILE).rename(target.app / licences.FILE)
    values = {"Version": VERSION, "Flavour": target.flavour, "Stage": target.stage}
    defines = (f"/D{name}={value}" for name, value in values.items())
    script = APP_FILES / "fairdesk.iss"
    run(_compiler(), "/Q", *defines, f"/O{DIST}", f"/F{target.stem}-setup", script)


def _compiler() -> str:
    usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Inno Setup 6")
    return tool("iscc", "Install Inno Setup 6.3 or newer.", str(usual))
