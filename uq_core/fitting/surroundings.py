"""Reads scattered pixels with their surroundings, as feature steps and smoothing need them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array, joined
from ..mapping.source import FeatureReader
from ..raster.windows import TILE, Window
from ..runtime.progress import Progress
from ..stats.smoothing import Leaning


def read_squares(
    source: FeatureReader, rows: Array, columns: Array, progress: Progress
) -> dict[str, Array]:
    """The `Patch.squares` around these valid pixels, in their order."""

    def read(box: Window, down: Array, across: Array) -> dict[str, Array]:
        return source.patch_of(box)[2].squares(down, across)

    return _by_tile(read, source.bounds, rows, columns, progress)


def features_at(source: FeatureReader, rows: Array, columns: Array, progress: Progress) -> Array:
    """(D, n) of these valid pixels, in their order and after the source's steps."""

    def read(box: Window, down: Array, across: Array) -> dict[str, Array]:
        block, features = source.features_of(box)
        return {"features": block.image(features, 0)[:, down, across]}

    return _by_tile(read, source.bounds, rows, columns, progress)["features"]


def _by_tile(
    read: Callable[[Window, Array, Array], dict[str, Array]],
    bounds: Window,
    rows: Array,
    columns: Array,
    progress: Progress,
) -> dict[str, Array]:
    tiles = rows // TILE * math.ceil(bounds.width / TILE) + columns // TILE
    order = np.argsort(tiles, kind="stable")
    batches = np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1)
    parts = []
    for done, own in enumerate(batches):
        progress.advance(done / len(batches))
        top, left = int(rows[own].min()), int(columns[own].min())
        box = Window(left, top, int(columns[own].max()) + 1 - left, int(rows[own].max()) + 1 - top)
        parts.append(read(box, rows[own] - top, columns[own] - left))
    return {name: values[..., np.argsort(order)] for name, values in joined(parts).items()}


def describe_leaning(leaning: Leaning | None) -> str:
    """For the log."""
    if leaning is None:
        return "Neighbours: none."
    total = leaning.own + leaning.near + leaning.wide
    return (
        f"Neighbours: a pixel counts for {leaning.own / total:.0%}, the 3 × 3 around it for "
        f"{leaning.near / total:.0%} and the 9 × 9 for {leaning.wide / total:.0%}."
    )
