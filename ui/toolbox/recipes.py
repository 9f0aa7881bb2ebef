"""How a run was made, kept with its layers in the project, so that it can be made again."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsProperty,
    QgsRectangle,
    QgsReferencedRectangle,
)

from ...uq_core.errors import without_secrets
from ...uq_core.results.outcome import Outcome
from ..layers import project_context
from .arguments import Arguments, as_items

_PROPERTY = "pixeluq/recipe"


@dataclass(frozen=True)
class Recipe:
    """An algorithm and what it was given.

    Attributes:
        inputs: the algorithm's parameters but its outputs, as values that a project can store.
        files: the paths of the outputs that are no layers, such as the report.
        figures: the run's main findings, as rows of plain text.
    """

    algorithm: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    figures: list[list[str]] = field(default_factory=list)

    @classmethod
    def of_run(cls, given: Arguments, files: dict[str, str], outcome: Outcome) -> Recipe:
        inputs = {
            name: _storable(given.raw(name), given)
            for one in given.algorithm.parameterDefinitions()
            if not one.isDestination() and given.has(name := one.name())
        }
        return cls(given.algorithm.name(), inputs, files, [list(row) for row in outcome.figures])

    @classmethod
    def of_layer(cls, layer: QgsMapLayer) -> Recipe:
        stored = layer.customProperty(_PROPERTY) or {}
        return cls(**{name: stored[name] for name in vars(cls()) if stored.get(name)})

    def layers(self, *names: str) -> list[QgsMapLayer]:
        """The project's layers that these inputs name, or by default any input."""
        context, values = project_context(), map(self.inputs.get, names or self.inputs)
        texts = [one for value in values for one in as_items(value) if isinstance(one, str)]
        found = [QgsProcessingUtils.mapLayerFromString(one, context, False) for one in texts]
        return [layer for layer in found if layer is not None]

    def page(self, *names: str) -> str:
        """The first of these reports that exists. Only HTML: a stranger's could be a program."""
        paths = [self.files.get(name, "") for name in names]
        pages = [path for path in paths if path.lower().endswith((".html", ".htm"))]
        return next(filter(os.path.isfile, pages), "")

    def store(self, layer: QgsMapLayer, **files: str) -> None:
        layer.setCustomProperty(_PROPERTY, vars(self) | {"files": self.files | files})


def faded_maps(project: QgsProject, of: QgsMapLayer | None = None) -> list[QgsMapLayer]:
    """The faded maps in the layer panel that were drawn from a map, or by default from any."""
    return [
        layer
        for layer in project.layerTreeRoot().layerOrder()
        if (recipe := Recipe.of_layer(layer)).algorithm == "overlay"
        and (of is None or of in recipe.layers("CATEGORY"))
    ]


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
