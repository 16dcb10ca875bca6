"""The servers that this user has typed or agreed to. A project's own word is not enough."""

from PySide6.QtCore import QSettings


def trusted_servers() -> list[str]:
    stored = QSettings().value("servers", [], list)
    return stored if isinstance(stored, list) else []


def trust(address: str) -> None:
    QSettings().setValue("servers", sorted({address, *trusted_servers()}))
