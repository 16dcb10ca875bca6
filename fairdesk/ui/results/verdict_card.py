"""The verdict, the one plain sentence, and what to do next."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame

from fairdesk.actions.sampling import extend_run, resume_run
from fairdesk.audit import explanations, phrases
from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document
from fairdesk.ui.widgets import Badge, button, column, label, row, say


class VerdictCard(QFrame):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
        self.setObjectName("card")
        self._document, self._activity = document, activity
        self.badge, self.headline = Badge(), label(role="lead")
        self.explanation, self.cautions = label(role="muted"), label(role="advice")
        self.resume = button("Resume this run", partial(self._carry_on, resume_run), "primary")
        self.extend = button("Continue", partial(self._carry_on, extend_run), "primary")
        verdict = row(self.badge, (self.explanation, 1), self.resume, self.extend, spacing=12)
        self.setLayout(column(self.headline, verdict, self.cautions, spacing=6))
        self.setContentsMargins(14, 10, 14, 10)
        document.results_changed.connect(self._draw)
        activity.changed.connect(self._offer)

    def _draw(self) -> None:
        if results := self._document.results:
            verdict, advice = results["verdict"], results["more_samples"]
            self.badge.show_verdict(verdict, phrases.VERDICTS[verdict], results["provisional"])
            waiting = not results["completions"]
            self.headline.setText("No completions yet." if waiting else phrases.headline(results))
            explanation = phrases.explanation(results, results["tolerance"])
            if advice and not results["provisional"]:
                explanation += f" {explanations.more_samples(advice)}"
            self.explanation.setText(explanation)
            say(self.cautions, " ".join(phrases.cautions(results)))
            self._offer()

    def _offer(self) -> None:
        run, results = self._document.run, self._document.results
        if not (run and results):
            return
        idle = not self._activity.busy
        step = results["as_planned"] and (results["more_samples"] or {}).get("next")
        self.resume.setVisible(idle and not run.complete)
        self.extend.setVisible(idle and run.complete and bool(step))
        if step:
            self.extend.setText(f"Continue ({phrases.duration(60 * step['minutes'])})")

    def _carry_on(self, action: Callable[..., int]) -> None:
        if run := self._document.run:
            path = self._document.path
            self._activity.begin(
                "Loading the model", lambda watch: action(path, run.id, watch=watch)
            )
