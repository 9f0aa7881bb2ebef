"""How each raster is coloured, in QGIS and in figures alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

import numpy as np

from ..arrays import Array
from ..raster.encoding import Encoding
from .palette import to_rgb
from .subject import Legend

MAGMA = tuple("#000004 #1d1147 #51127c #832681 #b73779 #e75263 #fc8961 #fec488 #fcfdbf".split())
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
