"""Reads tables in any format, lines of text and pasted cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from fairdesk.audit import limits
from fairdesk.audit.limits import Limit
from fairdesk.errors import UserError
from fairdesk.tables.cells import tidy
from fairdesk.tables.columns import COMPLETIONS, Layout
from fairdesk.tables.delimited import delimited_sheet
from fairdesk.tables.json_records import json_sheets
from fairdesk.tables.sheets import Sheet, is_total
from fairdesk.tables.text_files import (
    ZIP,
    FilePath,
    Heed,
    begins_with,
    open_text,
    opening_of,
    read_text,
    without_surrogates,
)

Rows = Iterator[tuple[int, dict[str, object]]]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')


def read_rows(
    path: FilePath, layout: Layout = COMPLETIONS, sheet: str = "", heed: Heed | None = None
) -> Rows:
    """Each row's first line, and its known columns under their standard names.

    A blank cell is "", and JSON's null is None. Values are tidied but not converted.
    """
    with open_sheets(path, layout, heed=heed) as sheets:
        found = likely_sheets(sheets, layout, sheet, path)
        if found[1:]:
            raise UserError(
                f"“{path}” has several sheets or lists that could be the table: {_titles(found)}. "
                "Keep one of them or, when importing, name it with --sheet."
            )
        yield from rows_of(found[0], layout)


@contextmanager
def open_sheets(
    path: FilePath, layout: Layout, limit: Limit = limits.TABLE_FILE, heed: Heed | None = None
) -> Iterator[list[Sheet]]:
    """At least one. A file is known by its content, as names are often wrong."""
    if is_workbook(path):
        from fairdesk.tables.excel_reading import open_workbook  # openpyxl is slow to import

        with open_workbook(path, layout, limit, heed) as sheets:
            yield sheets
    elif _JSON_OPENING.match(opening_of(path)) or Path(path).suffix.lower() in _JSON_SUFFIXES:
        with open_text(path, limit, heed, newline=None) as text:
            yield json_sheets(text, str(path), layout)
    else:
        with open_text(path, limit, heed) as text:
            yield [delimited_sheet(text, str(path), layout)]


def is_workbook(path: FilePath) -> bool:
    return begins_with(path, ZIP)


def likely_sheets(sheets: list[Sheet], layout: Layout, title: str, path: FilePath) -> list[Sheet]:
    """The one of that title, or those with the columns needed, or else the nearest."""
    if not title:
        fitting = [own for own in sheets if layout.fits(own.names)]
        return fitting or [max(sheets, key=lambda own: layout.likeness(own.names))]
    named = [own for own in sheets if own.title == title]
    if named := named or [own for own in sheets if own.title.casefold() == title.casefold()]:
        return named[:1]
    cure = f"Choose one of: {_titles(sheets)}." if sheets[0].title else "Leave out --sheet."
    raise UserError(f"“{path}” has no sheet “{title}” with a table in it. {cure}")


def rows_of(sheet: Sheet, layout: Layout) -> Rows:
    if sheet.names:
        layout.check_chosen(sheet.names, sheet.where(sheet.line))
        if not layout.fits(sheet.names):
            layout.find(sheet.names, sheet.where(sheet.line))
    known, columns = None, list[tuple[str, int]]()
    for line, names, cells in sheet.records:
        if names != known:
            limits.COLUMNS.check(len(names), sheet.where(line))
            where = sheet.where(sheet.line if names is sheet.names else line)
            known, columns = names, list(layout.find(names, where).items())
        # In a row of totals, the text that the table is for is blank.
        if names is sheet.names and is_total(str(cells[0])):
            texts = [at for column, at in columns if column in layout.required and at]
            if not any(cells[at] for at in texts):
                continue
        try:
            row = {column: tidy(column, cells[at]) for column, at in columns}
        except UserError as problem:
            raise UserError(f"{sheet.where(line)} {problem}") from None
        yield line, row


def _titles(sheets: Sequence[Sheet]) -> str:
    return ", ".join(f"“{without_surrogates(own.title)}”" for own in sheets)


def read_lines(path: FilePath, limit: Limit = limits.DATA_FILE) -> list[str]:
    """Every line, blank ones too, so that labels line up with the file."""
    text = read_text(path, limit)
    limits.ITEMS.check(text.count("\n"), f"“{path}”")
    lines = text.removesuffix("\n").split("\n") if text else []
    for number, line in enumerate(lines, 1):
        if len(line) > limits.COMPLETION.most:
            raise UserError(limits.COMPLETION.message(f"“{path}”, line {number},"))
    return lines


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
