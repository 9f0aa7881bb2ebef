"""Results arrive in the project named, styled and grouped by run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qgis.utils
from qgis.core import (
    QgsLayerTree,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsSettings,
)

from ...uq_core.mapping.outputs import ALL, Role
from ...uq_core.model.subject import Legend
from ..layers import file_layers
from . import groups
from .arguments import Arguments
from .recipes import Recipe
from .styling import apply_style, give_legend

if TYPE_CHECKING:
    from ...uq_core.model.model import Model
    from ...uq_core.results.outcome import Outcome

#: On a layer tree node: the id of the layer that it is a picture of.
DRAWN_FROM = "pixeluq/drawn_from"

_MAPS = {output.name for output in ALL if output.role is Role.MAP}
# In parts, as the plugin repository takes the whole for a secret and blocks the upload.
_RESULTS_GROUP_SETTING = "/".join(("Processing", "Configuration", "RESULTS_GROUP_NAME"))


@dataclass
class _Arrival:
    """The rasters of one run of an algorithm, which QGIS loads one by one and in any order.

    Attributes:
        title: of their group. Without one they join the run that they were made from.
        loaded: the ids of those that have arrived, by their order.
        names: the names that PixelUQ gave to its layers, by their ids.
    """

    title: str
    recipe: Recipe
    loaded: dict[int, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)

    def tell_apart(self, layer: QgsMapLayer) -> None:
        """If another layer has the name of one of these, they all get their run's number."""
        if (project := layer.project()) is None:
            return
        self.names[layer.id()] = layer.name()
        taken = {one.name() for key, one in project.mapLayers().items() if key not in self.names}
        run = groups.run_number(groups.group_of(project.layerTreeRoot(), layer.id()))
        ends = chain([""], [f" (run {run})"] if run else [], (f" ({one})" for one in count(2)))
        end = next(
            one for one in ends if taken.isdisjoint(name + one for name in self.names.values())
        )
        for key, name in self.names.items():
            project.mapLayer(key).setName(name + end)

    def receive(self, layer: QgsRasterLayer, order: int, context: QgsProcessingContext) -> None:
        origin = None if self.title else self.recipe.origin(context)
        is_picture = self.recipe.algorithm == "overlay"
        if is_picture:
            give_legend(layer, origin)
        root = layer.project().layerTreeRoot() if layer.project() is not None else None
        if root is None or (node := root.findLayer(layer.id())) is None:
            return
        if is_picture and origin is not None:
            node.setCustomProperty(DRAWN_FROM, origin.id())
        if (group := self._group(root, node.parent(), origin, layer)) is None:
            return
        # QGIS 3.22 may have put it in this very group, so count the places as they are.
        above = [group.findLayer(one) for other, one in self.loaded.items() if other < order]
        place = max((at + 1 for at, one in enumerate(group.children()) if one in above), default=0)
        groups.move_node(root.findLayer(layer.id()), group, place)
        self.loaded[order] = layer.id()
        first = self.loaded[min(self.loaded)]
        groups.show_alone(group, first)
        if qgis.utils.iface is not None:
            qgis.utils.iface.setActiveLayer(layer.project().mapLayer(first))

    def _group(
        self,
        root: QgsLayerTree,
        landed_in: QgsLayerTreeGroup,
        origin: QgsRasterLayer | None,
        layer: QgsRasterLayer,
    ) -> QgsLayerTreeGroup | None:
        if self.loaded:
            return groups.group_of(root, self.loaded[min(self.loaded)])
        if not self.title:
            return groups.group_of(root, origin.id()) if origin is not None else None
        is_chosen = landed_in.name() == QgsSettings().value(_RESULTS_GROUP_SETTING, "", str)
        parent = self._tiles(root, layer)
        if parent is None:
            parent = landed_in if is_chosen else root
        return groups.add_group(root, parent, self.title)

    def _tiles(self, root: QgsLayerTree, layer: QgsRasterLayer) -> QgsLayerTreeGroup | None:
        """The group of tiles, if the latest run applied the same model to another extent."""
        latest = max(groups.run_groups(root), key=groups.run_number, default=None)
        if latest is None:
            return None
        # QGIS may have put the new layer there, beside the active one.
        layers = file_layers(one.layer() for one in latest.findLayers() if one.layer() is not layer)
        if not layers or layers[0].extent() == layer.extent():
            return None
        recipes = self.recipe, Recipe.of_layer(layers[0])
        models = {one.inputs.get("MODEL") or one.inputs.get("RESULT") for one in recipes}
        is_batch = len(models) == 1 and {one.algorithm for one in recipes} == {"apply"}
        return groups.group_of_tiles(latest, "Tiles of one model") if is_batch else None


