"""The PixelUQ results in the project, grouped by the run that made them."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field

from qgis.core import QgsLayerTreeGroup, QgsProject, QgsRasterLayer

from ...uq_core.errors import PixelUQError
from ...uq_core.mapping.outputs import TRUSTED
from ...uq_core.model.subject import Legend
from ...uq_core.raster.spec import Raster
from ...uq_core.results.result import NotAResult, Result, open_result
from ...uq_core.stats.imported import ImportedEnsemble
from ..layers import file_layers, to_raster
from ..toolbox.groups import group_of, run_number
from ..toolbox.recipes import Recipe
from .places import Places

#: What each file of the project holds: a result, the reason why it cannot be read, or no result.
_read: dict[tuple[object, ...], Result | str | None] = {}


@dataclass(eq=False)
class Run:
    """Its layers by output name, topmost first. `problem` says why it cannot be read."""

    key: str
    group: QgsLayerTreeGroup | None
    layers: dict[str, QgsRasterLayer] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    layer_ids: set[str] = field(default_factory=set)
    problem: str = ""

    @property
    def _main(self) -> str:
        """The output to read. A trusted map has holes just where one wants to look."""
        return min(
            self.layers, key=lambda name: (name == TRUSTED.name, name not in ("CATEGORY", "MEAN"))
        )

    @property
    def layer(self) -> QgsRasterLayer:
        return self.layers[self._main]

    @property
    def name(self) -> str:
        return (self.layer if self.group is None else self.group).name()

    @property
    def recipe(self) -> Recipe:
        return Recipe.of_layer(self.layer)

    @property
    def result(self) -> Result:
        if self.problem:
            raise PixelUQError(self.problem)
        return self.results[self._main]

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
    """In the order of the layer panel. Each file is read once, and again when it changes."""
    runs: dict[str, Run] = {}
    root, known = project.layerTreeRoot(), dict(_read)
    _read.clear()
    for layer in file_layers(root.layerOrder()):
        path = layer.source()
        if not path.lower().endswith((".tif", ".tiff", ".vrt")) or not os.path.isfile(path):
            continue
        status = os.stat(path)
        stamp = path, layer.name(), status.st_ino, status.st_mtime_ns, status.st_size
        found = _read[stamp] = known[stamp] if stamp in known else _open(path, layer.name())
        if isinstance(found, str):
            runs[path] = Run(path, None, {"": layer}, {}, {layer.id()}, found)
        elif found is not None:
            # Two runs with the same settings make the same files, and only groups part them.
            group = group_of(root, layer.id())
            key = f"{found.locator.run} {run_number(group)}"
            run = runs.setdefault(key, Run(key, group))
            run.layers.setdefault(found.locator.output, layer)
            run.results.setdefault(found.locator.output, found)
            run.layer_ids.add(layer.id())
    return list(runs.values())


def _open(path: str, name: str) -> Result | str | None:
    try:
        return open_result(Raster(path, name))
    except NotAResult:
        return None
    except PixelUQError as error:
        return str(error)
