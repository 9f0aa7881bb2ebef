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
from ..raster.sampling import read_at, windows_around
from ..raster.windows import Block, Readable, Window
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.draws import Pixels, count_of, features_of
from ..stats.features.scaling import Scaling
from ..stats.features.steps import Step, halo_of, stepped
from ..stats.measures import measure
from ..stats.predictor import Predictor, transform
from ..stats.smoothing import REACH, Patch
from ..stats.softening import Seen

Measures = dict[str, Array]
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
        """On the calling thread. Any window within the bounds will do."""


class FeatureReader:
    """A scene's pixels as a model takes them. Past its bounds is nodata, unless it is a cut-out."""

    def __init__(
        self, scene: Readable, scalings: Sequence[Scaling], steps: Sequence[Step] = ()
    ) -> None:
        self._scene, self._scalings, self._steps = scene, scalings, steps
        self.bounds = scene.bounds

    def scaled_of(self, window: Window) -> tuple[Block, Array]:
        """A window's valid pixels, and their (D, n) features before any step."""
        block = self._scene.read(window)
        return block, transform(self._scalings, block.values)

    def features_of(self, window: Window) -> tuple[Block, Array]:
        """The same after the steps."""
        if not self._steps:
            return self.scaled_of(window)
        block, _, patch = self._scaled_around(window, halo_of(self._steps))
        return block, _after(self._steps, patch).wanted_features

    def patch_of(self, window: Window) -> Patch:
        """The features after the steps, with all that smoothing looks at."""
        return _after(self._steps, self._scaled_around(window, halo_of(self._steps) + REACH)[2])

    def squares_at(self, rows: Array, columns: Array, progress: Progress) -> dict[str, Array]:
        """The `Patch.squares` around these valid pixels, in their order."""
        groups, found = windows_around(np.column_stack([columns, rows])), dict[str, Array]()
        for box, own in progress.through(list(groups.items())):
            squares = self.patch_of(box).squares(rows[own] - box.row, columns[own] - box.column)
            for name, values in squares.items():
                # Filled in place, as joining and sorting would hold them three times.
                if name not in found:
                    found[name] = np.empty((*values.shape[:-1], len(rows)), values.dtype)
                found[name][..., own] = values
        return found

    def features_at(self, rows: Array, columns: Array, progress: Progress) -> Array:
        """(D, n) of these valid pixels, in their order and after the steps."""

        def read(boxes: list[Window]) -> Iterator[tuple[Block, Measures]]:
            for block, features in map(self.features_of, progress.through(boxes)):
                yield block, {"features": features}

        return read_at(np.column_stack([columns, rows]), read)[1]["features"]

    def _scaled_around(self, window: Window, halo: int) -> tuple[Block, Array, Patch]:
        around = window.grown(halo)
        block, features = self.scaled_of(around.within(self.bounds))
        if self._scene.is_cut_out and block.window != around:
            # A subclass checks what it reads, and can do so only within the bounds.
            block, features = FeatureReader.scaled_of(self, around)
        rows, columns = block.window.slices_in(around)
        valid, wanted = np.zeros((2, *around.shape), bool)
        patch = Patch(np.zeros((len(features), *around.shape), np.float32), valid, wanted)
        patch.features[:, rows, columns] = block.image(features, 0)
        patch.valid[rows, columns] = block.valid
        inner = window.slices_in(around)
        patch.wanted[inner] = patch.valid[inner]
        return block.cropped(window), block.inside(window, features), patch


def _after(steps: Sequence[Step], patch: Patch) -> Patch:
    """The patch with the steps taken, less the rim that they looked at."""
    halo = halo_of(steps)
    rows, columns = (slice(halo, side - halo) for side in patch.valid.shape)
    patch = patch._replace(features=stepped(steps, patch.features, patch.valid))
    return Patch(*(image[..., rows, columns] for image in patch))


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
        partial(_measured, predictor, names, part, seen and seen.take(slice(start, stop)))
        for part, start, stop in zip(parts, ends, ends[1:])
    ]


def _measured(
    predictor: Predictor, names: Sequence[str], pixels: Pixels, seen: Seen | None
) -> Measures:
    """A patch has yet to take the steps."""
    if isinstance(pixels, Patch):
        pixels = _after(predictor.steps, pixels)
    return measure(predictor, names, pixels if predictor.smoothing else features_of(pixels), seen)


class Mapped(NamedTuple):
    """A window's valid pixels and their measures. `core` is the window without its halo."""

    block: Block
    features: Array
    measures: Measures
    core: Window


def part_of(mapped: Mapped, kept: Array) -> Mapped:
    """With only these of its (n,) valid pixels."""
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
    workers: Workers,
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
    for measures in workers.for_large_products().map(run, pieces(), progress, area, size):
        done.append(measures)
        if len(done) == len(waiting[0][0].tasks):
            reading, core = waiting.popleft()
            measures, done = joined(done), []
            yield Mapped(reading.block, reading.features, measures, core)


def run_pixels(
    predictor: Predictor,
    names: Iterable[str],
    features: Array,
    workers: Workers,
    progress: Progress,
) -> Measures:
    """The same for (D, n) features that are in memory."""
    tasks = _tasks(predictor, tuple(names), features)
    return joined(workers.for_large_products().call_all(tasks, progress))
