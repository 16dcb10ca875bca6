"""What it takes to repeat a run."""

from collections.abc import Iterator
from datetime import datetime

from fairdesk.audit.phrases import Figures, duration
from fairdesk.ui.document import Document
from fairdesk.ui.results.tab import Tab, key_name
from fairdesk.ui.table import Row, Table
from fairdesk.ui.widgets import button, column, label, row


class RecordTab(Tab):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.table = Table("The run's record")
        self.reuse = button("Use this plan for the next run", self._reuse, "link")
        hint = label("The plan as it was fixed, and the model and software that ran it.", "hint")
        self.setLayout(column(row((hint, 1), self.reuse), (self.table, 1)))

    def draw(self, results: Figures) -> None:
        self.reuse.setVisible(bool(results["plan"]))
        started = datetime.fromisoformat(results["created"]).astimezone()
        record = {
            "started": f"{started:%d %B %Y, %H:%M %Z}",
            "sampling time": duration(results["seconds"]) if results["plan"] else None,
            "labels": f"{results['scorer']} {results['scorer_version']}",
            "masked words": results["masked_words"],
            "model": results["model"],
            "plan": results["plan"],
        }
        self.table.fill(["What", "Value"], list(_flattened(record)))

    def _reuse(self) -> None:
        if self.document.run and self.document.run.plan:
            self.document.replace_plan("reuse a plan", self.document.run.plan)


def _flattened(values: Figures, *path: str) -> Iterator[Row]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, *path, key)
        elif key == "listed_prompts":
            yield Row([key_name(*path, key), f"{len(value):,}"])
        elif key == "left_out":
            yield from (Row([key_name(*path, key), fault]) for fault in value)
        elif path[-1:] == ("about",) and not value:  # a suite's unused defaults
            continue
        elif value not in (None, "", []):
            yield Row([key_name(*path, key), _shown(value)])


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
