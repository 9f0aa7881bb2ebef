"""Layers whose files a run replaces."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import (
    QgsDataProvider,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsProject,
    QgsProviderRegistry,
)
from qgis.PyQt.QtCore import QObject, QThread, pyqtSignal, pyqtSlot

from ...uq_core.errors import require
from ...uq_core.runtime.locks import FileHolder
from .destinations import Destination
from .loading import DRAWN_FROM, apply_style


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
            for layer in _layers_in(project, files):
                # Unsaved edits would be lost.
                if not layer.isEditable():
                    style = QgsMapLayerStyle()
                    style.readFromLayer(layer)
                    released.append((layer.id(), layer.source(), style))
                    layer.reload()  # closes a vector layer's pooled connections
                    _set_source(layer, "")

        def restore(project: QgsProject) -> None:
            for layer_id, source, style in released:
                if (layer := project.mapLayer(layer_id)) is not None:
                    _set_source(layer, source)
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


def require_no_edits_lost(project: QgsProject | None, tables: Iterable[Destination]) -> None:
    """On the project's thread."""
    for one in tables:
        for layer in _layers_in(project, [one.file]) if project and one.file else ():
            require(
                not (layer.isModified() and _is_in(layer, one.layer.casefold())),
                f"“{layer.name()}” has unsaved edits, which {one.name} would replace. Choose "
                "another name, or discard them first.",
            )


def _is_in(layer: QgsMapLayer, table: str) -> bool:
    """Whether it shows this table of its file. No name stands for the whole file."""
    return not table or _place_of("ogr", layer.source())[1] in ("", table)


def reload_replaced(
    project: QgsProject | None, styles: Mapping[str, str], tables: Iterable[str] = ()
) -> None:
    """Layers of a file that was just replaced would go on showing the old one."""
    if project is None or project.thread() != QThread.currentThread():
        return
    for table in tables:
        file, name = _place_of("ogr", table)
        for layer in _layers_in(project, [file]):
            if _is_in(layer, name) and not layer.isEditable():
                _reopen(layer)
    for path, qml in styles.items():
        for layer in _layers_in(project, [path]):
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


def _layers_in(project: QgsProject, files: Iterable[str | Path]) -> list[QgsMapLayer]:
    wanted = {os.path.normcase(os.path.realpath(file)) for file in files}
    return [
        layer
        for layer in project.mapLayers().values()
        if layer.providerType() in ("gdal", "ogr")
        and os.path.normcase(os.path.realpath(_place_of(layer.providerType(), layer.source())[0]))
        in wanted
    ]


def _place_of(provider: str, source: str) -> tuple[str, str]:
    parts = QgsProviderRegistry.instance().decodeUri(provider, source)
    return parts.get("path") or "", (parts.get("layerName") or "").casefold()


def _reopen(layer: QgsMapLayer) -> None:
    layer.reload()
    _set_source(layer, layer.source())


def _set_source(layer: QgsMapLayer, source: str) -> None:
    options = QgsDataProvider.ProviderOptions()
    layer.setDataSource(source, layer.name(), layer.providerType(), options)
    layer.triggerRepaint()
