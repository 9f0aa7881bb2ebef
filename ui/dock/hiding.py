"""What the dock changes of the map: the legends of layers, and what it hides for a while.

What to restore is noted in the project, so that one saved meanwhile can still be put right.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from qgis.core import QgsMapLayer, QgsPalettedRasterRenderer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QColor

from ...uq_core.model.subject import Legend
from ..layers import palette_entries

_HIDDEN = "pixeluq/hidden"
_OPAQUE = 255
#: On a layer while it shows one class alone: the opacity that each code had before.
_OPACITIES = "pixeluq/opacities"


def hide(layer_ids: Collection[str]) -> None:
    """Untick these layers. One that the user has ticked again stays in view."""
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        is_due = node.layerId() in layer_ids and not node.customProperty(_HIDDEN)
        if is_due and node.itemVisibilityChecked():
            node.setCustomProperty(_HIDDEN, True)
            node.setItemVisibilityChecked(False)


def restore() -> None:
    """Show again all the layers and classes that the dock has hidden."""
    for layer in QgsProject.instance().mapLayers().values():
        _show_every_class(layer)
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if node.customProperty(_HIDDEN):
            node.removeCustomProperty(_HIDDEN)
            node.setItemVisibilityChecked(True)


def reveal(layer_id: str) -> None:
    if (node := QgsProject.instance().layerTreeRoot().findLayer(layer_id)) is not None:
        node.removeCustomProperty(_HIDDEN)
        node.setItemVisibilityCheckedParentRecursive(True)


def restyle(layer: QgsRasterLayer, legend: Legend, alone: int = -1) -> None:
    """`alone` is the index of the only class to show. Values outside the legend keep theirs."""
    entries = palette_entries(layer)
    opacities = {code: entry.color.alpha() for code, entry in entries.items()}
    if alone >= 0 and not layer.customProperty(_OPACITIES):
        before = {str(code): opacities.get(code, _OPAQUE) for code in legend.codes}
        layer.setCustomProperty(_OPACITIES, before)
    for code, name, colour in zip(legend.codes, legend.names, legend.colours):
        shown = QColor(colour)
        shown.setAlpha(opacities.get(code, _OPAQUE))
        if alone >= 0:
            shown.setAlpha(_OPAQUE if name == legend.names[alone] else 0)
        entries[code] = QgsPalettedRasterRenderer.Class(code, shown, name)
    _set_classes(layer, list(entries.values()))


def _show_every_class(layer: QgsMapLayer) -> None:
    if opacities := layer.customProperty(_OPACITIES):
        layer.removeCustomProperty(_OPACITIES)
        entries = palette_entries(layer)
        for code, entry in entries.items():
            entry.color.setAlpha(int(opacities.get(str(code), entry.color.alpha())))
        if entries:
            _set_classes(layer, list(entries.values()))


def _set_classes(layer: QgsRasterLayer, classes: list[Any]) -> None:
    renderer = QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes)
    renderer.copyCommonProperties(layer.renderer())
    layer.setRenderer(renderer)
    layer.triggerRepaint()
    layer.project().setDirty(True)
