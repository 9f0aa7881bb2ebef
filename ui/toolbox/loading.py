"""Results arrive in the project named and styled."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsProject,
)
from qgis.PyQt.QtXml import QDomDocument

from .arguments import Arguments

if TYPE_CHECKING:
    from ...uq_core.results.outcome import Outcome

#: On a layer tree node: the id of the layer that it is a picture of.
DRAWN_FROM = "pixeluq/drawn_from"


class _Styler(QgsProcessingLayerPostProcessorInterface):
    """Processing does not read the style file beside a result."""

    def __init__(self, qml: str, order: int, loaded: dict[int, str] | None) -> None:
        """`loaded` is shared by one run's layers, where QGIS does not order them itself."""
        super().__init__()
        self._qml, self._order, self._loaded = qml, order, loaded

    def postProcessLayer(self, layer: QgsMapLayer, _context: Any, _feedback: Any) -> None:
        apply_style(layer, self._qml)
        if self._loaded is not None:
            above = [order for order in self._loaded if order < self._order]
            self._loaded[self._order] = layer.id()
            if above:
                _move_below(layer.id(), self._loaded[max(above)])


def _move_below(layer_id: str, other_id: str) -> None:
    node, other = map(QgsProject.instance().layerTreeRoot().findLayer, (layer_id, other_id))
    if node is not None and other is not None:
        other.parent().insertChildNode(other.parent().children().index(other) + 1, node.clone())
        node.parent().removeChildNode(node)


# Once Python drops a post-processor, QGIS silently loads the layer in grey.
_waiting: deque[_Styler] = deque(maxlen=10_000)


def apply_style(layer: QgsMapLayer, qml: str) -> None:
    document = QDomDocument()
    document.setContent(qml)
    layer.importNamedStyle(document, QgsMapLayer.StyleCategory.Symbology)
    layer.triggerRepaint()


def present(given: Arguments, outcome: Outcome) -> dict[str, str]:
    """Arrange names and styles for the rasters that will be loaded. Gives each path's style."""
    loaded: dict[int, str] = {}
    for order, (name, layer) in enumerate(outcome.layers.items()):
        if not given.context.willLoadLayerOnCompletion(given.paths[name]):
            continue
        details = given.context.layerToLoadOnCompletionDetails(given.paths[name])
        can_sort = hasattr(details, "layerSortKey")  # QGIS 3.32
        _waiting.append(_Styler(layer.qml, order, None if can_sort else loaded))
        details.setPostProcessor(_waiting[-1])
        # A name that a script or a model's author chose stays.
        if not getattr(given.values[name], "destinationName", ""):
            path = Path(outcome[name])
            is_temporary = Path(QgsProcessingUtils.tempFolder()) in path.parents
            details.name = layer.title if is_temporary else f"{layer.title} ({path.stem})"
            details.forceName = True
        if can_sort:
            details.layerSortKey = len(outcome.layers) - order
    return {outcome[name]: layer.qml for name, layer in outcome.layers.items()}


def forget(context: QgsProcessingContext, paths: Iterable[str]) -> None:
    """QGIS would report outputs that were not written as broken."""
    pending = context.layersToLoadOnCompletion()
    unwritten = pending.keys() & set(paths)
    if unwritten:
        context.setLayersToLoadOnCompletion(
            {path: details for path, details in pending.items() if path not in unwritten}
        )
