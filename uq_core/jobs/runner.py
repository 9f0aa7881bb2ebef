"""The window runner: reads on this thread, computes on the workers, yields in order."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..progress import Progress
from ..raster.windows import Block, Readable
from ..stats.predictor import Predictor
from ..stats.summary import measure
from ..workers import Workers

#: Turns (D, n) features into named (..., n) arrays. It must pickle.
Task = Callable[[Array], dict[str, Array]]

# About a tenth of a second: long beside the cost of handing it out, short beside a window.
_DRAWS_PER_TASK = 30_000_000
_MOST_PIXELS_PER_TASK = 65_536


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
    waiting: deque[tuple[Block, Array, int]] = deque()

    def pieces() -> Iterator[_Piece]:
        for window in scene.windows():
            block = scene.read(window)
            features = predictor.transform(block.values)
            parts = task_spans(features.shape[1], predictor)
            waiting.append((block, features, len(parts)))
            for part in parts:
                yield _Piece(features[:, part], window.area / len(parts))

    done: list[dict[str, Array]] = []
    for measures in workers.for_large_products().map(
        partial(_run, task), pieces(), progress, scene.bounds.area, lambda piece: piece.area
    ):
        done.append(measures)
        if len(done) == waiting[0][2]:
            block, features, _ = waiting.popleft()
            yield Mapped(block, features, joined_measures(done))
            done = []


def run_pixels(
    features: Array, predictor: Predictor, task: Task, workers: Workers, progress: Progress
) -> dict[str, Array]:
    """The same for (D, n) features that are in memory."""
    parts = [features[:, part] for part in task_spans(features.shape[1], predictor)]
    return joined_measures(
        list(workers.for_large_products().map(task, parts, progress, len(parts)))
    )


def task_spans(pixels: int, predictor: Predictor) -> list[slice]:
    """Even shares of the pixels, each worth one task; one empty share if there are none."""
    draws = predictor.ensemble.size * predictor.ensemble.outputs * (2 if predictor.base else 1)
    count = math.ceil(pixels / min(_MOST_PIXELS_PER_TASK, _DRAWS_PER_TASK / draws))
    return spans(pixels, math.ceil(pixels / count)) if pixels else [slice(0, 0)]


def joined_measures(parts: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]}


def _run(task: Task, piece: _Piece) -> dict[str, Array]:
    return task(piece.features)
