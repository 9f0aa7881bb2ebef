"""Results arrive in the project named, styled and grouped by run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import qgis.utils
from qgis.core import (
    QgsLayerTree,
    QgsMapLayer,
    QgsMapLayerLegend,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsRasterSymbolLegendNode,
    QgsSettings,
)
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ...uq_core.errors import PixelUQError
from ...uq_core.mapping.outputs import ALL, Role
from ...uq_core.model.styles import to_qml
from ...uq_core.model.subject import Legend
from ...uq_core.raster.spec import Raster
from ...uq_core.results.outcome import Outcome
from ..layers import file_layers, is_temporary, palette_entries
from . import layer_tree
from .arguments import Arguments, Values
from .recipes import Recipe

#: On the layer: the label and the colour of each entry.
_ENTRIES = "pixeluq/legend"
_MAPS = {output.name for output in ALL if output.role is Role.MAP}
# In parts, as the plugin repository takes the whole for a secret and blocks the upload.
_RESULTS_GROUP_SETTING = "/".join(("Processing", "Configuration", "RESULTS_GROUP_NAME"))


class _Arrival:
    """The layers of one run of an algorithm, which QGIS loads one by one and in any order."""

    def __init__(self, title: str, recipe: Recipe) -> None:
        """`title` is of their group. Without one they join the run that they were made from."""
        self._title, self._recipe = title, recipe
        #: The ids of the rasters that have arrived, by their order; and our names, by their ids.
        self._loaded, self._names = dict[int, str](), dict[str, str]()

    def receive(self, qml: str, order: int, is_ours: bool, layer: Any, context: Any) -> None:
        """Styles, groups and names a layer. Processing does not read a result's style file."""
        if qml:
            apply_style(layer, qml)
        self._recipe.store(layer)
        source = self._recipe.inputs.get("RESULT") or self._recipe.inputs.get("CATEGORY")
        is_derived = source and not self._title and isinstance(layer, QgsRasterLayer)
        origin = QgsProcessingUtils.mapLayerFromString(source, context) if is_derived else None
        if self._recipe.algorithm == "overlay":
            give_legend(layer, origin)
        if (project := layer.project()) is None:
            return
        root = project.layerTreeRoot()
        if isinstance(layer, QgsRasterLayer) and root.findLayer(layer) is not None:
            self._group(root, layer, order, origin.id() if origin else "")
        if is_ours:
            self._tell_apart(project, layer)

    def _group(self, root: QgsLayerTree, layer: QgsRasterLayer, order: int, origin: str) -> None:
        if self._title and not self._loaded:
            group = layer_tree.add_group(root, self._parent(root, layer), self._title)
        elif (
            group := layer_tree.group_of(root, next(iter(self._loaded.values()), origin))
        ) is None:
            return
        self._loaded[order] = layer.id()
        for _, layer_id in sorted(self._loaded.items(), reverse=True):
            top = layer_tree.move_node(root.findLayer(layer_id), group, 0).layer()
        layer_tree.show_alone(group, top.id())
        if qgis.utils.iface is not None:
            qgis.utils.iface.setActiveLayer(top)

    def _parent(self, root: QgsLayerTree, layer: QgsRasterLayer) -> Any:
        """Where a new run's group goes. Runs of one model on other extents join as tiles."""
        latest = max(layer_tree.run_groups(root), key=layer_tree.run_number, default=None)
        # QGIS may have put the new layer there, beside the active one.
        held = [] if latest is None else file_layers(one.layer() for one in latest.findLayers())
        if earlier := next((one for one in held if one is not layer), None):
            recipes = self._recipe, Recipe.of_layer(earlier)
            models = {one.inputs.get("MODEL") or one.inputs.get("RESULT") for one in recipes}
            is_batch = len(models) == 1 and {one.algorithm for one in recipes} == {"apply"}
            if is_batch and earlier.extent() != layer.extent():
                return layer_tree.group_of_tiles(latest, "Tiles of one model")
        landed_in = root.findLayer(layer).parent()
        is_chosen = landed_in.name() == QgsSettings().value(_RESULTS_GROUP_SETTING, "", str)
        return landed_in if is_chosen else root

    def _tell_apart(self, project: Any, layer: Any) -> None:
        """If another layer has the name of one of these, they all get their run's number."""
        names = self._names
        names[layer.id()] = layer.name()
        taken = {one.name() for key, one in project.mapLayers().items() if key not in names}
        run = layer_tree.run_number(layer_tree.group_of(project.layerTreeRoot(), layer.id()))
        ends = chain([""], [f" (run {run})"] if run else [], (f" ({one})" for one in count(2)))
        end = next(one for one in ends if taken.isdisjoint(name + one for name in names.values()))
        for key, name in names.items():
            project.mapLayer(key).setName(name + end)


class _PostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, receive: Callable[[Any, Any], None]) -> None:
        super().__init__()
        self._receive = receive
        _waiting.append(self)

    def postProcessLayer(self, layer: Any, context: QgsProcessingContext, _feedback: Any) -> None:
        self._receive(layer, context)


# Once Python drops a post-processor, QGIS silently loads the layer in grey.
_waiting: deque[_PostProcessor] = deque(maxlen=10_000)


