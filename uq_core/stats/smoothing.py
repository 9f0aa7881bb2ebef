"""Spatial smoothing: mixes each pixel's probabilities with its neighbours', within one draw.

A pixel's score becomes a weighted sum of three logarithms: of its own probability, and of that
probability summed over the 3 × 3 and the 9 × 9 pixels around it. The sums stop at nodata. They are
made of shifted additions in a fixed order, so no window or tile leaves a seam.

Shapes: D features, K categories, S members, an image of H × W pixels.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..errors import require
from ..runtime.workers import checkpoint

#: How far a pixel looks.
REACH = 4

# Mixtures give probabilities such as 1e-20, which no neighbours could outweigh. So a pixel's own
# evidence is taken to be wrong this often, in favour of the 3 × 3 around it.
_SLIP = 0.01
_VALUES_AT_ONCE = 100_000
_VALUES_PER_TILE = 1_000_000
_USUAL_TILE = 64 * 64
_MOST_VALUES = 16_000_000


class Patch(NamedTuple):
    """Pixels in their places. Those wanted are valid, and at least REACH from the edge."""

    features: Array  # (D, H, W); finite or not where it is not valid
    valid: Array  # (H, W)
    wanted: Array  # (H, W)

    @property
    def wanted_features(self) -> Array:
        """(D, wanted pixels)."""
        return self.features.reshape(len(self.features), -1).compress(self.wanted.ravel(), axis=1)

    def crop(self, rows: slice, columns: slice, halo: int = REACH) -> Patch:
        """A part of the patch, in which only pixels with their whole halo stay wanted."""
        wanted = np.zeros_like(self.wanted[rows, columns])
        inner = slice(halo, -halo), slice(halo, -halo)
        wanted[inner] = self.wanted[rows, columns][inner]
        return Patch(self.features[:, rows, columns], self.valid[rows, columns], wanted)

    def strips(self, height: int, halo: int = REACH) -> list[Patch]:
        """Parts of so many inner rows, each with the rows that those look at."""
        starts = range(0, len(self.valid) - 2 * halo, height)
        return [self.crop(slice(top, top + height + 2 * halo), slice(None), halo) for top in starts]

    @property
    def flat_features(self) -> Array:
        """(D, H × W), and 0 where it is not valid."""
        return np.where(self.valid, self.features, 0).reshape(len(self.features), -1)

    @classmethod
    def of_squares(cls, squares: Mapping[str, Array], chosen: Array | slice = slice(None)) -> Patch:
        """The chosen ones of some `squares`, one below the other."""

        def stacked(name: str) -> Array:
            *planes, height, width, count = (images := squares[name][..., chosen]).shape
            return np.moveaxis(images, -1, -3).reshape(*planes, count * height, width)

        return cls(*map(stacked, cls._fields))

    def squares(self, rows: Array, columns: Array, side: int = 1) -> dict[str, Array]:
        """Each field's (..., H, W, n) squares, which have these inner pixels at their top left."""
        steps = np.arange(side + 2 * REACH)
        down, across = rows + steps[:, None, None], columns + steps[:, None]
        inner = (steps >= REACH) & (steps < REACH + side)
        wanted = self.wanted[down, across] & (inner & inner[:, None])[..., None]
        return {
            "features": self.features[:, down, across],
            "valid": self.valid[down, across],
            "wanted": wanted,
        }

    def tiles(self, planes: int) -> Iterator[tuple[slice, slice]]:
        """The rows and columns of overlapping parts, each small enough for so many planes."""
        height, width = (side - 2 * REACH for side in self.valid.shape)
        # Small tiles stay in cache, but more of them is margin.
        area = max(_VALUES_PER_TILE // planes, min(_USUAL_TILE, _MOST_VALUES // planes), 16)
        rows = _even_spans(height, max(math.isqrt(area), area // width))
        return itertools.product(rows, _even_spans(width, area // (rows[0].stop - 2 * REACH)))


def _even_spans(length: int, longest: int) -> list[slice]:
    """Even slices of so many inner pixels, each with the halo that it looks at."""
    inner = spans(length, math.ceil(length / math.ceil(length / longest)))
    return [slice(span.start, span.stop + 2 * REACH) for span in inner]


@dataclass(frozen=True)
class Smoothing:
    """The weights of the three logarithms. If they add up to 1, a uniform area stays as it is."""

    own: float
    near: float
    wide: float

    def __post_init__(self) -> None:
        require(
            all(0 <= weight <= 10 for weight in (self.own, self.near, self.wide)),
            "The neighbours' weights are out of range.",
        )

    def times(self, factor: float) -> Smoothing:
        return Smoothing(factor * self.own, factor * self.near, factor * self.wide)

    def scores(self, probabilities: Array, valid: Array, wanted: Array) -> Array:
        """(K, S, n) at rising places in the (K, S, H × W) probabilities of an (H, W) image.

        They are log-odds against the first category, which spares its logarithms.
        """
        sums, weights = _Sums(valid), np.array([self.own, self.near, self.wide], np.float32)
        # Where most are wanted, taking those between them too is cheaper than picking them out.
        is_dense = 2 * len(wanted) > wanted[-1] - wanted[0]
        kept = slice(wanted[0], wanted[-1] + 1) if is_dense else wanted
        count, size, _ = probabilities.shape
        scores = np.zeros((count, size, len(wanted)), np.float32)
        for part in spans(size, max(1, _VALUES_AT_ONCE // valid.size)):
            checkpoint()
            first = sums.terms(probabilities[0, part], kept, bool(self.wide))
            for category in range(1, count):
                terms = sums.terms(probabilities[category, part], kept, bool(self.wide))
                odds = np.empty((len(terms), *terms[0].shape), np.float32)
                for term, reference, own in zip(terms, first, odds):
                    np.divide(term, reference, out=own)
                total = np.einsum("t,tsn->sn", weights[: len(odds)], np.log(odds, out=odds))
                scores[category, part] = total.take(wanted - wanted[0], 1) if is_dense else total
        return scores


ALONE = Smoothing(1.0, 0.0, 0.0)
NEAR = Smoothing(0.25, 0.75, 0.0)
WIDE = Smoothing(0.2, 0.3, 0.5)
#: By the number of the NEIGHBOURS choice.
SMOOTHINGS = (None, NEAR, WIDE)


class _Sums:
    """Sums over flattened planes. Within REACH of the image's edge they are meaningless."""

    def __init__(self, valid: Array) -> None:
        self._width = valid.shape[1]
        # Multiplying by 1 changes no bit, so a tile without gaps may skip the masks.
        self._valid = None if valid.all() else valid.ravel().astype(np.float32)
        #: By shift, where the way is clear ahead and behind.
        self._clear: dict[int, tuple[Array, Array]] = {}

    def terms(self, planes: Array, kept: Array | slice, with_wide: bool) -> list[Array]:
        """The kept pixels' own probabilities, and their near and wide sums. All are positive."""
        planes = planes if self._valid is None else planes * self._valid
        sums = [self._of_three(self._of_three(planes, 1, 1), self._width, 1)]
        if with_wide:
            sums.append(self._of_three(self._of_three(sums[0], 1, 3), self._width, 3))
        sums = [one[:, kept] for one in sums]
        terms = [planes[:, kept] + np.float32(_SLIP / 9) * sums[0], *sums]
        return terms if self._valid is None else [one + (1 - self._valid[kept]) for one in terms]

    def _of_three(self, planes: Array, stride: int, steps: int) -> Array:
        """Each pixel, plus those so many steps before and after it with no gap on the way."""
        shift, total = stride * steps, np.empty_like(planes)
        before = after = planes
        if self._valid is not None:
            if shift not in self._clear:
                ahead = np.prod(
                    [np.roll(self._valid, -step) for step in range(0, shift + 1, stride)], axis=0
                )
                self._clear[shift] = ahead, np.roll(ahead, shift)
            before, after = (planes * clear for clear in self._clear[shift])
        # All the planes as one line, which numpy adds fastest. Only their edges mix.
        line = total.reshape(-1)
        line[:shift] = planes.reshape(-1)[:shift]
        np.add(planes.reshape(-1)[shift:], before.reshape(-1)[:-shift], out=line[shift:])
        line[:-shift] += after.reshape(-1)[shift:]
        return total
