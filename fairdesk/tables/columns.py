"""The columns of a table of completions, and the names that people give them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from fairdesk.errors import UserError
from fairdesk.tables.text_files import without_surrogates

REQUIRED = ("group", "completion")
# Each column's names, best first. Of two names in one tier, neither wins.
_NAMES = {
    "group": ("groups groupname demographic demographicgroup identity nounphrase subgroup",),
    "completion": (
        "completions response responses output outputs generation generatedtext continuation "
        "answer reply modelresponse modeloutput completiontext responsetext outputtext",
        "text",
    ),
    "attribute": ("attributes axis", "category dimension"),
    "prompt": ("prompts prompttext input inputtext", "question"),
    "template": ("templates prompttemplate",),
    "context": (),
    "temperature": ("temp",),
    "top_k": (),
    "top_p": (),
    "repeat": ("repetition",),
    "draw": (),
    "prompt_subject": (),
    "whole_answer": ("wholeanswers",),
    "label": ("labels", "sentiment regard"),
}
_RANKS = {
    name: (column, rank)
    for column, tiers in _NAMES.items()
    for rank, names in enumerate((column.replace("_", ""), *tiers))
    for name in names.split()
}
_VERBATIM = ("prompt", "template", "completion")
_FRACTIONS = ("temperature", "top_p")
_COUNTS = ("top_k", "repeat", "draw")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'’\s]\d{3})+")
_EITHER = re.compile(r"\d+[,.]000")


@lru_cache(maxsize=1024)
def column_named(name: str) -> str | None:
    return _RANKS.get(_key(name), (None, 0))[0]


def find_columns(names: Sequence[str], where: str) -> dict[str, int]:
    """Each known column's position among a header's names."""
    try:
        return _positions(tuple(names))
    except UserError as problem:
        raise UserError(f"{where} {problem}") from None


def tidy(column: str, value: object, where: str) -> object:
    """A cell without stray spaces, and a number as Python spells it."""
    if isinstance(value, dict | list):
        raise UserError(
            f"{where} has a list or an object under “{column}”. "
            "Give each completion a record of its own, with plain values."
        )
    if not isinstance(value, str):
        return value
    text = without_surrogates(value)
    if column in _VERBATIM:
        return text
    if column in _FRACTIONS + _COUNTS:
        return _number(column, normalize("NFKC", text).strip(), where)
    return text.strip()


def _number(column: str, text: str, where: str) -> str:
    if column in _COUNTS and _THOUSANDS.fullmatch(text):
        digits = re.sub(r"\D", "", text)
        if _EITHER.fullmatch(text):
            raise UserError(
                f"{where} has “{text}” under “{column}”, which could be {digits[:-3]} or "
                f"{digits}. Write it with digits only."
            )
        return digits
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@lru_cache(maxsize=64)  # JSON repeats its header in every record
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    candidates: dict[str, list[tuple[int, int]]] = {}
    for at, name in enumerate(names):
        if known := _RANKS.get(_key(name)):
            candidates.setdefault(known[0], []).append((known[1], at))
    for column in REQUIRED:
        if column not in candidates:
            shown = [f"“{without_surrogates(name)[:40]}”" for name in names[:12] if name.strip()]
            raise UserError(
                f"has no “{column}” column. It has: {', '.join(shown) or 'nothing'}. "
                "A table needs columns named “group” and “completion”: add or rename one."
            )
    positions = {}
    for column, found in candidates.items():
        (rank, at), *others = sorted(found)
        if others and others[0][0] == rank:
            raise UserError(
                f"has two columns that could be the {column}: “{names[at]}” and "
                f"“{names[others[0][1]]}”. Name only the right one “{column}”."
            )
        positions[column] = at
    return positions
