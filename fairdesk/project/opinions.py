"""A run's other labels: those of other scorers, and a reviewer's."""

import numpy as np
from sqlite_utils import Database

from fairdesk.audit.labels import CODES, Flag, Label
from fairdesk.audit.observations import Integers
from fairdesk.audit.review import UNLABELLED
from fairdesk.project.completions import add_labels
from fairdesk.project.file import decoding_stored_values
from fairdesk.project.runs import Run, Source, source_id

REVIEW = Source("review", "review", "")


def complete_sources(db: Database, run: Run) -> list[Source]:
    """The scorers that have labelled all of a run, its own first."""
    rows = db.execute(
        """SELECT kind, name, version FROM completions c
           CROSS JOIN labels ON completion = c.id JOIN sources s ON s.id = source
           WHERE run = ? AND kind != ? GROUP BY s.id
           HAVING count(*) = (SELECT count(*) FROM completions WHERE run = ?)""",
        [run.id, REVIEW.kind, run.id],
    )
    return list(dict.fromkeys([run.source, *(Source(*row) for row in rows)]))


def reviews_of(db: Database, run: Run, count: int) -> tuple[Integers, Integers]:
    """The ids of a run's first `count` completions, and the code of each one's review."""
    known = db.execute("SELECT id FROM sources WHERE kind = ?", [REVIEW.kind]).fetchone()
    rows = db.execute(
        """SELECT id, label FROM completions LEFT JOIN labels ON completion = id AND source = ?
           WHERE run = ? ORDER BY id LIMIT ?""",
        [known and known[0], run.id, count],
    )
    with decoding_stored_values():
        coded = [(number, CODES[Label(label)] if label else UNLABELLED) for number, label in rows]
    ids, codes = np.array(coded, dtype=np.int64).reshape(-1, 2).T
    return ids, codes


def set_review(db: Database, completion: int, label: Label | None) -> None:
    """None takes a review back."""
    with db.atomic():
        sql = "DELETE FROM labels WHERE completion = ? AND source = ?"
        db.execute(sql, [completion, source_id(db, REVIEW)])
        if label:
            add_labels(db, REVIEW, [(completion, label, Flag(0))])
