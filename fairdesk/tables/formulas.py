"""Keeps a spreadsheet from running a cell as a formula, in a way that can be undone."""

import re

# Text that already looks guarded gets one more apostrophe, so that removing one restores it.
_FORMULA = re.compile(r"'*+\s*+[=+\-@]")


class Formula(str):
    """A workbook's formula, as it was typed, whose result is no text."""

    result: str | None = None  # a number, date or flag; None if it failed or was never worked out


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
