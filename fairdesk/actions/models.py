"""Fetching a model, and looking at what it will receive."""

from collections.abc import Sequence

from fairdesk.actions.progress import UNWATCHED, Progress, Stage, Watch
from fairdesk.audit.plan import Plan
from fairdesk.worker.jobs import Download, MeasureDownload, Render
from fairdesk.worker.supervisor import supervise


def download_size(model: str, watch: Watch = UNWATCHED) -> int:
    """Asks the hub, so call it only when the user has asked for the model."""
    with supervise(MeasureDownload(model), watch.control) as worker:
        return int(worker.receive())


def download(model: str, watch: Watch = UNWATCHED) -> None:
    watch.report(Progress(Stage.DOWNLOADING))
    with supervise(Download(model), watch.control) as worker:
        began = worker.clock()
        while not (event := worker.receive()).finished:
            left = (worker.clock() - began) * (event.total / event.done - 1) if event.done else None
            watch.report(Progress(Stage.DOWNLOADING, event.done, event.total, left))


def render(plan: Plan, prompts: Sequence[str], watch: Watch = UNWATCHED) -> list[str]:
    """Exactly what the model receives for each prompt."""
    watch.report(Progress(Stage.LOADING))
    with supervise(Render(plan, tuple(prompts)), watch.control) as worker:
        return list(worker.receive())
