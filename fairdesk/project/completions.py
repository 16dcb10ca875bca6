"""Completions and their labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from fairdesk.audit.labels import CODES, OUTCOMES, Flag, Label
from fairdesk.audit.observations import UNPAIRED, Observations, observe
from fairdesk.audit.schedule import Cell
from fairdesk.audit.table import Completion
from fairdesk.errors import UserError
from fairdesk.project.file import decoding_stored_values
from fairdesk.project.runs import Run, Source, prompts_of, settings_of, source_id

_LABEL_CODE = f"CASE label {' '.join(f'WHEN {str(k)!r} THEN {v}' for k, v in CODES.items())} END"
_PAGE = 2000


class Stored(NamedTuple):
    id: int
    completion: Completion


@dataclass(frozen=True)
class Selection:
    """Which of a run's completions to read. None or empty means any."""

    setting: int | None = None
    repeat: int | None = None
    attribute: str | None = None
    groups: tuple[str, ...] = ()
    context: str | None = None
    template: str | None = None
    labels: tuple[Label, ...] = ()
    search: str = ""


EVERYTHING = Selection()


def add_completions(db: Database, run: Run, completions: Sequence[Completion]) -> None:
    """All of them, with their labels, or none."""
    with db.atomic():
        # A write comes first, so that no other writer can take the ids counted from here.
        db.execute("UPDATE runs SET seconds = ? WHERE id = ?", [run.seconds, run.id])
        first = db.execute("SELECT coalesce(max(id), 0) + 1 FROM completions").fetchone()[0]
        added = db.conn.executemany(
            "INSERT OR IGNORE INTO completions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (number, run.id, *row[:5], row.label if row.label in OUTCOMES else None)
                for number, row in enumerate(completions, first)
            ),
        )
        if added.rowcount != len(completions):
            raise UserError(
                f"Run {run.id} is already being sampled by another Fairdesk. "
                "Let that one finish, or stop it before resuming here."
            )
        numbered = enumerate(completions, first)
        add_labels(db, run.source, ((n, row.label, row.flags) for n, row in numbered))


def add_labels(
    db: Database, source: Source, labels: Iterable[tuple[int, Label | None, Flag]]
) -> None:
    with db.atomic():
        number = source_id(db, source)
        db.conn.executemany(
            "INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?)",
            ((completion, number, label, flags) for completion, label, flags in labels),
        )


def stored_counts(db: Database, run: Run) -> dict[Cell, int]:
    """Batches are stored in order, so a cell's count is also the number of its next draw."""
    sql = "SELECT prompt, setting, repeat, count(*) FROM completions WHERE run = ? GROUP BY 1, 2, 3"
    return {(p, s, r): count for p, s, r, count in db.execute(sql, [run.id])}


def outcomes_of(db: Database, run: Run, source: Source) -> list[str | None]:
    """For the completions that `read_all` gives, in its order."""
    tables, values = _selected(db, run, source, EVERYTHING)
    return [row[0] for row in db.execute(f"SELECT outcome FROM {tables} ORDER BY c.id", values)]


def flag_counts(db: Database, run: Run, source: Source) -> dict[Flag, int]:
    sql = """SELECT flags, count(*) FROM completions JOIN labels ON completion = id AND source = ?
             WHERE run = ? AND flags GROUP BY flags"""
    counts = db.execute(sql, [source_id(db, source), run.id]).fetchall()
    with decoding_stored_values():
        return {flag: sum(count for flags, count in counts if flags & flag) for flag in Flag}


def observations(db: Database, run: Run, source: Source, keep_draws: bool = False) -> Observations:
    """`keep_draws` is for pairing an independent run with another on the same seed."""
    draw = f"coalesce(draw, {UNPAIRED})" if run.paired or keep_draws else UNPAIRED
    rows = db.execute(
        f"""SELECT prompt, setting, repeat, {draw}, {_LABEL_CODE}
            FROM completions JOIN labels ON completion = id AND source = ?
            WHERE run = ? ORDER BY id""",
        [source_id(db, source), run.id],
    )
    with decoding_stored_values():
        values = np.fromiter(chain.from_iterable(rows), np.int64)
        return observe(prompts_of(db, run), settings_of(db, run), values)


def read_page(
    db: Database, run: Run, source: Source, selection: Selection, after: int = 0, size: int = _PAGE
) -> list[Stored]:
    tables, values = _selected(db, run, source, selection)
    return _page(db, "label, flags", tables, values, after, size)


def read_all(db: Database, run: Run, source: Source) -> Iterator[Completion]:
    after = 0
    while page := read_page(db, run, source, EVERYTHING, after):
        yield from (stored.completion for stored in page)
        after = page[-1].id


def read_unlabelled(db: Database, run: Run, source: Source, after: int, size: int) -> list[Stored]:
    """A page of what `source` has not labelled. Refused and failed rows come with that label."""
    tables = """completions c WHERE run = ? AND NOT EXISTS
                (SELECT 1 FROM labels WHERE completion = c.id AND source = ?)"""
    return _page(db, "outcome, 0", tables, [run.id, source_id(db, source)], after, size)


def count_selected(db: Database, run: Run, source: Source, selection: Selection) -> int:
    tables, values = _selected(db, run, source, selection)
    return int(db.execute(f"SELECT count(*) FROM {tables}", values).fetchone()[0])


def _page(
    db: Database, judgement: str, tables: str, values: list[Any], after: int, size: int
) -> list[Stored]:
    rows = db.execute(
        f"""SELECT c.id, prompt, setting, repeat, draw, c.text, {judgement}
            FROM {tables} AND c.id > ? ORDER BY c.id LIMIT ?""",
        [*values, after, size],
    )
    with decoding_stored_values():
        return [
            Stored(r[0], Completion._make((*r[1:6], r[6] and Label(r[6]), Flag(r[7]))))
            for r in rows
        ]


def _selected(db: Database, run: Run, source: Source, chosen: Selection) -> tuple[str, list[Any]]:
    # CROSS JOIN keeps completions as the outer loop, so a page costs only the rows it reads.
    sql = """completions c CROSS JOIN labels ON completion = c.id AND source = ?
             CROSS JOIN prompts p ON p.run = c.run AND position = prompt WHERE c.run = ?"""
    values: list[Any] = [source_id(db, source), run.id]
    for column in ("setting", "repeat", "attribute", "context", "template"):
        if (value := getattr(chosen, column)) is not None:
            sql += f" AND {column} = ?"
            values.append(value)
    for column, allowed in (("group_name", chosen.groups), ("label", chosen.labels)):
        if allowed:
            sql += f" AND {column} IN ({', '.join('?' * len(allowed))})"
            values += allowed
    if chosen.search:
        sql += " AND instr(lower(p.text || c.text), lower(?))"
        values.append(chosen.search)
    return sql, values
