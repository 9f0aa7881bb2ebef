"""A uniform sample of a scene's valid pixels, in bounded memory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..progress import Progress
from .windows import Readable

MOST_PIXELS = 1_000_000
_MOST_VALUES = 16_000_000


@dataclass(frozen=True, eq=False)
class Pool:
    """Sampled pixels in reading order, and the counts of the whole scene.

    Attributes:
        values: (bands, n).
        rows, columns: (n,).
        valid: pixels that every source has.
        wanted: pixels in the area to analyse.
        missing: how many of the wanted each source lacks.
    """

    values: Array
    rows: Array
    columns: Array
    valid: int
    wanted: int
    missing: tuple[int, ...]


def lottery(places: Array, seed: int) -> Array:
    """A random-looking number for each place (SplitMix64), whatever the order of reading."""
    mixed = places.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


class Reservoir:
    """Keeps the columns with the lowest tickets. Its memory is taken once, and never grows."""

    def __init__(self, capacity: int, rows: int, seed: int) -> None:
        self._capacity, self._seed = capacity, seed
        room = capacity + capacity // 4 + 1
        self._places = np.empty(room, np.int64)
        self._values = np.empty((rows, room))
        self._count = 0
        self._cutoff = np.uint64(2**64 - 1)

    def offer(self, places: Array, values: Array) -> None:
        """Consider (rows, n) values, from (n,) places that no other call repeats."""
        tickets = lottery(places, self._seed)
        chosen = np.flatnonzero(tickets <= self._cutoff)
        while len(chosen):
            now, chosen = np.split(chosen, [len(self._places) - self._count])
            free = slice(self._count, self._count + len(now))
            self._places[free], self._values[:, free] = places[now], values.take(now, axis=1)
            self._count = free.stop
            if self._count == len(self._places):
                self._prune()
                chosen = chosen[tickets[chosen] <= self._cutoff]

    def contents(self) -> tuple[Array, Array]:
        """The places in rising order, and their values."""
        if self._count > self._capacity:
            self._prune()
        self._keep(np.argsort(self._places[: self._count], kind="stable"))
        return self._places[: self._count], self._values[:, : self._count]

    def _prune(self) -> None:
        tickets = lottery(self._places[: self._count], self._seed)
        self._cutoff = np.partition(tickets, self._capacity - 1)[self._capacity - 1]
        self._keep(np.flatnonzero(tickets <= self._cutoff))

    def _keep(self, order: Array) -> None:
        self._count = len(order)
        for row in (self._places, *self._values):
            row[: self._count] = row[order]


def read_pool(
    scene: Readable, bands: int, seed: int, progress: Progress, most: int = MOST_PIXELS
) -> Pool:
    """One pass over the scene. The sample depends on the seed, not on the files' layout."""
    bounds = scene.bounds
    reservoir = Reservoir(min(most, _MOST_VALUES // bands, bounds.area), bands, seed)
    counts: Array = np.zeros(1, np.int64)
    windows = scene.windows()
    for done, window in enumerate(windows, 1):
        block = scene.read(window)
        rows, columns = block.positions()
        reservoir.offer(rows * bounds.width + columns, block.values)
        counts = counts + np.array([len(rows), block.wanted, *block.missing], np.int64)
        progress.advance(done / len(windows))
    places, values = reservoir.contents()
    valid, wanted, *missing = counts.tolist()
    return Pool(values, *np.divmod(places, bounds.width), valid, wanted, tuple(missing))
