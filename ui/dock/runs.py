"""The runs in the project, and the one that the dock shows."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, Qt, QTimer, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QFileDialog
from qgis.utils import iface

from ...uq_core import PixelUQError, Raster, Whereabouts
from ...uq_core.mapping.outputs import TRUSTED
from ...uq_core.model.subject import Legend
from ...uq_core.results.result import NotAResult, Result, open_result
from ...uq_core.stats.imported import ImportedEnsemble
from ..layers import file_layers, open_imagery, rasters_at_hand, to_raster
from ..toolbox.layer_tree import group_of, run_groups, run_number, tile_runs
from ..toolbox.recipes import Recipe, faded_maps
from .places import Places

# A trusted map has holes just where one wants to look.
_RANKS = {"CATEGORY": -1, "MEAN": -1, TRUSTED.name: 1}
#: What each file of the project holds: a result, the reason why it cannot be read, or no result.
_read: dict[tuple[object, ...], Result | str | None] = {}


class Run:
    def __init__(self, key: str, group: Any, found: dict[QgsRasterLayer, Result | str]) -> None:
        """`found` has what its layers hold, topmost first."""
        self.key, self.group, self.layer_ids = key, group, {layer.id() for layer in found}
        outputs = {key: one.locator.output for key, one in found.items() if isinstance(one, Result)}
        #: By the name of their output.
        self.layers = {name: layer for layer, name in reversed(outputs.items())}
        #: The one to read.
        self.layer = min(found, key=lambda layer: _RANKS.get(outputs.get(layer, ""), 0))
        self._found = found[self.layer]
        #: Why it cannot be read.
        self.problem = self._found if isinstance(self._found, str) else ""
        self.name = (self.layer if group is None else group).name()

    @property
    def recipe(self) -> Recipe:
        return Recipe.of_layer(self.layer)

    @property
    def result(self) -> Result:
        if isinstance(self._found, str):
            raise PixelUQError(self._found)
        return self._found

    @property
    def places(self) -> Places:
        return Places(self.layer, self.result.grid)

    @property
    def imported_files(self) -> set[str]:
        """The names of its source files, if those are imported probabilities and not imagery."""
        with suppress(PixelUQError):
            if isinstance(self.result.model.predictor.ensemble, ImportedEnsemble):
                return {link.name for links in self.result.locator.sources for link in links}
        return set()

    def legend(self) -> Legend | None:
        """The model's legend, with the names and colours that the map has now."""
        has_classes = isinstance(self.result.model.subject, Legend)
        return self.result.current_legend(to_raster(self.layer)) if has_classes else None


def find_runs(project: QgsProject) -> list[Run]:
    """The runs, in the order of the layer panel. A file is read again only when it changes."""
    runs: dict[tuple[str, Any], dict[QgsRasterLayer, Result | str]] = {}
    root, known = project.layerTreeRoot(), dict(_read)
    _read.clear()
    for layer in file_layers(root.layerOrder()):
        path = layer.source()
        if not path.lower().endswith((".tif", ".tiff", ".vrt")) or not os.path.isfile(path):
            continue
        status = os.stat(path)
        stamp = path, layer.name(), status.st_ino, status.st_mtime_ns, status.st_size
        found = _read[stamp] = known[stamp] if stamp in known else _open(path, layer.name())
        # Two runs with the same settings make the same files, and only groups part them.
        group = group_of(root, layer.id())
        if found is not None:
            key = path if isinstance(found, str) else f"{found.locator.run} {run_number(group)}"
            runs.setdefault((key, group), {})[layer] = found
    return [Run(key, group, found) for (key, group), found in runs.items()]


def _open(path: str, name: str) -> Result | str | None:
    try:
        return open_result(Raster(path, name))
    except NotAResult:
        return None
    except PixelUQError as error:
        return str(error)


