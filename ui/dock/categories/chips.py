"""Pictures of places, drawn by QGIS in the background as a layer is styled."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QObject, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor

from .card import Chip


class ChipPainter(QObject):
    """One at a time, so that a slow layer never holds up the dock."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: deque[tuple[Chip, QgsRectangle]] = deque()
        self._settings = QgsMapSettings()
        self._job: QgsMapRendererSequentialJob | None = None
        self._done = QTimer(self)
        self._done.setSingleShot(True)
        self._done.timeout.connect(self._take)

    def paint(
        self,
        layer: QgsRasterLayer,
        crs: QgsCoordinateReferenceSystem,
        chips: Iterable[tuple[Chip, QgsRectangle]],
    ) -> None:
        self.stop()
        self._settings.setLayers([layer])
        self._settings.setDestinationCrs(crs)
        self._settings.setTransformContext(QgsProject.instance().transformContext())
        self._settings.setBackgroundColor(QColor(Qt.GlobalColor.transparent))
        self._waiting.extend(chips)
        self._start()

    def stop(self) -> None:
        self._waiting.clear()
        if self._job is not None:
            self._job.cancel()
        self._job = None
        self._done.stop()

    def _start(self) -> None:
        self._job = None
        if self._waiting:
            chip, extent = self._waiting[0]
            side = round(chip.width() * chip.devicePixelRatioF())
            self._settings.setOutputSize(QSize(side, side))
            self._settings.setExtent(extent)
            self._job = QgsMapRendererSequentialJob(self._settings)
            # Not at once: a job must not be dropped inside its own signal.
            self._job.finished.connect(self._done.start)
            self._job.start()

    def _take(self) -> None:
        if self._job is not None:
            self._waiting.popleft()[0].set_image(self._job.renderedImage())
            self._start()
