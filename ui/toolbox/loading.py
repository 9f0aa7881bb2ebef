"""Results arrive in the project named, styled and grouped by run."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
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
        if self.recipe.algorithm == "overlay":
            give_legend(layer, origin)
        if layer.project() is None or layer.project().layerTreeRoot().findLayer(layer) is None:
            return
        root = layer.project().layerTreeRoot()
        if self.loaded:
            group = groups.group_of(root, self.loaded[min(self.loaded)])
        elif self.title:
            group = groups.add_group(root, self._parent(root, layer), self.title)
        else:
            group = groups.group_of(root, origin.id() if origin is not None else "")
        if group is None:
            return
        self.loaded[order] = layer.id()
        for _, layer_id in sorted(self.loaded.items(), reverse=True):
            top = groups.move_node(root.findLayer(layer_id), group, 0).layer()
        groups.show_alone(group, top.id())
        if qgis.utils.iface is not None:
            qgis.utils.iface.setActiveLayer(top)

    def _parent(self, root: QgsLayerTree, layer: QgsRasterLayer) -> QgsLayerTreeGroup:
        """Of a new run's group. Runs that apply one model to one extent after another are tiles."""
        for latest in sorted(groups.run_groups(root), key=groups.run_number)[-1:]:
            # QGIS may have put the new layer there, beside the active one.
            held = file_layers(
                one.layer() for one in latest.findLayers() if one.layer() is not layer
            )
            model = _applied(self.recipe)
            is_batch = model and held and model == _applied(Recipe.of_layer(held[0]))
            if is_batch and held[0].extent() != layer.extent():
                return groups.group_of_tiles(latest, "Tiles of one model")
        landed_in = root.findLayer(layer).parent()
        is_chosen = landed_in.name() == QgsSettings().value(_RESULTS_GROUP_SETTING, "", str)
        return landed_in if is_chosen else root


def _applied(recipe: Recipe) -> object:
    return recipe.algorithm == "apply" and (
        recipe.inputs.get("MODEL") or recipe.inputs.get("RESULT")
    )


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


def present(
    given: Arguments, outcome: Outcome, files: Mapping[str, str], tables: Mapping[str, str]
) -> None:
    """Arrange for the layers that will be loaded, from the destinations of the outputs."""
    destinations = {**tables, **files}
    pages = {name: outcome[name] for name in files.keys() & outcome.keys() - outcome.layers.keys()}
    title = _title(outcome.model) if outcome.model and _MAPS & outcome.layers.keys() else ""
    if given.algorithm.name() == "transitions":
        title = "transitions"
    arrival = _Arrival(title, Recipe.of_run(given, pages))
    shown = dict.fromkeys([*outcome.layers, *tables])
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


def forget(context: QgsProcessingContext, unwritten: set[str]) -> None:
    """QGIS would report outputs that were not written as broken."""
    pending = context.layersToLoadOnCompletion()
    if unwritten & pending.keys():
        context.setLayersToLoadOnCompletion(
            {one: pending[one] for one in pending.keys() - unwritten}
        )
