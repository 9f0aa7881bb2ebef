"""A small picture of a raster's values, to judge it by without reading it whole."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from .windows import Window

_MOST_VALUES, _PIECES, _PIECE_SIDE = 4_000_000, 5, 128


def miniature(read: Callable[[Window], Array], area: Window, bands: int) -> Array:
    """A small area whole; else pieces from its corners, sides and middle, pushed together."""
    side = min(_PIECE_SIDE, int((_MOST_VALUES / bands) ** 0.5 / _PIECES))

    def pieces(start: int, length: int) -> list[tuple[int, int]]:
        if length <= _PIECES * side:
            return [(start, length)]
        return [(start + int(one), side) for one in np.linspace(0, length - side, _PIECES)]

    columns = pieces(area.column, area.width)
    return np.block(
        [
            [read(Window(column, row, width, height)) for column, width in columns]
            for row, height in pieces(area.row, area.height)
        ]
    )
