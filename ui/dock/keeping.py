"""What the dock saves. With Keep…, a temporary run goes into a folder, and its layers follow."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import QgsApplication, QgsMapLayer, QgsMapLayerStyle, QgsProject, QgsVectorLayer
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ...uq_core.errors import require
from ...uq_core.results.keeping import free_path, keep_run
from ...uq_core.runtime.staging import Staging
from ..layers import file_layers, set_source, to_raster
from ..toolbox.groups import group_of
from ..toolbox.loading import is_temporary
from ..toolbox.recipes import Recipe
from ..toolbox.tables.files import write_file
from .current import CurrentRun
from .runs import Run
from .tasks import Tasks


def is_scratch(layer: QgsMapLayer) -> bool:
    """Whether it goes when QGIS closes."""
    return layer.providerType() == "memory" or is_temporary(layer.source())


def labels_folder() -> Path:
    """Where labelled points go while the project has never been saved."""
    return Path(QgsApplication.qgisSettingsDirPath(), "pixeluq", "labels")


def needs_keeping(run: Run, runs: Sequence[Run]) -> bool:
    return any(_is_temporary(one) or _loose_vectors(one) for one in run.lineage(runs))


def keep(
    run: Run, current: CurrentRun, folder: Path, tasks: Tasks, done: Callable[[], None]
) -> None:
    """Copy a run, the temporary runs that it was made from, and all their labels."""
    files: dict[str, str] = {}
    tables: dict[str, str] = {}
    for one in run.lineage(current.runs):
        prefix = one.name.partition(":")[0] if one.group_name else ""
        if _is_temporary(one):
            files |= {path: f"{prefix} {name}" for path, name in _files(one, folder).items()}
        tables |= {layer.id(): f"{prefix} {layer.name()}" for layer in _loose_vectors(one)}

    def follow(copying: Future[dict[str, str]]) -> None:
        with tasks.warning():
            _point_layers_at(copying.result())
            for table in filter(None, map(QgsProject.instance().mapLayer, tables)):
                save_as_file(table, free_path(folder, tables[table.id()], ".gpkg"))
            tasks.tell(f"The run is kept in “{folder}”. Save the project to keep its layers too.")
        done()

    tasks.call(partial(keep_run, files, folder, current.whereabouts(run), is_temporary), follow)


def ask_for_file(parent: QWidget, title: str, start: Path, filters: str) -> Path | None:
    """Where to save. A name that ends as none of the filters do gets the chosen one's ending."""
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(start), filters)
    kinds = re.findall(r"\*(\.\w+)", chosen + filters)
    if not name or Path(name).suffix.lower() in kinds:
        return Path(name) if name else None
    file = Path(name + kinds[0])
    # The dialog asked about the name as typed, not about this one.
    require(not file.exists(), f"“{file.name}” exists. Pick it in the dialog to replace it.")
    return file


def save_as_file(layer: QgsVectorLayer, path: Path) -> None:
    """Write a layer as a GeoPackage, and point it there."""
    require(not layer.isEditable(), f"“{layer.name()}” is being edited. Save its edits first.")
    subset = layer.subsetString()
    layer.setSubsetString("")
    try:
        with Staging({"layer": path}, (), ["layer"]) as staging:
            with staging.named_draft(staging.targets["layer"]) as draft:
                write_file(layer, draft)
            staging.commit()
        _repoint(layer, str(path), "ogr")
    finally:
        layer.setSubsetString(subset)


def _is_temporary(run: Run) -> bool:
    return any(map(is_scratch, _layers(run))) or any(map(is_temporary, run.recipe.files.values()))


def _files(run: Run, folder: Path) -> dict[str, str]:
    """Names by path. A run that is partly saved is copied whole, so that the folder has all."""
    outputs = {layer.id(): name for name, layer in run.layers.items() if name != "OUTPUT"}
    names = {one.source(): outputs.get(one.id(), one.name()) for one in file_layers(_layers(run))}
    names |= {path: name for name, path in run.recipe.files.items() if is_temporary(path)}
    return {
        path: name
        for path, name in names.items()
        if os.path.isfile(path) and Path(path).parent != folder
    }


def _loose_vectors(run: Run) -> list[QgsVectorLayer]:
    """Its tables, what it was trained on and the points picked on it, if they have no home."""
    vectors = [
        layer
        for layer in QgsProject.instance().mapLayers().values()
        if isinstance(layer, QgsVectorLayer)
        and (is_scratch(layer) or labels_folder() in Path(layer.source()).parents)
    ]
    own = {layer.id() for layer in (*_layers(run), *run.recipe.layers())}
    return [
        layer
        for layer in vectors
        if layer.id() in own
        or any(one.id() in own for one in Recipe.of_layer(layer).layers("RESULT"))
    ]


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
    set_source(layer, path, provider)
    style.writeToLayer(layer)
    layer.setCrs(crs)
