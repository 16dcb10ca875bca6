"""Builds this system's installers into dist/. Needs only Python and a C++ compiler."""

import sys
from argparse import ArgumentParser

from installer import environment
from installer.target import FLAVOURS, Target, explained, run


def main() -> None:
    parser = ArgumentParser(prog="python3 -m installer", description=__doc__)
    parser.add_argument("flavour", nargs="?", choices=FLAVOURS, default="cpu")
    target = Target(parser.parse_args().flavour)
    environment.prepare(target)
    run(target.python, "-m", "installer.packing", target.flavour)


if __name__ == "__main__":
    sys.exit(explained(main))