class CurrentRun(QObject):
    """The run on show: the chosen one, else the active layer's, else the topmost."""

    changed = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = QgsProject.instance()
        self.root = self.project.layerTreeRoot()
        self.runs: list[Run] = []
        self.shown: Run | None = None
        #: The key of the run that the user has chosen, if any.
        self._chosen = ""
        #: Images that the project lacks, opened for their pictures. By path.
        self.unlisted: dict[str, QgsRasterLayer] = {}
        self._located: dict[str, list[Raster]] = {}
        # Layers come and go in bursts, and enter the layer tree after their signal.
        self._soon = QTimer(self, singleShot=True, timeout=self.changed)
        self.watch(self.root.layerOrderChanged, self.root.nameChanged)
        self.watch(self.project.layersAdded, self.project.layersRemoved)
        self.watch(iface.mapCanvas().destinationCrsChanged)
        iface.currentLayerChanged.connect(self._follow_layer)
        self.project.cleared.connect(self._forget)

    @pyqtSlot()
    def touch(self) -> None:
        self._soon.start(0)

    def watch(self, *signals: pyqtSignal) -> None:
        for signal in signals:
            with suppress(TypeError):  # it is watched already
                signal.connect(self.touch, Qt.ConnectionType.UniqueConnection)

    def update(self) -> None:
        self.runs, active = find_runs(self.project), iface.activeLayer()
        chosen = [run for run in self.runs if run.key == self._chosen]
        followed = [run for run in self.runs if active is not None and active.id() in run.layer_ids]
        self.shown = next(iter(chosen + followed + self.runs), None)

    @property
    def run(self) -> Run:
        if self.shown is None:
            raise PixelUQError("There is no PixelUQ result in this project yet.")
        return self.shown

    def run_of(self, layer: QgsMapLayer) -> Run | None:
        return next((run for run in self.runs if layer.id() in run.layer_ids), None)

    def choose(self, index: int) -> None:
        self._chosen = self.runs[index].key
        self.changed.emit()

    def lineage(self) -> list[Run]:
        """The run, then those that it was made from, the latest first."""
        found = [self.run]
        for child in found:
            given = *child.recipe.layers("RESULT"), *child.recipe.layers()
            parents = dict.fromkeys(map(self.run_of, given))
            found += [one for one in parents if one and one not in found]
        return found

    def tiles(self) -> list[QgsRasterLayer]:
        """The maps of the runs that are grouped with this one as tiles, the earliest first."""
        groups = tile_runs(self.shown.group) if self.shown else []
        return [one.layer for one in self.runs[::-1] if one.group in groups]

    def whereabouts(self, run: Run | None = None) -> Whereabouts:
        located = self._located.get((run or self.run).key, ())
        return Whereabouts(tuple(located), rasters_at_hand(self.project))

    def locate(self, name: str) -> None:
        """Ask where a source of the run lies now."""
        key, title = self.run.key, f"Locate {name}".strip()
        path, _ = QFileDialog.getOpenFileName(self.parent(), title, self.project.homePath())
        if path:
            self._located.setdefault(key, []).insert(0, Raster(path))
            self.changed.emit()

    def result_ids(self) -> set[str]:
        """The layers of every run, what was drawn from them, and this run's probabilities."""
        grouped = [node.layer() for group in run_groups(self.root) for node in group.findLayers()]
        imported = self.shown.imported_files if self.shown else set()
        layers = file_layers(self.project.mapLayers().values())
        sources = [layer for layer in layers if Path(layer.source()).name in imported]
        others = {one.id() for one in (*file_layers(grouped), *faded_maps(self.project), *sources)}
        return others.union(*(run.layer_ids for run in self.runs))

    def rasters(self) -> list[QgsRasterLayer]:
        """The project's raster layers, from the top down."""
        layers = self.root.layerOrder()
        return [one for one in layers if isinstance(one, QgsRasterLayer) and one.isValid()]

    def imagery(self) -> list[QgsRasterLayer]:
        results = self.result_ids()
        return [layer for layer in self.rasters() if layer.id() not in results]

    def layer_of(self, image: Raster) -> QgsRasterLayer:
        """An image's layer in the project, or else one that is opened for the dock alone."""
        layers = [one for one in file_layers(self.imagery()) if to_raster(one).path == image.path]
        if layers:
            return min(layers, key=lambda layer: layer.id() != image.layer_id)
        if image.path not in self.unlisted:
            self.unlisted[image.path] = open_imagery(image)
        return self.unlisted[image.path]

    def add_imagery(self, image: Raster) -> QgsRasterLayer:
        """An image's layer. If the project has none, one is added beneath all others."""
        if (layer := self.layer_of(image)).project() is None:
            self.root.addLayer(self.project.addMapLayer(self.unlisted.pop(image.path), False))
        return layer

    def _forget(self) -> None:
        self._chosen, self._located, self.unlisted = "", {}, {}

    def _follow_layer(self, layer: QgsMapLayer | None) -> None:
        if layer is not None:
            if self._chosen and any(layer.id() in run.layer_ids for run in find_runs(self.project)):
                self._chosen = ""
            self.touch()
