"""The run that the dock shows: the one chosen, else the active layer's, else the topmost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog

from ...uq_core.raster.spec import Raster
from ...uq_core.results.finding import Whereabouts
from ..layers import file_layers, rasters_at_hand, to_raster
from ..toolbox.groups import group_of, run_groups, tile_runs
from ..toolbox.recipes import faded_maps
from .hiding import restyle
from .runs import Run, Runs


class CurrentRun(QObject):
    """Call `update` before reading it: layers may have gone since."""

    #: The project has changed in a way that may concern a tab.
    changed = pyqtSignal()

    def __init__(self, iface: Any, parent: QObject) -> None:
        super().__init__(parent)
        self._iface, self.project = iface, QgsProject.instance()
        self._scanner = Runs(self.project)
        self.runs: list[Run] = []
        self.run: Run | None = None
        self._chosen = ""
        self._located: dict[str, list[Raster]] = {}
        # Layers come and go in bursts, and enter the layer tree after their signal.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.changed)
        root = self.project.layerTreeRoot()
        for signal in (
            root.layerOrderChanged,
            root.nameChanged,
            self.project.layersAdded,
            self.project.layersRemoved,
            iface.mapCanvas().destinationCrsChanged,
        ):
            signal.connect(self.touch)
        iface.currentLayerChanged.connect(self._follow_layer)
        self.project.cleared.connect(self._forget)

    def touch(self, *_arguments: Any) -> None:
        self._soon.start(0)

    def update(self) -> Run | None:
        self.runs = self._scanner.scan()
        active = self._iface.activeLayer()
        active_id = active.id() if active is not None else ""
        self.run = min(
            self.runs,
            key=lambda run: (run.key != self._chosen, active_id not in run.layer_ids),
            default=None,
        )
        return self.run

    def choose(self, index: int) -> None:
        self._chosen = "".join(run.key for run in self.runs[index : index + 1])
        self.changed.emit()

    def tiles(self) -> list[QgsRasterLayer]:
        """The maps of the runs that are grouped with this one as tiles, the earliest first."""
        run, root = self.run, self.project.layerTreeRoot()
        groups = tile_runs(group_of(root, run.layer.id())) if run else []
        return [one.layer for one in self.runs[::-1] if group_of(root, one.layer.id()) in groups]

    def whereabouts(self, run: Run) -> Whereabouts:
        layers = rasters_at_hand(self.project)
        return Whereabouts(tuple(self._located.get(run.key, ())), layers)

    def locate(self, name: str) -> None:
        """Ask where a source of the run lies now."""
        path, _ = QFileDialog.getOpenFileName(
            self._iface.mainWindow(), f"Locate {name}".strip(), self.project.homePath()
        )
        if path and (run := self.update()):
            self._located.setdefault(run.key, []).insert(0, Raster(path))
            self.changed.emit()

    def succeeding(self, run: Run) -> Callable[[Any], None]:
        """What to do once a new run has taken this one's place.

        This one is unticked, and classes that were restyled on it are so on the new one.
        """
        layer_id, made, styled = run.layer.id(), run.result.model.legend, run.legend()
        looks = dict(zip(made.names, zip(styled.names, styled.colours))) if styled else {}

        def hand_over(_results: Any) -> None:
            self._chosen = ""
            new = self.update()
            if new and (legend := new.legend()) and made.named and styled != made:
                pairs = zip(legend.names, legend.colours)
                names, colours = zip(*(looks.get(pair[0], pair) for pair in pairs))
                restyle(new.layer, replace(legend, names=names, colours=colours))
            root = self.project.layerTreeRoot()
            group = group_of(root, layer_id)
            if (node := root.findLayer(layer_id) if group is None else group) is not None:
                node.setItemVisibilityChecked(False)

        return hand_over

    def result_ids(self) -> set[str]:
        """The layers of every run, what was drawn from them, and this run's probabilities."""
        pictures = {layer.id() for layer in faded_maps(self.project)}
        groups = run_groups(self.project.layerTreeRoot())
        grouped = {node.layer() for group in groups for node in group.findLayers()}
        pictures |= {layer.id() for layer in file_layers(grouped)}
        imported = self.run.imported_files if self.run else set()
        layers = file_layers(self.project.mapLayers().values())
        sources = {layer.id() for layer in layers if Path(layer.source()).name in imported}
        return pictures.union(sources, *(run.layer_ids for run in self.runs))

    def imagery(self) -> list[QgsRasterLayer]:
        """The project's other rasters, from the top down."""
        results = self.result_ids()
        return [
            layer
            for layer in self.project.layerTreeRoot().layerOrder()
            if isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.id() not in results
        ]

    def layer_of(self, raster: Raster) -> QgsRasterLayer | None:
        layers = [one for one in file_layers(self.imagery()) if to_raster(one).path == raster.path]
        return min(layers, key=lambda layer: layer.id() != raster.layer_id, default=None)

    def drawable(self, raster: Raster, unlisted: dict[str, QgsRasterLayer]) -> QgsRasterLayer:
        """Its layer in the project, or else one that `unlisted` keeps open, by its path."""
        if (layer := self.layer_of(raster)) is not None:
            return layer
        if raster.path not in unlisted:
            unlisted[raster.path] = QgsRasterLayer(raster.path, raster.label)
        return unlisted[raster.path]

    def add_imagery(self, raster: Raster) -> QgsRasterLayer:
        """Its layer, which is put beneath all others if the project has none."""
        if (layer := self.layer_of(raster)) is None:
            layer = self.project.addMapLayer(QgsRasterLayer(raster.path, raster.label), False)
            self.project.layerTreeRoot().addLayer(layer)
        return layer

    def _forget(self) -> None:
        self._chosen, self._located = "", {}

    def _follow_layer(self, layer: QgsMapLayer | None) -> None:
        if layer is not None:
            if self._chosen and any(layer.id() in run.layer_ids for run in self._scanner.scan()):
                self._chosen = ""
            self.touch()


class Watch:
    """Listens to these signals of one layer at a time."""

    def __init__(self, react: Callable[[], None], *signals: str) -> None:
        self._react, self._signals = react, signals
        self._layer: QgsMapLayer | None = None

    def follow(self, layer: QgsMapLayer | None) -> None:
        if layer is self._layer:
            return
        for name in self._signals:
            if self._layer is not None and not sip.isdeleted(self._layer):
                getattr(self._layer, name).disconnect(self._notice)
            if layer is not None:
                getattr(layer, name).connect(self._notice)
        self._layer = layer

    def _notice(self, *_arguments: Any) -> None:
        self._react()
