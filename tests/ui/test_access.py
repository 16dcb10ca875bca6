import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTabBar, QTabWidget, QWidget


def pages(user):
    """Shows every page of the window in turn."""
    for name, panel in user.workspace.panels.items():
        user.workspace.go_to_step(name)
        tabs = panel.findChild(QTabWidget)
        for index in range(tabs.count() if tabs else 1):
            if tabs:
                tabs.setCurrentIndex(index)
            user.settle()
            yield f"{name} {tabs.tabText(index) if tabs else ''}"


def name_of(control):
    is_viewport = control.focusProxy() is control.parent()
    if is_viewport or isinstance(control, QTabBar) or isinstance(control.parent(), QComboBox):
        control = control.parent()
    return control.accessibleName() or (isinstance(control, QAbstractButton) and control.text())


@pytest.mark.parametrize("full", [False, True])
def test_every_control_has_a_name_and_every_page_fits_a_small_screen(user, full):
    (user.window.open_example if full else user.window.new_project)()
    user.wait(lambda: user.workspace and (user.document.results or not full))
    nameless = []
    for page in pages(user):
        for control in user.workspace.findChildren(QWidget):
            stops = control.isVisible() and control.focusPolicy() & Qt.FocusPolicy.TabFocus
            if stops and control.isEnabled() and not name_of(control):
                nameless.append(f"{page}: {control} in {control.parent()}")
        needed = user.workspace.minimumSizeHint()
        assert needed.width() <= 1280 and needed.height() <= 690, page
    assert not nameless, "\n".join(nameless)
