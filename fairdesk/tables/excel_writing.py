"""Writes a table as an Excel workbook, in which text stays text."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain
from typing import BinaryIO
from xml.sax.saxutils import escape as escape_xml
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from fairdesk.audit import limits
from fairdesk.tables.excel_format import check_length, check_rows, escape
from fairdesk.tables.formulas import guard

_SHEET = "xl/worksheets/sheet1.xml"


def write_workbook(file: BinaryIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """openpyxl makes an empty workbook. It would take several times as long to add the rows."""
    parts, quoted = _empty_workbook()
    before, rest = parts.pop(_SHEET).split(b"<sheetData")
    after = rest.split(b"/>" if b"</sheetData>" not in rest else b"</sheetData>", 1)[1]
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
        with archive.open(_SHEET, "w") as sheet:
            size = sheet.write(before + b"<sheetData>")
            for number, row in enumerate(chain([columns], rows), 1):
                check_rows(number - 1)
                cells = "".join(_cells(row, number, quoted))
                size += sheet.write(f'<row r="{number}">{cells}</row>'.encode())
                limits.UNZIPPED.check(size, "The table")
            sheet.write(b"</sheetData>" + after)
    return number - 1


def _empty_workbook() -> tuple[dict[str, bytes], int]:
    """Its parts, and the style of Excel's unseen apostrophe, which keeps edited text as text."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"
    cell = WriteOnlyCell(sheet)
    cell.quotePrefix = True
    style = cell.style_id
    book.save(saved := BytesIO())
    with ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, style


def _cells(row: Sequence[object], number: int, quoted: int) -> Iterator[str]:
    for column, value in enumerate(row, 1):
        place = f'r="{get_column_letter(column)}{number}"'
        if isinstance(value, bool):
            yield f'<c {place} t="b"><v>{value:d}</v></c>'
        elif isinstance(value, int | float):
            yield f"<c {place}><v>{value}</v></c>"
        elif value is not None and (given := str(value)):
            check_length(text := escape(given), number)
            style = f' s="{quoted}"' if guard(given) != given else ""
            inline = f'<is><t xml:space="preserve">{escape_xml(text)}</t></is>'
            yield f'<c {place}{style} t="inlineStr">{inline}</c>'
