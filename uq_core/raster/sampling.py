"""Samples a scene's pixels in bounded memory, and reads scattered ones.

A *pixel index* is a pixel's number in reading order. Its hash is the pixel's *priority*: a sample
is the pixels of lowest priority, so it depends on the seed and not on the order of reading.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined, ranks_within, spans
from ..runtime.progress import Progress
from .usage import Usage
from .windows import TILE, Block, Readable, Window

MOST_PIXELS = 1_000_000
_MOST_VALUES = 16_000_000
_HASHED_AT_ONCE = 16_384
_GROWTH = 8


@dataclass(frozen=True, eq=False)
class Pool:
    """Sampled pixels in reading order, and the counts of the whole scene.

    Attributes:
        values: (bands, n).
        rows, columns: (n,).
    """

    values: Array
    rows: Array
    columns: Array
    usage: Usage

    @property
    def valid(self) -> int:
        return self.usage.valid


def hashed(numbers: Array, seed: int) -> Array:
    """A random-looking 64-bit number for each of these (SplitMix64)."""
    mixed = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for span in spans(len(mixed), _HASHED_AT_ONCE):
        part = mixed[span]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            part ^= part >> np.uint64(shift)
            part *= np.uint64(factor)
        part ^= part >> np.uint64(31)
    return mixed


class Reservoir:
    """A uniform sample of each stratum, in bounded memory.

    It takes as many pixels of one stratum as of another, while each lasts and up to its quota.
    """

    def __init__(
        self, capacity: int, seed: int, strata: int = 1, quotas: Array | None = None
    ) -> None:
        self._capacity, self._seed, self._quotas = capacity, seed, quotas
        self._room = capacity + capacity // 4 + 1
        self._held: dict[str, Array] = {}
        self._count = 0
        self._sizes = np.zeros(strata, np.int64)
        #: In each stratum, the lowest priority that has been turned away.
        self._cutoffs = np.full(strata, 2**64 - 1, np.uint64)

    def offer(self, pixel_index: Array, strata: Array | None = None, **attributes: Array) -> None:
        """Consider n pixels that no other call repeats, with their (..., n) attributes."""
        self.offer_lazily(
            pixel_index,
            strata,
            lambda chosen: {name: one.take(chosen, axis=-1) for name, one in attributes.items()},
        )

    def offer_lazily(
        self,
        pixel_index: Array,
        strata: Array | None,
        attributes_of: Callable[[Array], Mapping[str, Array]],
    ) -> None:
        """As `offer`, but attributes are worked out only for the pixels that may be kept."""
        priority = hashed(pixel_index, self._seed)
        places = {"pixel_index": pixel_index}
        if strata is not None:
            places["strata"] = strata
            self._sizes += np.bincount(strata, minlength=len(self._sizes))
        chosen = np.flatnonzero(priority < self._cutoffs[0 if strata is None else strata])
        while len(chosen) or not self._held:
            now, chosen = np.split(chosen, [self._room - self._count])
            self._append({name: one[now] for name, one in places.items()} | {**attributes_of(now)})
            if self._count == self._room:
                self._prune(self._capacity)
                cutoffs = self._cutoffs[0 if strata is None else strata[chosen]]
                chosen = chosen[priority[chosen] < cutoffs]

    def contents(self, most: int | None = None) -> dict[str, Array]:
        """The sample in reading order: its "pixel_index", any "strata", and each attribute.

        Pixels beyond `most` are dropped, also from later calls.
        """
        self._prune(self._capacity if most is None else min(most, self._capacity))
        self._keep(np.argsort(self._held["pixel_index"][: self._count], kind="stable"))
        return {name: values[..., : self._count] for name, values in self._held.items()}

    def weights(self) -> Array:
        """How many offered pixels each of the `contents` stands for, in a sample with strata."""
        strata = self._held["strata"][: self._count]
        weights = self._sizes[strata] / np.bincount(strata)[strata]
        # With more strata than places, some stand for others too.
        return weights * (self._sizes.sum() / (weights.sum() or 1))

    def _append(self, offered: Mapping[str, Array]) -> None:
        start, self._count = self._count, self._count + len(offered["pixel_index"])
        for name, values in offered.items():
            held = self._held.get(name, values[..., :0])
            kind = np.result_type(held, values)
            if held.shape[-1] < self._count or held.dtype != kind:
                room = min(self._room, _GROWTH * self._count)
                earlier, held = held, np.zeros((*values.shape[:-1], room), kind)
                held[..., :start] = earlier[..., :start]
            held[..., start : self._count] = values
            self._held[name] = held

    def _prune(self, count: int) -> None:
        if self._count <= count and self._quotas is None:
            return
        priority = hashed(self._held["pixel_index"][: self._count], self._seed)
        if "strata" not in self._held:
            self._cutoffs[0] = np.partition(priority, count)[count]
            self._keep(np.flatnonzero(priority < self._cutoffs[0]))
            return
        strata = self._held["strata"][: self._count]
        ranks = ranks_within(strata, priority)
        order = np.lexsort((priority, ranks))
        if self._quotas is not None:
            order = order[ranks[order] < self._quotas[strata[order]]]
        is_kept = np.zeros(self._count, bool)
        is_kept[order[:count]] = True
        np.minimum.at(self._cutoffs, strata[~is_kept], priority[~is_kept])
        self._keep(np.flatnonzero(is_kept))

    def _keep(self, order: Array) -> None:
        self._count = len(order)
        for values in self._held.values() if len(order) else ():
            for row in values.reshape(-1, values.shape[-1]):
                row[: self._count] = row[order]


def read_pool(
    scene: Readable, bands: int, seed: int, progress: Progress, most: int = MOST_PIXELS
) -> Pool:
    """Samples a scene in one pass. The sample depends on the seed, not on the files' layout."""
    bounds = scene.bounds
    reservoir = Reservoir(min(most, _MOST_VALUES // bands, bounds.area), seed)
    usage = Usage()
    for window in progress.through(scene.windows()):
        block = scene.read(window)
        reservoir.offer(block.pixel_index(bounds.width), values=block.values)
        usage.add(block)
    kept = reservoir.contents()
    rows, columns = np.divmod(kept["pixel_index"], bounds.width)
    return Pool(kept["values"], rows, columns, usage)


def windows_around(pixels: Array, window_cost: float = math.inf) -> dict[Window, Array]:
    """Windows that hold (n, 2) columns and rows, and the numbers of those in each.

    One lies around all the pixels of a tile, unless windows of one pixel each would cost less.
    `window_cost` is that of any window, in pixels.
    """
    across, down = (pixels // TILE).T
    tiles = down * (across.max(initial=0) + 1) + across
    order = np.argsort(tiles, kind="stable")
    groups: dict[Window, Array] = {}
    for own in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
        columns, rows = pixels[own, 0], pixels[own, 1]
        left, top = int(columns.min()), int(rows.min())
        box = Window(left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top)
        if box.area < window_cost * len(own):
            groups[box] = own
            continue
        for column, row in set(zip(columns.tolist(), rows.tolist())):
            groups[Window(column, row, 1, 1)] = own[(columns == column) & (rows == row)]
    return groups


def read_at(
    pixels: Array,
    read: Callable[[list[Window]], Iterable[tuple[Block, Mapping[str, Array]]]],
    window_cost: float = math.inf,
) -> tuple[Array, dict[str, Array]]:
    """Which of one or more (n, 2) pixels are valid, and what `read` gives for those, in order.

    `read` yields each window's block, and named (..., valid pixels) arrays.
    """
    groups, parts = windows_around(pixels, window_cost), []
    for (block, arrays), own in zip(read(list(groups)), groups.values()):
        column, row, width, _ = block.window
        places = (pixels[own, 1] - row) * width + pixels[own, 0] - column
        is_valid = block.valid.ravel()[places]
        if block.count < block.window.area:
            places = np.searchsorted(np.flatnonzero(block.valid), places)
        part = {name: one.take(places[is_valid], axis=-1) for name, one in arrays.items()}
        parts.append(part | {"number": own[is_valid]})
    found = joined(parts)
    is_found = np.zeros(len(pixels), bool)
    is_found[found["number"]] = True
    order = np.argsort(found.pop("number"), kind="stable")
    return is_found, {name: one.take(order, axis=-1) for name, one in found.items()}
