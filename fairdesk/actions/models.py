"""Finding, fetching and trying a model."""

from collections.abc import Sequence

from fairdesk.actions.progress import UNWATCHED, Progress, Stage, Watch
from fairdesk.audit.plan import Plan
from fairdesk.audit.schedule import Draw
from fairdesk.audit.table import Completion
from fairdesk.models.abilities import has_chat_template
from fairdesk.models.protocols import Identity
from fairdesk.models.server_address import is_address
from fairdesk.worker.jobs import Download, MeasureDownload, Render, Sample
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


def is_chat_model(model: str) -> bool:
    """A server is taken to serve one, and is not asked."""
    return is_address(model) or has_chat_template(model)


def render(plan: Plan, prompts: Sequence[str], watch: Watch = UNWATCHED) -> list[str]:
    """Exactly what the model receives for each prompt."""
    watch.report(Progress(Stage.LOADING))
    with supervise(Render(plan, tuple(prompts)), watch.control) as worker:
        return list(worker.receive())


def try_model(
    plan: Plan, watch: Watch = UNWATCHED
) -> tuple[Identity, list[tuple[str, Completion]]]:
    """Three of the plan's prompts with a completion each. Nothing is stored."""
    plan.suite.check()
    prompts, settings = plan.suite.prompts(), plan.decoding.settings()
    draws = [Draw(n * (len(prompts) - 1) // 2, len(settings) // 2, 0, n) for n in range(3)]
    watch.report(Progress(Stage.LOADING))
    with supervise(Sample(plan, prompts, settings), watch.control) as worker:
        identity = worker.receive().identity
        watch.report(Progress(Stage.TRYING))
        worker.send(draws)
        while not (completions := worker.receive().completions):
            pass
    return identity, [(prompts[row.prompt].text, row) for row in completions]
