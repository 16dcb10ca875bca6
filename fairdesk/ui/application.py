"""Starts Qt and shows the window."""

import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from fairdesk.ui.garbage import collect_on_the_thread_of
from fairdesk.ui.theme import apply_theme, logo
from fairdesk.ui.window import Window


def prepare(application: QApplication) -> None:
    application.setOrganizationName("Fairdesk")
    application.setApplicationName("Fairdesk")
    application.setWindowIcon(logo())
    application.setStyle("Fusion")
    if sys.platform == "linux":
        application.setFont(QFont(["Inter", "Noto Sans", application.font().family()], 10))
    apply_theme()
    application.styleHints().colorSchemeChanged.connect(apply_theme)
    # One repaint calls into Python hundreds of times, and each call waits for a busy thread.
    sys.setswitchinterval(0.0002)
    collect_on_the_thread_of(application)


def launch(project: str | None) -> int:
    application = QApplication(sys.argv[:1])
    prepare(application)
    window = Window()

    def show_bug(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        window.report(error)

    sys.excepthook = show_bug
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # every finished batch is already saved
    window.show()
    if project:
        window.open_project(Path(project))
    return application.exec()
