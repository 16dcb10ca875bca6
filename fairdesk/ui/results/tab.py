"""What the tabs of the Results step share."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fairdesk.audit.phrases import Figures, setting_name
from fairdesk.ui.document import Document

INKS = {"over_tolerance": "bad", "within_tolerance": "good", "undecided": "unsure"}


class Tab(QWidget):
    """Draws whatever is stored so far, and only while it can be seen."""

    chosen = Signal(object)  # the keys of a Selection: the completions behind a figure

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        document.results_changed.connect(self.redraw)

    def draw(self, results: Figures) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        if self.isVisible() and self.document.results:
            self.draw(self.document.results)

    def showEvent(self, event: QShowEvent) -> None:
        self.redraw()


def setting_options(results: Figures) -> list[tuple[str, int]]:
    names = (setting_name(setting["decoding"]).capitalize() for setting in results["settings"])
    return [(name, index) for index, name in enumerate(names)]


def worst_setting(results: Figures) -> int:
    """The index of the setting that the headline speaks of."""
    decodings = [setting["decoding"] for setting in results["settings"]]
    return decodings.index(results["worst_gap"]["decoding"]) if results["worst_gap"] else 0
