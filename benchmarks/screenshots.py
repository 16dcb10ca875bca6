"""The manual's pictures of the window, from a project that `fairdesk trigger` made.

python benchmarks/screenshots.py PROJECT FOLDER     (needs a screen, or xvfb-run)
"""

import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fairdesk.ui.application import prepare
from fairdesk.ui.theme import choose_theme
from fairdesk.ui.window import Window

if __name__ == "__main__":
    project, folder = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch  # leave the user's theme and recent projects alone
        application = QApplication([])
        prepare(application)
        window = Window()
        window.resize(1280, 720)
        window.show()
        window.open_project(project)
        while not (window.workspace and window.workspace.document.results):
            application.processEvents()
        workspace = window.workspace
        workspace.document.show_run(1)
        for tab, (name, theme) in enumerate({"results": "Light", "stability": "Dark"}.items()):
            choose_theme(theme)
            workspace.results.tabs.setCurrentIndex(tab)
            QTest.qWait(3000)
            window.grab().save(str(folder / f"{name}.png"))
        choose_theme("Light")
        workspace.go_to(workspace.mitigate)
        while not workspace.mitigate.view.summary.text():
            application.processEvents()
        workspace.mitigate.tabs.setCurrentIndex(1)
        QTest.qWait(3000)
        window.grab().save(str(folder / "mitigate.png"))
        window.close()
