"""A legend of classes for the faded map, which is a picture and would list red, green and blue."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsMapLayer, QgsMapLayerLegend, QgsRasterLayer, QgsRasterSymbolLegendNode
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor

from ..layers import palette_entries

#: On the layer: the label and the colour of each entry.
_ENTRIES = "pixeluq/legend"


class _ClassLegend(QgsMapLayerLegend):
    def createLayerTreeModelLegendNodes(self, node: Any) -> list[QgsRasterSymbolLegendNode]:
        entries = node.layer().customProperty(_ENTRIES) or []
        rows = [QgsRasterSymbolLegendNode(node, QColor(colour), text) for text, colour in entries]
        for row in rows:
            # QGIS deletes them. Left to Python, they would be freed while it uses them.
            sip.transferto(row, None)
        return rows


# Once Python drops a legend, QGIS shows it empty.
_in_use: list[_ClassLegend] = []


def give_legend(faded: QgsRasterLayer, category: QgsRasterLayer | None) -> None:
    """The classes as the category map has them now, and what white means."""
    classes = palette_entries(category).values()
    entries = dict.fromkeys((one.label, one.color.name()) for one in classes if one.color.alpha())
    if entries:
        faded.setCustomProperty(
            _ENTRIES, [*map(list, entries), ["Paler: more uncertain", "#ffffff"]]
        )
        install_legends([faded])


def install_legends(layers: Iterable[QgsMapLayer]) -> None:
    """A project stores the entries, but not the object that shows them."""
    for layer in layers:
        if layer.customProperty(_ENTRIES):
            _in_use[:] = [*(one for one in _in_use if not sip.isdeleted(one)), _ClassLegend()]
            layer.setLegend(_in_use[-1])


def remove_legends(layers: Iterable[QgsMapLayer]) -> None:
    for layer in layers:
        if layer.customProperty(_ENTRIES):
            layer.setLegend(QgsMapLayerLegend.defaultRasterLegend(layer))
