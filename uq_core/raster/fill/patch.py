"""The pixels of a miniature that have one value in every band, and how they lie to the data."""

from __future__ import annotations

import numpy as np

from ...arrays import Array, lazy

#: Data with fewer values are a mask or a drawing, in which everything is flat.
FEWEST_LEVELS = 8
FEWEST_PIXELS = 16

_SAMPLE = 20_000
_FEWEST_STEPS = 4
_COLLAR_SHARE, _LONGEST_SHADOW = 0.24, 240


class Patch:
    def __init__(self, bands: Array, value: float) -> None:
        """`bands` are (bands, height, width), NaN where there is nothing."""
        self.bands, self.value = bands, value
        self.valid = np.asarray(np.isfinite(bands).all(axis=0))
        self.flat = (bands == value).all(axis=0)
        self.data = self.valid & ~self.flat
        self.count = int(np.count_nonzero(self.flat))

    @lazy
    def gap(self) -> float:
        """How near the data come to the value, as a share of their usual distance from it."""
        steps = np.diff(np.unique(self._offsets))
        if len(steps) < FEWEST_LEVELS:
            return 0.0
        if np.quantile(self._offsets.max(axis=0), 0.001) < _FEWEST_STEPS * steps.min():
            return 0.0
        return float(np.quantile(self._distances(self._offsets), 0.001))

    @lazy
    def inside(self) -> float:
        """The flat pixels that have data on all four sides, as a share of them and the data."""
        between = int(np.count_nonzero(self.flat & enclosed(self.data)))
        return between / max(1, between + int(np.count_nonzero(self.data)))

    @lazy
    def step(self) -> float:
        """As `gap`, for the data along its edge. It is small where a shore or a cloud fades."""
        edge = self._offsets_at(around(self.flat, 1) & self.data)
        if not edge.size or len(np.unique(self._offsets)) < FEWEST_LEVELS:
            return 0.0
        return float(np.median(self._distances(edge)))

    @lazy
    def lines_the_border(self) -> bool:
        """Whether it takes a whole side, or more of the border than a roof in a corner would."""
        sides = borders(self.flat, self.valid)
        border = np.concatenate(sides)
        least = _COLLAR_SHARE * len(border)
        if self.value == 0:  # the usual fill, and a rare colour
            least = min(least / 2, _LONGEST_SHADOW)
        if self._cuts_a_corner():
            least /= 2
        is_a_side = any(len(side) >= FEWEST_PIXELS and side.all() for side in sides)
        return bool(self.count and (is_a_side or border.sum() >= least))

    def crosses(self) -> bool:
        """Whether it runs from one side to the other, as a scanner's stripe does."""
        from scipy.ndimage import label

        pieces = label(self.flat, np.ones((3, 3)))[0]
        return any(np.intersect1d(one[0], one[-1]).any() for one in (pieces, pieces.T))

    def _cuts_a_corner(self) -> bool:
        """Whether it is a wedge, as beside a tilted scene, and not a box."""
        for flat in (self.flat, self.flat[::-1], self.flat[:, ::-1], self.flat[::-1, ::-1]):
            down, across = np.argmin(flat[:, 0]), np.argmin(flat[0])
            if down * across >= FEWEST_PIXELS and 0.3 < flat[:down, :across].mean() < 0.7:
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


def enclosed(data: Array) -> Array:
    """Where there are data to the left and right, above and below."""
    within = np.ones(data.shape, bool)
    for axis in (0, 1):
        within &= np.logical_or.accumulate(data, axis)
        within &= np.flip(np.logical_or.accumulate(np.flip(data, axis), axis), axis)
    return within


def around(where: Array, pixels: int) -> Array:
    from scipy.ndimage import maximum_filter

    return np.asarray(maximum_filter(where, 2 * pixels + 1))


def thinned(values: Array, most: int = _SAMPLE) -> Array:
    return values[:: 1 + len(values) // most]
