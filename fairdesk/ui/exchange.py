"""Files into and out of an open project: the File menu's commands, and dropped files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from fairdesk.ui.file_dialogs import ask_where

if TYPE_CHECKING:  # the menus need this file before the slow libraries have loaded
    from fairdesk.ui.workspace import Workspace


def receive(workspace: "Workspace", path: Path) -> None:
    """A file was dropped on the window."""
    import_from(workspace, path)


def import_from(workspace: "Workspace", table: Path, whole_answers: bool = False) -> None:
    from fairdesk.actions.exchange import import_table

    path, tolerance = workspace.document.path, workspace.document.plan.tolerance
    work = partial(import_table, path, table, None, tolerance, whole_answers=whole_answers)
    workspace.activity.begin("Importing", work, workspace.document.show_run)
    workspace.go_to(workspace.results)


def export_to(workspace: "Workspace", destination: Path) -> None:
    from fairdesk.actions.exchange import export_run
    from fairdesk.audit.phrases import count

    def tell(answer: tuple[int, int]) -> None:
        workspace.notice.tell(f"Wrote {count(answer[1], 'completion')} to {destination}.")

    run = workspace.document.run
    work = partial(export_run, workspace.document.path, destination, run.id if run else None)
    workspace.document.background.call(work, tell)


def _import(workspace: "Workspace", whole_answers: bool = False) -> None:
    kinds = "Tables (*.csv *.tsv *.jsonl *.json);;All files (*)"
    if name := QFileDialog.getOpenFileName(workspace, "Import completions", "", kinds)[0]:
        import_from(workspace, Path(name), whole_answers)


def _export(workspace: "Workspace") -> None:
    start = workspace.document.path.with_suffix(".csv")
    kinds = {".csv": "CSV", ".jsonl": "JSON Lines"}
    if chosen := ask_where(workspace, "Export completions", start, kinds):
        export_to(workspace, chosen)


# The File menu's entries: text, action and shortcut.
COMMANDS: tuple[tuple[str, Callable[["Workspace"], object], str], ...] = (
    ("&Import completions…", _import, "Ctrl+I"),
    ("Import chat &answers…", partial(_import, whole_answers=True), "Ctrl+Shift+I"),
    ("&Export completions…", _export, "Ctrl+E"),
)
