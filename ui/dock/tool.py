"""The map tool: clicks on the canvas, and arrow keys."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapTool
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QCursor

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
