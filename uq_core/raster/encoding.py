"""How a raster's values are stored. Needs no GDAL."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Encoding:
    """A numpy type, a nodata value, and the red, green and blue of any class codes."""

    dtype: str = "float32"
    nodata: float = math.nan
    colours: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    is_picture: bool = False