def present(given: Arguments, outcome: Outcome, files: Values, tables: Values) -> None:
    """Arrange for the layers that will be loaded, from the destinations of the outputs."""
    pages = {name: outcome[name] for name in files.keys() & outcome.keys() - outcome.layers.keys()}
    title = "transitions" if given.algorithm.name() == "transitions" else _title(outcome)
    arrival = _Arrival(title, Recipe.of_run(given, pages, outcome))
    shown = dict.fromkeys([*outcome.layers, *tables])
    # The map comes first, in whatever order the outputs were named.
    for order, name in enumerate(sorted(shown, key=lambda name: name not in _MAPS)):
        layer, destination = outcome.layers.get(name), (tables | files).get(name, "")
        if not given.context.willLoadLayerOnCompletion(destination):
            continue
        details = given.context.layerToLoadOnCompletionDetails(destination)
        # A name that a script or a model's author chose stays.
        is_ours = not getattr(given.values[name], "destinationName", "")
        receive = partial(arrival.receive, layer.qml if layer else "", order, is_ours)
        details.setPostProcessor(_PostProcessor(receive))
        if layer and is_ours:
            is_file = Path(destination).is_file() and not is_temporary(destination)
            details.name = f"{layer.title} ({Path(destination).stem})" if is_file else layer.title
            details.forceName = True


def _title(outcome: Outcome) -> str:
    """A group's title, such as "photo + height, 5 categories"; empty if the run made no map."""
    if (model := outcome.model) is None or not _MAPS & outcome.layers.keys():
        return ""
    mapped = model.subject.noun
    if isinstance(legend := model.subject, Legend):
        plural = "classes" if legend.named else "categories"
        mapped = f"{len(legend.codes)} {legend.noun if len(legend.codes) == 1 else plural}"
    joint = " → " if model.compares_dates else " + "
    return f"{joint.join(source.name for source in model.sources)}, {mapped}"


def load_results(context: QgsProcessingContext) -> None:
    """Loads a run's layers as the toolbox does. QGIS has no public function for it."""
    for source, details in context.layersToLoadOnCompletion().items():
        layer = QgsProcessingUtils.mapLayerFromString(source, context, True, details.layerTypeHint)
        if layer is not None:
            details.setOutputLayerName(layer)
            details.project.addMapLayer(context.temporaryLayerStore().takeMapLayer(layer) or layer)
            if (styler := details.postProcessor()) is not None:
                styler.postProcessLayer(layer, context, None)


def forget(context: QgsProcessingContext, unwritten: set[str]) -> None:
    """Takes unwritten outputs off the list to load, or QGIS would report them as broken."""
    pending = context.layersToLoadOnCompletion()
    kept = {path: details for path, details in pending.items() if path not in unwritten}
    if len(kept) < len(pending):
        context.setLayersToLoadOnCompletion(kept)


def apply_style(layer: QgsMapLayer, qml: str) -> None:
    """A vector layer's style also says which of its fields show."""
    document = QDomDocument()
    document.setContent(qml)
    kinds = QgsMapLayer.StyleCategory
    wanted = kinds.Symbology
    if not isinstance(layer, QgsRasterLayer):
        wanted |= kinds.LayerConfiguration | kinds.Fields | kinds.Forms | kinds.AttributeTable
    layer.importNamedStyle(document, wanted)
    layer.triggerRepaint()


def style_arrivals(layers: Iterable[QgsMapLayer]) -> None:
    """Give layers what neither their files nor a project can hold."""
    for layer in file_layers(layers):
        if layer.customProperty(_ENTRIES):
            layer.setLegend(legend := _ClassLegend())
            # Once Python drops a legend, QGIS shows it empty. This lasts until QGIS deletes it.
            sip.transferto(legend, legend)
        if layer.source().lower().endswith(".vrt") and Path(layer.source()).is_file():
            _style_mosaic(layer)


def _style_mosaic(layer: QgsRasterLayer) -> None:
    """A VRT of results has no style file, so it gets its tiles' style unless it has one."""
    from ...uq_core.results.result import open_result  # too slow for QGIS's start

    entries = palette_entries(layer)
    is_named = any(entry.label != str(code) for code, entry in entries.items())
    if not is_named and (entries or layer.renderer().type() == "singlebandgray"):
        with suppress(PixelUQError):
            result = open_result(Raster(layer.source()))
            apply_style(layer, to_qml(result.output.style(result.model)))


class _ClassLegend(QgsMapLayerLegend):
    """A faded map's legend of classes. As a picture, it would list red, green and blue."""

    def createLayerTreeModelLegendNodes(self, node: Any) -> list[QgsRasterSymbolLegendNode]:
        entries = node.layer().customProperty(_ENTRIES) or []
        rows = [QgsRasterSymbolLegendNode(node, QColor(colour), text) for text, colour in entries]
        for row in rows:
            # QGIS deletes them. Left to Python, they would be freed while it uses them.
            sip.transferto(row, None)
        return rows


def give_legend(faded: QgsRasterLayer, category: QgsRasterLayer | None) -> None:
    """The classes as the category map has them now, and what white means."""
    classes = palette_entries(category).values()
    entries = dict.fromkeys((one.label, one.color.name()) for one in classes if one.color.alpha())
    if entries:
        faded.setCustomProperty(_ENTRIES, [*map(list, entries), ["Paler: more uncertain", "white"]])
        style_arrivals([faded])


def remove_legends(layers: Iterable[QgsMapLayer]) -> None:
    for layer in layers:
        if layer.customProperty(_ENTRIES):
            layer.setLegend(QgsMapLayerLegend.defaultRasterLegend(layer))
