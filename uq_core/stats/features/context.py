"""A pixel's surroundings as features: their mean and their texture, in squares of three sizes.

Shapes: D features, A axes, an image of H × W pixels.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, require_shape
from ...parameters.settings import MOST_FEATURES
from ..products import product
from .steps import Step, principal_axes

#: Each is three times the last, so that a square's sum is that of nine smaller ones.
SIDES = (3, 9, 27)

_MOST_AXES = 6
# In standard units: the variance of a flat surface, whose logarithm would have no bound.
_LEAST_VARIANCE = 1e-3
_FEATURE_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class Surroundings(Step):
    """Keeps the features, and adds for each square the mean along each axis, and the texture.

    The texture is the logarithm of the standard deviation in the square, over all axes.

    Attributes:
        axes: (A, D) the features' leading principal axes.
    """

    axes: Array

    def __post_init__(self) -> None:
        require_shape("axes of the surroundings", self.axes, None, None)

    @property
    def halo(self) -> int:
        return SIDES[-1] // 2

    @property
    def inputs(self) -> int:
        return int(self.axes.shape[1])

    @property
    def floor(self) -> Array:
        return np.full(self.inputs + len(SIDES) * (len(self.axes) + 1), _FEATURE_FLOOR)

    def apply(self, features: Array, valid: Array) -> Array:
        count, axes = len(features), len(self.axes)
        made = np.empty((len(self.floor), *valid.shape), np.float32)
        made[:count] = features
        added = made[count:].reshape(len(SIDES), axes + 1, *valid.shape)
        planes = product(self.axes.astype(np.float32), features.reshape(count, -1))
        planes = planes.reshape(axes, *valid.shape)
        shares = [1 / np.maximum(one, 1) for one in _square_sums(valid.astype(np.float32))]
        for axis, plane in enumerate([*planes, np.einsum("ahw,ahw->hw", planes, planes)]):
            for square, share, sums in zip(added, shares, _square_sums(plane)):
                np.multiply(sums, share, out=square[axis])
        for square in added:
            variance = (square[-1] - np.einsum("ahw,ahw->hw", square[:-1], square[:-1])) / axes
            square[-1] = np.log(np.abs(variance) + _LEAST_VARIANCE) / 2
        return made


def surroundings_of(features: Array) -> Surroundings | None:
    """The step for a scene with these (D, n) features; None if they leave no room for more."""
    count = len(features)
    axes = min(count, _MOST_AXES, (MOST_FEATURES - count) // len(SIDES) - 1)
    if axes < 1:
        return None
    if axes == count:
        return Surroundings(np.eye(count))
    leading, _ = principal_axes(np.cov(features), axes)
    return Surroundings(leading / np.sqrt((leading @ features).var(axis=1).mean()))


def _square_sums(plane: Array) -> Iterator[Array]:
    """(H, W) for each of SIDES: four additions a pixel, where a filter would take dozens."""
    reach = SIDES[-1] // 2
    sums = np.pad(plane, reach)
    for side in SIDES:
        step = side // 3
        rows = sums[: -2 * step] + sums[step:-step]
        rows += sums[2 * step :]
        sums = rows[:, : -2 * step] + rows[:, step:-step]
        sums += rows[:, 2 * step :]
        reach -= step
        yield sums[reach : reach + plane.shape[0], reach : reach + plane.shape[1]]
