"""What a job reads, as plain values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import require
from ..parameters import declare
from ..parameters.lists import as_list, value_ranges
from .given import Raster, RasterLike, as_raster
from .reference.given import Shapes

MOST_BANDS = 1024


@dataclass(frozen=True)
class Inputs:
    """Each field is the parameter with that name in capitals; `image` is INPUT.

    `extent` is (xmin, ymin, xmax, ymax) in the image's CRS. Lists of values may be given as text,
    such as "3, 8-10".
    """

    image: RasterLike
    more_bands: Sequence[RasterLike] = ()
    added: Sequence[RasterLike] = ()
    bands: Sequence[int] = ()
    added_bands: Sequence[int] = ()
    mask: Shapes | None = None
    extent: tuple[float, float, float, float] | None = None
    mask_raster: RasterLike | None = None
    mask_values: str | Sequence[float] = declare(
        (), "Quality values to leave out", "Values or ranges. For SCL: 3,8,9,10."
    )
    nodata: str | Sequence[float] = declare(
        (), "Further nodata values of the image", "Stored values or ranges, such as 0,65535."
    )
    added_nodata: str | Sequence[float] = declare(
        (), "Further nodata values of added sources", "Stored values or ranges."
    )
    detect_fill: bool = declare(
        True,
        "Detect undeclared fill",
        "Leaves out a black or white collar, and values such as -9999 far below all others.",
    )

    def __post_init__(self) -> None:
        for name in ("more_bands", "added"):
            if isinstance(getattr(self, name), (Raster, str, os.PathLike)):
                object.__setattr__(self, name, (getattr(self, name),))
        require(
            self.mask is None or isinstance(self.mask, Shapes),
            "Give the mask as read_shapes(path).",
        )
        box = self.extent or (0, 0, 0, 0)
        require(
            not isinstance(box, str) and len(box) == 4 and box[0] <= box[2] and box[1] <= box[3],
            "Give the extent as the numbers (xmin, ymin, xmax, ymax).",
        )
        has_values = bool(value_ranges(self.mask_values, "MASK_VALUES"))
        require(
            has_values or self.mask_raster is None,
            "MASK_RASTER needs MASK_VALUES: the values to leave out, such as 3,8,9,10.",
        )
        require(
            self.mask_raster is not None or not has_values,
            "MASK_VALUES needs MASK_RASTER: the quality layer that holds those values.",
        )

    @property
    def rasters(self) -> list[Raster]:
        """The files of all sources."""
        return [as_raster(raster) for raster in (self.image, *self.more_bands, *self.added)]

    def described(self) -> tuple[tuple[str, str], ...]:
        """(parameter, value) of all that was set, with no path in it."""
        rasters = {
            "INPUT": [self.image],
            "MORE_BANDS": self.more_bands,
            "ADDED": self.added,
            "MASK_RASTER": [self.mask_raster] if self.mask_raster else [],
        }
        values: dict[str, Sequence[object]] = {
            name: [as_raster(raster).label for raster in given] for name, given in rasters.items()
        }
        values["MASK"] = [Raster("", self.mask.name).label] if self.mask else []
        for name in ("bands", "added_bands", "extent", "mask_values", "nodata", "added_nodata"):
            value = getattr(self, name)
            values[name.upper()] = [value] if isinstance(value, str) else as_list(value)
        values["DETECT_FILL"] = [self.detect_fill]
        texts = ((name, ", ".join(map(str, items))) for name, items in values.items())
        return tuple((name, text) for name, text in texts if text)


def as_inputs(inputs: Inputs | RasterLike) -> Inputs:
    return inputs if isinstance(inputs, Inputs) else Inputs(inputs)


@dataclass(frozen=True)
class Fill:
    """A source's rule for fill that its files do not declare, on the stored values.

    Attributes:
        ranges: (band, lowest, highest) that are nodata; bands count from 0 through the source.
        all_zero: whether a pixel that is 0 in every band is nodata.
        zero_bands: bands in which any 0 is nodata.
        empty: bands with no value at all, which are not read.
        bright: values, such as white, that are nodata where every band has them.
    """

    ranges: tuple[tuple[int, float, float], ...] = ()
    all_zero: bool = False
    zero_bands: tuple[int, ...] = ()
    empty: tuple[int, ...] = ()
    bright: tuple[float, ...] = ()

    def __or__(self, other: Fill) -> Fill:
        """Fill by either rule."""
        return Fill(
            tuple(dict.fromkeys(self.ranges + other.ranges)),
            self.all_zero or other.all_zero,
            tuple(sorted({*self.zero_bands, *other.zero_bands})),
            tuple(sorted({*self.empty, *other.empty})),
            tuple(sorted({*self.bright, *other.bright})),
        )


@dataclass(frozen=True)
class Source:
    """One sensor's bands, as a model remembers them.

    Attributes:
        bands: what to call each.
        descriptions: each one's description in its file, or empty.
    """

    name: str
    bands: tuple[str, ...]
    descriptions: tuple[str, ...]
    fill: Fill = field(default_factory=Fill)

    def __post_init__(self) -> None:
        count = len(self.bands)
        named = [
            *self.fill.empty,
            *self.fill.zero_bands,
            *(band for band, _, _ in self.fill.ranges),
        ]
        require(
            count == len(self.descriptions) and all(0 <= band < count for band in named),
            "A source's bands do not add up.",
        )

    def zero_fill(self) -> list[str]:
        """The rule for zeros, in words for the log."""
        bands = [f"“{self.bands[position]}”" for position in self.fill.zero_bands]
        if len(bands) == len(self.bands):
            return ["the value 0 in any band" if len(bands) > 1 else "the value 0"]
        in_some = [f"the value 0 in {', '.join(bands)}"] if bands else []
        return ["pixels that are 0 in every band"] * self.fill.all_zero + in_some
