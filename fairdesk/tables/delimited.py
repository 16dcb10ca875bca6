"""Reads CSV and TSV as spreadsheets and people save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from fairdesk.errors import UserError
from fairdesk.tables.columns import REQUIRED, column_named, find_columns
from fairdesk.tables.formulas import unguard

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_TOTAL = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|average):?\s*", re.IGNORECASE)
_LINES_SEARCHED = 100  # for the header, below any titles
_LARGEST_CELL = 2**31 - 1  # the most that Windows allows


@dataclass(frozen=True)
class _Header:
    line: int
    names: list[str]
    delimiter: str

    @property
    def padded(self) -> bool:
        """Whether the file was typed with a space after each delimiter."""
        return all(name.startswith(" ") for name in self.names[1:] if name)

    @property
    def likeness(self) -> tuple[int, int]:
        known = {column_named(name) for name in self.names} - {None}
        return len(known.intersection(REQUIRED)), len(known)


def delimited_rows(text: TextIO, name: str) -> Iterator[tuple[int, dict[str, object]]]:
    csv.field_size_limit(_LARGEST_CELL)
    header = _find_header(text, name)
    columns = find_columns(header.names, f"“{name}”, line {header.line},")
    named = max(at for at, title in enumerate(header.names) if title.strip()) + 1
    titles = [title.strip() for title in header.names]
    width = None
    for line, cells in _records(text, header, name):
        if not any(map(str.strip, cells)) or [c.strip("\ufeff ") for c in cells] == titles:
            continue  # files that were joined end to end repeat their header
        # Some programs end every row with a delimiter. One row that does has a stray one.
        width = width or len(cells)
        even = len(cells) in (named, width, len(titles))
        if len(cells) < named or not even or any(map(str.strip, cells[named:])):
            cure = (
                "Add the missing cells, and put double quotes around text with a line break."
                if len(cells) < named
                else f"Put double quotes around text that holds {_called(header.delimiter)}, "
                "and give every column a name."
            )
            raise UserError(
                f"“{name}”, line {line}, has {len(cells)} cell{'s' * (len(cells) != 1)}, "
                f"but the header on line {header.line} names {named}. {cure}"
            )
        if cells[columns["completion"]] or not _TOTAL.fullmatch(cells[0]):
            yield line, {column: unguard(cells[at]) for column, at in columns.items()}


def _find_header(text: TextIO, name: str) -> _Header:
    delimiters, best = _DELIMITERS, None
    for number, line in enumerate(islice(text, _LINES_SEARCHED), 1):
        if best is None and (declared := _DECLARED.fullmatch(line)):
            delimiters = declared[1] + _DELIMITERS
        elif line.strip():
            guesses = [
                _Header(number, next(csv.reader([line], delimiter=d)), d) for d in delimiters
            ]
            guess = max(guesses, key=lambda header: (header.likeness, len(header.names)))
            if best is None or guess.likeness > best.likeness:
                best = guess
            if best.likeness[0] == len(REQUIRED):
                break
    if best is None:
        raise UserError(f"“{name}” is empty. It needs the columns “group” and “completion”.")
    return best


def _records(text: TextIO, header: _Header, name: str) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the line on which it starts."""
    reader = csv.reader(
        text, delimiter=header.delimiter, skipinitialspace=header.padded, strict=True
    )
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"“{name}”, line {line}, has a double quote that is not closed at the end of its "
            'cell. Put quotes around the whole cell, and write each quote inside it twice ("").'
        ) from None


def _called(delimiter: str) -> str:
    return {",": "a comma", ";": "a semicolon", "\t": "a tab"}.get(delimiter, f"“{delimiter}”")
