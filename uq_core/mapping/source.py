"""Where measures come from: a model on its scene, or bands that are stored."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from ..arrays import Array, spans
from ..raster.windows import Block, Readable, Window
from ..stats.measures import is_offered, measure
from ..stats.predictor import Predictor

#: Named (..., n) arrays.
Measures = dict[str, Array]
#: Computes the measures of some pixels. It must pickle.
Task = Callable[[], Measures]

# About a tenth of a second: long beside the cost of handing it out, short beside a window.
_DRAWS_PER_TASK = 30_000_000
_MOST_PIXELS_PER_TASK = 65_536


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


class ModelSource:
    """A model on a scene. Only pixels go to the workers, so they need neither GDAL nor files."""

    def __init__(self, scene: Readable, predictor: Predictor) -> None:
        self._scene, self.predictor = scene, predictor

    @property
    def bounds(self) -> Window:
        return self._scene.bounds

    def windows(self) -> list[Window]:
        return self._scene.windows()

    def offers(self, measure: str) -> bool:
        return is_offered(self.predictor, measure)

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        block, features = self.features_of(window)
        return Reading(
            block,
            features,
            tasks_of(partial(measure, self.predictor, names), self.predictor, features),
        )

    def features_of(self, window: Window) -> tuple[Block, Array]:
        block = self._scene.read(window)
        return block, self.predictor.transform(block.values)


def tasks_of(
    work: Callable[[Array], Measures], predictor: Predictor, features: Array
) -> list[Task]:
    """Even shares of the pixels; one empty share if there are none."""
    pixels = max(1, features.shape[1])
    draws = predictor.ensemble.size * predictor.ensemble.outputs * (2 if predictor.base else 1)
    count = math.ceil(pixels / min(_MOST_PIXELS_PER_TASK, _DRAWS_PER_TASK / draws))
    return [partial(work, features[:, part]) for part in spans(pixels, math.ceil(pixels / count))]
