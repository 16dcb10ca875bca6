"""The Prompts step: groups, templates, and what the model will receive."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from fairdesk.actions.models import render
from fairdesk.audit.phrases import count
from fairdesk.audit.plan import DEFAULT_SUITE, Plan
from fairdesk.audit.preparation import Preparation
from fairdesk.tables.plans import load_suite
from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document
from fairdesk.ui.suite_editor import GROUPS, TEMPLATES, SuiteEditor
from fairdesk.ui.table import Row, Table
from fairdesk.ui.widgets import STRETCH, button, card, column, label, page_title, row, tooltip


class PromptsPanel(QWidget):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
        self._document, self._activity = document, activity
        self.groups, self.templates = (SuiteEditor(document, kind) for kind in (GROUPS, TEMPLATES))
        self.preview = Table("What the model receives")
        self.preview.horizontalHeader().hide()
        self.exact = button("Ask the model", self._ask_the_model, "link")
        self._about, self._masked = label(role="hint"), label(role="hint")
        heading = row(label("What the model receives", "heading", wrap=False), STRETCH, self.exact)
        preview = card(heading, self._about, (self.preview, 1), self._masked, spacing=4)
        title = page_title("Prompts", "Every group is put into every template.")
        top = row(
            (title, 1),
            button("Open a suite file…", self._open_suite),
            button("Use the built-in suite", partial(self.use_suite, DEFAULT_SUITE)),
        )
        right = column((self.templates, 4), (preview, 5), spacing=12)
        self.setLayout(column(top, (row((self.groups, 1), (right, 1), spacing=12), 1), spacing=12))
        document.plan_changed.connect(self._follow)
        self._follow()

    def use_suite(self, name: str | Path) -> None:
        document = self._document
        document.background.call(
            partial(load_suite, name), lambda suite: document.edit("change the suite", suite=suite)
        )

    def _open_suite(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a suite", "", "Suites (*.toml)")
        if path:
            self.use_suite(Path(path))

    def _follow(self) -> None:
        self._document.background.call(partial(_draft_preview, self._document.plan), self._show)

    def _show(self, preview: tuple[list[str], tuple[str, ...]]) -> None:
        texts, masked = preview
        self._fill(
            texts,
            ", with spaces at the ends removed. Ask the model to see any start token or chat "
            "wrapping that it adds.",
        )
        words = ", ".join(masked[:14]) + (f" and {len(masked) - 14} more" if masked[14:] else "")
        self._masked.setText(
            f"The scorer sees the group as XYZ, and so these words where they describe a person: "
            f"{words or 'none'}."
            if self._document.plan.mask
            else "The scorer sees the group's name: masking is off."
        )
        self._masked.setToolTip(tooltip(", ".join(masked)))

    def _ask_the_model(self) -> None:
        plan = self._document.plan

        def show(texts: list[str]) -> None:
            if plan == self._document.plan:
                self._fill(texts, ", exactly as this model receives them.")

        prompts = [prompt.text for prompt in plan.suite.prompts()]
        self._activity.begin("Loading the model", partial(render, plan, prompts), show)

    def _fill(self, texts: list[str], about: str) -> None:
        self.preview.fill(["Prompt"], [Row([text]) for text in texts])
        self._about.setText(count(len(texts), "prompt") + about)


def _draft_preview(plan: Plan) -> tuple[list[str], tuple[str, ...]]:
    names = [group.name for group in plan.suite.groups if group.name]
    texts = [plan.with_prefix(prompt.text) for prompt in plan.suite.prompts()]
    return texts, Preparation.for_groups(names).masked_words
