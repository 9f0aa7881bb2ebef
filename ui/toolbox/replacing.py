"""Layers whose files a run replaces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject
from qgis.PyQt.QtCore import QObject, QThread, pyqtSignal, pyqtSlot

from ...uq_core.errors import require
from ...uq_core.runtime.staging import FileHolder
from ..layers import mark_outdated, set_source
from .loading import apply_style
from .recipes import faded_maps
from .tables.locations import Location


class _MainThread(QObject):
    """Runs what is asked of it, in order. Other threads do not wait for that."""

    asked = pyqtSignal(object)

    @pyqtSlot(object)
    def run(self, action: Callable[[], None]) -> None:
        action()


_main_thread = _MainThread()
_main_thread.asked.connect(_main_thread.run)


class LoadedLayers(FileHolder):
    """A project's layers, which keep their files from being replaced on Windows."""

    def __init__(self, project: QgsProject | None) -> None:
        self._project = project

    @contextmanager
    def letting_go(self, files: Sequence[Path]) -> Iterator[None]:
        sources: dict[str, str] = {}

        def release() -> None:
            for layer in _layers_in(self._project, [Location(file=file) for file in files]):
                # Unsaved edits would be lost.
                if not layer.isEditable():
                    sources[layer.id()] = layer.source()
                    layer.reload()  # closes a vector layer's pooled connections
                    set_source(layer, "")

        def restore() -> None:
            for layer_id, source in sources.items():
                if self._project and (layer := self._project.mapLayer(layer_id)) is not None:
                    set_source(layer, source)

        _main_thread.asked.emit(release)
        try:
            yield
        finally:
            _main_thread.asked.emit(restore)


def require_no_edits_lost(project: QgsProject | None, tables: Mapping[str, Location]) -> None:
    """Refuses to replace a table that has unsaved edits. Call it on the project's thread."""
    for name, location in tables.items():
        for layer in _layers_in(project, [location]):
            require(
                not layer.isModified(),
                f"“{layer.name()}” has unsaved edits, which {name} would replace. Choose another "
                "name, or discard them first.",
            )


def reload_replaced(project: QgsProject | None, written: Mapping[Location, str | None]) -> None:
    """Layers of what was just replaced would go on showing the old one. A raster has a style."""
    if project is None or project.thread() != QThread.currentThread():
        return
    for location, qml in written.items():
        for layer in _layers_in(project, [location]):
            if not layer.isEditable():
                layer.reload()
                set_source(layer, layer.source())
                layer.setCrs(layer.dataProvider().crs())
            if qml is not None:
                apply_style(layer, qml)
                for faded in faded_maps(project, layer):
                    project.layerTreeRoot().findLayer(faded).setItemVisibilityChecked(False)
                    mark_outdated(faded)


def _layers_in(project: QgsProject | None, locations: Sequence[Location]) -> list[QgsMapLayer]:
    layers = project.mapLayers().values() if project else ()
    return [layer for layer in layers if any(map(Location.of_layer(layer).overlaps, locations))]
