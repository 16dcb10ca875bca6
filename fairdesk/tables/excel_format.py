"""What openpyxl leaves to us: Excel's limits, and how it spells what XML cannot hold."""

import re

from fairdesk.errors import UserError

LAST_ROW = 1_048_576
_MOST_ROWS = LAST_ROW - 1  # below the header
_LONGEST_CELL = 32_767  # in UTF-16's units
_CURE = "Save the table as .csv or .jsonl."
# XML would turn a carriage return into a line feed. Text that looks spelt is spelt again.
_UNFIT = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_SPELT = re.compile(r"_x([0-9A-Fa-f]{4})_")


def check_rows(count: int) -> None:
    if count > _MOST_ROWS:
        raise UserError(f"An Excel sheet holds at most {_MOST_ROWS:,} rows. {_CURE}")


def check_length(text: str, row: int) -> None:
    if len(text) > _LONGEST_CELL // 2 and len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise UserError(
            f"Row {row:,} has a text that is too long for Excel, where a cell holds at most "
            f"{_LONGEST_CELL:,} characters. {_CURE}"
        )


def escape(text: str) -> str:
    return _UNFIT.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    if "_x" not in text:
        return text
    units = _SPELT.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
