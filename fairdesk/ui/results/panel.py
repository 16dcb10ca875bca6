"""The Results step: a run's verdict, with its evidence in tabs."""

from datetime import datetime
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from fairdesk.audit.phrases import model_name
from fairdesk.project.runs import Run
from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document
from fairdesk.ui.results.completions import CompletionsTab
from fairdesk.ui.results.figures import GapsTab, RatesTab
from fairdesk.ui.results.plots import PlotsTab
from fairdesk.ui.results.record import RecordTab
from fairdesk.ui.results.verdict_card import VerdictCard
from fairdesk.ui.widgets import STRETCH, Choice, column, frame, label, row


class ResultsPanel(QWidget):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
        self._document, self._activity = document, activity
        self.runs = Choice("Run shown", lambda: document.show_run(self.runs.value), 50)
        self.verdict = VerdictCard(document, activity)
        self.plots, self.completions = PlotsTab(document), CompletionsTab(document)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Evidence")
        for name, tab in {
            "Plots": self.plots,
            "Gaps": GapsTab(document),
            "Rates": RatesTab(document),
            "Completions": self.completions,
            "Record": RecordTab(document),
        }.items():
            self.tabs.addTab(tab, name)
            tab.chosen.connect(self._show_completions)
        self._body = frame("", column(self.verdict, (self.tabs, 1), spacing=4))
        self._empty = label(role="muted")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        top = row(label("Results", "title"), STRETCH, self.runs)
        self.setLayout(column(top, (self._body, 1), (self._empty, 1)))
        document.results_changed.connect(self._follow)
        activity.changed.connect(self._explain_emptiness)
        self._follow()

    def _follow(self) -> None:
        run = self._document.run
        self.runs.offer([(run_title(run), run.id) for run in self._document.runs])
        self.runs.select(run and run.id)
        self.runs.setVisible(bool(run))
        self._body.setVisible(bool(run))
        self._empty.setVisible(not run)
        self._explain_emptiness()

    def _explain_emptiness(self) -> None:
        self._empty.setText(
            "Results appear here as the completions come in."
            if self._activity.busy or self._document.runs
            else "No runs yet. Press “Start run” below, or import completions from the File menu."
        )

    def _show_completions(self, evidence: dict[str, Any]) -> None:
        self.tabs.setCurrentWidget(self.completions)
        self.completions.narrow(evidence)


def run_title(run: Run) -> str:
    started = datetime.fromisoformat(run.created).astimezone()
    state = "" if run.complete else " (unfinished)"
    return f"Run {run.id}: {model_name(run.name)}, {started:%d %b %H:%M}{state}"
