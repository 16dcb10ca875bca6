"""Writes a table as an Excel workbook, in which text stays text."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from fairdesk.errors import UserError
from fairdesk.tables.excel_text import escape
from fairdesk.tables.formulas import guard

MOST_ROWS = 1_048_575  # below the header
_LONGEST_CELL = 32_767  # in UTF-16's units
_CURE = "Save the table as .csv or .jsonl."


def write_workbook(file: BinaryIO, columns: Sequence[str], rows: Iterable[list[object]]) -> int:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"
    count = 0
    try:
        sheet.append([_cell(sheet, name, 1) for name in columns])
        for count, row in enumerate(rows, 1):
            if count > MOST_ROWS:
                raise UserError(f"An Excel sheet holds at most {MOST_ROWS:,} rows. {_CURE}")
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
    if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise UserError(
            f"Row {row:,} has a text that is too long for Excel, where a cell holds at most "
            f"{_LONGEST_CELL:,} characters. {_CURE}"
        )
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    if guard(value) != value:
        cell.quotePrefix = True  # Excel's unseen apostrophe: it stays text when it is edited
    return cell
