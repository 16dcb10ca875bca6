"""A chart as a picture, always in the light colours, which suit paper."""

from pyqtgraph import PlotCurveItem
from PySide6.QtCore import QBuffer, QCoreApplication, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator

from fairdesk.plots.colours import LIGHT
from fairdesk.plots.figure import Chart, Figure

_SHARPNESS = 3


def height_of(chart: Chart) -> int:
    return 70 + 20 * max(len(chart.y_ticks), 2) if chart.across else 230


def png(chart: Chart, width: int = 720) -> bytes:
    size = QSize(width, height_of(chart))
    image = QImage(size * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    _paint(chart, size, image)
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def svg(chart: Chart, width: int = 720) -> bytes:
    """pyqtgraph's own SVG exporter fails on this version of Qt."""
    size, buffer, canvas = QSize(width, height_of(chart)), QBuffer(), QSvgGenerator()
    canvas.setOutputDevice(buffer)
    canvas.setResolution(96)
    canvas.setSize(size)
    canvas.setViewBox(QRect(0, 0, size.width(), size.height()))
    canvas.setTitle(chart.x_title or "Plot")
    canvas.setDescription("")
    _paint(chart, size, canvas)
    return bytes(buffer.data().data())


def _paint(chart: Chart, size: QSize, canvas: QImage | QSvgGenerator) -> None:
    figure = Figure(LIGHT)
    figure.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    figure.resize(size)
    figure.draw_now(chart)
    figure.show()
    QCoreApplication.sendPostedEvents(figure.getPlotItem())  # lays the axes out
    for item in figure.scene().items():
        if hasattr(item, "setExportMode"):  # or dots are pasted from a bitmap
            item.setExportMode(True, {"antialias": True, "resolutionScale": 1})
        if isinstance(item, PlotCurveItem) and (pen := item.opts["pen"]):
            pen.setWidthF(pen.widthF() * canvas.devicePixelRatio())  # it counts device pixels
    painter = QPainter(canvas)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    area = QRectF(0, 0, size.width(), size.height())
    painter.fillRect(area, Qt.GlobalColor.white)
    figure.scene().render(painter, area, area)
    painter.end()
    figure.hide()
    figure.deleteLater()
