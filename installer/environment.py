"""The build's own environment: pinned packages, the flavour's torch and a portable llama.cpp."""

import shutil
import subprocess
import sys
from pathlib import Path

from installer import llama_build, torch_index
from installer.target import CONSTRAINTS, ROOT, BuildError, Target, pin, run, say, tool

_TORCH_BUILDS = {"cpu": "cpu", "cuda": "cu130"}
# Not tuned to the building machine, nor tied to its OpenMP library.
_PORTABLE = ("GGML_NATIVE=OFF", *(["GGML_OPENMP=OFF"] if sys.platform != "linux" else []))
# With no link to the driver or to NCCL, the CUDA flavour also starts where there is no GPU.
_CUDA = ("GGML_CUDA=ON", "GGML_CUDA_NO_VMM=ON", "GGML_CUDA_NCCL=OFF")


def prepare(target: Target) -> None:
    if target.flavour == "cuda" and sys.platform == "darwin":
        raise BuildError("macOS has no CUDA. Build the cpu flavour, which uses Apple's GPU too.")
    _make(target)
    _install_torch(target)
    # setuptools would pack modules that an earlier build left there and that are since deleted.
    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)
    _pip(target, ".[build]")
    ask = [str(target.python), "-c", "import torch; print(torch.version.cuda or '')"]
    check_torch(target, subprocess.check_output(ask, text=True).strip())
    _pip(target, _llama_wheel(target), "--force-reinstall", "--no-deps")
    _pip(target, llama_build.PACKAGE)  # for what it needs


def check_torch(target: Target, cuda: str) -> None:
    """`cuda` is the version that torch was built for, if any."""
    if bool(cuda) != (target.flavour == "cuda"):
        found = f"for CUDA {cuda}" if cuda else "without CUDA"
        raise BuildError(
            f"The {target.flavour} flavour cannot hold a torch that was built {found}. Make "
            f"{torch_index.address(_TORCH_BUILDS[target.flavour])} reachable, or name a mirror "
            f"in FAIRDESK_TORCH_INDEX. Then delete {target.environment} and build again."
        )


def _make(target: Target) -> None:
    """Afresh when the pins change, so that no package that is no longer needed gets bundled."""
    stamp = target.environment / "made-from"
    wanted = f"{sys.version}\n{ROOT}\n{CONSTRAINTS.read_text()}"
    if not stamp.exists() or stamp.read_text() != wanted:
        say(f"Making an environment in {target.environment}")
        run(sys.executable, "-m", "venv", "--clear", target.environment)
        stamp.write_text(wanted)


def _install_torch(target: Target) -> None:
    index = torch_index.address(_TORCH_BUILDS[target.flavour])
    if sys.platform != "darwin" and torch_index.answers(index):  # or it comes with the rest
        _pip(target, "--no-deps", "--index-url", index, "torch")


def _llama_wheel(target: Target) -> Path:
    pattern = f"llama_cpp_python-{pin(llama_build.PACKAGE)}-*.whl"
    if not any(target.wheels.glob(pattern)):
        _compile_llama(target)
    return next(target.wheels.glob(pattern))


def _compile_llama(target: Target) -> None:
    if not llama_build.has_compiler():
        raise BuildError(f"There is no C++ compiler. {llama_build.how_to_get_a_compiler()}.")
    if cuda := target.flavour == "cuda":
        tool("nvcc", "Install the CUDA 13 toolkit, and put its bin folder on the PATH.")
    log = target.folder / "llama-build.log"
    say(f"Compiling llama.cpp into {target.wheels}. This takes minutes, or hours for CUDA.")
    defines = (*_PORTABLE, *(_CUDA if cuda else ()))
    if llama_build.start(target.python, CONSTRAINTS, target.wheels, log, defines).wait():
        say(log.read_text(errors="replace")[-3000:])
        raise BuildError(f"llama.cpp did not compile. The end of {log} is above.")


def _pip(target: Target, *arguments: str | Path) -> None:
    quietly = ("--quiet", "--disable-pip-version-check", "--no-compile")
    run(target.python, "-m", "pip", "install", *arguments, *quietly, "-c", CONSTRAINTS.name)
