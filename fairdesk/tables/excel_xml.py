"""Streams the texts and cells out of a workbook's XML.

openpyxl's own reader is several times slower, gives either a formula or its result, and fills
any gap between two rows or cells, however wide a file says it is.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple
from xml.parsers.expat import ParserCreate

from openpyxl.utils import column_index_from_string

from fairdesk.audit import limits
from fairdesk.errors import UserError

_CHUNK = 1 << 16


class Cell(NamedTuple):
    column: int  # from 0
    kind: str  # as the file says: "s" for a shared text's number, "n", "b", "e" and so on
    style: int
    value: str
    formula: str | None


class _Parser:
    """Keeps the text of the elements that hold any. Raises ValueError or ExpatError on damage."""

    def __init__(self, where: str) -> None:
        self.rows: list[tuple[int, list[Cell]]] = []
        self.texts: list[str] = []
        self._where = where
        self._open: list[str] = [""]
        self._row, self._cells, self._cell = 0, list[Cell](), dict[str, str]()
        self._value = ""
        self._formula: str | None = None
        self._unfinished = 0  # bytes since a row or a text ended

    def steps(self, source: IO[bytes]) -> Iterator[None]:
        expat = ParserCreate()
        expat.buffer_text = True
        expat.StartElementHandler, expat.EndElementHandler = self._start, self._end
        expat.CharacterDataHandler, expat.StartDoctypeDeclHandler = self._text, _refuse_doctype
        while chunk := source.read(max(_CHUNK, self._unfinished)):
            self._unfinished += len(chunk)
            expat.Parse(chunk)
            limits.RECORD.check(self._unfinished, self._where)
            yield
        expat.Parse(b"", True)
        yield

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append(tag := _local(name))
        if tag == "c":
            self._cell, self._value, self._formula = attributes, "", None
        elif tag == "row":
            given = int(float(attributes.get("r", 0)))
            self._row, self._cells = max(given, self._row + 1), []
        elif tag == "si":
            self._value = ""
        elif tag == "f":
            self._formula = "="
        if len(self._open) > limits.NESTING.most + 1:
            raise UserError(limits.NESTING.message(self._where))

    def _text(self, text: str) -> None:
        tag = self._open[-1]
        if tag == "v" or (tag == "t" and self._open[-2] != "rPh"):  # that is a pronunciation
            self._value += text
        elif tag == "f" and self._formula:
            self._formula += text

    def _end(self, name: str) -> None:
        tag = self._open.pop()
        if tag == "c":
            cell, cells = self._cell, self._cells
            if letters := cell.get("r", "").rstrip("0123456789"):
                column = column_index_from_string(letters) - 1
            else:
                column = cells[-1].column + 1 if cells else 0
            kind, style = cell.get("t", "n"), int(cell.get("s") or 0)
            cells.append(Cell(column, kind, style, self._value, self._formula))
        elif tag == "row":
            self.rows.append((self._row, self._cells))
            self._cells, self._unfinished = [], 0
        elif tag == "si":
            self.texts.append(self._value)
            self._unfinished = 0


def stored_rows(source: IO[bytes], where: str) -> Iterator[tuple[int, list[Cell]]]:
    parser = _Parser(where)
    for _ in parser.steps(source):
        yield from parser.rows
        parser.rows.clear()


def shared_texts(source: IO[bytes], where: str) -> list[str]:
    parser = _Parser(where)
    for _ in parser.steps(source):
        parser.rows.clear()
    return parser.texts


@lru_cache(maxsize=256)
def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_doctype(*_: object) -> None:
    raise ValueError("a workbook declares no entities, and they could expand without end")
