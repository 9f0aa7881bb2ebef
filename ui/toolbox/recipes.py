"""How a run was made, kept with its layers in the project, so that it can be made again."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsProperty,
    QgsRasterLayer,
    QgsRectangle,
    QgsReferencedRectangle,
)

from ...uq_core.errors import without_secrets
from .arguments import Arguments

_PROPERTY = "pixeluq/recipe"


@dataclass(frozen=True)
class Recipe:
    """Attributes:
    inputs: the algorithm's parameters but its outputs, as values that a project can store.
    files: the paths of the outputs that are no layers, such as the report.
    """

    algorithm: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_run(cls, given: Arguments, files: dict[str, str]) -> Recipe:
        names = [one.name() for one in given.algorithm.parameterDefinitions()]
        outputs = [one.name() for one in given.algorithm.destinationParameterDefinitions()]
        inputs = {
            name: _storable(given.raw(name), given)
            for name in names
            if name not in outputs and given.has(name)
        }
        return cls(given.algorithm.name(), inputs, files)

    @classmethod
    def of_layer(cls, layer: QgsMapLayer) -> Recipe:
        stored = layer.customProperty(_PROPERTY) or {}
        return cls(
            stored.get("algorithm") or "", stored.get("inputs") or {}, stored.get("files") or {}
        )

    def origin(self, context: QgsProcessingContext, may_open: bool = True) -> QgsRasterLayer | None:
        """The map that a derived layer was made from."""
        source = self.inputs.get("RESULT") or self.inputs.get("CATEGORY")
        layer = QgsProcessingUtils.mapLayerFromString(source, context, may_open) if source else None
        return layer if isinstance(layer, QgsRasterLayer) else None

    def layers(self, *names: str) -> list[QgsMapLayer]:
        """Those of the project that these inputs name, or by default any input."""
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        values = [self.inputs.get(name) for name in names or self.inputs]
        items = [one for value in values for one in (value if isinstance(value, list) else [value])]
        find = partial(
            QgsProcessingUtils.mapLayerFromString, context=context, allowLoadingNewLayers=False
        )
        return [layer for one in items if isinstance(one, str) and (layer := find(one)) is not None]

    def page(self, name: str) -> str:
        """The path of a report, if it is there. A stranger's project might name a program."""
        path = self.files.get(name, "")
        return path if path.lower().endswith((".html", ".htm")) and os.path.isfile(path) else ""

    def store(self, layer: QgsMapLayer) -> None:
        layer.setCustomProperty(_PROPERTY, vars(self))


def _storable(value: Any, given: Arguments) -> Any:
    if isinstance(value, (list, tuple)):
        return [_storable(item, given) for item in value]
    if isinstance(value, QgsMapLayer):
        return value.id() if value.project() is not None else value.publicSource()
    if isinstance(value, QgsProperty):
        return _storable(value.value(given.context.expressionContext())[0], given)
    if isinstance(value, QgsRectangle):
        sides = value.xMinimum(), value.xMaximum(), value.yMinimum(), value.yMaximum()
        crs = value.crs().authid() if isinstance(value, QgsReferencedRectangle) else ""
        return ",".join(map(repr, sides)) + (f" [{crs}]" if crs else "")
    is_plain = isinstance(value, (bool, int, float, QgsProcessingFeatureSourceDefinition))
    return value if is_plain else without_secrets(str(value))
