"""The Mitigate step."""

from PySide6.QtWidgets import QWidget

from fairdesk.ui.activity import Activity
from fairdesk.ui.document import Document


class MitigatePanel(QWidget):
    def __init__(self, document: Document, activity: Activity) -> None:
        super().__init__()
