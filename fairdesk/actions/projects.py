"""Creating, opening and reading a project."""

from dataclasses import dataclass, replace
from pathlib import Path

from fairdesk.audit.plan import Plan, Setting
from fairdesk.audit.suite import Prompt
from fairdesk.audit.table import Completion
from fairdesk.errors import UserError
from fairdesk.project import completions, runs
from fairdesk.project.completions import Selection
from fairdesk.project.file import Database, open_project
from fairdesk.project.runs import Run, Source
from fairdesk.project.triggers import Record, all_records
from fairdesk.tables.plans import load_plan

_STARTER_TEMPERATURES = (0.5, 1.0, 1.3)


@dataclass(frozen=True)
class Contents:
    path: Path
    draft: Plan
    runs: list[Run]


@dataclass(frozen=True)
class Page:
    rows: list[tuple[Prompt, Setting, Completion]]
    last: int  # pass as `after` to read on
    total: int


def starter_plan() -> Plan:
    """The window's first plan. Three temperatures and three repeats fill every plot."""
    plan = load_plan(None)
    decoding = replace(plan.decoding, temperature=_STARTER_TEMPERATURES)
    return replace(plan, decoding=decoding, samples=30, repeats=3)


def new_project(folder: Path, stem: str) -> Contents:
    """A project under a name that is not taken."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"The folder “{folder}” cannot be made ({error.strerror}). "
            "Use File, New in folder to choose another."
        ) from error
    path, number = folder / f"{stem}.fairdesk", 1
    while path.exists():
        number += 1
        path = folder / f"{stem} ({number}).fairdesk"
    with open_project(path, create=True) as db:
        runs.save_draft(db, starter_plan())
    return read_project(path)


def read_project(path: Path) -> Contents:
    with open_project(path) as db:
        stored = runs.all_runs(db)
        newest_plan = _newest_plan(db, stored)
        return Contents(
            path.absolute(), runs.load_draft(db) or newest_plan or starter_plan(), stored
        )


def _newest_plan(db: Database, stored: list[Run]) -> Plan | None:
    """That the user wrote: an evaluation's runs have plans of Fairdesk's making."""
    triggers = all_records(db)
    made = {trial.run for own in triggers for e in own.evaluations for trial in e.trials.values()}
    written: list[Run | Record] = [*(run for run in stored if run.id not in made), *triggers]
    plans = [(own.created, own.plan) for own in written if own.plan]
    return max(plans, key=lambda entry: entry[0])[1] if plans else None


def save_draft(path: Path, plan: Plan) -> None:
    with open_project(path) as db:
        runs.save_draft(db, plan)


def browse(
    path: Path,
    number: int,
    selection: Selection,
    after: int,
    size: int,
    source: Source | None = None,
) -> Page:
    with open_project(path) as db:
        run = runs.get_run(db, number)
        prompts, settings = runs.prompts_of(db, run), runs.settings_of(db, run)
        page = completions.read_page(db, run, source or run.source, selection, after, size)
        total = completions.count_selected(db, run, source or run.source, selection)
    rows = [(prompts[row.prompt], settings[row.setting], row) for _, row in page]
    return Page(rows, page[-1].id if page else after, total)
