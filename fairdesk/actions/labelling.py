"""Scoring text that already exists: a stored run, an imported table, or lines in a file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from fairdesk.actions.progress import UNWATCHED, Progress, Stage, Watch
from fairdesk.audit.labels import Judgement
from fairdesk.audit.outcomes import Json
from fairdesk.audit.preparation import Preparation, plain_text
from fairdesk.audit.suite import Prompt
from fairdesk.audit.table import Completion
from fairdesk.project.completions import add_labels, read_unlabelled, stored_counts
from fairdesk.project.file import Database
from fairdesk.project.runs import Run, Source, prompts_of
from fairdesk.scoring.pipeline import preparation_for
from fairdesk.tables.reading import read_lines
from fairdesk.worker.jobs import Score, ScorerReady
from fairdesk.worker.supervisor import Worker, supervise

_Item = TypeVar("_Item")
_BATCH = 500  # a few seconds' work for a neural scorer, so that progress keeps moving


def score_lines(path: Path, scorer: str, watch: Watch = UNWATCHED) -> list[Json]:
    lines = read_lines(path)
    _, judged = label_texts([plain_text(line) for line in lines], scorer, watch)
    return [
        {"text": text, "label": label.value}
        | ({"flags": [flag.key for flag in flags]} if flags else {})
        for text, (label, flags) in zip(lines, judged, strict=True)
    ]


def label_texts(
    texts: Iterable[str], scorer: str, watch: Watch, total: int | None = None
) -> tuple[Source, list[Judgement]]:
    """`total` is for texts that are prepared as they are asked for."""
    total = len(texts) if isinstance(texts, Sequence) else total
    labels: list[Judgement] = []
    alike: dict[Judgement, Judgement] = {}  # a million labels then share a few objects
    with supervise(Score(scorer), watch.control) as worker:
        source, sent = _source(worker), 0

        def collect() -> None:
            labels.extend(alike.setdefault(own, own) for own in worker.receive())
            watch.report(Progress(Stage.SCORING, len(labels), total))

        # The next batch is prepared here while the child scores the last.
        for batch in batches(texts, _BATCH, watch):
            worker.send(batch)
            if len(labels) < sent:
                collect()
            sent += len(batch)
        if len(labels) < sent:
            collect()
    return source, labels


def batches(items: Iterable[_Item], size: int, watch: Watch) -> Iterator[list[_Item]]:
    """Cancelling is noticed at each item, as a long text is slow to prepare."""
    batch: list[_Item] = []
    for item in items:
        watch.heed()
        batch.append(item)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch


def label_missing(db: Database, run: Run, scorer: str, watch: Watch) -> Source:
    """Label what this scorer has not yet seen of a run. Nothing is sampled again."""
    prompts = prompts_of(db, run)
    preparation = preparation_of(run, prompts)
    total, done, after = sum(stored_counts(db, run).values()), 0, 0
    with supervise(Score(scorer), watch.control) as worker:
        source = _source(worker)
        while page := read_unlabelled(db, run, source, after, _BATCH):
            worker.send([scored_text(preparation, prompts, row.completion) for row in page])
            found: list[Judgement] = worker.receive()
            judged = zip(page, found, strict=True)
            add_labels(db, source, ((r.id, *new.unless(r.completion.label)) for r, new in judged))
            done, after = done + len(page), page[-1].id
            watch.report(Progress(Stage.SCORING, done, total))
    return source


def preparation_of(run: Run, prompts: Sequence[Prompt]) -> Preparation:
    return preparation_for(prompts, run.plan, run.identity, run.whole_answers)


def scored_text(preparation: Preparation, prompts: Sequence[Prompt], row: Completion) -> str:
    prompt = prompts[row.prompt]
    return preparation.scored_text(prompt.text, prompt.group, row.text, prompt.subject)


def _source(worker: Worker) -> Source:
    ready: ScorerReady = worker.receive()
    return Source("scorer", ready.name, ready.version)