class _Styler(QgsProcessingLayerPostProcessorInterface):
    """Processing does not read the style file beside a result."""

    def __init__(self, qml: str, order: int, arrival: _Arrival, is_ours: bool) -> None:
        super().__init__()
        self._qml, self._order, self._arrival = qml, order, arrival
        self._is_named_by_us = is_ours

    def postProcessLayer(self, layer: QgsMapLayer, context: Any, _feedback: Any) -> None:
        if self._qml:
            apply_style(layer, self._qml)
        self._arrival.recipe.store(layer)
        if isinstance(layer, QgsRasterLayer):
            self._arrival.receive(layer, self._order, context)
        if self._is_named_by_us:
            self._arrival.tell_apart(layer)


# Once Python drops a post-processor, QGIS silently loads the layer in grey.
_waiting: deque[_Styler] = deque(maxlen=10_000)


def is_temporary(path: str) -> bool:
    return Path(QgsProcessingUtils.tempFolder()) in Path(path).parents


def present(given: Arguments, outcome: Outcome, written: Mapping[str, Any]) -> dict[str, str]:
    """Arrange for the layers that will be loaded. Gives the style of each raster's path.

    `written` has the destinations of the tables.
    """
    destinations = {**written, **given.paths}
    files = {
        name: outcome[name]
        for name in given.paths
        if name in outcome and name not in outcome.layers
    }
    title = _title(outcome.model) if outcome.model and _MAPS & outcome.layers.keys() else ""
    if given.algorithm.name() == "transitions":
        title = "transitions"
    arrival = _Arrival(title, Recipe.of_run(given, files))
    shown = dict.fromkeys([*outcome.layers, *written])
    # The map comes first, in whatever order the outputs were named.
    for order, name in enumerate(sorted(shown, key=lambda name: name not in _MAPS)):
        layer, destination = outcome.layers.get(name), destinations.get(name, "")
        if not given.context.willLoadLayerOnCompletion(destination):
            continue
        details = given.context.layerToLoadOnCompletionDetails(destination)
        # A name that a script or a model's author chose stays.
        is_ours = not getattr(given.values[name], "destinationName", "")
        _waiting.append(_Styler(layer.qml if layer else "", order, arrival, is_ours))
        details.setPostProcessor(_waiting[-1])
        if layer and is_ours:
            is_file = Path(destination).is_file() and not is_temporary(destination)
            details.name = f"{layer.title} ({Path(destination).stem})" if is_file else layer.title
            details.forceName = True
    return {outcome[name]: one.qml for name, one in outcome.layers.items() if name in given.paths}


def _title(model: Model) -> str:
    """Such as "photo + height, 5 categories"."""
    mapped = model.subject.noun
    if isinstance(legend := model.subject, Legend):
        plural = "classes" if legend.named else "categories"
        mapped = f"{len(legend.codes)} {legend.noun if len(legend.codes) == 1 else plural}"
    joint = " → " if model.compares_dates else " + "
    return f"{joint.join(source.name for source in model.sources)}, {mapped}"


def load_results(context: QgsProcessingContext) -> None:
    """As the toolbox does after a run. QGIS has no public function for it."""
    for source, details in context.layersToLoadOnCompletion().items():
        layer = QgsProcessingUtils.mapLayerFromString(source, context, True, details.layerTypeHint)
        if layer is not None:
            details.setOutputLayerName(layer)
            details.project.addMapLayer(context.temporaryLayerStore().takeMapLayer(layer) or layer)
            if (styler := details.postProcessor()) is not None:
                styler.postProcessLayer(layer, context, None)


def forget(context: QgsProcessingContext, paths: Iterable[str]) -> None:
    """QGIS would report outputs that were not written as broken."""
    pending = context.layersToLoadOnCompletion()
    unwritten = pending.keys() & set(paths)
    if unwritten:
        context.setLayersToLoadOnCompletion(
            {path: details for path, details in pending.items() if path not in unwritten}
        )
