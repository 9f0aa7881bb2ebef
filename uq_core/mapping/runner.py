"""The one window runner: reads on this thread, computes on the workers, yields in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..arrays import Array, joined
from ..raster.windows import Block, Window
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.measures import measure
from ..stats.predictor import Predictor
from .source import Measures, MeasureSource, Reading, Task, tasks_of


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
    return Mapped(
        block, features[:, kept], {name: one[..., kept] for name, one in measures.items()}, core
    )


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
    for measures in workers.for_large_products().map(
        _run, pieces(), progress, area, lambda piece: piece.area
    ):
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
    tasks = tasks_of(partial(measure, predictor, tuple(names)), predictor, features)
    return joined(workers.for_large_products().call_all(tasks, progress))


def _run(piece: _Piece) -> Measures:
    return piece.task()
