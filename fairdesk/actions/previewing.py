"""A look at a table before it is imported. Nothing is stored."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from fairdesk.actions.exchange import checked_table
from fairdesk.actions.progress import UNWATCHED, Watch
from fairdesk.audit.phrases import count
from fairdesk.audit.table import NO_TEXTS
from fairdesk.errors import UserError
from fairdesk.tables.columns import COMPLETIONS
from fairdesk.tables.reading import likely_sheets, open_sheets
from fairdesk.tables.sheets import Record
from fairdesk.tables.text_files import without_surrogates

_ROWS_SHOWN = 50
_LONGEST_SHOWN = 2000  # characters of a cell


@dataclass(frozen=True)
class Glimpse:
    sheets: list[str]
    sheet: str
    names: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Findings:
    summary: str
    labelled: bool
    whole_answers: bool


def glimpse(path: Path, title: str = "", watch: Watch = UNWATCHED) -> Glimpse:
    """The first rows, under the file's own headers."""
    with open_sheets(path, COMPLETIONS, heed=watch.heed) as sheets:
        sheet, rows = likely_sheets(sheets, COMPLETIONS, title, path)[0], []
        with suppress(UserError):  # `examine` reports a bad row
            for record in islice(sheet.records, _ROWS_SHOWN):
                rows.append(_cells(record, sheet.names))
    names = list(map(without_surrogates, sheet.names))
    return Glimpse([own.title for own in sheets], sheet.title, names, rows)


def examine(
    path: Path, columns: Mapping[str, str], sheet: str, rescored: bool, watch: Watch
) -> Findings:
    """Reads every row as an import would, and raises what that would raise."""
    layout = replace(COMPLETIONS, cure="Or choose it above.").choosing(columns)
    table = checked_table(path, layout, sheet, rescored, NO_TEXTS, watch)
    groups = {(prompt.attribute, prompt.group) for prompt in table.prompts}
    summary = (
        f"{count(len(table), 'completion')} about {count(len(groups), 'group')}, "
        f"at {count(len(table.settings), 'setting')}."
    )
    return Findings(summary, table.first_unlabelled is None, table.whole_answers)


def _cells(record: Record, names: tuple[str, ...]) -> list[str]:
    cells = record.cells[: len(names)]
    if record.names != names:
        cells = list(map(dict(zip(record.names, record.cells, strict=True)).get, names))
    texts = [
        "" if cell is None else without_surrogates(str(cell)[:_LONGEST_SHOWN]) for cell in cells
    ]
    return texts + [""] * (len(names) - len(texts))
