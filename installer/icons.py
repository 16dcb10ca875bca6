"""The logo, in the formats that Windows and macOS want."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from installer.target import ROOT, BuildError

LOGO = ROOT / "resources" / "icons" / "fairdesk.svg"


def draw(folder: Path) -> None:
    for suffix, side in (("png", 256), ("ico", 256), ("icns", 512)):
        reader = QImageReader(str(LOGO))
        reader.setScaledSize(QSize(side, side))
        if not reader.read().save(str(folder / f"fairdesk.{suffix}")):
            raise BuildError(f"Qt could not turn {LOGO} into a .{suffix} file in {folder}.")
