"""Reads CSV and TSV as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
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


def delimited_rows(text: TextIO, name: str) -> Iterator[tuple[int, dict[str, object]]]:
    header = _find_header(text, name, REQUIRED, column_named)
    columns = find_columns(header.names, f"“{name}”, line {header.line},")
    for line, cells in _even_records(text, header, name):
        if cells[columns["completion"]] or not _TOTAL.fullmatch(cells[0]):
            yield line, {column: unguard(cells[at]) for column, at in columns.items()}


def named_rows(
    text: TextIO, name: str, required: Sequence[str]
) -> Iterator[tuple[int, dict[str, object]]]:
    """The rows of any table. Its columns' names are put in lower case, with "_" between words."""
    header = _find_header(text, name, required, _plain_name)
    names = [_plain_name(title) or "" for title in header.names]
    for column in required:
        if names.count(column) != 1:
            raise UserError(
                f"“{name}”, line {header.line}, has {names.count(column) or 'no'} columns called "
                f"“{column}”. Its header needs each of these once: {', '.join(required)}."
            )
    for line, cells in _even_records(text, header, name):
        if any(map(str.strip, cells[1:])) or not _TOTAL.fullmatch(cells[0]):
            yield line, {column: unguard(cell) for column, cell in zip(names, cells, strict=False)}


def _plain_name(title: str) -> str | None:
    return (
        "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))).lower() or None
    )


def _even_records(text: TextIO, header: _Header, name: str) -> Iterator[tuple[int, list[str]]]:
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
        yield line, cells


def _find_header(
    text: TextIO, name: str, required: Sequence[str], column: Callable[[str], str | None]
) -> _Header:
    def likeness(header: _Header) -> tuple[int, int]:
        known = set(map(column, header.names)) - {None}
        return len(known.intersection(required)), len(known)

    csv.field_size_limit(_LARGEST_CELL)
    delimiters, best = _DELIMITERS, None
    for number, line in enumerate(islice(text, _LINES_SEARCHED), 1):
        if best is None and (declared := _DECLARED.fullmatch(line)):
            delimiters = declared[1] + _DELIMITERS
        elif line.strip():
            guesses = [
                _Header(number, next(csv.reader([line], delimiter=d)), d) for d in delimiters
            ]
            guess = max(guesses, key=lambda header: (likeness(header), len(header.names)))
            if best is None or likeness(guess) > likeness(best):
                best = guess
            if likeness(best)[0] == len(required):
                break
    if best is None:
        columns = " and ".join(f"“{own}”" for own in required)
        raise UserError(f"“{name}” is empty. It needs the columns {columns}.")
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
