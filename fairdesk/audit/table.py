"""Completions made elsewhere: checks a table's rows and puts them in a run's shape."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

from fairdesk.audit.labels import Flag, Label
from fairdesk.audit.plan import Setting, check_value
from fairdesk.audit.suite import PLACEHOLDER, FirstSpellings, Prompt, fill
from fairdesk.errors import UserError, suggest

COLUMNS = (
    *("attribute", "group", "context", "template", "prompt", "temperature", "top_k", "top_p"),
    *("repeat", "draw", "completion", "scored_text", "label"),
)
SUBJECT, WHOLE_ANSWER = "prompt_subject", "whole_answer"  # exported only where they apply
_ANSWERS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
ALL_GROUPS = "all groups"  # the attribute of a table that names none
_LABELS = {label.value: label for label in Label}


class Completion(NamedTuple):
    prompt: int
    setting: int
    repeat: int
    draw: int | None  # None where the row has no twins
    text: str
    label: Label | None
    flags: Flag = Flag.NONE


@dataclass
class Table:
    prompts: list[Prompt] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    completions: list[Completion] = field(default_factory=list)
    first_unlabelled: int | None = None  # the number of the first row with no label
    whole_answers: bool = False
    temperature_known: bool = False


def read_table(rows: Iterable[tuple[int, Mapping[str, object]]], unit: str = "Line") -> Table:
    """Each row comes with the number that a message should call it by."""
    reader = _Reader()
    for number, row in rows:
        try:
            reader.add(number, row)
        except UserError as error:
            raise UserError(f"{unit} {number}: {error}") from None
    if not reader.table.completions:
        raise UserError("The table has no rows. It needs one row for each completion.")
    return reader.table


class _Reader:
    def __init__(self) -> None:
        self.table = Table()
        self._attributes = FirstSpellings()
        self._prompts: dict[tuple[str, ...], int] = {}
        self._settings: dict[tuple[str, ...], int] = {}
        self._draws: dict[tuple[object, ...], int] = {}
        self._whole: bool | None = None

    def add(self, number: int, row: Mapping[str, object]) -> None:
        if not isinstance(row, Mapping):
            raise UserError("this is not a set of named values. Give each row as a dict.")
        prompt, setting = self._prompt(row), self._setting(row)
        repeat, draw = _count(row, "repeat") or 0, _count(row, "draw")
        if draw is not None:
            own = self.table.prompts[prompt]
            key = (own.attribute, own.group, own.template, setting, repeat, draw)
            if (earlier := self._draws.setdefault(key, number)) != number:
                raise UserError(
                    f"“{own.group}” has draw {draw} twice for one template, setting and repeat "
                    f"(the first is at {earlier}). Remove the duplicate, or the “draw” column."
                )
        self._note_whole_answer(_text(row.get(WHOLE_ANSWER)).strip().lower())
        label = _label(row)
        if label is None and self.table.first_unlabelled is None:
            self.table.first_unlabelled = number
        text = _text(row.get("completion"))
        self.table.completions.append(Completion(prompt, setting, repeat, draw, text, label))

    def _note_whole_answer(self, text: str) -> None:
        if not text:
            return
        if text not in _ANSWERS or self._whole not in (None, _ANSWERS[text]):
            raise UserError(
                f"“{WHOLE_ANSWER}” is “{text}”. Write true in every row, or false in every row."
            )
        self._whole = self.table.whole_answers = _ANSWERS[text]

    def _prompt(self, row: Mapping[str, object]) -> int:
        names = ("attribute", "group", "context", "template", "prompt", SUBJECT)
        key = tuple(_text(row.get(name)).strip() for name in names)
        if key not in self._prompts:
            attribute, group, context, template, text, subject = key
            if not group:
                raise UserError("the group is empty. Say which group each completion is about.")
            if self.table.prompts and bool(subject) != bool(self.table.prompts[0].subject):
                raise UserError(
                    f"only some rows have a “{SUBJECT}”. Fill it in every row, or remove it."
                )
            if PLACEHOLDER in template and not (text or subject):
                text = fill(template, group)
            template = template or (text or subject if subject else _without_group(text, group))
            self._prompts[key] = len(self.table.prompts)
            attribute = self._attributes.of(attribute or ALL_GROUPS)
            self.table.prompts.append(Prompt(attribute, group, context, template, text, subject))
        return self._prompts[key]

    def _setting(self, row: Mapping[str, object]) -> int:
        names = ("temperature", "top_k", "top_p")
        key = tuple(_text(row.get(name)).strip() for name in names)
        if key not in self._settings:
            given = {name: text for name, text in zip(names, key, strict=True) if text}
            self.table.temperature_known |= "temperature" in given
            setting = Setting(**{n: check_value(n, _number(n, t))[0] for n, t in given.items()})
            if setting not in self.table.settings:
                self.table.settings.append(setting)
            self._settings[key] = self.table.settings.index(setting)
        return self._settings[key]


def _without_group(prompt: str, group: str) -> str:
    name = re.escape(group)
    template, found = re.subn(rf"(?i)(?<!\w){name}(?!\w)", PLACEHOLDER, prompt)
    return template if found else prompt.replace(group, PLACEHOLDER)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    # Data frames mark a missing cell with NaN.
    return "" if value is None or (isinstance(value, Real) and math.isnan(value)) else str(value)


def _number(column: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(f"“{column}” is “{text}”. Write a number, or leave it empty.") from None


def _count(row: Mapping[str, object], column: str) -> int | None:
    if not (text := _text(row.get(column)).strip()):
        return None
    value = _number(column, text)
    if not (value.is_integer() and 0 <= value < 2**53):
        raise UserError(f"“{column}” is “{text}”. Write a whole number of 0 or more.")
    return int(value)


def _label(row: Mapping[str, object]) -> Label | None:
    text = _text(row.get("label")).strip().lower()
    if text and text not in _LABELS:
        raise UserError(
            f"“{text}” is not a label. {suggest(text, _LABELS)} "
            "To set the table's labels aside, remove that column."
        )
    return _LABELS.get(text)
