"""Checks that another scene's bands have the offset and scale that a model was fitted on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.fill.patch import thinned
from ..raster.inputs import Source
from ..raster.sources import SourceReader
from ..runtime.progress import Progress
from ..stats.scaling import Scaling

# Sentinel-2's counts have been this much higher since 2022, and only whole products say so.
_OFFSET = 1000
_DARK_TOLERANCE, _MEAN_TOLERANCE, _MOST_BANDS = 350, 600, 2 / 3
_OTHER_SCALE = 30
# One band may well be a height, which differs that much between scenes.
_FEWEST_BANDS = 3


def in_fitted_units(
    reader: SourceReader, fitted: Source, scaling: Scaling, progress: Progress
) -> Source:
    """The reader's source, with an offset that it or the model's files lost. Others are refused."""
    source = reader.source
    if len(scaling.used) < _FEWEST_BANDS or scaling.logarithms:
        return source
    dark, mean, bright = _levels(reader, progress)[list(scaling.used)].T
    fitted_dark, fitted_bright = scaling.usual_range
    with np.errstate(all="ignore"):
        ratios = np.maximum(abs(dark), abs(bright)) / np.maximum(abs(fitted_dark), fitted_bright)
    require(
        not ((ratios > _OTHER_SCALE).all() or (ratios < 1 / _OTHER_SCALE).all()),
        f"The values of “{source.name}” are about {np.median(ratios):.2g} times those that the "
        "model was fitted on, so they have another scale or offset. Declare the right ones, as "
        "with gdal_translate -a_scale and -a_offset, or fit the model on files of this kind.",
    )
    for shift in (_OFFSET, -_OFFSET):
        is_shifted = abs(dark - fitted_dark - shift) < _DARK_TOLERANCE
        is_shifted &= abs(mean - scaling.mean - shift) < _MEAN_TOLERANCE
        if is_shifted.mean() < _MOST_BANDS or (any(source.offsets) and any(fitted.offsets)):
            continue
        text = (
            f"The values of “{source.name}” are about {_OFFSET:,} "
            f"{'above' if shift > 0 else 'below'} those that the model was fitted on. That is the "
            "offset of Sentinel-2's counts since 2022, which band files and some copies lose."
        )
        require(
            any(fitted.offsets if shift > 0 else source.offsets),
            f"{text} Declare it with gdal_translate -a_offset {-shift}, or fit the model on files "
            "of this kind.",
        )
        progress.warn(f"{text} It is made up for.")
        return replace(
            source, offsets=(fitted.offsets if shift > 0 else (0.0,) * len(fitted.bands))
        )
    return source


def _levels(reader: SourceReader, progress: Progress) -> Array:
    """(bands, 3) each band's dark, mean and bright true value. NaN if none was seen."""
    levels = np.full((len(reader.source.bands), 3), np.nan)
    for stack, _ in reader.placed:
        stored = stack.miniature(progress)
        values = stack.true_values(reader.source.fill, stored, reader.source.offsets)
        for position, band in zip(stack.positions, values):
            if len(seen := thinned(band[np.isfinite(band)])):
                dark, bright = np.quantile(seen, (0.02, 0.98))
                levels[position] = dark, seen.mean(), bright
    return levels
