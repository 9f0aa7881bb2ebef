"""What a job reads, as plain values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

from ..arrays import lazy
from ..errors import as_tuple, require, require_type
from ..parameters import check_fields, declare
from ..parameters.lists import Range, value_ranges, whole_numbers
from ..parameters.settings import LEAST_OBSERVED, Gaps
from .spec import RASTER_TYPES, Raster, RasterLike, Shapes, as_raster, as_rasters

MOST_BANDS = 1024
_MOST_BITS = 53  # as many as a float64 holds
# Ends the recorded EXTENT of a run that read past it. Those of earlier releases did not.
_WITH_SURROUNDINGS = " (with its surroundings)"
_RASTER_LISTS = "more_bands", "added", "date_masks"
_NUMBER_LISTS = "bands added_bands extent mask_values mask_bits nodata added_nodata".split()
_OF_SECOND_DATE = {
    "INPUT": "AFTER",
    "MORE_BANDS": "MORE_AFTER",
    **{name: f"AFTER_{name}" for name in ("BANDS", "MASK_RASTER", "MASK_VALUES", "MASK_BITS")},
}


@dataclass(frozen=True)
class Inputs:
    """Each field is the parameter with that name in capitals; `image` is INPUT.

    `extent` is (xmin, ymin, xmax, ymax) in the image's CRS. Lists of values may be given as text,
    such as "3, 8-10". `after` is a second date to compare with: its path, or its own `Inputs`.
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
        "Leaves out a black or white collar, holes of 0 in every band, and markers such as -9999.",
    )
    mask_bits: str | Sequence[int] = declare(
        (), "Quality bits to leave out", "Bit numbers, from 0. For Landsat's QA_PIXEL: 1,3,4."
    )
    mask_band: int = declare(
        0,
        "Band of the quality layer",
        "0 takes its only band, or the one described as a quality band, such as SCL.",
        (0, 65535),
    )
    after: Inputs | RasterLike | None = None
    date_masks: Sequence[RasterLike] = ()
    gaps: Gaps = declare(
        Gaps.IF_COSTLY,
        "Pixels that lack some bands",
        "As under one date's clouds. Bridging estimates what is missing from the other bands. "
        "Where a model is applied, the first choice follows the model.",
    )

    def __post_init__(self) -> None:
        self._check_types()
        check_fields(self)
        box = self.extent or (0, 0, 0, 0)
        require(
            len(box) == 4 and box[0] <= box[2] and box[1] <= box[3],
            "Give the extent as the numbers (xmin, ymin, xmax, ymax).",
        )
        if later := self.second_date:
            require(
                not (self.added or self.added_bands or later.added or later.added_bands)
                and (later.mask, later.extent, later.after) == (None, None, None),
                "Two dates take no added source, and only the first takes MASK and EXTENT. Give a "
                "date's further files as MORE_BANDS or MORE_AFTER.",
            )
        values, bits = value_ranges(self.mask_values, "MASK_VALUES"), self.masked_bits
        has_masks = self.mask_raster is not None or self.date_masks
        require(
            values or bits or not has_masks,
            f"{'DATE_MASKS' if self.date_masks else 'MASK_RASTER'} needs MASK_VALUES or MASK_BITS: "
            "the values to leave out, such as 3,8,9,10 for SCL, or the bits, such as 1,3,4 for "
            "QA_PIXEL.",
        )
        require(
            has_masks or not (values or bits or self.mask_band),
            f"MASK_{'VALUES' if values else 'BITS' if bits else 'BAND'} needs MASK_RASTER or "
            "DATE_MASKS: the layer that it speaks of.",
        )

    def _check_types(self) -> None:
        """Lists become tuples."""
        optional = (*RASTER_TYPES, type(None))
        require_type("image", self.image, RASTER_TYPES, "a path or Raster(…)")
        require_type("mask_raster", self.mask_raster, optional, "a path or Raster(…)")
        require_type("mask", self.mask, (Shapes, type(None)), "read_shapes(path)")
        require_type("after", self.after, (Inputs, *optional), "a path or Inputs(…)")
        for name in (*_RASTER_LISTS, *_NUMBER_LISTS):
            value = getattr(self, name)
            if name in _RASTER_LISTS:
                value = as_rasters(name, value)
            elif name in ("bands", "added_bands"):
                value = as_tuple(name, value, Integral, "whole numbers")
            elif value is not None and (name == "extent" or not isinstance(value, str)):
                value = as_tuple(name, value, Real, "numbers")
            object.__setattr__(self, name, value)

    @property
    def second_date(self) -> Inputs | None:
        return None if self.after is None else as_inputs(self.after)

    @property
    def masked_bits(self) -> list[int]:
        bits = sorted(set(whole_numbers(self.mask_bits, "MASK_BITS")))
        require(
            max(bits, default=0) < _MOST_BITS,
            "MASK_BITS must be bit numbers, counted from 0, such as 1,3,4. Give whole values, "
            "such as 22280, as MASK_VALUES.",
        )
        return bits

    @property
    def rasters(self) -> list[Raster]:
        """The files of all sources."""
        return [as_raster(raster) for raster in (self.image, *self.more_bands, *self.added)]

    @property
    def _reads_past_extent(self) -> bool:
        """Never with a mask, since a result does not record what that hid past the extent."""
        later = self.second_date
        masks = self.mask, self.mask_raster, later and (later.mask_raster or self.date_masks)
        return bool(self.extent) and not any(masks)

    def described(self) -> tuple[tuple[str, str], ...]:
        """(parameter, value) of all that was set, with no path in it."""
        rasters = {"image": [self.image], **{name: getattr(self, name) for name in _RASTER_LISTS}}
        rasters["mask_raster"] = [self.mask_raster] if self.mask_raster else []
        values: dict[str, object] = {
            "input" if name == "image" else name: ", ".join(as_raster(one).label for one in given)
            for name, given in rasters.items()
        }
        values["mask"] = self.mask and self.mask.label
        for name in _NUMBER_LISTS:
            value = getattr(self, name) or ""
            values[name] = value if isinstance(value, str) else ", ".join(map(str, value))
        if self._reads_past_extent:
            values["extent"] = f"{values['extent']}{_WITH_SURROUNDINGS}"
        values |= {"mask_band": self.mask_band, "gaps": self.gaps and self.gaps.label}
        values["detect_fill"] = str(self.detect_fill)
        texts = ((name.upper(), str(value or "")) for name, value in values.items())
        later = dict(self.second_date.described()) if self.second_date else {}
        of_later = ((name, later.get(own, "")) for own, name in _OF_SECOND_DATE.items())
        return tuple((name, text) for name, text in (*texts, *of_later) if text)


