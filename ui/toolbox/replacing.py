"""Layers whose files a run replaces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsMapLayer, QgsMapLayerStyle, QgsProject
from qgis.PyQt.QtCore import QObject, QThread, pyqtSignal, pyqtSlot

from ...uq_core.errors import require
from ...uq_core.runtime.staging import FileHolder
from ..layers import mark_outdated, set_source
from .recipes import faded_maps
from .styling import apply_style
from .tables.places import Place


class _MainThread(QObject):
    """Runs what other threads ask of it, in order, without making them wait."""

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
        released: list[tuple[str, str, QgsMapLayerStyle]] = []

        def release(project: QgsProject) -> None:
            for layer in _layers_in(project, [Place(file=file) for file in files]):
                # Unsaved edits would be lost.
                if not layer.isEditable():
                    style = QgsMapLayerStyle()
                    style.readFromLayer(layer)
                    released.append((layer.id(), layer.source(), style))
                    layer.reload()  # closes a vector layer's pooled connections
                    set_source(layer, "")

        def restore(project: QgsProject) -> None:
            for layer_id, source, style in released:
                if (layer := project.mapLayer(layer_id)) is not None:
                    set_source(layer, source)
                    style.writeToLayer(layer)

        self._on_its_thread(release)
        try:
            yield
        finally:
            self._on_its_thread(restore)

    def _on_its_thread(self, action: Callable[[QgsProject], None]) -> None:
        if (project := self._project) is None:
            return
        if project.thread() == QThread.currentThread():
            action(project)
        else:
            _main_thread.asked.emit(lambda: action(project))


def require_no_edits_lost(project: QgsProject | None, tables: Mapping[str, Place]) -> None:
    """On the project's thread."""
    for name, place in tables.items():
        for layer in _layers_in(project, [place]) if project else ():
            require(
                not layer.isModified(),
                f"“{layer.name()}” has unsaved edits, which {name} would replace. Choose another "
                "name, or discard them first.",
            )


def reload_replaced(project: QgsProject | None, written: Mapping[Place, str | None]) -> None:
    """Layers of what was just replaced would go on showing the old one. A raster has a style."""
    if project is None or project.thread() != QThread.currentThread():
        return
    for place, qml in written.items():
        for layer in _layers_in(project, [place]):
            if not layer.isEditable():
                layer.reload()
                set_source(layer, layer.source())
            if qml is not None:
                apply_style(layer, qml)
                for faded in faded_maps(project, layer):
                    project.layerTreeRoot().findLayer(faded).setItemVisibilityChecked(False)
                    mark_outdated(faded)


def _layers_in(project: QgsProject, places: Sequence[Place]) -> list[QgsMapLayer]:
    layers = project.mapLayers().values()
    return [layer for layer in layers if any(map(Place.of_layer(layer).overlaps, places))]
