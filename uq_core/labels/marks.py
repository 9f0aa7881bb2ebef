"""Tells labels that a model has seen, without keeping them.

A mark is a hash of the place at the middle of a labelled feature. It is so short that one pixel
in 65,536 shares it, so a result that goes to a stranger does not give away where the plots are.
"""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Array
from ..raster.grid import Grid
from ..raster.sampling import hashed
from ..raster.spec import RasterLike
from ..raster.vector.shapes import PlacedShapes
from ..raster.vector.spec import Shapes
from .attributes import tidy

_MARKS = 2**16
_STEPS_PER_PIXEL = 16
# Beyond chance: by this many standard deviations, this many points, and this share of them.
_DEVIATIONS, _FEW_POINTS, _FEW_SHARE = 4, 2, 0.02


def marks_of(labels: Shapes | RasterLike, grid: Grid) -> Array | None:
    """One for each feature that has a label. A raster of labels has none."""
    if not isinstance(labels, Shapes):
        return None
    middles, sides = middles_of(labels, grid)
    labelled = np.array([bool(tidy(value)) for value in labels.values] or [True] * len(sides), bool)
    # By their coordinates, so that a model applied to the next tile does not see them there.
    corners = grid.to_map(np.array([[0.0, 0], [1, 0]]))
    step = math.dist(*corners) / _STEPS_PER_PIXEL
    places = np.floor(grid.to_map(middles[labelled & (sides > 0)] + 0.5) / step + 1 / math.pi)
    x, y = np.nan_to_num(places).astype(np.int64).T
    return (hashed(hashed(x, 0) ^ y.astype(np.uint64), 1) % np.uint64(_MARKS)).astype(np.uint16)


def count_seen(labels: Shapes, grid: Grid, seen: Array | None) -> int:
    """How many of these labels are among those seen; 0 if no more than chance would give."""
    marks = marks_of(labels, grid)
    if seen is None or marks is None:
        return 0
    count = int(np.isin(marks, seen).sum())
    chance = min(1, len(np.unique(seen)) * (1 / _MARKS + 1 / grid.bounds.area))
    expected = chance * len(marks)
    slack = _DEVIATIONS * math.sqrt(expected * (1 - chance)) + _FEW_POINTS + _FEW_SHARE * len(marks)
    return count if count > expected + slack else 0


def middles_of(shapes: Shapes, grid: Grid) -> tuple[Array, Array]:
    """Each feature's (n, 2) middle pixel, and its box's longer side: 0 if it has no geometry."""
    placed = PlacedShapes(shapes, grid)
    boxes = [placed.box(index) for index in range(len(shapes.geometries))]
    middles = [(box.column + box.width // 2, box.row + box.height // 2) for box in boxes]
    return np.array(middles, int).reshape(-1, 2), np.array([max(box.shape) for box in boxes], int)
