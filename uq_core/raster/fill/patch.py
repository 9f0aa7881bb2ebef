"""The pixels of a miniature that have one value in every band, and how they lie to the data."""

from __future__ import annotations

from functools import reduce
from operator import or_

import numpy as np

from ...arrays import Array, lazy

#: Data with fewer values are a mask or a drawing, in which everything is flat.
FEWEST_LEVELS = 8
FEWEST_PIXELS = 16
#: Values this near to a flat area's, as a share of their usual distance from it, are like it.
NEAR = 0.15
FEW = 0.02

_SAMPLE = 20_000
_FEWEST_STEPS = 4
_LARGE_PIXELS = 500
# Resampling blends fill into this many pixels beside it.
_FRINGE = 2
_STEP_TO_BLACK, _STEP_TO_WHITE = 0.4, 0.55
_MOST_RAGGED = 0.1
_COLLAR_SHARE, _LONGEST_SHADOW = 0.24, 240


class FlatArea:
    def __init__(self, bands: Array, value: float) -> None:
        """`bands` are (bands, height, width), NaN where there is nothing."""
        self.bands, self.value = bands, value
        self.valid = np.asarray(np.isfinite(bands).all(axis=0))
        self.flat = (bands == value).all(axis=0)
        self.data = self.valid & ~self.flat
        self.count = int(np.count_nonzero(self.flat))
        self._clear = self.data & ~around(self.flat, _FRINGE) if self.count else self.data
        self._least_step = _STEP_TO_WHITE if value else _STEP_TO_BLACK

    @lazy
    def is_solid(self) -> bool:
        """Whether it is more than scattered pixels."""
        return self.count > 0 and int(np.count_nonzero(~around(~self.flat, 1))) >= FEWEST_PIXELS

    @lazy
    def _pieces(self) -> Array:
        if self.count < min(_LARGE_PIXELS, *self.flat.shape):  # too few for a hole or a stripe
            return np.zeros(self.flat.shape, int)
        from scipy.ndimage import label  # which is slow to import

        return label(self.flat, np.ones((3, 3)))[0]

    @lazy
    def _large(self) -> Array:
        """Its pieces that are larger than a shadow."""
        is_large = np.bincount(self._pieces.ravel()) >= _LARGE_PIXELS
        return is_large[self._pieces] & (self._pieces > 0)

    @lazy
    def gap(self) -> float:
        """How near the data come to the value, as a share of their usual distance from it."""
        has_fringe = self._large.any() and self.is_smooth and self._clear.any()
        offsets = self._offsets_at(self._clear) if has_fringe else self._offsets
        steps = np.diff(np.unique(self._offsets))
        if len(steps) < FEWEST_LEVELS:
            return 0.0
        is_near = np.quantile(offsets.max(axis=0), 0.001) < _FEWEST_STEPS * steps.min()
        return 0.0 if is_near else float(np.quantile(self._distances(offsets), 0.001))

    @lazy
    def level(self) -> Array:
        """Some values of the first band, clear of the patch. None of a mask or a drawing."""
        values = thinned(self.bands[0][self._clear])
        return values if len(np.unique(values)) >= FEWEST_LEVELS else values[:0]

    @lazy
    def inside(self) -> float:
        """The flat pixels that have data on all four sides, as a share of them and the data."""
        between = int(np.count_nonzero(self._enclosed))
        return between / max(1, between + int(np.count_nonzero(self.data)))

    @lazy
    def _enclosed(self) -> Array:
        within = self.flat.copy()
        for axis in (0, 1):
            within &= np.logical_or.accumulate(self.data, axis)
            within &= np.flip(np.logical_or.accumulate(np.flip(self.data, axis), axis), axis)
        return within

    @lazy
    def is_crisp(self) -> bool:
        """Whether it has a plain, sharp outline. Shadows and bare ground are ragged, or fade."""
        return self.is_smooth and self.step > self._least_step

    @lazy
    def has_holes(self) -> bool:
        return bool((self._large & self._enclosed).any()) and self.is_crisp

    @lazy
    def has_stripes(self) -> bool:
        """Whether a piece runs from one side to the other, and no ground is nearly as dark."""
        ways = (self._pieces, self._pieces.T)
        return any(np.intersect1d(one[0], one[-1]).any() for one in ways) and self.gap > NEAR

    @lazy
    def surrounds(self) -> bool:
        """Whether it lies along the border, and hardly anywhere among the data."""
        return self.lines_the_border and self.inside <= FEW

    @lazy
    def is_collar(self) -> bool:
        return self.surrounds and self.step > self._least_step

    @lazy
    def lines_the_border(self) -> bool:
        if self.count < FEWEST_PIXELS:
            return False
        sides = borders(self.flat, self.valid)
        border = np.concatenate(sides)
        least = _COLLAR_SHARE * len(border)
        if self.value == 0:  # the usual fill, and a rare colour
            least = min(least / 2, _LONGEST_SHADOW)
        is_a_side = any(len(side) >= FEWEST_PIXELS and side.all() for side in sides)
        return bool(is_a_side or border.sum() >= least or self._cuts_a_corner())

    @lazy
    def is_slanted(self) -> bool:
        """Whether it cuts across the image as a swath's edge does, and a field's outline not."""
        rows, columns = self.data.any(axis=1), self.data.any(axis=0)
        is_across = max(rows.mean(), columns.mean()) > 0.8
        is_deep = self.flat[rows][:, columns].mean() > FEW or self._cuts_a_corner()
        return bool(is_across and is_deep and self.is_smooth)

    @lazy
    def step(self) -> float:
        """As `gap`, for the usual pixel just past the fringe of its main pieces."""
        fringe = 1 if self.value else _FRINGE  # a cloud fades to white within a few pixels
        ring = around(self._main, fringe + 1) & ~around(self._main, fringe)
        edge = self._offsets_at(self.data & ring)
        if not edge.size or len(np.unique(self._offsets)) < FEWEST_LEVELS:
            return 0.0
        return float(np.median(self._distances(edge)))

    @lazy
    def _main(self) -> Array:
        return self._large if self._large.any() else self.flat

    @lazy
    def is_smooth(self) -> bool:
        """Whether its outline is plain. Clipped shadows and bare ground have a ragged one."""
        main = np.pad(self._main | (~self.valid & around(self._main, 2)), 2, "edge")
        opened = around(~around(~main, 1), 1)
        changed = (~around(~around(opened, 1), 1) != main)[2:-2, 2:-2] & self.valid
        outline = np.count_nonzero(around(self._main, 1) & self.data)
        return bool(np.count_nonzero(changed) < _MOST_RAGGED * outline)

    def _cuts_a_corner(self) -> bool:
        """Whether it is a wedge, as beside a tilted scene, and not a box."""
        for flat in (self.flat, self.flat[::-1], self.flat[:, ::-1], self.flat[::-1, ::-1]):
            down, across = np.argmin(flat[:, 0]), np.argmin(flat[0])
            if down * across >= _LARGE_PIXELS / 2 and 0.4 < flat[:down, :across].mean() < 0.6:
                return True
        return False

    @lazy
    def _offsets(self) -> Array:
        return self._offsets_at(self.data)

    def _offsets_at(self, where: Array) -> Array:
        pixels = thinned(np.flatnonzero(where), _SAMPLE // min(10, len(self.bands)))
        return np.abs(self.bands.reshape(len(self.bands), -1)[:, pixels] - float(self.value))

    def _distances(self, offsets: Array) -> Array:
        """(n,) in the band where each is furthest, so that no band's unit matters."""
        usual = self._offsets.mean(axis=1, keepdims=True)
        return (offsets / np.where(usual > 0, usual, 1)).max(axis=0)


def borders(image: Array, valid: Array) -> list[Array]:
    """The first valid pixels from each side. Reprojecting puts nodata around a scene's border."""
    found = []
    for values, has in ((image, valid), (image.T, valid.T)):
        lines = np.flatnonzero(has.any(axis=1))
        for step in (1, -1):
            found.append(values[:, ::step][lines, has[:, ::step].argmax(axis=1)[lines]])
    return found


def around(where: Array, pixels: int) -> Array:
    for _ in range(2):  # rows, then columns
        padded = np.pad(where, ((pixels, pixels), (0, 0)))
        where = reduce(or_, (padded[one : one + len(where)] for one in range(2 * pixels + 1))).T
    return where


def thinned(values: Array, most: int = _SAMPLE) -> Array:
    return values[:: 1 + len(values) // most]
