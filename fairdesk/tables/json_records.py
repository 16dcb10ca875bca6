"""Reads JSON Lines, and JSON that holds a list of records."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from fairdesk.errors import UserError
from fairdesk.tables.columns import Layout
from fairdesk.tables.sheets import ROWS_SEARCHED, Record, Sheet

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')
_SPACE = re.compile(r"[\s\ufeff]*")


class _Record(dict[str, Any]):
    """A JSON object that knows its line, and keeps keys that were given twice."""

    def __init__(self, pairs: list[tuple[str, object]], line: int) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        self.line = line


def json_sheets(text: TextIO, name: str, layout: Layout) -> list[Sheet]:
    """The file's records or, as in {"model": "…", "results": [records]}, each list of them."""
    values = json_values(text, name)
    opening = list(islice(values, 2))
    line, first = opening[0] if opening else (1, None)
    values = chain(opening, values)
    if isinstance(first, _Record):
        lists = {key: own[0] for key, own in first.items() if _holds_records(own)}
        fitting = [key for key, own in lists.items() if layout.fits(list(own))]
        is_row = layout.fits([key for key in first if key not in lists])
        if not is_row and (keys := fitting or ([] if opening[1:] else list(lists))):
            wrappers = list(_records(values, name))
            return [
                _sheet(key, line, [(own.line, own.get(key, own)) for own in wrappers], name)
                for key in keys
            ]
    return [_sheet("", line, values, name)]


def json_values(text: TextIO, name: str) -> Iterator[tuple[int, object]]:
    """Each value at the top of the file, after its line. Every object in it has a `line` too."""
    first = next((line for line in text if line.strip()), "")
    text.seek(0)
    # JSON Lines is read a line at a time; anything else has to be read whole.
    pieces = enumerate(text, 1) if _is_whole(first) else [(1, text.read())]
    for first_line, piece in pieces:
        yield from _values(piece, first_line, name)


def _is_whole(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _values(piece: str, first_line: int, name: str) -> Iterator[tuple[int, object]]:
    piece = piece.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    lines = _object_lines(piece, first_line)
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: _Record(pairs, next(lines)), strict=False
    )
    line, counted, at = first_line, 0, 0
    while (space := _SPACE.match(piece, at)) and space.end() < len(piece):
        line, counted = line + piece.count("\n", counted, space.end()), space.end()
        try:
            value, at = decoder.raw_decode(piece, space.end())
        except json.JSONDecodeError as error:
            raise UserError(
                f"“{name}”, line {first_line + error.lineno - 1}, is not valid JSON "
                f"({error.msg.removesuffix(' at')} at column {error.colno}). "
                "Mend that line, or export the file again."
            ) from None
        except (ValueError, RecursionError):
            raise UserError(
                f"“{name}”, line {line}, nests too deeply or holds an endless number. "
                "Export the file again, with plain records."
            ) from None
        yield line, value


def _object_lines(piece: str, line: int) -> Iterator[int]:
    """The line on which each object opens, in the order in which the decoder closes them."""
    opened, counted = [], 0
    for token in _STRING_OR_BRACE.finditer(piece):
        if token[0] == "{":
            line, counted = line + piece.count("\n", counted, token.start()), token.start()
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], _Record)


def _sheet(title: str, line: int, values: Iterable[tuple[int, object]], name: str) -> Sheet:
    records = (
        Record(own.line, tuple(key for key, _ in own.pairs), [value for _, value in own.pairs])
        for own in _records(values, name)
    )
    opening = list(islice(records, ROWS_SEARCHED))
    names = tuple(dict.fromkeys(key for record in opening for key in record.names))
    return Sheet(title, f"“{name}”, line", line, names, chain(opening, records))


def _records(values: Iterable[tuple[int, object]], name: str) -> Iterator[_Record]:
    for line, value in values:
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, _Record):
                raise UserError(
                    f"“{name}”, line {line}, holds something other than records. "
                    'Write each row with its columns\' names, as in {"group": "The woman"}.'
                )
            yield item
