"""The colours of the window and its plots. Importing this does not load pyqtgraph."""

from dataclasses import dataclass

from PySide6.QtGui import QGuiApplication


@dataclass(frozen=True)
class Colours:
    page: str
    card: str
    line: str
    edge: str
    text: str
    muted: str
    accent: str
    action: str
    selected: str
    good: str
    good_fill: str
    unsure: str
    unsure_fill: str
    bad: str
    bad_fill: str
    series: tuple[str, ...]  # after Okabe and Ito, whose hues colour-blind people can tell apart


LIGHT = Colours(
    page="#f4f6f9",
    card="#ffffff",
    line="#e1e5ec",
    edge="#c3cad6",
    text="#1b2330",
    muted="#5b6676",
    accent="#2257c5",
    action="#2257c5",
    selected="#e7eefc",
    good="#0b6470",
    good_fill="#d9f1f3",
    unsure="#755400",
    unsure_fill="#fbf1d0",
    bad="#ab3210",
    bad_fill="#fde5dc",
    series=("#0072b2", "#d55e00", "#009e73", "#b85c93", "#b57d00", "#3c9fd6"),
)
DARK = Colours(
    page="#14181f",
    card="#1d232c",
    line="#2f3845",
    edge="#465163",
    text="#e7ebf2",
    muted="#9ca8b9",
    accent="#86b0ff",
    action="#3269db",
    selected="#263550",
    good="#7adbe5",
    good_fill="#153c42",
    unsure="#efd074",
    unsure_fill="#3d3416",
    bad="#ffa488",
    bad_fill="#4a241a",
    series=("#56b4e9", "#f58a42", "#2fc79c", "#e096c0", "#f0e442", "#9aa8ff"),
)


def current() -> Colours:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT
