"""Which pixels of a grid a sensor has, small enough to travel in a model. Needs no GDAL."""

from __future__ import annotations

import base64
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from .windows import TILE, Window

_ALL, _NONE = "all", "none"


@dataclass(frozen=True)
class Coverage:
    """A sensor's valid mask. Each tile is "all", "none", or its bits, compressed and in base64."""

    width: int
    height: int
    tiles: tuple[str, ...]

    def __post_init__(self) -> None:
        count = math.ceil(self.width / TILE) * math.ceil(self.height / TILE)
        require(0 < count == len(self.tiles), "A sensor's coverage does not fit its grid.")

    @classmethod
    def of(cls, bounds: Window, tiles: Mapping[Window, str]) -> Coverage:
        """Joins the `packed_tiles` of windows that cover the bounds."""
        return cls(
            bounds.width, bounds.height, tuple(tiles[one] for one in bounds.tiles(TILE, TILE))
        )

    def read(self, window: Window) -> Array:
        """(height, width)."""
        valid, bounds = np.zeros(window.shape, bool), Window(0, 0, self.width, self.height)
        for tile in bounds.tiles_under(window, TILE, TILE):
            text = self.tiles[tile.row // TILE * math.ceil(self.width / TILE) + tile.column // TILE]
            shared = tile.within(window)
            valid[shared.slices_in(window)] = _unpacked(text, tile)[shared.slices_in(tile)]
        return valid


def packed_tiles(window: Window, valid: Array) -> dict[Window, str]:
    """The packed mask of each tile in a window of whole tiles."""
    return {tile: _packed(valid[tile.slices_in(window)]) for tile in window.tiles(TILE, TILE)}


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
