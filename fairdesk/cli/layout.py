"""Paragraphs and tables for a terminal. Importing this must stay quick."""

import textwrap
from collections.abc import Sequence


def filled(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100)


def table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from tabulate import tabulate

    return str(tabulate(rows, headers, disable_numparse=True))
