"""Reads tables in any format, lines of text and pasted cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from fairdesk.errors import UserError
from fairdesk.tables.cells import tidy
from fairdesk.tables.columns import COMPLETIONS, Layout
from fairdesk.tables.delimited import delimited_sheet
from fairdesk.tables.json_records import json_sheets
from fairdesk.tables.sheets import Sheet, is_total
from fairdesk.tables.text_files import ZIP, FilePath, begins_with, open_text, without_surrogates

Rows = Iterator[tuple[int, dict[str, object]]]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def read_rows(path: FilePath, layout: Layout = COMPLETIONS, sheet: str = "") -> Rows:
    """Each row's first line, and its known columns under their standard names.

    A blank cell is "", and JSON's null is None. Values are tidied but not converted.
    """
    with open_sheets(path, layout) as sheets:
        found = likely_sheets(sheets, layout, sheet, path)
        if found[1:]:
            raise UserError(
                f"“{path}” has several sheets or lists that could be the table: {_titles(found)}. "
                "Keep one of them or, when importing, name it with --sheet."
            )
        yield from rows_of(found[0], layout)


@contextmanager
def open_sheets(path: FilePath, layout: Layout) -> Iterator[list[Sheet]]:
    """At least one. A file is known by its content, as names are often wrong."""
    if is_workbook(path):
        from fairdesk.tables.excel_reading import open_workbook  # openpyxl is slow to import

        with open_workbook(path, layout) as sheets:
            yield sheets
        return
    with open_text(path) as text:
        is_json = (
            _JSON_OPENING.match(text.read(4096)) or Path(path).suffix.lower() in _JSON_SUFFIXES
        )
        text.seek(0)
        name = str(path)
        yield json_sheets(text, name, layout) if is_json else [delimited_sheet(text, name, layout)]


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
    for line, names, cells in sheet.records:
        where = sheet.where(line)
        columns = layout.find(names, sheet.where(sheet.line) if names is sheet.names else where)
        # In a row of totals, the text that the table is for is blank.
        if names is sheet.names and is_total(str(cells[0])):
            texts = [at for column, at in columns.items() if column in layout.required and at]
            if not any(cells[at] for at in texts):
                continue
        yield line, {column: tidy(column, cells[at], where) for column, at in columns.items()}


def _titles(sheets: Sequence[Sheet]) -> str:
    return ", ".join(f"“{without_surrogates(own.title)}”" for own in sheets)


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
