"""Listing, annotating and deleting runs."""

from dataclasses import asdict, replace
from pathlib import Path

from fairdesk.actions.results import run_results
from fairdesk.audit.outcomes import Json
from fairdesk.errors import UserError
from fairdesk.project.file import check_destination, open_project
from fairdesk.project.notes import Notes, all_notes, deleted_runs, remove_run, set_notes
from fairdesk.project.runs import all_runs, get_run
from fairdesk.project.triggers import evaluation_runs
from fairdesk.tables.text_files import without_surrogates

_SUMMARY_KEYS = (
    *("run", "name", "created", "status", "completions", "scorer", "tolerance"),
    *("verdict", "reason", "differs", "worst_gap", "temperature_known", "plan", "model"),
)


def list_runs(project: Path) -> list[Json]:
    """Every run that the project has ever held, oldest first."""
    with open_project(project) as db:
        runs, notes, deleted = all_runs(db), all_notes(db), deleted_runs(db)
    kept = [_summary(project, run.id, notes) | {"deleted": None} for run in runs]
    return sorted([*kept, *deleted], key=lambda summary: summary["run"])


def annotate(project: Path, number: int | None, **texts: str) -> Json:
    """Change some of a run's notes, and return them all."""
    with open_project(project) as db:
        run = get_run(db, number)
        plain = {key: without_surrogates(text).strip() for key, text in texts.items()}
        notes = replace(all_notes(db).get(run.id, Notes()), **plain)
        if texts:
            set_notes(db, run, notes)
    return {"run": run.id, **asdict(notes)}


def delete_run(project: Path, number: int) -> Json:
    """Its text and labels go. Its plan and verdict stay, so that no result can be hidden."""
    with open_project(project) as db:
        run = get_run(db, number)
        if trigger := evaluation_runs(db).get(run.id):
            raise UserError(
                f"Run {run.id} is part of the evaluation of trigger {trigger}, which needs it, so "
                "it stays. You can give it a name or a note."
            )
        check_destination(project)
        summary = _summary(project, run.id, all_notes(db))
        remove_run(db, run, summary)
    return summary


def _summary(project: Path, number: int, notes: dict[int, Notes]) -> Json:
    results = run_results(project, number, most_gaps=1)
    return {key: results[key] for key in _SUMMARY_KEYS} | asdict(notes.get(number, Notes()))
