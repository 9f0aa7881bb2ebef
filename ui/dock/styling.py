"""Writes a legend into a map layer's style, where every tool reads it."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer
from qgis.PyQt.QtGui import QColor

from ...uq_core.model.subject import Legend
from ..layers import palette_entries

_OPAQUE = 255


def restyle(layer: QgsRasterLayer, legend: Legend, alone: int = -1) -> None:
    """`alone` is the index of the only class to show. Values outside the legend keep theirs."""
    entries = palette_entries(layer)
    for code, name, colour in zip(legend.codes, legend.names, legend.colours):
        shown = QColor(colour)
        if alone >= 0:
            shown.setAlpha(_OPAQUE if name == legend.names[alone] else 0)
        elif code in entries:
            shown.setAlpha(entries[code].color.alpha())
        entries[code] = QgsPalettedRasterRenderer.Class(code, shown, name)
    _set_classes(layer, list(entries.values()))


def show_every_class(layer: QgsRasterLayer | None) -> None:
    if entries := list(palette_entries(layer).values()):
        for entry in entries:
            entry.color = QColor(entry.color.name())
        _set_classes(layer, entries)


def _set_classes(layer: QgsRasterLayer, classes: list[Any]) -> None:
    renderer = QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes)
    renderer.copyCommonProperties(layer.renderer())
    layer.setRenderer(renderer)
    layer.triggerRepaint()
    layer.project().setDirty(True)
