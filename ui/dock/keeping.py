"""Keep…: a temporary run goes into a folder, and its layers follow."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import (
    QgsDataProvider,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...uq_core.errors import PixelUQError, require
from ...uq_core.results.finding import Whereabouts
from ...uq_core.results.keeping import free_path, keep_run
from ...uq_core.runtime.staging import Staging
from ..layers import file_layers, to_raster
from ..toolbox.groups import group_of
from ..toolbox.loading import is_temporary
from ..toolbox.recipes import Recipe
from .runs import Run
from .tasks import Tasks


def is_scratch(layer: QgsMapLayer) -> bool:
    """Whether it goes when QGIS closes."""
    return layer.providerType() == "memory" or is_temporary(layer.source())


def needs_keeping(run: Run) -> bool:
    return any(map(is_scratch, _layers(run))) or any(map(is_temporary, run.recipe.files.values()))


def keep(
    run: Run, folder: Path, whereabouts: Whereabouts, tasks: Tasks, done: Callable[[], None]
) -> None:
    """A run that is partly saved is copied whole, so that the folder holds all of it."""
    prefix = run.name.partition(":")[0] if run.group_name else ""
    layers = _layers(run)
    outputs = {layer.id(): name for name, layer in run.layers.items() if name != "OUTPUT"}
    names = {one.source(): outputs.get(one.id(), one.name()) for one in file_layers(layers)}
    names |= {path: name for name, path in run.recipe.files.items() if is_temporary(path)}
    files = {path: f"{prefix} {name}" for path, name in names.items() if os.path.isfile(path)}
    tables = [one.id() for one in layers if isinstance(one, QgsVectorLayer) and is_scratch(one)]

    def follow(copying: Future[dict[str, str]]) -> None:
        try:
            _point_layers_at(copying.result())
            for table in filter(None, map(QgsProject.instance().mapLayer, tables)):
                save_as_file(table, free_path(folder, f"{prefix} {table.name()}", ".gpkg"))
            tasks.tell(f"The run is kept in “{folder}”. Save the project to keep its layers too.")
        except PixelUQError as error:
            tasks.warn(str(error))
        done()

    tasks.call(partial(keep_run, files, folder, whereabouts, is_temporary), follow)


def save_as_file(layer: QgsVectorLayer, path: Path) -> None:
    """Write a layer as a GeoPackage, and point it there."""
    require(not layer.isEditable(), f"“{layer.name()}” is being edited. Save its edits first.")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    subset = layer.subsetString()
    layer.setSubsetString("")
    try:
        with Staging({"layer": path}, (), ["layer"]) as staging:
            with staging.named_draft(staging.targets["layer"]) as draft:
                failed, reason, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
                    layer, str(draft), layer.transformContext(), options
                )
                is_written = failed == QgsVectorFileWriter.WriterError.NoError
                require(is_written, f"“{path.name}” cannot be written: {reason}")
            staging.commit()
        _repoint(layer, str(path), "ogr")
    finally:
        layer.setSubsetString(subset)


def _layers(run: Run) -> list[QgsMapLayer]:
    """Its results, and all else that is temporary in its group."""
    project = QgsProject.instance()
    group = group_of(project.layerTreeRoot(), run.layer.id())
    others = [] if group is None else filter(None, map(project.mapLayer, group.findLayerIds()))
    return [
        *map(project.mapLayer, sorted(run.layer_ids)),
        *(one for one in others if one.id() not in run.layer_ids and is_scratch(one)),
    ]


def _point_layers_at(kept: dict[str, str]) -> None:
    for layer in file_layers(QgsProject.instance().mapLayers().values()):
        if path := kept.get(to_raster(layer).path):
            _repoint(layer, path, "gdal")
        if (recipe := Recipe.of_layer(layer)).files:
            files = {name: kept.get(path, path) for name, path in recipe.files.items()}
            replace(recipe, files=files).store(layer)


def _repoint(layer: QgsMapLayer, path: str, provider: str) -> None:
    """With the style and the CRS that it has now."""
    style, crs = QgsMapLayerStyle(), layer.crs()
    style.readFromLayer(layer)
    layer.setDataSource(path, layer.name(), provider, QgsDataProvider.ProviderOptions())
    style.writeToLayer(layer)
    layer.setCrs(crs)
