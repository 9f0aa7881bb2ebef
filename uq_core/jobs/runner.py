"""The window runner: reads on this thread, computes on the workers, yields in order."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import Progress
from ..raster.windows import Block, Readable
from ..stats.predictor import Predictor
from ..stats.summary import measure
from ..workers import Workers

#: Turns (D, n) features into named (..., n) arrays. It must pickle.
Task = Callable[[Array], dict[str, Array]]

# About a tenth of a second: long beside the cost of handing it out, short beside a window.
_DRAWS_PER_TASK = 30_000_000


class Mapped(NamedTuple):
    """One window's valid pixels, and what the model says of them."""

    block: Block
    features: Array
    measures: dict[str, Array]


class _Piece(NamedTuple):
    features: Array
    area: float  # its share of the window's, so that nodata moves the bar too


def measuring(predictor: Predictor, names: Iterable[str]) -> Task:
    return partial(measure, predictor, tuple(dict.fromkeys(names)))


def run_windows(
    scene: Readable, predictor: Predictor, task: Task, workers: Workers, progress: Progress
) -> Iterator[Mapped]:
    """Only pixels travel to the workers, so they need neither GDAL nor the files."""
    draws_per_pixel = predictor.ensemble.size * predictor.ensemble.outputs
    draws_per_pixel *= 1 if predictor.base is None else 2
    waiting: deque[tuple[Block, Array, int]] = deque()

    def pieces() -> Iterator[_Piece]:
        for window in scene.windows():
            block = scene.read(window)
            features = predictor.transform(block.values)
            count = max(1, math.ceil(features.shape[1] * draws_per_pixel / _DRAWS_PER_TASK))
            waiting.append((block, features, count))
            for part in np.array_split(features, count, axis=1):
                yield _Piece(part, window.area / count)

    done: list[dict[str, Array]] = []
    for measures in workers.map(
        partial(_run, task), pieces(), progress, scene.bounds.area, lambda piece: piece.area
    ):
        done.append(measures)
        if len(done) == waiting[0][2]:
            block, features, _ = waiting.popleft()
            joined = {name: np.concatenate([one[name] for one in done], -1) for name in measures}
            done.clear()
            yield Mapped(block, features, joined)


def _run(task: Task, piece: _Piece) -> dict[str, Array]:
    return task(piece.features)
