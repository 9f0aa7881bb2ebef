"""Where measures come from: a model on its scene, or bands that are stored."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array, spans
from ..raster.windows import Block, Readable, Window
from ..stats.measures import is_offered, measure
from ..stats.predictor import Predictor, transform
from ..stats.scaling import Scaling
from ..stats.smoothing import REACH, Patch, with_reach

#: Named (..., n) arrays.
Measures = dict[str, Array]
#: Computes the measures of some pixels. It must pickle.
Task = Callable[[], Measures]

# About a tenth of a second: long beside the cost of handing it out, short beside a window.
_DRAWS_PER_TASK = 30_000_000
_MOST_PIXELS_PER_TASK = 262_144
_ROWS_PER_TASK = 64


class Reading(NamedTuple):
    """One window as read, and the tasks that measure its valid pixels, in reading order."""

    block: Block
    features: Array
    tasks: list[Task]


class MeasureSource(Protocol):
    @property
    def bounds(self) -> Window: ...

    def windows(self) -> list[Window]: ...

    def offers(self, measure: str) -> bool:
        """Not every source has novelty, or an added source to compare with."""

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        """On the calling thread. Any window within the bounds will do."""


class FeatureReader:
    """A scene's pixels as a model takes them."""

    def __init__(self, scene: Readable, scalings: Sequence[Scaling]) -> None:
        self._scene, self._scalings = scene, scalings

    @property
    def bounds(self) -> Window:
        return self._scene.bounds

    def features_of(self, window: Window) -> tuple[Block, Array]:
        block = self._scene.read(window)
        return block, transform(self._scalings, block.values)

    def patch_of(self, window: Window) -> tuple[Block, Array, Patch]:
        """The same, and the window with all that its pixels look at. Past the bounds is nodata."""
        around = window.grown(REACH)
        block, features = self.features_of(around.within(self.bounds))
        rows, columns = block.window.slices_in(around)
        patch = Patch(
            np.zeros((len(features), *around.shape), np.float32),
            *np.zeros((2, *around.shape), bool),
        )
        patch.features[:, rows, columns], patch.valid[rows, columns] = (
            block.image(features, 0),
            block.valid,
        )
        inner = window.slices_in(around)
        patch.wanted[inner] = patch.valid[inner]
        return block.cropped(window), features[:, block.inside(window)], patch


class ModelSource(FeatureReader):
    """A model on a scene. Only pixels go to the workers, so they need neither GDAL nor files."""

    def __init__(self, scene: Readable, predictor: Predictor) -> None:
        super().__init__(scene, predictor.scalings)
        self.predictor = predictor

    def windows(self) -> list[Window]:
        return self._scene.windows()

    def offers(self, measure: str) -> bool:
        return is_offered(self.predictor, measure)

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        work = partial(measure, self.predictor, names)
        if self.predictor.leaning is None:
            block, features = self.features_of(window)
            return Reading(block, features, tasks_of(work, self.predictor, features))
        block, features, patch = self.patch_of(window)
        rows = spans(window.height, _ROWS_PER_TASK)
        return Reading(
            block,
            features,
            [partial(work, patch.crop(with_reach(one), slice(None))) for one in rows],
        )


def tasks_of(
    work: Callable[[Array], Measures], predictor: Predictor, features: Array
) -> list[Task]:
    """Even shares of the pixels; one empty share if there are none."""
    pixels = max(1, features.shape[1])
    count = math.ceil(
        pixels / min(_MOST_PIXELS_PER_TASK, _DRAWS_PER_TASK / predictor.draws_per_pixel)
    )
    return [partial(work, features[:, part]) for part in spans(pixels, math.ceil(pixels / count))]
