"""Reads JSON Lines, and JSON that holds a list of records."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TextIO

from fairdesk.audit import limits
from fairdesk.errors import UserError
from fairdesk.tables.columns import Layout
from fairdesk.tables.json_stream import JsonObject, JsonStream, json_object
from fairdesk.tables.sheets import ROWS_SEARCHED, Record, Sheet

_Values = Iterator[tuple[int, object]]


class _LongList(NamedTuple):
    opening: list[object]
    rest: Callable[[], _Values]  # reads the file again


def json_sheets(text: TextIO, name: str, layout: Layout) -> list[Sheet]:
    """The file's records or, as in {"model": "…", "results": [records]}, each list of them."""
    stream = JsonStream(text, name)
    is_object, line = stream.peek() == "{", stream.line
    if is_object:
        first = _outline(stream, text, name)
        lists = {key: own for key, value in first.items() if (own := _first_record(value))}
        fitting = [key for key, own in lists.items() if layout.fits(list(own))]
        is_row = layout.fits([key for key in first if key not in lists])
        if not is_row and (keys := fitting or ([] if stream.peek() else list(lists))):
            limits.SHEETS.check(len(keys), f"“{name}”")
            rest = stream.place
            return [_sheet(key, line, _under(key, first, rest, text, name), name) for key in keys]
    return [_sheet("", line, iter([_from(0, text, name).values()]), name)]


def _outline(stream: JsonStream, text: TextIO, name: str) -> JsonObject:
    """The object that opens here, with only the opening of each list in it."""
    line, pairs = stream.line, list[tuple[str, object]]()
    for key in stream.keys():  # noqa: SIM118 (it is no dict)
        if stream.peek() == "[":
            place, items = stream.place, stream.items()
            opening = [item for _, item in islice(items, ROWS_SEARCHED)]
            for _ in items:
                pass
            pairs.append((key, _LongList(opening, partial(_rest, place, text, name))))
        else:
            pairs.append((key, stream.value()))
    return json_object(pairs, line)


def _from(place: int, text: TextIO, name: str) -> JsonStream:
    text.seek(0)
    stream = JsonStream(text, name)
    stream.skip_to(place)
    return stream


def _rest(place: int, text: TextIO, name: str) -> _Values:
    return islice(_from(place, text, name).items(), ROWS_SEARCHED, None)


def _first_record(value: object) -> JsonObject | None:
    first = value.opening[0] if isinstance(value, _LongList) and value.opening else None
    return first if isinstance(first, JsonObject) else None


def _under(key: str, first: JsonObject, rest: int, text: TextIO, name: str) -> Iterator[_Values]:
    """That list in each of the file's objects, in parts."""
    yield ((first.line, item) for item in first[key].opening)
    yield first[key].rest()
    others = _objects(_from(rest, text, name).values(), name)
    yield ((own.line, own.get(key, own)) for own in others)


def _sheet(title: str, line: int, parts: Iterator[_Values], name: str) -> Sheet:
    """The sheets of a file share its position, so only a first part is read at once."""
    head = next(parts)
    opening = list(_records(islice(head, ROWS_SEARCHED), name))
    names = tuple(dict.fromkeys(key for record in opening for key in record.names))
    limits.COLUMNS.check(len(names), f"“{name}”")
    rest = _records(chain(head, chain.from_iterable(parts)), name)
    return Sheet(title, f"“{name}”, line", line, names, chain(opening, rest))


def _records(values: Iterable[tuple[int, object]], name: str) -> Iterator[Record]:
    for own in _objects(values, name):
        if len(own) == len(own.pairs):
            yield Record(own.line, tuple(own), list(own.values()))
        else:
            yield Record(own.line, *zip(*own.pairs, strict=True))


def _objects(values: Iterable[tuple[int, object]], name: str) -> Iterator[JsonObject]:
    for line, value in values:
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, JsonObject):
                raise UserError(
                    f"“{name}”, line {line}, holds something other than records. "
                    'Write each row with its columns\' names, as in {"group": "The woman"}.'
                )
            yield item
