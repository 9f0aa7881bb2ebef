"""The map that a layer of points is labelled for."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import dataclass, field

from qgis.core import QgsRasterLayer

from ....uq_core.errors import PixelUQError
from ....uq_core.labels.declared import declared_classes
from ....uq_core.raster.files import RasterFile
from ....uq_core.raster.grid import Grid
from ...layers import palette_entries, project_context, to_raster
from ...toolbox.recipes import Recipe
from ..current import CurrentRun
from ..runs import Run
from .points import Points


@dataclass(frozen=True)
class LabelledMap:
    """The map that is to be assessed or improved.

    Attributes:
        classes: the colour of each name, as the layer is styled now. Not categories that have none.
        run: None for a map that another tool made.
        stored_as: for a renamed class, the name that the training or the labels have for it.
        earlier_names: what each class was called before it was renamed.
        is_unnamed: whether any category still has only its number.
    """

    layer: QgsRasterLayer
    grid: Grid
    classes: dict[str, str]
    run: Run | None = None
    stored_as: dict[str, str] = field(default_factory=dict)
    earlier_names: dict[str, set[str]] = field(default_factory=dict)
    is_unnamed: bool = False
    is_quantity: bool = False


def map_for(points: Points | None, current: CurrentRun) -> LabelledMap | None:
    """The current run's, unless the points were picked on another tool's map."""
    with suppress(PixelUQError):
        if points is not None and (foreign := _foreign_map(points, current)):
            return foreign
        if (run := current.run) is not None:
            return _map_of(run, points)
    return None


def _map_of(run: Run, points: Points | None) -> LabelledMap:
    model, grid = run.result.model, run.result.grid
    if (legend := run.legend()) is None:
        return LabelledMap(run.layer, grid, {}, run, is_quantity=True)
    numbered = set() if model.legend.named else set(model.legend.names)
    earlier: dict[str, set[str]] = {}
    for name, code in model.known_names.items():
        earlier.setdefault(legend.names[legend.codes.index(code)], set()).add(name)
    will_train = points is not None and not points.is_random and model.is_supervised
    return LabelledMap(
        run.layer,
        grid,
        {name: own for name, own in zip(legend.names, legend.colours) if name not in numbered},
        run,
        dict(zip(legend.names, model.legend.names)) if will_train else _spellings(points, earlier),
        earlier,
        bool(numbered.intersection(legend.names)),
    )


def _spellings(points: Points | None, earlier: dict[str, set[str]]) -> dict[str, str]:
    """For each renamed class, the one earlier name that these labels still use for it."""
    used = {point.label for point in points.all} if points else set()
    former = {
        now: list(names - earlier.keys()) for now, names in earlier.items() if now not in used
    }
    return {now: names[0] for now, names in former.items() if len(names) == 1 and names[0] in used}


def _foreign_map(points: Points, current: CurrentRun) -> LabelledMap | None:
    layer = Recipe.of_layer(points.layer).origin(project_context(), may_open=False)
    if layer is None or any(layer.id() in run.layer_ids for run in current.runs):
        return None
    with closing(RasterFile(to_raster(layer))) as file:
        declared = declared_classes(file)
    codes = sorted({*palette_entries(layer), *declared.names} - declared.unlabelled)
    classes = {declared.names.get(one, str(one)): declared.colours.get(one, "") for one in codes}
    return LabelledMap(layer, file.grid, classes)
