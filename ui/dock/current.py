"""The run that the dock shows: the one chosen, else the active layer's, else the topmost."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, Qt, QTimer, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QFileDialog
from qgis.utils import iface

from ...uq_core import PixelUQError, Raster, Whereabouts
from ..layers import file_layers, rasters_at_hand, to_raster
from ..toolbox.groups import run_groups, tile_runs
from ..toolbox.recipes import faded_maps
from .runs import Run, find_runs


class CurrentRun(QObject):
    """As of the last `update`, which follows every change of the project."""

    changed = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = QgsProject.instance()
        self.root = self.project.layerTreeRoot()
        self.runs: list[Run] = []
        self.shown: Run | None = None
        #: The key of the run that the user has chosen, if any.
        self.chosen = ""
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
        active_id = active.id() if active is not None else ""
        self.shown = min(
            self.runs,
            key=lambda run: (run.key != self.chosen, active_id not in run.layer_ids),
            default=None,
        )

    @property
    def run(self) -> Run:
        if self.shown is None:
            raise PixelUQError("There is no PixelUQ result in this project yet.")
        return self.shown

    def run_of(self, layer: QgsMapLayer) -> Run | None:
        return next((run for run in self.runs if layer.id() in run.layer_ids), None)

    def choose(self, index: int) -> None:
        self.chosen = self.runs[index].key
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
        """All of the project's, from the top down."""
        layers = self.root.layerOrder()
        return [one for one in layers if isinstance(one, QgsRasterLayer) and one.isValid()]

    def imagery(self) -> list[QgsRasterLayer]:
        results = self.result_ids()
        return [layer for layer in self.rasters() if layer.id() not in results]

    def layer_of(self, image: Raster) -> QgsRasterLayer:
        """The project's, or else an unlisted one."""
        layers = [one for one in file_layers(self.imagery()) if to_raster(one).path == image.path]
        if layers:
            return min(layers, key=lambda layer: layer.id() != image.layer_id)
        if image.path not in self.unlisted:
            self.unlisted[image.path] = QgsRasterLayer(image.path, image.label)
        return self.unlisted[image.path]

    def add_imagery(self, image: Raster) -> QgsRasterLayer:
        """Its layer, which is put beneath all others if the project has none."""
        if (layer := self.layer_of(image)).project() is None:
            self.root.addLayer(self.project.addMapLayer(self.unlisted.pop(image.path), False))
        return layer

    def _forget(self) -> None:
        self.chosen, self._located, self.unlisted = "", {}, {}

    def _follow_layer(self, layer: QgsMapLayer | None) -> None:
        if layer is not None:
            if self.chosen and any(layer.id() in run.layer_ids for run in find_runs(self.project)):
                self.chosen = ""
            self.touch()