def is_cut_out(described: Iterable[tuple[str, str]]) -> bool:
    """Whether a run with these settings reads past its edge. A fusion never does."""
    settings = dict(described)
    is_fusion = "MORE_RESULTS" in settings
    return settings.get("EXTENT", "").endswith(_WITH_SURROUNDINGS) and not is_fusion


def as_inputs(inputs: Inputs | RasterLike) -> Inputs:
    return inputs if isinstance(inputs, Inputs) else Inputs(inputs)


@dataclass(frozen=True)
class Fill:
    """What is nodata in a source besides its files' nodata, on the stored values.

    Bands count from 0 through the source.

    Attributes:
        ranges: (band, lowest, highest) that are undeclared fill.
        all_zero: whether a pixel that is 0 in every band is fill.
        zero_bands: bands in which any 0 is fill.
        empty: bands with no value at all, which are not read.
        shared: other values, such as white, that are fill where every band has them.
        typed: (lowest, highest) that the user gave, for all bands. Format 1 has them in `ranges`.
        valid: (band, lowest, highest) of the valid ranges that the files declare.
    """

    ranges: tuple[tuple[int, float, float], ...] = ()
    all_zero: bool = False
    zero_bands: tuple[int, ...] = ()
    empty: tuple[int, ...] = ()
    shared: tuple[float, ...] = ()
    typed: tuple[tuple[float, float], ...] = ()
    valid: tuple[tuple[int, float, float], ...] = ()

    def __or__(self, other: Fill) -> Fill:
        """Fill by either rule."""
        return Fill(
            tuple(dict.fromkeys(self.ranges + other.ranges)),
            self.all_zero or other.all_zero,
            tuple(sorted({*self.zero_bands, *other.zero_bands})),
            tuple(sorted({*self.empty, *other.empty})),
            tuple(sorted({*self.shared, *other.shared})),
            tuple(dict.fromkeys(self.typed + other.typed)),
            tuple(dict.fromkeys(self.valid + other.valid)),
        )

    @lazy
    def band_ranges(self) -> dict[int, list[Range]]:
        """`ranges` and `zero_bands`, by band."""
        found: dict[int, list[Range]] = {band: [(0, 0)] for band in self.zero_bands}
        for band, low, high in self.ranges:
            found.setdefault(band, []).append((low, high))
        return found

    @lazy
    def valid_ranges(self) -> dict[int, Range]:
        return {band: (low, high) for band, low, high in self.valid}


@dataclass(frozen=True)
class DateMasks:
    """How quality bands, one for each date, make gaps in a source.

    Attributes:
        files: how many of the source's files, the last ones, hold them.
        dates: for each of the source's bands, which quality band speaks of it; -1 for none.
        values: (lowest, highest) of the values that mean a gap.
        bits: those that do, added up.
    """

    files: int
    dates: tuple[int, ...]
    values: tuple[tuple[float, float], ...]
    bits: int


@dataclass(frozen=True)
class Source:
    """One sensor's bands, as a model remembers them.

    Attributes:
        bands: what to call each.
        descriptions: each one's description in its file, or empty.
        files: what each one's file is called. Arrays and format 1 have none.
        offsets: what each one's product says to add to its counts. Arrays and format 1 have none,
            and take any file's counts as they are.
        gaps: a `Gaps`. The first choice stays only where bridging was not needed.
    """

    name: str
    bands: tuple[str, ...]
    descriptions: tuple[str, ...]
    fill: Fill = field(default_factory=Fill)
    files: tuple[str, ...] = ()
    offsets: tuple[float, ...] = ()
    gaps: int = int(Gaps.LEAVE_OUT)
    date_masks: DateMasks | None = None

    def __post_init__(self) -> None:
        count = len(self.bands)
        named = [*self.fill.empty, *self.fill.band_ranges, *self.fill.valid_ranges]
        require(
            count == len(self.descriptions)
            and {len(self.files), len(self.offsets)} <= {0, count}
            and all(0 <= band < count for band in named)
            and 0 <= self.gaps < len(Gaps)
            and (self.date_masks is None or len(self.date_masks.dates) == count),
            "A source's bands do not add up.",
        )

    @property
    def is_bridged(self) -> bool:
        return self.gaps == Gaps.BRIDGE

    @property
    def mask_files(self) -> int:
        """How many of its files, the last ones, are date masks."""
        return self.date_masks.files if self.date_masks else 0

    @property
    def needed(self) -> tuple[int, int]:
        """How many bands make a pixel usable, and how many complete."""
        count = len(self.bands) - len(self.fill.empty)
        return max(1, math.ceil(LEAST_OBSERVED * count) if self.is_bridged else count), count
