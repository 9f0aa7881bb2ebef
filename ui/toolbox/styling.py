"""The styles of results' layers, and a legend of classes for the faded map."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsMapLayerLegend, QgsRasterLayer, QgsRasterSymbolLegendNode
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ...uq_core.errors import PixelUQError
from ...uq_core.model.styles import to_qml
from ...uq_core.raster.spec import Raster
from ..layers import file_layers, palette_entries

#: On the layer: the label and the colour of each entry.
_ENTRIES = "pixeluq/legend"


def apply_style(layer: QgsMapLayer, qml: str) -> None:
    """A vector layer's style also says which of its fields show."""
    document = QDomDocument()
    document.setContent(qml)
    kinds = QgsMapLayer.StyleCategory
    wanted = kinds.Symbology
    if not isinstance(layer, QgsRasterLayer):
        wanted |= kinds.LayerConfiguration | kinds.Fields | kinds.Forms | kinds.AttributeTable
    layer.importNamedStyle(document, wanted)
    layer.triggerRepaint()


def style_arrivals(layers: Iterable[QgsMapLayer]) -> None:
    """Give layers what neither their files nor a project can hold."""
    for layer in file_layers(layers):
        if layer.customProperty(_ENTRIES):
            _in_use[:] = [*(one for one in _in_use if not sip.isdeleted(one)), _ClassLegend()]
            layer.setLegend(_in_use[-1])
        if layer.source().lower().endswith(".vrt") and Path(layer.source()).is_file():
            _style_mosaic(layer)


def _style_mosaic(layer: QgsRasterLayer) -> None:
    """A VRT of results has no style file, so it gets its tiles' style unless it has one."""
    from ...uq_core.results.result import open_result  # too slow for QGIS's start

    entries = palette_entries(layer)
    is_named = any(entry.label != str(code) for code, entry in entries.items())
    if not is_named and (entries or layer.renderer().type() == "singlebandgray"):
        with suppress(PixelUQError):
            result = open_result(Raster(layer.source()))
            apply_style(layer, to_qml(result.output.style(result.model)))


class _ClassLegend(QgsMapLayerLegend):
    """The faded map is a picture, whose own legend would list red, green and blue."""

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
        style_arrivals([faded])


def remove_legends(layers: Iterable[QgsMapLayer]) -> None:
    for layer in layers:
        if layer.customProperty(_ENTRIES):
            layer.setLegend(QgsMapLayerLegend.defaultRasterLegend(layer))
