"""The map that a layer of points is labelled for."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import dataclass, field

from qgis.core import QgsProject, QgsRasterLayer

from ....uq_core.errors import PixelUQError
from ....uq_core.labels.declared import declared_classes
from ....uq_core.model.palette import conventional_colours
from ....uq_core.raster.files import RasterFile
from ...layers import file_layers, palette_entries, to_raster
from ...toolbox.recipes import Recipe
from ..places import Places
from ..runs import CurrentRun, Run
from .points import Points, labels_in, point_layers


@dataclass(frozen=True)
class LabelledMap:
    """The map that is to be assessed or improved.

    Attributes:
        places: None if there is no map.
        classes: the colour of each name, as the layer is styled now. Not categories that have none.
        stored_as: for a renamed class, the name that the training or the labels have for it.
        earlier_names: what each class was called before it was renamed.
        is_unnamed: whether any category still has only its number.
        is_foreign: whether another tool made it. If not, it is the current run's.
    """

    places: Places | None = None
    classes: dict[str, str] = field(default_factory=dict)
    stored_as: dict[str, str] = field(default_factory=dict)
    earlier_names: dict[str, set[str]] = field(default_factory=dict)
    is_unnamed: bool = False
    is_quantity: bool = False
    is_foreign: bool = False

    @property
    def layer_id(self) -> str:
        return self.places.layer.id() if self.places else ""

    def stored(self, name: str) -> str:
        return self.stored_as.get(name, name)

    def shown(self, label: str) -> str:
        return {stored: name for name, stored in self.stored_as.items()}.get(label, label)

    def colours(self, points: Points) -> dict[str, str]:
        """Each class's colour by name: the map's classes, then those that the user typed."""
        layers = point_layers(QgsProject.instance()) if self.is_unnamed else [points.layer]
        typed = set().union(*map(labels_in, layers)) - {*self.stored_as.values(), *self.classes}
        return self.classes | {one: "".join(conventional_colours(one)[:1]) for one in sorted(typed)}


def map_for(points: Points, current: CurrentRun) -> LabelledMap:
    """The current run's, unless the points were picked on a map that has no model."""
    origins = file_layers(Recipe.of_layer(points.layer).layers("RESULT"))
    with suppress(PixelUQError):
        if not origins or current.run_of(origins[0]):
            return _map_of(current.run, points)
    with suppress(PixelUQError):
        return _foreign_map(origins[0]) if origins else LabelledMap()
    return LabelledMap()


def _map_of(run: Run, points: Points) -> LabelledMap:
    model = run.result.model
    if (legend := run.legend()) is None:
        return LabelledMap(run.places, is_quantity=True)
    numbered = set() if model.legend.named else set(model.legend.names)
    classes = {name: own for name, own in zip(legend.names, legend.colours) if name not in numbered}
    earlier: dict[str, set[str]] = {}
    for name, code in model.known_names.items():
        earlier.setdefault(legend.names[legend.codes.index(code)], set()).add(name)
    will_train = not points.is_random and model.is_supervised
    trained_as = dict(zip(legend.names, model.legend.names))
    stored = trained_as if will_train else _spellings(points, earlier)
    return LabelledMap(run.places, classes, stored, earlier, not numbered.isdisjoint(legend.names))


def _spellings(points: Points, earlier: dict[str, set[str]]) -> dict[str, str]:
    """For each renamed class, the one earlier name that these labels still use for it."""
    used = {point.label for point in points.all}
    former = {now: list(earlier[now] - earlier.keys()) for now in earlier.keys() - used}
    return {now: names[0] for now, names in former.items() if len(names) == 1 and names[0] in used}


def _foreign_map(layer: QgsRasterLayer) -> LabelledMap:
    with closing(RasterFile(to_raster(layer))) as file:
        declared = declared_classes(file)
    codes = sorted({*palette_entries(layer), *declared.names} - declared.unlabelled)
    classes = {declared.names.get(one, str(one)): declared.colours.get(one, "") for one in codes}
    return LabelledMap(Places(layer, file.grid), classes, is_foreign=True)
