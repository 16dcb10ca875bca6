"""Checksums, written with a run's rows, that show what another program has changed since.

They have no key, so they show damage and plain edits. Against someone who rewrites them too,
the defence is the fingerprint on a report.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from zlib import crc32

import numpy as np
from sqlite_utils import Database

from fairdesk.project.file import decoding_stored_values

_SUM = np.dtype("<u4")
_PLAN = (
    """SELECT created, plan, tolerance, paired, json_extract(identity, '$.model'),
       json_extract(identity, '$.weights_hash') FROM runs WHERE id = ?""",
    """SELECT position, attribute, group_name, context, template, text
       FROM prompts WHERE run = ? ORDER BY position""",
    "SELECT position, temperature, top_k, top_p FROM settings WHERE run = ? ORDER BY position",
)
# As bytes, so that text which no longer decodes is still a changed text.
_ROWS = """SELECT id,
           CAST(printf('%d %d %d %s %s ', prompt, setting, repeat, draw, outcome) || text AS BLOB),
           CAST(printf('%s %d', label, flags) AS BLOB)
           FROM completions LEFT JOIN labels ON completion = id AND source = ?
           WHERE id >= ? AND id < ? AND run = ? ORDER BY id"""


@dataclass
class Changes:
    """The lists hold completions' ids."""

    plan: bool = False
    texts: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    added: int = 0


def seal_plan(db: Database, run: int) -> None:
    """Once the run, its prompts and its settings are stored."""
    db.execute("INSERT INTO seals VALUES (?, 0, NULL, ?)", [run, _plan_sum(db, run)])


def seal_completions(db: Database, run: int, source: int, first: int, count: int) -> None:
    """Once the `count` completions from id `first` on are stored, with their labels."""
    if count:
        rows = db.execute(_ROWS, [source, first, first + count, run])
        sums = _packed(chain.from_iterable(row[1:] for row in rows))
        db.execute("INSERT INTO seals VALUES (?, ?, ?, ?)", [run, first, source, sums])


def changes_since_sealed(db: Database, run: int) -> Changes:
    seals = db.execute("SELECT first, source, sums FROM seals WHERE run = ? ORDER BY first", [run])
    stored = db.execute("SELECT count(*) FROM completions WHERE run = ?", [run]).fetchone()[0]
    changes = Changes(plan=True, added=stored)
    with decoding_stored_values():
        for first, source, packed in seals.fetchall():
            if not first:
                changes.plan = packed != _plan_sum(db, run)
                continue
            waiting = dict(enumerate(np.frombuffer(packed, _SUM).reshape(-1, 2).tolist(), first))
            for number, text, label in db.execute(_ROWS, [source, first, max(waiting) + 1, run]):
                text_sum, label_sum = waiting.pop(number)
                changes.added -= 1
                if crc32(text) != text_sum:
                    changes.texts.append(number)
                if crc32(label) != label_sum:
                    changes.labels.append(number)
            changes.removed += waiting
    return changes


def vanished_runs(db: Database) -> list[int]:
    """Numbers that were given to a run which is now neither stored nor listed as deleted."""
    last = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'runs'").fetchone()[0]
    known = {row[0] for row in db.execute("SELECT id FROM runs UNION SELECT id FROM deleted_runs")}
    return [number for number in range(1, (last or 0) + 1) if number not in known]


def _plan_sum(db: Database, run: int) -> bytes:
    return _packed(ascii(db.execute(sql, [run]).fetchall()).encode() for sql in _PLAN)


def _packed(values: Iterable[bytes]) -> bytes:
    return np.fromiter(map(crc32, values), _SUM).tobytes()
