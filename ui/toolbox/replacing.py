"""Layers whose files a run replaces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsMapLayer, QgsMapLayerStyle, QgsProject
from qgis.PyQt.QtCore import QObject, QThread, pyqtSignal, pyqtSlot

from ...uq_core.errors import require
from ...uq_core.runtime.staging import FileHolder
from ..layers import set_source
from .loading import DRAWN_FROM
from .styling import apply_style
from .tables.places import Place


class _MainThread(QObject):
    """Runs what other threads ask of it, in order, without making them wait."""

    asked = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.asked.connect(self._run)

    @pyqtSlot(object)
    def _run(self, action: Callable[[], None]) -> None:
        action()


_main_thread = _MainThread()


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


def reload_replaced(
    project: QgsProject | None, styles: Mapping[str, str], tables: Sequence[Place]
) -> None:
    """Layers of a file that was just replaced would go on showing the old one."""
    if project is None or project.thread() != QThread.currentThread():
        return
    for layer in _layers_in(project, tables):
        if not layer.isEditable():
            _reopen(layer)
    for path, qml in styles.items():
        for layer in _layers_in(project, [Place(file=Path(path))]):
            if layer.providerType() == "gdal":
                _reopen(layer)
                apply_style(layer, qml)
                _mark_outdated_pictures(project, layer)


def _mark_outdated_pictures(project: QgsProject, layer: QgsMapLayer) -> None:
    for node in project.layerTreeRoot().findLayers():
        if node.customProperty(DRAWN_FROM) == layer.id():
            node.setItemVisibilityChecked(False)
            node.setName(f"{node.name()} (outdated)")
            node.removeCustomProperty(DRAWN_FROM)


def _layers_in(project: QgsProject, places: Sequence[Place]) -> list[QgsMapLayer]:
    layers = project.mapLayers().values() if places else ()
    return [layer for layer in layers if any(map(Place.of_layer(layer).overlaps, places))]


def _reopen(layer: QgsMapLayer) -> None:
    layer.reload()
    set_source(layer, layer.source())
