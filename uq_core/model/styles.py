"""How each raster is coloured, in QGIS and in figures alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

import numpy as np

from ..arrays import Array
from ..raster.encoding import Encoding
from .palette import to_rgb
from .subject import Legend

# Magma at each share's power of 0.6. Even a tie of two categories in eight has only a third of the
# greatest entropy, and on the plain ramp a map's real doubts are all but black.
MAGMA = tuple(
    "#000004 #36106b #5f187f #7e2482 #9b2e7f #b5367a #cd4071 #e04c67 #ef5d5e #f8745c #fc8a62 "
    "#fe9f6d #feb47b #fec88c #fdda9c #fcecae #fcfdbf".split()
)
VIRIDIS = tuple("#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725".split())
CIVIDIS = tuple("#00224e #1a386f #434e6c #61656f #7d7c78 #9b9476 #bcae6c #dec958 #fee838".split())
DIVERGING = tuple("#2d004b #5f3a91 #9990bf #cfcfe5 #f7f7f6 #fed59f #ee9b39 #bd6109 #7f3b08".split())


@dataclass(frozen=True)
class Ramp:
    """Colours spread evenly from low to high. Of several bands, it shows the first."""

    encoding = Encoding()

    colours: tuple[str, ...]
    low: float
    high: float
    unit: str = ""


@dataclass(frozen=True)
class Picture:
    """Red, green, blue and alpha, shown as they are."""

    encoding = Encoding("uint8", 0, is_picture=True)


Style = Union[Legend, Ramp, Picture]


def ramp_colours(ramp: Ramp, values: Array) -> Array:
    """(...) values -> (..., 3) bytes."""
    stops = np.linspace(ramp.low, ramp.high, len(ramp.colours))
    channels = [np.interp(np.nan_to_num(values), stops, one) for one in to_rgb(ramp.colours).T]
    return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


def fade_to_white(colours: Array, doubt: Array) -> Array:
    """(..., 3) colour bytes, whiter as the (...) doubt goes from 0 to 1."""
    share = np.clip(doubt, 0, 1)[..., None]
    return np.rint(colours + (255 - colours) * share).astype(np.uint8)
