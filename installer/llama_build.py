"""Compiles llama-cpp-python for start.py and the app. Needs only the standard library."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

PACKAGE = "llama-cpp-python"
_TRIMMING = Path(__file__).resolve().with_name("llama-only.cmake")
_COMPILERS = {
    "apt-get": "sudo apt-get install g++",
    "dnf": "sudo dnf install gcc-c++",
    "pacman": "sudo pacman -S gcc",
    "xcode-select": "xcode-select --install",
}


def has_compiler() -> bool:
    if sys.platform == "darwin":  # c++ is always there, if only to offer an installer
        return subprocess.run(["xcode-select", "-p"], capture_output=True).returncode == 0
    # Visual Studio keeps its compiler off the PATH, and CMake finds it.
    studio = Path(os.environ.get("PROGRAMFILES(X86)", "/"), "Microsoft Visual Studio/Installer")
    names = ("c++", "g++", "clang++", "cl")
    return bool(os.environ.get("CXX") or any(map(shutil.which, names)) or studio.is_dir())


def how_to_get_a_compiler() -> str:
    if sys.platform == "win32":
        return "Install Visual Studio Build Tools, with “Desktop development with C++”"
    commands = (f"Run “{command}”" for tool, command in _COMPILERS.items() if shutil.which(tool))
    return next(commands, "Install g++ or clang")


def start(
    python: Path, constraints: Path, wheels: Path, log: Path, options: Sequence[str] = ()
) -> subprocess.Popen[bytes]:
    """Begin making a wheel in `wheels`. `options` are CMake's, as NAME=VALUE."""
    trimming = f"CMAKE_PROJECT_llama.cpp_INCLUDE={_TRIMMING.as_posix()}"
    defines = ";".join(["LLAVA_BUILD=OFF", trimming, *options])
    # CMAKE_ARGS is left to the user, who may want a GPU build.
    ours = {"SKBUILD_CMAKE_DEFINE": defines, "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
    pip = [str(python), "-m", "pip", "wheel", "--disable-pip-version-check", "--no-deps"]
    if options:  # pip would reuse any wheel that it has, however that was built
        pip += ["--no-cache-dir", "--no-binary", PACKAGE]
    with log.open("wb") as output:
        return subprocess.Popen(
            [*pip, "--constraint", constraints.name, "--wheel-dir", str(wheels), PACKAGE],
            cwd=constraints.parent,
            env={**os.environ, **ours} if options else {**ours, **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
