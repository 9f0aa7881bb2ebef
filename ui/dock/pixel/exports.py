"""What leaves the dock: a figure, a table of draws, or a faded map."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtWidgets import QFileDialog, QWidget
from qgis.utils import iface

from ....uq_core.errors import require
from ....uq_core.runtime.staging import Staging
from ...toolbox.loading import DRAWN_FROM

_FIGURES = "PNG image (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"
_TABLES = "CSV of the draws (*.csv)"
FIGURE_FIRST, TABLE_FIRST = f"{_FIGURES};;{_TABLES}", f"{_TABLES};;{_FIGURES}"


def save(parent: QWidget, stem: str, filters: str, content: Callable[[str], bytes]) -> None:
    """Ask for a file, and write content(its kind) there."""
    name, chosen = QFileDialog.getSaveFileName(
        parent, "Save", str(Path(QgsProject.instance().homePath(), stem)), filters
    )
    if not name:
        return
    kinds = re.findall(r"\*\.(\w+)", chosen + filters)
    if Path(name).suffix[1:].lower() not in kinds:
        name = f"{name}.{kinds[0]}"
        # The dialog asked about the name as typed, not about this one.
        require(
            not Path(name).exists(),
            f"“{Path(name).name}” exists. Pick it in the dialog to replace it.",
        )
    with Staging({"file": name}, (), ["file"]) as staging:
        staging.write_bytes(staging.targets["file"], content(Path(name).suffix[1:].lower()))
        staging.commit()


class Fading(QgsProcessingFeedback):
    """One run of pixeluq:overlay in the background. Keep it until it is done."""

    def __init__(
        self,
        category: QgsRasterLayer,
        uncertainty: QgsRasterLayer,
        on_failure: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._on_failure, self._error, self._category = on_failure, "", category.id()
        self._context = QgsProcessingContext()
        self._context.setProject(QgsProject.instance())
        output = QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", QgsProject.instance())
        parameters = {"CATEGORY": category.id(), "UNCERTAINTY": uncertainty.id(), "OUTPUT": output}
        algorithm = QgsApplication.processingRegistry().algorithmById("pixeluq:overlay")
        self._task: Any = QgsProcessingAlgRunnerTask(algorithm, parameters, self._context, self)
        self._task.executed.connect(self._finish)
        QgsApplication.taskManager().addTask(self._task)

    @property
    def running(self) -> bool:
        return self._task is not None

    def reportError(self, error: str, _fatal: bool = False) -> None:
        self._error = error

    def stop(self) -> None:
        if self._task is not None:
            self._task.executed.disconnect(self._finish)
            self._task.cancel()
            self._task.waitForFinished()

    def _finish(self, succeeded: bool, results: dict[str, Any]) -> None:
        self._task = None
        if succeeded and results:
            name = self._context.layerToLoadOnCompletionDetails(results["OUTPUT"]).name
            _show_on_top(QgsRasterLayer(results["OUTPUT"], name), self._category)
        elif self._error:
            self._on_failure(self._error)


def _show_on_top(layer: QgsRasterLayer, category_id: str) -> None:
    """In place of an earlier one. It becomes active, so that later results load above it."""
    project = QgsProject.instance()
    for node in project.layerTreeRoot().findLayers():
        if (node.customProperty(DRAWN_FROM), node.name()) == (category_id, layer.name()):
            project.removeMapLayer(node.layerId())
    node = project.layerTreeRoot().insertLayer(0, project.addMapLayer(layer, False))
    node.setCustomProperty(DRAWN_FROM, category_id)
    node.setExpanded(False)
    iface.setActiveLayer(layer)
