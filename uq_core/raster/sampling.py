"""A uniform sample of a scene's valid pixels, in bounded memory.

A pixel's *serial* is its number in reading order.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, spans
from ..runtime.progress import Progress
from .windows import Readable

MOST_PIXELS = 1_000_000
_MOST_VALUES = 16_000_000
_CACHED_SERIALS = 16_384


@dataclass(frozen=True, eq=False)
class Pool:
    """Sampled pixels in reading order, and the counts of the whole scene.

    Attributes:
        values: (bands, n).
        rows, columns: (n,).
        valid: pixels that every source has.
        wanted: pixels in the area to analyse.
        missing: how many of the wanted each source lacks.
        gaps: how many of the wanted each band lacks.
    """

    values: Array
    rows: Array
    columns: Array
    valid: int
    wanted: int
    missing: tuple[int, ...]
    gaps: tuple[int, ...] = ()


def lottery(serials: Array, seed: int) -> Array:
    """A random-looking number for each serial (SplitMix64), whatever the order of reading."""
    mixed = serials.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for span in spans(len(mixed), _CACHED_SERIALS):
        part = mixed[span]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            part ^= part >> np.uint64(shift)
            part *= np.uint64(factor)
        part ^= part >> np.uint64(31)
    return mixed


class Reservoir:
    """Keeps the pixels with the lowest tickets. Its memory is taken once, and never grows."""

    def __init__(self, capacity: int, seed: int) -> None:
        self._capacity, self._seed = capacity, seed
        self._room = capacity + capacity // 4 + 1
        self._held: dict[str, Array] = {}
        self._count = 0
        self._cutoff = np.uint64(2**64 - 1)

    def offer(self, serials: Array, **attributes: Array) -> None:
        """Consider pixels that no other call repeats: their (n,) serials and (..., n) values."""
        offered = {"serials": serials, **attributes}
        self._held = self._held or {
            name: np.zeros((*values.shape[:-1], self._room), values.dtype)
            for name, values in offered.items()
        }
        tickets = lottery(serials, self._seed)
        chosen = np.flatnonzero(tickets <= self._cutoff)
        while len(chosen):
            now, chosen = np.split(chosen, [self._room - self._count])
            free = slice(self._count, self._count + len(now))
            for name, values in offered.items():
                held = self._held[name]
                self._held[name] = held = held.astype(np.result_type(held, values), copy=False)
                held[..., free] = values.take(now, axis=-1)
            self._count = free.stop
            if self._count == self._room:
                self._prune(self._capacity)
                chosen = chosen[tickets[chosen] <= self._cutoff]

    def contents(self, most: int | None = None) -> dict[str, Array]:
        """The "serials" in rising order, and each attribute. `most` thins them for good."""
        if self._count > (most or self._capacity):
            self._prune(most or self._capacity)
        self._keep(np.argsort(self._held["serials"][: self._count], kind="stable"))
        return {name: values[..., : self._count] for name, values in self._held.items()}

    def _prune(self, count: int) -> None:
        tickets = lottery(self._held["serials"][: self._count], self._seed)
        self._cutoff = np.partition(tickets, count - 1)[count - 1]
        self._keep(np.flatnonzero(tickets <= self._cutoff))

    def _keep(self, order: Array) -> None:
        self._count = len(order)
        for values in self._held.values():
            for row in values.reshape(-1, self._room):
                row[: self._count] = row[order]


def read_pool(
    scene: Readable, bands: int, seed: int, progress: Progress, most: int = MOST_PIXELS
) -> Pool:
    """One pass over the scene. The sample depends on the seed, not on the files' layout."""
    bounds = scene.bounds
    reservoir = Reservoir(min(most, _MOST_VALUES // bands, bounds.area), seed)
    reservoir.offer(np.empty(0, np.int64), values=np.empty((bands, 0), np.float32))
    counts: Array = np.zeros(1, np.int64)
    gaps = np.zeros(bands, np.int64)
    windows = scene.windows()
    for done, window in enumerate(windows, 1):
        block = scene.read(window)
        reservoir.offer(block.serials(bounds.width), values=block.values)
        counts = counts + np.array([block.count, block.wanted, *block.missing], np.int64)
        gaps += block.gaps
        progress.advance(done / len(windows))
    kept = reservoir.contents()
    valid, wanted, *missing = counts.tolist()
    rows, columns = np.divmod(kept["serials"], bounds.width)
    return Pool(kept["values"], rows, columns, valid, wanted, tuple(missing), tuple(gaps.tolist()))
