"""Installs Fairdesk in each way, uses it, and removes it. Needs root, on Debian or Ubuntu."""

import os
import sys
from argparse import ArgumentParser

from installer.check import commands, inputs, window
from installer.check.installs import INSTALLS
from installer.check.user import new_user, step
from installer.target import FLAVOURS, BuildError, Target, explained, say, tool


def main() -> None:
    parser = ArgumentParser(prog="python -m installer.check", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=INSTALLS, default=list(INSTALLS))
    parser.add_argument("--flavour", choices=FLAVOURS, default="cpu")
    parser.add_argument("--display", default=":21", help="a free one, for Xvfb")
    options = parser.parse_args()
    if os.geteuid():
        raise BuildError("This installs a package and adds a user. Run it with sudo.")
    for name in ("Xvfb", "xdotool", "import", "ip", "desktop-file-validate"):
        tool(name, "Run: apt-get install xvfb xdotool imagemagick iproute2 desktop-file-utils")
    target = Target(options.flavour)
    with new_user() as user, window.screen(options.display):
        with step("making the models"):
            inputs.provide(user)
        for name in options.only:
            say(f"\n== {name} ==")
            with INSTALLS[name](target, user):
                user.check_isolation()
                commands.audit_on_each_engine(user)
                if name == "deb":
                    window.use(user, options.display, target.folder / "screenshots")
                    commands.do_everything_else(user)
    say("\nEvery check passed.")


if __name__ == "__main__":
    sys.exit(explained(main))
