"""Tells a white collar, or one of 65535, from cloud, snow or a roof that saturates the sensor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.progress import Progress
from ..sources import Stack
from ..windows import Window
from .collar import FEWEST_LEVELS, border_run, enclosed_zeros
from .markers import BRIGHT

_WHITE = 255.0
_BRIGHT_FILLS = (_WHITE, *BRIGHT)
_PROBED_LINES = 8
_LINE_PIECE = 1024
_MOST_ENCLOSED = 0.01


class BrightBorder(NamedTuple):
    """A value that every band has along the border, and whether it is surely a collar."""

    value: float
    is_fill: bool


def bright_border(stack: Stack, glimpses: list[Array], progress: Progress) -> BrightBorder | None:
    """A collar has a sharp edge and lies outside the data. Saturation fades, or is within."""
    corners = _corners(stack)
    pixels = np.hstack([corners, *(one.reshape(len(one), -1) for one in glimpses)])
    darkest = pixels.min(axis=0)
    value = float(np.fmax.reduce(pixels, axis=None))
    others = darkest[darkest < value]
    # Declared nodata in a corner may be a rim that reprojecting put around the collar.
    reaches_corner = not (darkest[: corners.shape[1]] < value).all()
    if value not in _BRIGHT_FILLS or not reaches_corner or len(np.unique(others)) < FEWEST_LEVELS:
        return None
    edges = _edges(stack, value, progress)
    if not edges:
        return None
    is_sharp = np.median(edges) < value - (value - np.median(others)) / 4
    # 8-bit pictures saturate often, and those pixels would be lost with the collar.
    may_be_data = value == _WHITE and _enclosed_share(glimpses) > _MOST_ENCLOSED
    return BrightBorder(value, bool(is_sharp and not may_be_data))


def _corners(stack: Stack) -> Array:
    _, _, width, height = stack.grid.bounds
    corners = [Window(column, row, 1, 1) for row in (0, height - 1) for column in (0, width - 1)]
    return np.hstack([stack.stored(place)[:, 0] for place in corners])


def _edges(stack: Stack, value: float, progress: Progress) -> list[float]:
    """The darkest band of the first pixel past each run of the value, walking in from a side."""
    _, _, width, height = stack.grid.bounds
    rows = [Window(0, row, width, 1) for row in _spread_over(height)]
    # Only for a collar above or below the data: a column decodes all of a striped file.
    columns = [Window(width // 2, 0, 1, height)]
    for lines in (rows, columns):
        edges, longest = [], 0
        for walk in _walks(stack, lines, progress):
            if run := int(np.argmax(walk < value)):
                edges.append(float(walk[run]))
                longest = max(longest, run)
        # A thin frame gives short runs, but on several lines.
        if longest >= border_run(stack) or len(edges) >= min(3, len(lines)):
            return edges
    return []


def _spread_over(length: int) -> list[int]:
    return np.linspace(0, length - 1, _PROBED_LINES).astype(int).tolist()


def _walks(stack: Stack, lines: list[Window], progress: Progress) -> Iterator[Array]:
    """Each line's darkest band from both ends, without its nodata."""
    for line in lines:
        pieces = []
        for piece in line.tiles(line.width, _LINE_PIECE):
            progress.advance(0)
            pieces.append(stack.stored(piece).min(axis=0).ravel())
            stack.release_cache()
        darkest = np.concatenate(pieces)
        if len(darkest := darkest[np.isfinite(darkest)]):
            yield from (darkest, darkest[::-1])


def _enclosed_share(glimpses: list[Array]) -> float:
    """White pixels with data on all four sides, as a share of the data."""
    below_white = [_WHITE - one.min(axis=0, keepdims=True) for one in glimpses]
    enclosed, _, area = enclosed_zeros(below_white, 0)
    return enclosed / max(1, area)
