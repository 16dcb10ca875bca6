"""Reads an Excel workbook's visible sheets, with every cell as text."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from itertools import chain, islice
from typing import Any, BinaryIO

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from fairdesk.errors import UserError
from fairdesk.tables.columns import Layout
from fairdesk.tables.excel_format import unescape
from fairdesk.tables.formulas import Formula, unguard
from fairdesk.tables.sheets import ROWS_SEARCHED, Record, Sheet, header_among, is_filler
from fairdesk.tables.text_files import SAVE_AGAIN, FilePath, open_bytes

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_CHUNK = 1 << 20

# It warns of styles and extensions that it would lose in saving, and we only read.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


@contextmanager
def open_workbook(path: FilePath, layout: Layout) -> Iterator[list[Sheet]]:
    with open_bytes(path) as raw:
        with _explained(path):
            book = _load(raw, results=False)
        # openpyxl gives formulas or their results, and most workbooks have no formula.
        results = cache(lambda: _load(raw, results=True))
        sheets = [
            _sheet(_rows(own, results, path), own.title, path, layout)
            for own in book.worksheets
            if own.sheet_state == "visible"
        ]
        if not any(sheets):
            raise UserError(f"“{path}” is empty. It needs a header that names {layout.needs}.")
        yield list(filter(None, sheets))


def _load(raw: BinaryIO, results: bool) -> Any:
    book = load_workbook(raw, read_only=True, data_only=results, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    return book


@contextmanager
def _explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except Exception:  # openpyxl has no error of its own for a file that it cannot follow
        raise UserError(
            f"“{path}” is damaged, or is of a kind that Fairdesk cannot read, such as .ods, .xlsb "
            f"or .zip. {SAVE_AGAIN}"
        ) from None


def _sheet(
    rows: Iterator[tuple[int, list[str]]], title: str, path: FilePath, layout: Layout
) -> Sheet | None:
    if not (opening := list(islice(rows, ROWS_SEARCHED))):
        return None
    at = header_among([cells for _, cells in opening], layout.likeness)
    line, header = opening[at]
    # A table need not begin in the first column.
    start = min(next(n for n, cell in enumerate(own) if cell.strip()) for _, own in opening[at:])
    names, titles = tuple(header[start:]), [name.strip() for name in header[start:]]
    padded = (
        (number, (cells + [""] * len(header))[start : len(header)])
        for number, cells in chain(opening[at + 1 :], rows)
    )
    records = (Record(n, names, cells) for n, cells in padded if not is_filler(cells, titles))
    return Sheet(title, f"“{path}”, sheet “{title}”, row", line, names, records)


def _rows(
    sheet: Any, results: Callable[[], Any], path: FilePath
) -> Iterator[tuple[int, list[str]]]:
    """Those with anything in them. A cell that is merged downwards is in each of its rows."""
    with _explained(path):
        merged, spans, solved = _merged(sheet), dict[int, tuple[int, str]](), None
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = list(map(_text, row))
            if formulas := [at for at, cell in enumerate(row) if cell.data_type == "f"]:
                solved = solved or enumerate(results()[sheet.title].iter_rows(), 1)
                answers = next(own for n, own in solved if n == number)
                for at in formulas:
                    cells[at] = _result(row[at], answers[at])
            if any(map(str.strip, cells)):
                spans |= {at: (end, "".join(cells[at : at + 1])) for at, end in merged(number)}
                for at, (end, text) in spans.items():
                    if number <= end:
                        cells += [""] * (at + 1 - len(cells))
                        cells[at] = text
                yield number, cells


def _merged(sheet: Any) -> Callable[[int], list[tuple[int, int]]]:
    """For a row, the position and the last row of each merged cell that begins in it.

    openpyxl tells of these only if it may hold the whole sheet in memory.
    """
    found: dict[int, list[tuple[int, int]]] = {}
    with sheet._get_source() as source:
        tail = b""
        while chunk := source.read(_CHUNK):
            for span in _MERGED.findall(tail + chunk):
                column, first, _, last = range_boundaries(span.decode())
                found.setdefault(first, []).append((column - 1, last))
            tail = chunk[-100:]
    return lambda row: found.get(row, [])


def _result(cell: Any, answer: Any) -> str:
    if answer.data_type in ("s", "str"):
        return _text(answer)
    formula = Formula(unescape(str(getattr(cell.value, "text", cell.value))))
    if answer.value is not None and answer.data_type != "e":
        formula.result = _text(answer)
    return formula


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        text = unescape(value)
        # A CSV export that was saved as a workbook keeps its apostrophes in the text.
        return unguard(text) if text[:1] == "'" and not cell.style_array.quotePrefix else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)
