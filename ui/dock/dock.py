"""The dock as a window of QGIS: where it opens, and that it stays in view."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import QAction, QTreeWidget

from .panel import Panel

_USUAL_CHARACTERS = 58


class Dock(QgsDockWidget):
    """It shares its side as a tab, since docks that are stacked leave the violins no room."""

    def __init__(self, iface: Any) -> None:
        self._window = window = iface.mainWindow()
        super().__init__("PixelUQ Inspector", window)
        self.setObjectName("PixelUQInspector")
        self.panel = Panel()
        self.setWidget(self.panel)
        iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self, [], True)
        width = _USUAL_CHARACTERS * self.fontMetrics().averageCharWidth()
        window.resizeDocks([self], [width], Qt.Orientation.Horizontal)

        self._to_front = QTimer(self)
        self._to_front.setSingleShot(True)
        self._to_front.timeout.connect(self._cover_viewer)
        self._viewer = window.findChild(QgsDockWidget, "ResultsViewer")
        if self._viewer is not None:
            self._viewer.opened.connect(self._viewer_opened)
            for results in self._viewer.findChildren(QTreeWidget):
                results.model().rowsInserted.connect(self._viewer_opened)
            # Whoever asks for the viewer wants to see it.
            for action in window.findChildren(QAction, "resultsViewer"):
                action.triggered.connect(self._to_front.stop)

    def _viewer_opened(self) -> None:
        if self.isVisible():
            self._to_front.start(0)

    def _cover_viewer(self) -> None:
        is_beside = self._window.dockWidgetArea(self._viewer) == self._window.dockWidgetArea(self)
        if is_beside and not (self.isFloating() or self._viewer.isFloating()):
            self._window.tabifyDockWidget(self, self._viewer)
            self.raise_()
