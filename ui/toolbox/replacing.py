"""Layers whose files a run replaces."""

from __future__ import annotations

import os
from collections.abc import Mapping

from qgis.core import QgsDataProvider, QgsProject
from qgis.PyQt.QtCore import QThread

from ..layers import file_layers
from .loading import DRAWN_FROM, apply_style


def reload_replaced(project: QgsProject | None, styles: Mapping[str, str]) -> None:
    """Layers of a file that was just replaced would go on showing the old one."""
    if project is None or project.thread() != QThread.currentThread():
        return
    by_file = {os.path.realpath(path): qml for path, qml in styles.items()}
    for layer in file_layers(project.mapLayers().values()):
        if qml := by_file.get(os.path.realpath(layer.source())):
            layer.reload()
            layer.setDataSource(
                layer.source(), layer.name(), "gdal", QgsDataProvider.ProviderOptions()
            )
            apply_style(layer, qml)
            for node in project.layerTreeRoot().findLayers():
                if node.customProperty(DRAWN_FROM) == layer.id():
                    node.setItemVisibilityChecked(False)
                    node.setName(f"{node.name()} (outdated)")
                    node.removeCustomProperty(DRAWN_FROM)
