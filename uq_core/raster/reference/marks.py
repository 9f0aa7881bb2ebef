"""Tells labels that a model has seen, without keeping them."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ..given import RasterLike
from ..grid import Grid
from ..sampling import lottery
from .given import Shapes
from .shapes import PlacedShapes


def marks_of(labels: Shapes | RasterLike, grid: Grid) -> Array | None:
    """A short hash of the pixel at the middle of each feature. A raster of labels has none."""
    if not isinstance(labels, Shapes):
        return None
    placed = PlacedShapes(labels, grid)
    boxes = [placed.box(index) for index in placed.near(grid.bounds).tolist()]
    serials = [
        (box.row + box.height // 2) * grid.width + box.column + box.width // 2 for box in boxes
    ]
    return lottery(np.array(serials, np.int64), 0).astype(np.uint32)
