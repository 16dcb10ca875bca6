"""Reads tables of completions, lines of text and pasted cells."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from fairdesk.tables.columns import tidy
from fairdesk.tables.delimited import delimited_rows
from fairdesk.tables.json_records import json_rows
from fairdesk.tables.text_files import FilePath, open_text, without_surrogates

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def read_rows(path: FilePath) -> Iterator[tuple[int, dict[str, object]]]:
    """Each row's first line, and its known columns under their standard names.

    A blank cell is "", and JSON's null is None. Values are tidied but not converted.
    """
    with open_text(path) as text:
        is_json = (
            _JSON_OPENING.match(text.read(4096)) or Path(path).suffix.lower() in _JSON_SUFFIXES
        )
        text.seek(0)
        for line, row in (json_rows if is_json else delimited_rows)(text, str(path)):
            where = f"“{path}”, line {line},"
            yield line, {column: tidy(column, value, where) for column, value in row.items()}


def read_lines(path: FilePath) -> list[str]:
    """Every line, blank ones too, so that labels line up with the file."""
    with open_text(path) as text:
        return [line.rstrip("\r\n") for line in text]


def pasted_rows(text: str) -> list[list[str]]:
    """The cells copied from a spreadsheet, trimmed, without empty rows."""
    lines = list(StringIO(without_surrogates(text), newline=""))
    try:
        rows = list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        # Not a spreadsheet's quoting, so the quotes are part of the text.
        rows = [line.split("\t") for line in lines]
    trimmed = ([cell.strip() for cell in row] for row in rows)
    return [row for row in trimmed if any(row)]
