"""A scene held in numpy arrays. Needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import PixelUQError, require
from ..parameters.settings import COSTLY_SHARE, Gaps
from .inputs import MOST_BANDS, Fill, Source
from .windows import Block, Window, working_windows

# A first axis up to this long is bands, unless the last is shorter still.
_FEW_BANDS = 32
_SHAPES = "Give each source as real numbers of shape (bands, height, width) or (height, width)."


class ArrayScene:
    """Sources of shape (bands, height, width) or (height, width). NaN or masked is nodata."""

    is_cut_out = False

    def __init__(
        self,
        sources: Sequence[ArrayLike],
        band_axis: int | None = None,
        gaps: Gaps = Gaps.LEAVE_OUT,
    ) -> None:
        arrays = [_as_array(source) for source in sources]
        require(band_axis in (None, 0, 2, -1), f"band_axis must be 0 or -1, not {band_axis}.")
        # A source of one band shows which axes are the height and width.
        if band_axis is None and all(array.ndim == 3 for array in arrays):
            require(
                any(
                    first <= min(last, _FEW_BANDS) or middle == last or last > MOST_BANDS
                    for first, middle, last in (array.shape for array in arrays)
                ),
                f"An array of shape {arrays[0].shape} may have its bands on the last axis. Say "
                "band_axis=-1 if it is (height, width, bands), or band_axis=0 if it is (bands, "
                "height, width).",
            )
        self._sources = [
            np.moveaxis(array, band_axis or 0, 0) if array.ndim == 3 else array[None]
            for array in arrays
        ]
        shapes = [source.shape[1:] for source in self._sources]
        require(
            len(set(shapes)) == 1,
            f"The sources must have one height and width, not {', '.join(map(str, shapes))}. "
            "Bands go on the first axis, or on the last with band_axis=-1.",
        )
        require(
            sum(map(len, self._sources)) <= MOST_BANDS,
            f"The limit is {MOST_BANDS:,} bands. Bands go on the first axis.",
        )
        self.bounds = Window(0, 0, shapes[0][1], shapes[0][0])
        names = ["image", *(f"added source {number}" for number in range(1, len(arrays)))]
        self.sources = tuple(_described(name, one, gaps) for name, one in zip(names, self._sources))

    def windows(self) -> list[Window]:
        return working_windows(self.bounds, sum(map(len, self._sources)))

    def read(self, window: Window) -> Block:
        rows, columns = window.slices_in(self.bounds)
        sources = [
            np.ma.masked_invalid(source[:, rows, columns].astype(np.float64)).filled(np.nan)
            for source in self._sources
        ]
        needed = [source.needed for source in self.sources]
        return Block.of(window, np.ones(window.shape, bool), sources, needed)


def _described(name: str, values: Array, gaps: Gaps) -> Source:
    """An array as a source. Its gaps are bridged if that is asked for, or if they cost much."""
    counts, empty = np.zeros(values.shape[1:], np.uint16), []
    for position, band in enumerate(values if gaps is not Gaps.LEAVE_OUT else ()):
        seen = np.ma.filled(np.isfinite(band), False)
        counts += seen
        empty += [] if seen.any() else [position]
    bands = tuple(f"{name} band {n + 1}" for n in range(len(values)))
    source = Source(
        name, bands, ("",) * len(bands), Fill(empty=tuple(empty)), gaps=int(Gaps.BRIDGE)
    )
    usable, complete = (np.count_nonzero(counts >= least) for least in source.needed)
    is_costly = usable - complete > COSTLY_SHARE * usable
    return source if is_costly else replace(source, gaps=int(gaps))


def _as_array(source: ArrayLike) -> Array:
    try:
        array = np.ma.asarray(source)
    except ValueError:  # Rows of unequal length.
        raise PixelUQError(_SHAPES) from None
    require(array.ndim in (2, 3) and array.size and array.dtype.kind in "biuf", _SHAPES)
    return array
