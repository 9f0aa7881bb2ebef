"""Which bands of another tool's raster are probabilities, and on what scale."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, random_stream
from ..errors import require
from ..parameters.lists import Range
from ..runtime.progress import Progress
from .files import RasterFile, blank
from .fill.markers import marker_ranges
from .windows import working_windows

_USUAL_SCALES = (1, 100, 255, 1000, 10_000, 65_535)
_SUM_TOLERANCE, _MOST_STRAYS = 0.03, 0.02
# Of the scale. A composite's sums fall short of it, and smoothing band by band raises them.
_LEAST_SUM, _MOST_SUM = 0.5, 2.5
# A winner's confidence is never this low, and a class map has fewer values.
_UNLIKELY, _FEWEST_LEVELS = 0.08, 20
_WINNER_BAND = re.compile(r"label|class(?:ification)?|confidence", re.IGNORECASE)
_LEAST_AGREEMENT = 0.8
_SAMPLED_PIXELS = 20_000
_FAR = 1e38


class Probabilities(NamedTuple):
    bands: tuple[int, ...]
    scale: float  # what stands for certainty, in true units
    fill: list[Range]  # stored values that are no probability


def find_probabilities(
    file: RasterFile, chosen: Sequence[int], progress: Progress
) -> Probabilities:
    """Bands that are `chosen` are taken on trust, whatever their sums."""
    file.require_bands(chosen)
    bands = list(chosen or range(1, file.count + 1))
    if not chosen:
        bands = [one for one in bands if not _WINNER_BAND.fullmatch(file.description(one))] or bands
    stored = _sample(file, bands, progress)
    true = np.array([file.true_values(band, row) for band, row in zip(bands, stored)])
    while not chosen and len(bands) > 2 and (other := _other_band(true)) is not None:
        del bands[other]
        stored, true = np.delete(stored, other, 0), np.delete(true, other, 0)
    find_scale = _scale_of_one if len(bands) == 1 else _scale_of_several
    scale = find_scale(file.label, true, _is_whole(stored), bool(chosen))
    is_usual = ((true >= -_SUM_TOLERANCE * scale) & (true <= 1.1 * scale)).all(axis=0)
    usual = stored[:, is_usual]
    lowest, highest = min(usual.min(), 0), usual.max() * scale / true[:, is_usual].max()
    margin = (highest - lowest) / 7
    fill = [(-_FAR, float(lowest - margin)), (float(max(highest, usual.max()) + margin), _FAR)]
    return Probabilities(tuple(bands), scale, fill)


def _sample(file: RasterFile, bands: Sequence[int], progress: Progress) -> Array:
    """(bands, n) stored values, less any fill."""
    sampled, windows = [], working_windows(file.grid.bounds, len(bands))
    for done, index in enumerate(random_stream(0).permutation(len(windows)).tolist()):
        progress.advance(done / len(windows))
        values = file.read(bands, windows[index]).reshape(len(bands), -1)
        if len(bands) == 1:
            blank(values, marker_ranges(values))
            values = values[:, values[0] > 0]
        else:  # Fill is the same in every band.
            values = values[:, values.min(axis=0) < values.max(axis=0)]
        sampled.append(values[:, :: 1 + 8 * values.shape[1] // _SAMPLED_PIXELS].astype(np.float64))
        if sum(one.shape[1] for one in sampled) >= _SAMPLED_PIXELS:
            break
    stored = np.hstack(sampled)
    require(stored.size, f"“{file.label}” has no valid pixel that holds a probability.")
    return stored


def _other_band(values: Array) -> int | None:
    """A band that holds the winner's code, or without which the others add up to a constant."""
    if not np.ptp(values.sum(axis=0)):
        return None
    for band, own in enumerate(values):
        others = np.delete(values, band, 0)
        if _is_code_of(own, others.argmax(axis=0)):
            return band
        if _strays(others, 0.01) <= _MOST_STRAYS < _strays(values, _SUM_TOLERANCE):
            return band
    return None


def _is_code_of(codes: Array, winners: Array) -> bool:
    if not _is_whole(codes):
        return False
    usual = np.zeros(winners.max() + 1)
    seen = np.unique(winners)
    usual[seen] = [np.median(codes[winners == winner]) for winner in seen]
    is_distinct = 1 < len(seen) < 2 * len(np.unique(usual[seen])) - 1
    return bool(is_distinct and np.mean(codes == usual[winners]) > _LEAST_AGREEMENT)


def _scale_of_several(label: str, values: Array, is_whole: bool, is_chosen: bool) -> float:
    sums = values.sum(axis=0)
    total, (low, high) = float(np.median(sums)), np.quantile(sums, [0.01, 0.99])
    # Rounding to whole numbers moves the sum of K bands by about the root of K.
    rounding = math.sqrt(len(values)) / total if is_whole and total > 2 * len(values) else 0
    if total > 0 and _strays(values, _SUM_TOLERANCE + rounding) <= _MOST_STRAYS:
        return total
    scale = _usual_scale(values)
    # An image's bands rise and fall together, where one class gains what another loses.
    do_compete = sums.var() < 1.2 * values.var(axis=1).sum()
    require(
        scale
        and (is_chosen or (do_compete and _LEAST_SUM < low / scale < high / scale < _MOST_SUM)),
        f"“{label}” holds no probabilities: a pixel's bands add up to between {low:.4g} and "
        f"{high:.4g}. If some of its bands are probabilities, choose those with BANDS.",
    )
    return scale


def _scale_of_one(label: str, values: Array, is_whole: bool, is_chosen: bool) -> float:
    scale = _usual_scale(values)
    require(scale, f"“{label}” holds no probabilities: its values reach {values.max():.4g}.")
    require(
        is_chosen or not is_whole or len(np.unique(values)) >= _FEWEST_LEVELS,
        f"“{label}” has one band of a few whole numbers, as a class map has. A class map needs no "
        "importing. If they are probabilities of one class, choose that band with BANDS.",
    )
    require(
        is_chosen or np.quantile(values, 0.01) < _UNLIKELY * scale,
        f"“{label}” has one band that is never near 0, as the winner's confidence is. Have the "
        "classifier write a band for each class. If it is the probability of one class, choose "
        "that band with BANDS.",
    )
    return scale


def _usual_scale(values: Array) -> float:
    """The least of the usual scales that holds nearly all of the values, or 0."""
    low, high = np.quantile(values, [0.001, 0.999])
    fitting = (one for one in _USUAL_SCALES if max(high - one, -low) <= _SUM_TOLERANCE * one)
    return float(next(fitting, 0)) if high > 0 and -low < _SUM_TOLERANCE * high else 0.0


def _strays(values: Array, tolerance: float) -> float:
    """The share of pixels with a negative band, or whose sum is not the usual one."""
    sums = values.sum(axis=0)
    slack = tolerance * abs(np.median(sums))
    return float(np.mean((abs(sums - np.median(sums)) > slack) | (values.min(axis=0) < -slack)))


def _is_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())
