"""Which pixels of a grid a sensor has, small enough to travel in a model. Needs no GDAL."""

from __future__ import annotations

import base64
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from .windows import TILE, Window

_ALL, _NONE = "all", "none"


@dataclass(frozen=True)
class Coverage:
    """For each tile, row by row: "all", "none", or its bits, compressed and in base64."""

    width: int
    height: int
    tiles: tuple[str, ...]

    def __post_init__(self) -> None:
        count = math.ceil(self.width / TILE) * math.ceil(self.height / TILE)
        require(0 < count == len(self.tiles), "A sensor's coverage does not fit its grid.")

    @classmethod
    def of(cls, bounds: Window, parts: Iterable[tuple[Window, Array]]) -> Coverage:
        """From windows of whole tiles that cover the bounds, each with where it is valid."""
        texts = {
            tile: _packed(valid[tile.slices_in(window)])
            for window, valid in parts
            for tile in window.tiles(TILE, TILE)
        }
        return cls(
            bounds.width, bounds.height, tuple(map(texts.__getitem__, bounds.tiles(TILE, TILE)))
        )

    def read(self, window: Window) -> Array:
        """(height, width)."""
        valid, bounds = np.zeros(window.shape, bool), Window(0, 0, self.width, self.height)
        left, top = window.column % TILE, window.row % TILE
        aligned = Window(
            window.column - left, window.row - top, window.width + left, window.height + top
        )
        for corner in aligned.within(bounds).tiles(TILE, TILE):
            tile = Window(corner.column, corner.row, TILE, TILE).within(bounds)
            text = self.tiles[tile.row // TILE * math.ceil(self.width / TILE) + tile.column // TILE]
            shared = tile.within(window)
            valid[shared.slices_in(window)] = _unpacked(text, tile)[shared.slices_in(tile)]
        return valid


def _packed(valid: Array) -> str:
    if valid.all() or not valid.any():
        return _ALL if valid.any() else _NONE
    return base64.b64encode(zlib.compress(np.packbits(valid).tobytes())).decode()


def _unpacked(text: str, tile: Window) -> Array:
    if text in (_ALL, _NONE):
        return np.full(tile.shape, text == _ALL)
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), TILE**2)
    except (ValueError, zlib.error):
        raise PixelUQError("A fused result is damaged. Run the algorithm again.") from None
    return np.unpackbits(np.frombuffer(data, np.uint8), count=tile.area).reshape(tile.shape) > 0
