"""Reads scattered pixels with their surroundings, as feature steps and smoothing need them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..mapping.source import FeatureReader
from ..raster.sampling import read_at, windows_around
from ..raster.windows import Block, Window
from ..runtime.progress import Progress


def read_squares(
    source: FeatureReader, rows: Array, columns: Array, progress: Progress
) -> dict[str, Array]:
    """The `Patch.squares` around these valid pixels, in their order."""
    groups, found = windows_around(np.column_stack([columns, rows])), dict[str, Array]()
    for box, own in progress.through(list(groups.items())):
        squares = source.patch_of(box)[2].squares(rows[own] - box.row, columns[own] - box.column)
        for name, values in squares.items():
            # Filled in place, as joining and sorting would hold them three times.
            if name not in found:
                found[name] = np.empty((*values.shape[:-1], len(rows)), values.dtype)
            found[name][..., own] = values
    return found


def features_at(source: FeatureReader, rows: Array, columns: Array, progress: Progress) -> Array:
    """(D, n) of these valid pixels, in their order and after the source's steps."""

    def read(boxes: list[Window]) -> Iterator[tuple[Block, dict[str, Array]]]:
        for block, features in map(source.features_of, progress.through(boxes)):
            yield block, {"features": features}

    return read_at(np.column_stack([columns, rows]), read)[1]["features"]
