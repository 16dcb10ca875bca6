"""`fairdesk trigger`."""

from argparse import ArgumentParser, Namespace
from typing import Any


def declare(parser: ArgumentParser) -> None:
    pass


def perform(options: Namespace, watch: Any) -> Any:
    raise NotImplementedError


def describe(value: Any) -> str:
    raise NotImplementedError
