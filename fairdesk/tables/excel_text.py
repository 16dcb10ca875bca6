"""How a workbook spells the characters that XML cannot hold, which openpyxl leaves to us."""

import re

# XML would turn a carriage return into a line feed. Text that looks spelt is spelt again.
_UNFIT = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# Only what has to be spelt: openpyxl strips Excel's own guard from text such as "_x0041_".
_SPELT = re.compile(r"_x((?i:00[01][0-9a-f]|005f|fff[ef]|d[89a-f][0-9a-f]{2}))_")


def escape(text: str) -> str:
    return _UNFIT.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    if "_x" not in text:
        return text
    units = _SPELT.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
