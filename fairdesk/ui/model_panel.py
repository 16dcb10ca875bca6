"""The Model step: which model to audit."""

from PySide6.QtWidgets import QFileDialog, QWidget

from fairdesk.errors import format_size
from fairdesk.models import hub
from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document
from fairdesk.ui.fields import TextField
from fairdesk.ui.table import Row, Table
from fairdesk.ui.widgets import STRETCH, button, card, column, label, page_title, row


class ModelPanel(QWidget):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
        self._document = document
        self.name = TextField(
            document, "model", "Model to audit", "A Hugging Face name, or the path of a folder."
        )
        self.models = Table("Suggested models")
        self.models.clicked.connect(lambda index: self._use(self.models.rows[index.row()].target))
        self.models.chosen.connect(self._use)
        self.setLayout(
            column(
                page_title("Model", "Choose the model to audit. It runs on this machine."),
                card(self.name, row(button("Choose a folder…", self._browse), STRETCH)),
                (card(label("Good first models", "heading"), (self.models, 1)), 1),
                spacing=12,
            )
        )
        activity.ended.connect(self._list)
        self._list()

    def _use(self, model: str) -> None:
        self._document.edit("change the model", model=model)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a model's folder"):
            self._use(folder)

    def _list(self) -> None:
        headers = ["Model", "Size", "Where", "About"]
        self._document.background.call(_suggestions, lambda rows: self.models.fill(headers, rows))


def _suggestions() -> list[Row]:
    return [
        Row(
            [
                model.name,
                format_size(model.size),
                "On this machine" if hub.is_on_this_machine(model.name) else "To download",
                model.description,
            ],
            model.name,
        )
        for model in hub.SUGGESTIONS
    ]
