"""Layers and classes that the dock hides for a while.

What to restore is noted in the project, so that one saved meanwhile can still be put right.
"""

from __future__ import annotations

from collections.abc import Collection

from qgis.core import QgsProject

from .styling import show_every_class

_HIDDEN = "pixeluq/hidden"


def hide(layer_ids: Collection[str]) -> None:
    """Each only once, so that the user may tick it again."""
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        is_due = node.layerId() in layer_ids and not node.customProperty(_HIDDEN)
        if is_due and node.itemVisibilityChecked():
            node.setCustomProperty(_HIDDEN, True)
            node.setItemVisibilityChecked(False)


def restore() -> None:
    for layer in QgsProject.instance().mapLayers().values():
        show_every_class(layer)
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if node.customProperty(_HIDDEN):
            node.removeCustomProperty(_HIDDEN)
            node.setItemVisibilityChecked(True)


def reveal(layer_id: str) -> None:
    if (node := QgsProject.instance().layerTreeRoot().findLayer(layer_id)) is not None:
        node.removeCustomProperty(_HIDDEN)
        node.setItemVisibilityCheckedParentRecursive(True)
