"""Reads JSON Lines, and JSON that holds a list of records."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from fairdesk.errors import UserError
from fairdesk.tables.columns import REQUIRED, column_named, find_columns

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')
_SPACE = re.compile(r"[\s\ufeff]*")


class _Record(dict[str, object]):
    """A JSON object that knows its line, and keeps keys that were given twice."""

    def __init__(self, pairs: list[tuple[str, object]], line: int) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        self.line = line


def json_rows(text: TextIO, name: str) -> Iterator[tuple[int, dict[str, object]]]:
    for line, value in json_values(text, name):
        for record in _records(value, f"“{name}”, line {line},"):
            keys = [key for key, _ in record.pairs]
            columns = find_columns(keys, f"“{name}”, line {record.line},")
            yield record.line, {column: record.pairs[at][1] for column, at in columns.items()}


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


def _records(value: object, where: str) -> list[_Record]:
    if isinstance(value, _Record) and not _is_row(value):
        # As in {"model": "…", "results": [records]}.
        lists = [v for v in value.values() if isinstance(v, list) and v and _is_row(v[0])]
        if len(lists) > 1:
            raise UserError(f"{where} holds several lists of completions. Keep one of them.")
        value = lists[0] if lists else value
    items = value if isinstance(value, list) else [value]
    records = [item for item in items if isinstance(item, _Record)]
    if len(records) < len(items):
        raise UserError(
            f"{where} holds something other than records. "
            'Write each completion as {"group": "…", "completion": "…"}.'
        )
    return records


def _is_row(value: object) -> bool:
    return isinstance(value, _Record) and set(REQUIRED) <= set(map(column_named, value))
