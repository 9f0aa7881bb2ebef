"""The map that a layer of points is labelled for."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import dataclass, field

from qgis.core import QgsProcessingContext, QgsRasterLayer

from ....uq_core.errors import PixelUQError
from ....uq_core.labels.declared import declared_classes
from ....uq_core.model.subject import Legend
from ....uq_core.raster.files import RasterFile
from ....uq_core.raster.grid import Grid
from ...layers import palette_entries, to_raster
from ...toolbox.recipes import Recipe
from ..current import CurrentRun
from ..runs import Run
from .points import Points


@dataclass(frozen=True)
class LabelledMap:
    """Attributes:
    classes: the colour of each name, as the layer is styled now.
    run: None for a map that another tool made.
    stored_as: for a renamed class, the name that the training or the labels have for it.
    is_unnamed: whether its categories still have only their numbers.
    """

    layer: QgsRasterLayer
    grid: Grid
    classes: dict[str, str]
    run: Run | None = None
    stored_as: dict[str, str] = field(default_factory=dict)
    is_unnamed: bool = False

    def is_to_be_named_by(self, points: Points) -> bool:
        """Whether the points are labelled with the user's classes, and the map has none yet."""
        return self.is_unnamed and not set(points.added_classes()) <= self.classes.keys()


def map_for(points: Points | None, current: CurrentRun) -> LabelledMap | None:
    """The current run's, unless the points were picked on another tool's map."""
    with suppress(PixelUQError):
        if points is not None and (foreign := _foreign_map(points, current)):
            return foreign
        if (run := current.run) is not None and (legend := run.legend()):
            model = run.result.model
            will_train = points is not None and not points.is_random and model.is_supervised
            return LabelledMap(
                run.layer,
                run.result.grid,
                dict(zip(legend.names, legend.colours)),
                run,
                dict(zip(legend.names, model.legend.names))
                if will_train
                else _spellings(points, legend, model.known_names),
                not legend.named and legend.names == model.legend.names,
            )
    return None


def _spellings(points: Points | None, legend: Legend, known: dict[str, int]) -> dict[str, str]:
    """So that one layer's labels call a class by one name. Merged classes stay apart."""
    used = {point.label for point in points.all} if points else set()
    earlier = {
        now: [name for name in known if known[name] == code and name not in legend.names]
        for code, now in zip(legend.codes, legend.names)
        if now not in used
    }
    return {now: names[0] for now, names in earlier.items() if len(names) == 1 and names[0] in used}


def _foreign_map(points: Points, current: CurrentRun) -> LabelledMap | None:
    context = QgsProcessingContext()
    context.setProject(current.project)
    layer = Recipe.of_layer(points.layer).origin(context, may_open=False)
    if layer is None or layer.id() in current.result_ids():
        return None
    with closing(RasterFile(to_raster(layer))) as file:
        declared = declared_classes(file)
    codes = sorted({*palette_entries(layer), *declared.names} - declared.unlabelled)
    classes = {declared.names.get(one, str(one)): declared.colours.get(one, "") for one in codes}
    return LabelledMap(layer, file.grid, classes)
