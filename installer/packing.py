"""The build's second half, run in its own environment: freeze the app, then wrap it."""

import shutil
import sys

import PyInstaller.__main__

from installer import icons, linux, macos, windows
from installer.target import APP_FILES, DIST, Target, explained, say


def main() -> None:
    target = Target(sys.argv[1])
    system = {"win32": windows, "darwin": macos}.get(sys.platform, linux)
    system.check_tools()
    shutil.rmtree(target.stage, ignore_errors=True)
    target.stage.mkdir()
    icons.draw(target.stage)
    say("Freezing the app. This takes a few minutes.")
    places = ["--distpath", str(target.stage), "--workpath", str(target.stage / "work")]
    spec = str(APP_FILES / "fairdesk.spec")
    PyInstaller.__main__.run([spec, *places, "--log-level", "WARN", "--", target.flavour])
    say("Packing it.")
    DIST.mkdir(exist_ok=True)
    system.package(target)
    for file in sorted(DIST.glob(f"{target.stem}*")):
        say(f"Built {file} ({file.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    sys.exit(explained(main))
