"""The map tool: clicks and arrow keys in, a marked pixel out."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsGeometry, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapTool, QgsRubberBand, QgsVertexMarker
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QCursor

_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class ArrowKeys(QObject):
    """An event filter that takes arrow keys before the canvas pans with them."""

    #: Right and down, on the screen.
    pressed = pyqtSignal(int, int)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and event.key() in _ARROWS:
            self.pressed.emit(*_ARROWS[event.key()])
            return True
        return False


class PixelTool(QgsMapTool):
    #: In the canvas's CRS.
    clicked = pyqtSignal(QgsPointXY)

    def __init__(self, canvas: QgsMapCanvas, keys: ArrowKeys) -> None:
        super().__init__(canvas)
        self._keys = keys
        self.setCursor(QCursor(Qt.CursorShape.CrossCursor))

    def activate(self) -> None:
        super().activate()
        self.canvas().installEventFilter(self._keys)

    def deactivate(self) -> None:
        self.canvas().removeEventFilter(self._keys)
        super().deactivate()

    def canvasReleaseEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(event.mapPoint())


class Mark:
    """A pixel's outline, and a ring that finds it when zoomed out; light on dark, for any map."""

    def __init__(
        self, canvas: QgsMapCanvas, corners: list[QgsPointXY], colour: str, ring_size: int = 22
    ) -> None:
        self._canvas = canvas
        outline = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        outline.setToGeometry(QgsGeometry.fromPolygonXY([corners]), None)
        outline.setStrokeColor(QColor(colour))
        outline.setSecondaryStrokeColor(QColor("black"))
        outline.setFillColor(QColor(0, 0, 0, 0))
        self._items = [outline]
        for ink, width in (("black", 5), (colour, 2)):
            ring = QgsVertexMarker(canvas)
            ring.setCenter(corners[0] + (corners[2] - corners[0]) / 2)
            ring.setIconType(QgsVertexMarker.IconType.ICON_CIRCLE)
            ring.setIconSize(ring_size)
            ring.setPenWidth(width)
            ring.setColor(QColor(ink))
            self._items.append(ring)

    def remove(self) -> None:
        for item in self._items:
            self._canvas.scene().removeItem(item)
        self._items = []
