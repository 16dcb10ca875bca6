"""Starting a blind review, and what the reviews show."""

from functools import partial

from PySide6.QtWidgets import QSpinBox

from fairdesk.actions.reviewing import Item, draw_sample, review_results
from fairdesk.audit import scorer_tables
from fairdesk.audit.phrases import Figures, count, model_name
from fairdesk.ui.document import Document
from fairdesk.ui.results.review_dialog import ReviewDialog
from fairdesk.ui.results.tab import SettingChoice, Tab
from fairdesk.ui.table import Row, Table
from fairdesk.ui.widgets import STRETCH, Choice, button, card, column, label, row, scrolling


class ReviewTab(Tab):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._run: int | None = None
        self.attribute, self.setting = Choice("Attribute", lambda: None), SettingChoice(self.redraw)
        self.each = QSpinBox(minimum=1, maximum=1000, value=25, suffix=" a group")
        self.each.setAccessibleName("Completions to review for each group")
        self.begin = button("Start a review", self._begin, "primary")
        self.summary = label(role="lead")
        self.groups, self.gaps = Table("Corrected rates"), Table("Corrected gaps")
        about = (
            "You label a random sample without seeing the group or the scorer's label. Your labels "
            "show how often the scorer is right, and correct its figures."
        )
        hint = (
            "Accuracy is agreement with you on whether a text is negative. Intervals are at 95%, "
            "the gaps' all together. Choose how many to review before you look: stopping when the "
            "figures please makes them too sure."
        )
        ask = card(label(about), row(self.attribute, self.setting, self.each, self.begin, STRETCH))
        self._found = card(self.summary, self.gaps, self.groups, label(hint, "hint"))
        self._found.hide()
        self.setLayout(column(scrolling(column(ask, self._found, STRETCH))))

    def draw(self, results: Figures) -> None:
        self.setting.follow(results)
        names = [(attribute["name"], attribute["name"]) for attribute in results["attributes"]]
        self.attribute.offer([("All attributes", None), *names])
        if self._run != results["run"] and results["worst_gap"]:
            self._run = results["run"]
            self.attribute.select(results["worst_gap"]["attribute"])
        read = partial(review_results, self.document.path, results["run"], self.document.source)
        self.document.background.call(read, self._show)

    def _show(self, figures: Figures) -> None:
        self._found.setVisible(bool(figures["reviewed"]))
        reviews, scorer = count(figures["reviewed"], "review"), model_name(figures["scorer"])
        self.summary.setText(f"The labels by {scorer}, corrected by {reviews}")
        gaps, groups = (
            scorer_tables.reviewed_gap_rows(figures),
            scorer_tables.reviewed_group_rows(figures),
        )
        self.gaps.fill_to_fit(scorer_tables.REVIEWED_GAPS, [Row(cells) for cells in gaps])
        self.groups.fill_to_fit(scorer_tables.REVIEWED_GROUPS, [Row(cells) for cells in groups])

    def _begin(self) -> None:
        if run := self.document.run:
            chosen = self.setting.value, self.attribute.value, self.each.value()
            self.document.background.call(
                partial(draw_sample, self.document.path, run.id, *chosen), self._open
            )

    def _open(self, items: list[Item]) -> None:
        dialog = ReviewDialog(self.document, items, self)
        dialog.finished.connect(self.redraw)
        dialog.open()
