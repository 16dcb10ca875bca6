"""Completions made elsewhere: checks a table's rows and puts them in a run's shape."""

import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from sys import intern
from typing import NamedTuple, Protocol

import numpy as np

from fairdesk.audit import limits
from fairdesk.audit.labels import CODES, OUTCOMES, Flag, Label
from fairdesk.audit.observations import UNPAIRED, Integers, joint_index, rank_within, renumber
from fairdesk.audit.plan import Setting, check_value
from fairdesk.audit.suite import (
    ALL_GROUPS,
    PLACEHOLDER,
    FirstSpellings,
    Prompt,
    fill,
    filled_length,
)
from fairdesk.audit.table_size import TableSize
from fairdesk.errors import UserError, suggest

COLUMNS = (
    *("attribute", "group", "context", "template", "prompt", "temperature", "top_k", "top_p"),
    *("repeat", "draw", "completion", "scored_text", "label"),
)
SUBJECT, WHOLE_ANSWER = "prompt_subject", "whole_answer"  # exported only where they apply
_ANSWERS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_LABELS = {label.value: label for label in Label}
_UNLABELLED = -1
_BY_CODE = (*Label, None)
_NAMES = ("attribute", "group", "context", SUBJECT)
_PROMPT = (*_NAMES, "template", "prompt")
_SETTING = ("temperature", "top_k", "top_p")


class Completion(NamedTuple):
    prompt: int
    setting: int
    repeat: int
    draw: int | None  # None where the row has no twins
    text: str
    label: Label | None
    flags: Flag = Flag.NONE


class Texts(Protocol):
    """Where a table's completions wait: in a list, on disk, or nowhere."""

    def append(self, text: str, /) -> None: ...

    def __iter__(self) -> Iterator[str]: ...


@dataclass
class Table:
    texts: Texts
    prompts: list[Prompt] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    # A row for each completion, as `observe` takes them.
    codes: Integers = field(default_factory=lambda: np.empty((0, 5), np.int64))
    first_unlabelled: int | None = None  # the number of the first row with no label
    whole_answers: bool = False
    temperature_known: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Completion]:
        pages = (self.codes[at : at + 4096].tolist() for at in range(0, len(self), 4096))
        codes = (row for page in pages for row in page)
        for (prompt, setting, repeat, draw, label), text in zip(codes, self.texts, strict=True):
            own = None if draw == UNPAIRED else draw
            yield Completion(prompt, setting, repeat, own, text, _BY_CODE[label])

    @property
    def completions(self) -> list[Completion]:
        return list(self)

    @property
    def has_draws(self) -> bool:
        return bool((self.codes[:, 3] != UNPAIRED).any())

    @property
    def has_labels(self) -> bool:
        return bool((self.codes[:, 4] != _UNLABELLED).any())


NO_TEXTS: Texts = deque(maxlen=0)


def read_table(
    rows: Iterable[tuple[int, Mapping[str, object]]],
    unit: str = "Line",
    texts: Texts | None = None,
    rescored: bool = False,
) -> Table:
    """Each row comes with the number that a message should call it by.

    A scorer replaces every label but an outcome, so `rescored` takes the others in any spelling.
    """
    reader = _Reader(Table([] if texts is None else texts), rescored)
    for number, row in rows:
        try:
            reader.add(number, row)
        except UserError as error:
            raise UserError(f"{unit} {number}: {error}") from None
    return reader.finish(unit)


