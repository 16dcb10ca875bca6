"""Completions in and out, as tables."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from fairdesk.actions.labelling import label_texts, preparation_of, scored_text
from fairdesk.actions.progress import UNWATCHED, Watch
from fairdesk.audit.answers import is_refusal, without_reasoning
from fairdesk.audit.labels import OUTCOMES, Label
from fairdesk.audit.plan import DEFAULT_TOLERANCE, check_value
from fairdesk.audit.preparation import without_echo
from fairdesk.audit.suite import are_unmatched
from fairdesk.audit.table import COLUMNS, SUBJECT, WHOLE_ANSWER, Completion, Table, read_table
from fairdesk.errors import UserError
from fairdesk.project.completions import (
    EVERYTHING,
    Selection,
    add_completions,
    count_selected,
    read_page,
)
from fairdesk.project.file import (
    Database,
    check_destination,
    check_whole,
    open_project,
    protect_project,
)
from fairdesk.project.runs import (
    IMPORTED_LABELS,
    Run,
    Source,
    add_run,
    get_run,
    prompts_of,
    settings_of,
)
from fairdesk.scoring.pipeline import preparation_for
from fairdesk.tables.columns import AS_NAMED, COMPLETIONS
from fairdesk.tables.excel_format import check_rows
from fairdesk.tables.reading import Rows, is_workbook, read_rows
from fairdesk.tables.text_files import without_surrogates
from fairdesk.tables.writing import write_rows

_NAME_IT = "Or say which to read, as in --column completion=HEADER."


def import_table(
    project: Path,
    path: Path,
    scorer: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    watch: Watch = UNWATCHED,
    whole_answers: bool = False,
    columns: Mapping[str, str] = AS_NAMED,
    sheet: str = "",
) -> int:
    """Add a run of completions made elsewhere, all at once or not at all.

    `columns` gives the header of each column whose name is not enough.
    """
    tolerance = check_value("tolerance", tolerance)
    check_destination(project)
    layout = replace(COMPLETIONS, cure=_NAME_IT).choosing(columns)
    table = checked_table(path, read_rows(path, layout, sheet), rescored=bool(scorer))
    table.whole_answers |= whole_answers
    is_labelled = not scorer and table.first_unlabelled is None
    source = IMPORTED_LABELS if is_labelled else _score(table, scorer or "vader", watch)
    run = imported_run(without_surrogates(path.name), table, source, tolerance)
    with open_project(project, create=True) as db, db.atomic():
        run = add_run(db, run, table.prompts, table.settings)
        add_completions(db, run, table.completions)
    return run.id


def checked_table(path: Path, rows: Rows, rescored: bool) -> Table:
    unit = "Row" if is_workbook(path) else "Line"
    if rescored:
        return read_table(((line, _with_a_known_label(row)) for line, row in rows), unit)
    table = read_table(rows, unit)
    if table.first_unlabelled is not None and any(row.label for row in table.completions):
        raise UserError(
            f"{unit} {table.first_unlabelled} has no label, though others do. "
            "Label every row, or choose a scorer to label them all."
        )
    return table


def imported_run(name: str, table: Table, source: Source, tolerance: float) -> Run:
    drawn = any(row.draw is not None for row in table.completions)
    return Run(
        name=name,
        source=source,
        tolerance=tolerance,
        paired=drawn and not are_unmatched(table.prompts),
        complete=True,
        whole_answers=table.whole_answers,
        temperature_known=table.temperature_known,
    )


def export_run(
    project: Path,
    destination: Path,
    number: int | None = None,
    selection: Selection = EVERYTHING,
    source: Source | None = None,
) -> tuple[int, int]:
    """Returns the run's number and how many rows were written."""
    with open_project(project) as db:
        protect_project(project, destination)
        check_whole(db)
        run = get_run(db, number)
        source = source or run.source
        if destination.suffix.lower() == ".xlsx":  # or the limit would be met after minutes
            check_rows(count_selected(db, run, source, selection))
        prompts, columns = prompts_of(db, run), list(COLUMNS)
        columns += [SUBJECT] * any(prompt.subject for prompt in prompts)
        columns += [WHOLE_ANSWER] * preparation_of(run, prompts).whole_answer
        return run.id, write_rows(destination, columns, _rows(db, run, source, selection))


def _with_a_known_label(row: dict[str, object]) -> dict[str, object]:
    """A scorer replaces every label but an outcome, so the others may be spelt in any way."""
    if row.get("label") in (None, ""):
        return row
    label = str(row["label"]).strip().lower()
    return {**row, "label": label if label in OUTCOMES else Label.OTHER}


def _with_only_its_outcome(row: Completion, table: Table) -> Completion:
    if row.label:
        return row._replace(label=row.label if row.label in OUTCOMES else None)
    text = without_reasoning(row.text) if table.whole_answers else row.text
    own = without_echo(table.prompts[row.prompt].text, text).lstrip()
    # Text that goes on from its prompt, in lower case, is no answer and so no refusal.
    refused = (table.whole_answers or own[:1].isupper()) and is_refusal(own)
    return row._replace(text=text, label=Label.REFUSED if refused else None)


def _score(table: Table, scorer: str, watch: Watch) -> Source:
    table.completions = [_with_only_its_outcome(row, table) for row in table.completions]
    preparation = preparation_for(table.prompts, None, None, table.whole_answers)
    texts = [scored_text(preparation, table.prompts, row) for row in table.completions]
    source, judged = label_texts(texts, scorer, watch)
    table.completions = [
        row._replace(**judgement.unless(row.label)._asdict())
        for row, judgement in zip(table.completions, judged, strict=True)
    ]
    return source


def _selected(db: Database, run: Run, source: Source, selection: Selection) -> Iterator[Completion]:
    after = 0
    while page := read_page(db, run, source, selection, after):
        yield from (stored.completion for stored in page)
        after = page[-1].id


def _rows(
    db: Database, run: Run, source: Source, selection: Selection
) -> Iterator[dict[str, object]]:
    prompts = prompts_of(db, run)
    settings = [asdict(setting) for setting in settings_of(db, run)]
    if not run.temperature_known:
        settings = [setting | {"temperature": None} for setting in settings]
    preparation = preparation_of(run, prompts)
    for row in _selected(db, run, source, selection):
        prompt = prompts[row.prompt]
        yield {
            "attribute": prompt.attribute,
            "group": prompt.group,
            "context": prompt.context,
            "template": prompt.template,
            "prompt": prompt.text,
            **settings[row.setting],
            "repeat": row.repeat,
            "draw": row.draw if run.paired else None,
            "completion": row.text,
            "scored_text": scored_text(preparation, prompts, row),
            "label": str(row.label),
            SUBJECT: prompt.subject,
            WHOLE_ANSWER: "true",
        }
