"""Labelled pixels, and a sample of them in which a huge polygon leaves room for the small ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, joined
from ..raster.sampling import lottery
from ..raster.scene import Scene
from ..raster.windows import TILE, Block, Window
from ..runtime.progress import Progress
from .base import Labels


def labelled_pixels(
    scene: Scene, labels: Labels, progress: Progress
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Window by window, the valid ones' serials, labels, owners and (bands, n) values."""
    windows = scene.windows()
    for done, window in enumerate(windows):
        progress.advance(done / len(windows))
        found = labels.read(window)
        rows, columns = np.divmod(found.places, window.width)
        rows, columns = rows + window.row, columns + window.column
        # Only around the labels of each tile: the image may be large, and far away.
        tiles = rows // TILE + columns // TILE
        kept, bands = [], []
        for tile in np.flatnonzero(np.bincount(tiles)):
            own = np.flatnonzero(tiles == tile)
            block, places = _around(scene, rows[own], columns[own])
            is_valid = block.valid.ravel()[places]
            if block.count < block.window.area:
                places = np.searchsorted(np.flatnonzero(block.valid), places)
            kept.append(own[is_valid])
            bands.append(block.values[:, places[is_valid]])
        if kept:
            own = np.concatenate(kept)
            serials = rows[own] * scene.bounds.width + columns[own]
            yield serials, found.values[own], found.owners[own], np.concatenate(bands, axis=1)


def _around(scene: Scene, rows: Array, columns: Array) -> tuple[Block, Array]:
    """The smallest block that holds these pixels, and their numbers in its window."""
    top, left = int(rows.min()), int(columns.min())
    box = Window(left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top)
    return scene.read(box), (rows - top) * box.width + columns - left


class FairSample:
    """Takes as many pixels of one stratum as of another, while each lasts, in bounded memory.

    Within a stratum it is uniform. It depends on the seed, and not on the order of reading.
    """

    def __init__(self, capacity: int, strata: int, seed: int) -> None:
        self._capacity, self._seed = capacity, seed
        self._held: list[dict[str, Array]] = []
        self._count = 0
        self._sizes = np.zeros(strata, np.int64)
        #: In each stratum, the lowest ticket that has been turned away.
        self._cutoffs = np.full(strata, 2**64 - 1, np.uint64)

    def candidates(self, serials: Array, strata: Array) -> Array:
        """Count these pixels, which no other call repeats, and say which may yet be kept."""
        self._sizes += np.bincount(strata, minlength=len(self._sizes))
        return lottery(serials, self._seed) < self._cutoffs[strata]

    def add(self, serials: Array, strata: Array, **attributes: Array) -> None:
        """Take candidates, with their (..., n) attributes."""
        self._held.append({"serials": serials, "strata": strata, **attributes})
        self._count += len(serials)
        if self._count > 2 * self._capacity:
            self._thin(self._capacity)

    def contents(self, most: int) -> dict[str, Array]:
        """What was added, thinned for good, with "weights": how many pixels each stands for."""
        kept = self._thin(min(most, self._capacity))
        weights = self._sizes[kept["strata"]] / np.bincount(kept["strata"])[kept["strata"]]
        # With more strata than places, some stand for others too.
        return {**kept, "weights": weights * (self._sizes.sum() / (weights.sum() or 1))}

    def _thin(self, count: int) -> dict[str, Array]:
        held = joined(self._held)
        tickets, strata = lottery(held["serials"], self._seed), held["strata"]
        by_ticket = np.argsort(tickets)
        order = by_ticket[np.argsort(strata[by_ticket], kind="stable")]
        ranks = np.empty(len(order), int)
        ranks[order] = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
        kept, dropped = np.split(by_ticket[np.argsort(ranks[by_ticket], kind="stable")], [count])
        lowest = dropped[np.unique(strata[dropped], return_index=True)[1]]
        self._cutoffs[strata[lowest]] = np.minimum(self._cutoffs[strata[lowest]], tickets[lowest])
        self._held = [{name: values[..., kept] for name, values in held.items()}]
        self._count = len(kept)
        return self._held[0]