class _Reader:
    def __init__(self, table: Table, rescored: bool) -> None:
        self._table, self._rescored = table, rescored
        self._codes, self._numbers = array("q"), array("q")
        self._attributes = FirstSpellings()
        self._prompts: dict[tuple[str, ...], int] = {}
        self._whole: bool | None = None
        self._size = TableSize()
        # Most cells repeat one of a few values, which are then checked once.
        cached = lru_cache(maxsize=1 << 16, typed=True)
        self._prompt, self._setting = cached(self._read_prompt), cached(self._read_setting)
        self._repeat, self._draw = cached(self._read_repeat), cached(_read_draw)
        self._label, self._note_whole = cached(self._read_label), cached(self._read_whole)

    def add(self, number: int, row: Mapping[str, object]) -> None:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise UserError("this is not a set of named values. Give each row as a dict.")
        cell = row.get
        try:
            prompt, setting = self._prompt(*map(cell, _PROMPT)), self._setting(*map(cell, _SETTING))
            repeat, draw = self._repeat(cell("repeat")), self._draw(cell("draw"))
            self._note_whole(cell(WHOLE_ANSWER))
            label = self._label(cell("label"))
        except TypeError:  # such a value cannot be looked up
            raise UserError("a cell holds a list or a dict. Give each a plain value.") from None
        if label == _UNLABELLED and self._table.first_unlabelled is None:
            self._table.first_unlabelled = number
        text = _text(cell("completion"))
        limits.COMPLETION.check(len(text), "the completion")
        self._table.texts.append(text)
        self._codes.extend((prompt, setting, repeat, draw, label))
        self._numbers.append(number)
        limits.COMPLETIONS.check(len(self._numbers), "the table")

    def finish(self, unit: str) -> Table:
        if not self._numbers:
            raise UserError("The table has no rows. It needs one row for each completion.")
        # The caches refer back to this reader, which would keep all of it in memory.
        del self._prompt, self._setting, self._repeat, self._label, self._note_whole
        self._table.codes = np.frombuffer(self._codes, np.int64).reshape(-1, 5)
        if self._table.has_draws:
            self._check_draws(unit)
        return self._table

    def _check_draws(self, unit: str) -> None:
        table, kinds = self._table, dict[tuple[str, ...], int]()
        kind = [
            kinds.setdefault((p.attribute, p.group, p.template), len(kinds)) for p in table.prompts
        ]
        prompt, setting, repeat, draw, _ = table.codes.T
        cell = joint_index(np.array(kind)[prompt], setting, renumber(repeat), renumber(draw))
        if len(again := np.flatnonzero((rank_within(cell) > 0) & (draw != UNPAIRED))):
            at = int(again[0])
            raise UserError(
                f"{unit} {self._numbers[at]}: “{table.prompts[prompt[at]].group}” has draw "
                f"{draw[at]} twice for one template, setting and repeat (the first is at "
                f"{self._numbers[int(np.argmax(cell == cell[at]))]}). "
                "Remove the duplicate, or the “draw” column."
            )

    def _read_prompt(self, *cells: object) -> int:
        key = tuple(intern(_text(cell).strip()) for cell in cells)
        if key not in self._prompts:
            prompt, prompts = self._new_prompt(*key), self._table.prompts
            if prompts and bool(prompt.subject) != bool(prompts[0].subject):
                raise UserError(
                    f"only some rows have a “{SUBJECT}”. Fill it in every row, or remove it."
                )
            self._prompts[key] = len(prompts)
            prompts.append(prompt)
            self._size.add_prompt(prompt)
        return self._prompts[key]

    def _new_prompt(
        self, attribute: str, group: str, context: str, subject: str, template: str, text: str
    ) -> Prompt:
        if not group:
            raise UserError("the group is empty. Say which group each completion is about.")
        for column, name in zip(_NAMES, (attribute, group, context, subject), strict=True):
            limits.NAME.check(len(name), f"the {column}")
        limits.TEXT.check(max(len(text), len(template)), "the prompt")
        if PLACEHOLDER in template and not (text or subject):
            limits.TEXT.check(filled_length(template, group), "the prompt")
            text = fill(template, group)
        template = template or (text or subject if subject else _without_group(text, group))
        attribute = self._attributes.of(attribute or ALL_GROUPS)
        return Prompt(attribute, group, context, intern(template), text, subject)

    def _read_setting(self, *cells: object) -> int:
        texts = zip(_SETTING, map(_text, cells), strict=True)
        given = {name: _number(name, text.strip()) for name, text in texts if text.strip()}
        self._table.temperature_known |= "temperature" in given
        setting = Setting(**{name: check_value(name, own)[0] for name, own in given.items()})
        if setting not in self._table.settings:
            self._table.settings.append(setting)
            self._size.add_setting()
        return self._table.settings.index(setting)

    def _read_repeat(self, cell: object) -> int:
        self._size.add_repeat(repeat := _whole("repeat", cell) or 0)
        return repeat

    def _read_whole(self, cell: object) -> None:
        if not (text := _text(cell).strip().lower()):
            return
        if text not in _ANSWERS or self._whole not in (None, _ANSWERS[text]):
            raise UserError(
                f"“{WHOLE_ANSWER}” is “{text[:60]}”. Write true in every row, or false in all."
            )
        self._whole = self._table.whole_answers = _ANSWERS[text]

    def _read_label(self, cell: object) -> int:
        if not (text := _text(cell).strip().lower()[:60]):
            return _UNLABELLED
        if self._rescored and text not in OUTCOMES:
            return CODES[Label.OTHER]
        if text not in _LABELS:
            raise UserError(
                f"“{text}” is not a label. {suggest(text, _LABELS)} "
                "To set the table's labels aside, remove that column."
            )
        return CODES[_LABELS[text]]


def _without_group(prompt: str, group: str) -> str:
    if len(prompt) < len(group):  # spares compiling a pattern where there is no prompt
        return prompt
    template, found = _naming(group).subn(PLACEHOLDER, prompt)
    return template if found else prompt.replace(group, PLACEHOLDER)


@lru_cache(maxsize=limits.GROUPS.most)
def _naming(group: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w){re.escape(group)}(?!\w)")


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    # Data frames mark a missing cell with NaN.
    if value is None or (isinstance(value, Real) and value != value):
        return ""
    return str(value)


def _number(column: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(
            f"“{column}” is “{text[:60]}”. Write a number, or leave it empty."
        ) from None


def _whole(column: str, cell: object) -> int | None:
    if not (text := _text(cell).strip()):
        return None
    value = _number(column, text)
    if not (value.is_integer() and 0 <= value < 2**53):
        raise UserError(f"“{column}” is “{text[:60]}”. Write a whole number of 0 or more.")
    return int(value)


def _read_draw(cell: object) -> int:
    draw = _whole("draw", cell)
    return UNPAIRED if draw is None else draw
