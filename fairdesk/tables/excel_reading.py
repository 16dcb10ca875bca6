"""Reads an Excel workbook's visible sheets, with every cell as text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from io import BytesIO
from itertools import chain, islice
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHARED_STRINGS

from fairdesk.audit import limits
from fairdesk.audit.limits import Limit
from fairdesk.errors import Cancelled, UserError
from fairdesk.tables.columns import Layout
from fairdesk.tables.excel_format import LAST_ROW, unescape
from fairdesk.tables.excel_xml import Cell, shared_texts, stored_rows
from fairdesk.tables.formulas import Formula, unguard
from fairdesk.tables.sheets import ROWS_SEARCHED, Record, Sheet, header_among, is_filler
from fairdesk.tables.text_files import SAVE_AGAIN, FilePath, Heed, open_bytes

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_CHUNK = 1 << 20
_SMALL = 10**7  # bytes, unzipped: any ratio is harmless below this

_Rows = Iterator[tuple[int, list[str]]]

# It warns of styles and extensions that it would lose in saving, and we only read.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


@contextmanager
def open_workbook(
    path: FilePath, layout: Layout, limit: Limit, heed: Heed | None
) -> Iterator[list[Sheet]]:
    with open_bytes(path, limit, heed) as raw:
        with _explained(path):
            book = _Book(raw, path)
        sheets = [_sheet(book.rows(part), title, path, layout) for title, part in book.sheets]
        if not any(sheets):
            raise UserError(f"“{path}” is empty. It needs a header that names {layout.needs}.")
        yield list(filter(None, sheets))


@contextmanager
def _explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (UserError, Cancelled, MemoryError):
        raise
    except Exception:  # openpyxl has no error of its own for a file that it cannot follow
        raise UserError(
            f"“{path}” is damaged, or is of a kind that Fairdesk cannot read, such as .ods, .xlsb "
            f"or .zip. {SAVE_AGAIN}"
        ) from None


class _Archive(ZipFile):
    """zipfile gives no more of a part than its stated size, so those sizes can be trusted."""

    def __init__(self, raw: BinaryIO, where: str) -> None:
        super().__init__(raw)
        self._where = where
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in self.infolist()):
            raise ValueError("other methods are unzipped with no bound")
        size = sum(part.file_size for part in self.infolist())
        limits.UNZIPPED.check(size, where)
        if size > _SMALL:
            limits.UNZIPPED_RATIO.check(size // raw.seek(0, 2), where)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """openpyxl reads the small parts whole, through this."""
        size = self.getinfo(name).file_size
        limits.UNZIPPED_PART.check(size, self._where)
        with self.open(name) as part:
            content = part.read(size)
        shared_texts(BytesIO(content), self._where)  # for its checks
        return content


class _Book:
    def __init__(self, raw: BinaryIO, path: FilePath) -> None:
        self._path, self._where = path, f"“{path}”"
        reader = ExcelReader(raw, read_only=True, keep_links=False)
        self._archive = reader.archive = _Archive(raw, self._where)
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(self._archive, reader.wb)
        self._styles = reader.wb
        self._quoted = {at for at, own in enumerate(reader.wb._cell_styles) if own.quotePrefix}
        self.sheets: list[tuple[str, str]] = [
            (sheet.name, link.target)
            for sheet, link in reader.parser.find_sheets()
            if sheet.state in ("visible", None) and link.Type.endswith("/worksheet")
        ]
        limits.SHEETS.check(len(self.sheets), self._where)
        self._texts: list[str] = []
        if entry := reader.package.find(SHARED_STRINGS):
            part = self._archive.getinfo(entry.PartName[1:])
            limits.UNZIPPED_TEXTS.check(part.file_size, self._where)
            with self._archive.open(part) as source:
                self._texts = shared_texts(source, self._where)

    def rows(self, part: str) -> _Rows:
        """Those with anything in them. A cell that is merged downwards is in each of its rows."""
        with _explained(self._path), self._archive.open(part) as source:
            merged, spans = self._merged(part), dict[int, tuple[int, str]]()
            for number, stored in stored_rows(source, self._where):
                if number > LAST_ROW:
                    raise ValueError("no sheet has such a row")
                found = {own.column: self._text(own) for own in stored if own.value or own.formula}
                if any(map(str.strip, found.values())):
                    spans |= {at: (end, found.get(at, "")) for at, end in merged.get(number, ())}
                    spans = {at: span for at, span in spans.items() if number <= span[0]}
                    found |= {at: text for at, (_, text) in spans.items()}
                    limits.COLUMNS.check(max(found) + 1, f"{self._where}, row {number},")
                    yield number, [found.get(at, "") for at in range(max(found) + 1)]

    def _merged(self, part: str) -> dict[int, list[tuple[int, int]]]:
        """For a row, the position and the last row of each merged cell that begins in it.

        They are listed below all the rows, so they take a pass of their own.
        """
        found: dict[int, list[tuple[int, int]]] = {}
        with self._archive.open(part) as source:
            tail = b""
            while chunk := source.read(_CHUNK):
                for span in _MERGED.findall(tail + chunk):
                    column, first, _, last = range_boundaries(span.decode())
                    if last > first:
                        found.setdefault(first, []).append((column - 1, last))
                tail = chunk[-100:]
        return found

    def _text(self, cell: Cell) -> str:
        if cell.formula is None or cell.kind in ("s", "str", "inlineStr"):
            return self._value(cell)
        formula = Formula(unescape(cell.formula))
        if cell.value and cell.kind != "e":
            formula.result = self._value(cell)
        return formula

    def _value(self, cell: Cell) -> str:
        if cell.value and cell.kind == "n":
            return self._number(cell)
        if cell.value and cell.kind == "b":
            return "TRUE" if int(cell.value) else "FALSE"
        if cell.value and cell.kind == "d":
            return _moment(from_ISO8601(cell.value))
        text = unescape(self._texts[int(cell.value)] if cell.kind == "s" else cell.value)
        # A CSV export that was saved as a workbook keeps its apostrophes in the text.
        return unguard(text) if text[:1] == "'" and cell.style not in self._quoted else text

    def _number(self, cell: Cell) -> str:
        if cell.style in self._styles._date_formats:
            is_span = cell.style in self._styles._timedelta_formats
            try:
                return _moment(from_excel(float(cell.value), self._styles.epoch, is_span))
            except (OverflowError, ValueError):
                return "#VALUE!"
        if cell.value.isdecimal():  # a float would round a long one
            return cell.value
        return repr(float(cell.value)).removesuffix(".0")


def _moment(value: object) -> str:
    is_day = isinstance(value, datetime) and value.time() == time()
    return str(value).removesuffix(" 00:00:00") if is_day else str(value)


def _sheet(rows: _Rows, title: str, path: FilePath, layout: Layout) -> Sheet | None:
    if not (opening := list(islice(rows, ROWS_SEARCHED))):
        return None
    at = header_among([cells for _, cells in opening], layout.likeness)
    line, header = opening[at]
    # A table need not begin in the first column.
    filled = (n for _, own in opening[at:] for n, cell in enumerate(own) if cell.strip())
    start = min(filled, default=0)
    names, titles = tuple(header[start:]), [name.strip() for name in header[start:]]
    padded = (
        (number, (cells + [""] * len(header))[start : len(header)])
        for number, cells in chain(opening[at + 1 :], rows)
    )
    records = (Record(n, names, cells) for n, cells in padded if not is_filler(cells, titles))
    return Sheet(title, f"“{path}”, sheet “{title}”, row", line, names, records)
