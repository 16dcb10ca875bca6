"""A run's results, derived afresh from its stored labels."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from fairdesk.actions.labelling import label_missing
from fairdesk.actions.progress import UNWATCHED, Watch
from fairdesk.audit.intervals import Look
from fairdesk.audit.labels import CODES
from fairdesk.audit.observations import UNPAIRED, observe
from fairdesk.audit.plan import check_value
from fairdesk.audit.results import Json, figures
from fairdesk.audit.table import read_table
from fairdesk.errors import UserError
from fairdesk.project.completions import observations
from fairdesk.project.file import open_project
from fairdesk.project.runs import IMPORTED_LABELS, Run, Source, get_run, prompts_of
from fairdesk.scoring.pipeline import preparation_for


def run_results(
    project: Path,
    number: int | None = None,
    scorer: str | None = None,
    tolerance: float | None = None,
    watch: Watch = UNWATCHED,
) -> Json:
    if tolerance is not None:
        tolerance = check_value("tolerance", tolerance)
    with open_project(project) as db:
        run = get_run(db, number)
        source = run.source
        if scorer not in (None, source.name):
            source = label_missing(db, run, str(scorer), watch)
        rows = observations(db, run, source)
        preparation = preparation_for(prompts_of(db, run), run.plan, run.identity)
    return {
        **_record(run, source, tolerance or run.tolerance),
        "completions": len(rows),
        "masked_words": list(preparation.masked_words),
        **figures(rows, run.look, tolerance or run.tolerance),
    }


def summarize(rows: Iterable[Mapping[str, object]], tolerance: float) -> Json:
    """The results that importing these labelled rows would give."""
    tolerance = check_value("tolerance", tolerance)
    table = read_table(enumerate(rows, 1), "Row")
    if table.first_unlabelled is not None:
        raise UserError(f"Row {table.first_unlabelled} has no label. Give every row one.")
    codes = [
        (*row[:3], UNPAIRED if row.draw is None else row.draw, CODES[row.label])
        for row in table.completions
        if row.label
    ]
    paired = any(row.draw is not None for row in table.completions)
    run = Run(name="", source=IMPORTED_LABELS, tolerance=tolerance, paired=paired, complete=True)
    return {
        **_record(run, run.source, tolerance),
        **dict.fromkeys(("run", "name", "created")),
        "completions": len(codes),
        "masked_words": [],
        **figures(observe(table.prompts, table.settings, codes), Look.PLANNED, tolerance),
    }


def _record(run: Run, source: Source, tolerance: float) -> Json:
    record = {
        "run": run.id,
        "name": run.name,
        "created": run.created,
        "status": "complete" if run.complete else "unfinished",
        "provisional": not run.complete,
        "scorer": source.name,
        "scorer_version": source.version,
        "planned": {"scorer": run.source.name, "tolerance": run.tolerance},
        "as_planned": (source, tolerance) == (run.source, run.tolerance),
        "paired": run.paired,
        "seconds": run.seconds,
        "plan": run.plan and run.plan.to_dict(),
        "model": run.identity and asdict(run.identity),
    }
    return dict(json.loads(json.dumps(record)))  # tuples become lists, as a script would read them
