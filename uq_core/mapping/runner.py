"""Measures a scene window by window: read on this thread, computed on the workers, in order."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter, methodcaller
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array, joined
from ..raster.windows import Block, Readable, Window
from ..runtime.progress import Progress
from ..stats.draws import Pixels, count_of, features_of
from ..stats.measures import Measures, measure
from ..stats.predictor import Predictor
from ..stats.smoothing import Patch
from ..stats.softening import Seen
from .features import FeatureReader, after_steps

#: Computes the measures of some pixels. It must pickle.
Task = Callable[[], Measures]

# About a tenth of a second: long beside the cost of handing it out, short beside a window.
_DRAWS_PER_TASK = 30_000_000
_MOST_PIXELS_PER_TASK = 262_144
# Each region takes its own calls of numpy, whose overhead outweighs the work on fewer pixels.
_PIXELS_PER_REGION = 6000
# A strip of rows is this many halos tall, so that little of it is halo.
_ROWS_PER_HALO = 16


class Reading(NamedTuple):
    """One window as read, and the tasks that measure its valid pixels, in reading order."""

    block: Block
    features: Array  # scaled, before any step
    tasks: list[Task]


class MeasureSource(Protocol):
    bounds: Window

    def windows(self) -> list[Window]: ...

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        """Reads any window within the bounds, on the calling thread."""


class ModelSource(FeatureReader):
    """A model on a scene. Only pixels go to the workers, so they need neither GDAL nor files."""

    def __init__(self, scene: Readable, predictor: Predictor) -> None:
        super().__init__(scene, predictor.scalings, predictor.steps)
        self.predictor = predictor

    def windows(self) -> list[Window]:
        return self._scene.windows()

    def read(self, window: Window, names: Sequence[str], only: Array | None = None) -> Reading:
        """`only` is a (height, width) mask of the pixels to measure. The others are left out."""
        if halo := self.predictor.halo:
            block, scaled, patch = self._scaled_around(window, halo)
            patch.wanted[halo:-halo, halo:-halo] &= True if only is None else only
        else:
            block, scaled = self.scaled_of(window)
        if only is not None:
            block, scaled, *_ = part_of(Mapped(block, scaled, {}, window), only[block.valid])
        has_gaps = block.values.size and np.isnan(block.values.min())
        seen = Seen.of(self.predictor.scalings, block.values) if has_gaps else None
        pixels = patch if halo else scaled
        return Reading(block, scaled, _tasks(self.predictor, names, pixels, seen))


def _tasks(
    predictor: Predictor, names: Sequence[str], pixels: Pixels, seen: Seen | None = None
) -> list[Task]:
    """Strips of a patch, or even shares of features; one empty share if there are none."""
    parts: list[Pixels] = []
    if isinstance(pixels, Patch):
        parts += pixels.strips(_ROWS_PER_HALO * predictor.halo, predictor.halo)
    else:
        fewest = _PIXELS_PER_REGION * (len(predictor.regions) - 1)
        share = min(_MOST_PIXELS_PER_TASK, max(fewest, _DRAWS_PER_TASK / predictor.draws_per_pixel))
        parts += np.array_split(pixels, max(1, math.ceil(pixels.shape[1] / share)), axis=1)
    ends = np.cumsum([0, *map(count_of, parts)])
    return [
        partial(measured, predictor, names, part, seen and seen.take(slice(start, stop)))
        for part, start, stop in zip(parts, ends, ends[1:])
    ]


def measured(
    predictor: Predictor, names: Sequence[str], pixels: Pixels, seen: Seen | None
) -> Measures:
    """Measures some pixels. A patch is first taken through the predictor's steps."""
    if isinstance(pixels, Patch):
        pixels = after_steps(predictor.steps, pixels)
    return measure(predictor, names, pixels if predictor.smoothing else features_of(pixels), seen)


class Mapped(NamedTuple):
    """A window's valid pixels and their measures. `core` is the window without its halo."""

    block: Block
    features: Array
    measures: Measures
    core: Window


def part_of(mapped: Mapped, kept: Array) -> Mapped:
    """The window with only the kept ones of its (n,) valid pixels."""
    block, features, measures, core = mapped
    block = replace(block, valid=block.image(kept, False), values=block.values[:, kept])
    measures = {name: values[..., kept] for name, values in measures.items()}
    return Mapped(block, features[:, kept], measures, core)


class _Piece(NamedTuple):
    task: Task
    area: float  # its share of the window's, so that nodata moves the bar too


def run_windows(
    source: MeasureSource,
    names: Iterable[str],
    progress: Progress,
    halo: int = 0,
    windows: Sequence[Window] | None = None,
) -> Iterator[Mapped]:
    """Measure these windows, by default all, each with `halo` more pixels on every side."""
    names, cores = tuple(dict.fromkeys(names)), source.windows() if windows is None else windows
    waiting: deque[tuple[Reading, Window]] = deque()

    def pieces() -> Iterator[_Piece]:
        for core in cores:
            reading = source.read(core.grown(halo).within(source.bounds), names)
            waiting.append((reading, core))
            for task in reading.tasks:
                yield _Piece(task, core.area / len(reading.tasks))

    done: list[Measures] = []
    area = sum(core.area for core in cores)
    run, size = methodcaller("task"), attrgetter("area")
    for measures in progress.for_large_products().map(run, pieces(), area, size):
        done.append(measures)
        if len(done) == len(waiting[0][0].tasks):
            reading, core = waiting.popleft()
            measures, done = joined(done), []
            yield Mapped(reading.block, reading.features, measures, core)


def run_pixels(
    predictor: Predictor, names: Iterable[str], features: Array, progress: Progress
) -> Measures:
    """Measures (D, n) features that are in memory."""
    tasks = _tasks(predictor, tuple(names), features)
    return joined(progress.for_large_products().call_all(tasks))
