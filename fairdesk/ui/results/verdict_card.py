"""The verdict, the one plain sentence, and what to do next."""

from functools import partial

from PySide6.QtWidgets import QFrame

from fairdesk.actions.sampling import resume_run
from fairdesk.audit import phrases
from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document
from fairdesk.ui.widgets import button, column, label, row, say, set_tone

_MARKS = {"over_tolerance": "▲", "within_tolerance": "✓", "undecided": "?"}


class VerdictCard(QFrame):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
        self.setObjectName("card")
        self._document, self._activity = document, activity
        self.badge, self.headline = label(role="badge", wrap=False), label(role="lead")
        self.explanation, self.cautions = label(role="muted"), label(role="advice")
        self.resume = button("Resume this run", self._resume, "primary")
        verdict = row(self.badge, (self.explanation, 1), self.resume, spacing=12)
        self.setLayout(column(self.headline, verdict, self.cautions, spacing=6))
        self.setContentsMargins(14, 10, 14, 10)
        document.results_changed.connect(self._draw)
        activity.changed.connect(self._offer)

    def _draw(self) -> None:
        if results := self._document.results:
            verdict, provisional = results["verdict"], "Provisional: " * results["provisional"]
            self.badge.setText(f"{_MARKS[verdict]}  {provisional}{phrases.VERDICTS[verdict]}")
            self.badge.setFixedHeight(self.badge.sizeHint().height())
            set_tone(self.badge, verdict)
            waiting = not results["completions"]
            self.headline.setText("No completions yet." if waiting else phrases.headline(results))
            self.explanation.setText(phrases.explanation(results, results["tolerance"]))
            say(self.cautions, " ".join(phrases.cautions(results)))
            self._offer()

    def _offer(self) -> None:
        run = self._document.run
        self.resume.setVisible(bool(run and not run.complete and not self._activity.busy))

    def _resume(self) -> None:
        if run := self._document.run:
            self._activity.begin("Resuming", partial(resume_run, self._document.path, run.id))
