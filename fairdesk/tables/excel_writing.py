"""Writes a table as an Excel workbook, in which text stays text."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from fairdesk.tables.excel_format import check_length, check_rows, escape
from fairdesk.tables.formulas import guard


def write_workbook(file: BinaryIO, columns: Sequence[str], rows: Iterable[list[object]]) -> int:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"
    count = 0
    try:
        sheet.append([_cell(sheet, name, 1) for name in columns])
        for count, row in enumerate(rows, 1):
            check_rows(count)
            sheet.append([_cell(sheet, value, count + 1) for value in row])
    except BaseException:
        # openpyxl keeps the rows in a temporary file, which only saving would remove.
        sheet.close()
        sheet._writer.cleanup()
        raise
    book.save(file)
    return count


def _cell(sheet: Any, value: object, row: int) -> object:
    if isinstance(value, float):
        cell = WriteOnlyCell(sheet, repr(float(value)))  # openpyxl would drop the 17th digit
        cell.data_type = "n"
        return cell
    if not isinstance(value, str) or not value:
        return None if value == "" else value
    text = escape(value)
    check_length(text, row)
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    if guard(value) != value:
        cell.quotePrefix = True  # Excel's unseen apostrophe: it stays text when it is edited
    return cell
