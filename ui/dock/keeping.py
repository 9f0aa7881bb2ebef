"""What the dock saves. With Keep…, a temporary run goes into a folder, and its layers follow."""

from __future__ import annotations

import os
import re
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from qgis.core import QgsApplication, QgsMapLayer, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtWidgets import QFileDialog
from qgis.utils import iface

from ...uq_core.errors import require
from ...uq_core.raster.spec import Raster
from ...uq_core.results.keeping import free_path, keep_run
from ...uq_core.results.result import write_mosaic
from ...uq_core.runtime.staging import Staging
from ..layers import file_layers, is_scratch, is_temporary, set_source, to_raster
from ..toolbox.layer_tree import add_group
from ..toolbox.recipes import Recipe
from ..toolbox.tables.files import write_file
from .runs import CurrentRun, Run
from .tasks import Tasks


def labels_folder() -> Path:
    """Where labelled points go while the project has never been saved."""
    return Path(QgsApplication.qgisSettingsDirPath(), "pixeluq", "labels")


def needs_keeping(current: CurrentRun) -> bool:
    return any(_files(run) or _loose_vectors(run) for run in current.lineage())


def keep(current: CurrentRun, tasks: Tasks) -> None:
    """Copy the run, the temporary runs that it was made from, and all their labels."""
    project, title = current.project, "Keep This Run in a Folder"
    chosen = QFileDialog.getExistingDirectory(iface.mainWindow(), title, project.homePath())
    if not chosen or current.shown is None:
        return
    folder, files, tables = Path(chosen), dict[str, str](), dict[str, str]()
    for run in current.lineage():
        prefix = "" if run.group is None else run.name.partition(":")[0]
        named = _files(run).items()
        files |= {path: f"{prefix} {name}" for path, name in named if Path(path).parent != folder}
        tables |= {layer.id(): f"{prefix} {layer.name()}" for layer in _loose_vectors(run)}

    def follow(copying: Future[dict[str, str]]) -> None:
        tasks.bar.hide()
        with tasks.warning():
            kept = copying.result()
            for layer in file_layers(project.mapLayers().values()):
                if path := kept.get(to_raster(layer).path):
                    set_source(layer, path, "gdal")
                if pages := (recipe := Recipe.of_layer(layer)).files:
                    recipe.store(layer, **{name: kept.get(one, one) for name, one in pages.items()})
            for table in filter(None, map(project.mapLayer, tables)):
                save_as_file(table, free_path(folder, tables[table.id()], ".gpkg"))
            tasks.tell(f"The run is kept in “{folder}”. Save the project to keep its layers too.")
        current.changed.emit()

    if tasks.begin("Keeping"):
        tasks.call(partial(keep_run, files, folder, current.whereabouts(), is_temporary), follow)


def join_tiles(current: CurrentRun, tasks: Tasks) -> None:
    tiles, root = current.tiles(), current.root
    rasters = [Raster(tile.source(), tile.name()) for tile in tiles]
    start = Path(rasters[0].path).with_name("mosaic.vrt")
    with tasks.warning():
        if file := ask_for_file("Join the Tiles", start, "VRT (*.vrt)"):
            write_mosaic(str(file), rasters)
            root.findLayer(tiles[0]).parent().parent().setItemVisibilityChecked(False)
            layer = current.project.addMapLayer(QgsRasterLayer(str(file), file.stem), False)
            add_group(root, root, f"{len(tiles)} tiles as one map").addLayer(layer)
            iface.setActiveLayer(layer)


def ask_for_file(title: str, start: Path, filters: str) -> Path | None:
    """Where to save. A name that ends as none of the filters do gets the chosen one's ending."""
    name, chosen = QFileDialog.getSaveFileName(iface.mainWindow(), title, str(start), filters)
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
        set_source(layer, str(path), "ogr")
    finally:
        layer.setSubsetString(subset)


def _files(run: Run) -> dict[str, str]:
    """Names by path. A run that is partly saved is copied whole, so that the folder has all."""
    outputs = {layer: name for name, layer in run.layers.items() if name != "OUTPUT"}
    pages = {path: name for name, path in run.recipe.files.items() if is_temporary(path)}
    layers = _layers(run) if pages or any(map(is_scratch, _layers(run))) else []
    names = {one.source(): outputs.get(one, one.name()) for one in file_layers(layers)} | pages
    return {path: name for path, name in names.items() if os.path.isfile(path)}


def _loose_vectors(run: Run) -> list[QgsVectorLayer]:
    """A run's tables, training labels and review points that are not yet saved for good."""
    own = {*_layers(run), *run.recipe.layers()}
    return [
        layer
        for layer in run.layer.project().mapLayers().values()
        if isinstance(layer, QgsVectorLayer)
        and (is_scratch(layer) or labels_folder() in Path(layer.source()).parents)
        and not own.isdisjoint([layer, *Recipe.of_layer(layer).layers("RESULT")])
    ]


def _layers(run: Run) -> list[QgsMapLayer]:
    """A run's result layers, and all else that is temporary in its group."""
    grouped = [] if run.group is None else [node.layer() for node in run.group.findLayers()]
    own = map(run.layer.project().mapLayer, sorted(run.layer_ids))
    return list(dict.fromkeys([*own, *filter(is_scratch, filter(None, grouped))]))
