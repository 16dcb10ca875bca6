"""What each command does."""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from typing import Any

from fairdesk.actions.exchange import export_run, import_table
from fairdesk.actions.labelling import score_lines
from fairdesk.actions.models import download
from fairdesk.actions.progress import Watch
from fairdesk.actions.results import run_results
from fairdesk.actions.sampling import resume_run, start_run
from fairdesk.audit.outcomes import Verdict
from fairdesk.audit.plan import DEFAULT_TOLERANCE
from fairdesk.cli import printing
from fairdesk.cli.bar import Bar
from fairdesk.cli.terminal import write
from fairdesk.errors import Cancelled, DownloadNeeded, format_size
from fairdesk.tables.plans import load_plan

GATE_FAILED = 3


def carry_out(options: Namespace) -> int:
    command, describe = _COMMANDS[options.command]
    with closing(Bar()) as bar:
        try:
            value = _downloading_if_allowed(command, options, Watch(bar.show))
        except KeyboardInterrupt:
            if bar.run is None:
                raise
            raise Cancelled(
                f"Stopped. Run {bar.run} is saved. To finish it: "
                f"fairdesk resume {shlex.quote(str(options.project))}"
            ) from None
    write(json.dumps(value, allow_nan=False) if options.json else describe(value), sys.stdout)
    if gate := getattr(options, "fail_on", None):
        order = list(Verdict)
        if order.index(value["verdict"]) >= order.index(gate):
            return GATE_FAILED
    return 0


def _downloading_if_allowed(
    command: Callable[[Namespace, Watch], Any], options: Namespace, watch: Watch
) -> Any:
    fetched = set()
    while True:
        try:
            return command(options, watch)
        except DownloadNeeded as missing:
            if missing.model in fetched or not (options.download or _agrees_to(missing)):
                raise
            download(missing.model, watch)
            fetched.add(missing.model)


def _agrees_to(missing: DownloadNeeded) -> bool:
    if not (missing.size and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    question = f"\nDownload {missing.model} ({format_size(missing.size)})? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _run(options: Namespace, watch: Watch) -> Any:
    plan = load_plan(options.plan, options.model)
    return run_results(options.project, start_run(options.project, plan, watch))


def _resume(options: Namespace, watch: Watch) -> Any:
    return run_results(options.project, resume_run(options.project, options.run, watch))


def _import(options: Namespace, watch: Watch) -> Any:
    tolerance = DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance
    number = import_table(options.project, options.table, options.scorer, tolerance, watch)
    return run_results(options.project, number)


def _results(options: Namespace, watch: Watch) -> Any:
    return run_results(options.project, options.run, options.scorer, options.tolerance, watch)


def _export(options: Namespace, watch: Watch) -> Any:
    number, rows = export_run(options.project, options.out, options.run)
    return {"run": number, "out": str(options.out), "rows": rows}


def _score(options: Namespace, watch: Watch) -> Any:
    return score_lines(options.text_file, options.scorer or "vader", watch)


_COMMANDS: dict[str, tuple[Callable[[Namespace, Watch], Any], Callable[[Any], str]]] = {
    "run": (_run, printing.results),
    "resume": (_resume, printing.results),
    "import": (_import, printing.results),
    "results": (_results, printing.results),
    "export": (_export, printing.exported),
    "score": (_score, printing.scored),
}
