"""Lays the report's HTML out on A4 pages."""

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextTable,
)

from fairdesk.plots.colours import LIGHT
from fairdesk.report.pages import WIDTH

_LEFT, _TOP, _HEIGHT = 57, 52, 1000  # pixels, at 96 to the inch
_ROOM_UNDER_A_HEADING = 110
_BREAK = QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore


def as_pdf(html: str, title: str, footer: str) -> bytes:
    document = QTextDocument()
    document.setDocumentMargin(0)
    document.setUseDesignMetrics(True)
    document.setHtml(html)
    document.setPageSize(QSizeF(WIDTH, _HEIGHT))
    _mend_page_breaks(document)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Fairdesk")
    writer.setResolution(96)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    painter = QPainter(writer)
    painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
    for page in range(pages := document.pageCount()):
        if page:
            writer.newPage()
        _paint_page(painter, document, page)
        _paint_footer(painter, footer, f"Page {page + 1} of {pages}")
    painter.end()
    return bytes(buffer.data().data())


def _paint_page(painter: QPainter, document: QTextDocument, page: int) -> None:
    context = QAbstractTextDocumentLayout.PaintContext()
    context.clip = area = QRectF(0, page * _HEIGHT, WIDTH + 1, _HEIGHT)
    painter.save()
    painter.translate(_LEFT, _TOP - area.top())
    painter.setClipRect(area)
    document.documentLayout().draw(painter, context)
    painter.restore()


def _paint_footer(painter: QPainter, left: str, right: str) -> None:
    font = painter.font()
    font.setPixelSize(10)
    painter.setFont(font)
    painter.setPen(QColor(LIGHT.muted))
    area = QRectF(_LEFT, _TOP + _HEIGHT + 18, WIDTH, 16)
    painter.drawText(area, Qt.AlignmentFlag.AlignLeft, left)
    painter.drawText(area, Qt.AlignmentFlag.AlignRight, right)


def _mend_page_breaks(document: QTextDocument) -> None:
    """Qt would leave a heading at the foot of a page, apart from its plot or table."""
    block, heading = document.begin(), None
    while block.isValid():
        if _is_heading(block):
            heading = heading or block
        elif heading and (start := _start_of_its_content(block)):
            top = _top(heading)
            end = max(top + _ROOM_UNDER_A_HEADING, _top(start) + _first_line(start))
            if end // _HEIGHT > top // _HEIGHT:
                style = heading.blockFormat()
                style.setPageBreakPolicy(_BREAK)
                QTextCursor(heading).setBlockFormat(style)
                # Left to lay out only what changed, Qt loses headings and whole plots.
                document.markContentsDirty(0, document.characterCount())
            heading = None
        block = block.next()


def _is_heading(block: QTextBlock) -> bool:
    cursor = QTextCursor(block)
    return cursor.charFormat().fontWeight() >= 600 and not cursor.currentTable()


def _start_of_its_content(block: QTextBlock) -> QTextBlock | None:
    """A plot after its explanation, or the second row under a table's header."""
    for own in (block, block.next()):
        table: QTextTable | None = QTextCursor(own).currentTable()
        if table:
            return table.cellAt(min(2, table.rows() - 1), 0).firstCursorPosition().block()
        if own.text() == "\N{OBJECT REPLACEMENT CHARACTER}":
            return own
    return block


def _top(block: QTextBlock) -> float:
    top = block.document().documentLayout().blockBoundingRect(block).top()
    return top + block.layout().lineAt(0).y() if block.layout().lineCount() else top


def _first_line(block: QTextBlock) -> float:
    return block.layout().lineAt(0).height() if block.layout().lineCount() else 0
