"""From rasters of class probabilities to a scene and a model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import random_stream
from ..errors import require
from ..model.model import Model
from ..model.names import in_legend_order
from ..model.palette import colours_for, palette
from ..model.subject import Legend
from ..parameters.limits import MOST_CATEGORIES
from ..parameters.lists import Range
from ..raster.files import RasterFile
from ..raster.inputs import MOST_BANDS, Fill
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader, describe
from ..raster.spec import Raster
from ..raster.windows import working_windows
from ..runtime.progress import Progress
from ..stats.imported import ImportedEnsemble
from ..stats.predictor import Predictor
from ..stats.scaling import Scaling

# Bands that add up to nearly one constant, in nearly every pixel, are probabilities on that scale.
_SUM_TOLERANCE, _MOST_STRAYS = 0.03, 0.02
# Rounding to whole numbers moves the sum of K bands by about this times the root of K.
_ROUNDING = 1.0
_SAMPLED_PIXELS = 20_000
_FAR = 1e38


def imported_model(
    scene: Scene, rasters: Sequence[Raster], typed: Sequence[str], progress: Progress
) -> Model:
    """Opens the rasters in an empty scene, as one source on the first one's grid."""
    files = [_open(scene, raster) for raster in rasters]
    first, scene.grid = files[0], files[0].grid
    require(
        first.count > 1,
        f"“{first.label}” has one band, so it holds no probabilities of classes. Have the "
        "classifier write a band for each class. A class map needs no importing.",
    )
    require(
        first.count <= MOST_CATEGORIES, f"“{first.label}” has more than {MOST_CATEGORIES} classes."
    )
    require(
        first.count * len(files) <= MOST_BANDS,
        f"The rasters have more than {MOST_BANDS:,} bands together. Give fewer MORE_DRAWS.",
    )
    described = describe([_all_bands(first)]).descriptions
    parts = [_in_order(file, first, described) for file in files]
    scales = [_scale(part, step) for part, step in zip(parts, progress.split(*[1] * len(parts)))]
    for file, scale in zip(files, scales):
        progress.info(f"“{file.label}”: {file.count} classes, which add up to {scale.total:,.6g}.")
    totals = np.repeat([scale.total for scale in scales], first.count)
    ranges = tuple(
        (index * first.count + band, *span)
        for index, scale in enumerate(scales)
        for band in range(first.count)
        for span in scale.fill
    )
    source = replace(describe(parts), fill=Fill(ranges, all_zero=True))
    scene.readers.append(SourceReader(parts, source, scene.grid))
    zeros, count = np.zeros(len(totals)), len(totals)
    scaling = Scaling(count, tuple(range(count)), zeros, 2 * totals, zeros, totals, None, zeros)
    ensemble = ImportedEnsemble(first.count, len(files), tuple(range(len(files))))
    return Model(
        (source,),
        Predictor((scaling,), ensemble, None),
        _legend(described, typed),
        "imported draws",
        True,
    )


class _Scale(NamedTuple):
    total: float  # of a pixel's bands, in true units
    fill: list[Range]  # stored values that are no probability


def _open(scene: Scene, raster: Raster) -> RasterFile:
    """A nodata value of 0 would take every pixel in which one class is ruled out."""
    file = scene.open(raster)
    bands = range(1, file.count + 1)
    at_zero = tuple(
        band for band in bands if file.dataset.GetRasterBand(band).GetNoDataValue() == 0
    )
    return (
        scene.open(replace(raster, overrides=replace(raster.overrides, ignore_nodata=at_zero)))
        if at_zero
        else file
    )


def _all_bands(file: RasterFile) -> Part:
    return Part(file, tuple(range(1, file.count + 1)), ())


def _in_order(file: RasterFile, first: RasterFile, described: Sequence[str]) -> Part:
    require(
        file.count == first.count,
        f"“{file.label}” has {file.count} bands, and “{first.label}” {first.count}. Each of "
        "MORE_DRAWS needs the same classes.",
    )
    own = describe([_all_bands(file)]).descriptions
    if not (all(own) and all(described) and len(set(own)) == len(own)):
        return _all_bands(file)
    folded = [name.casefold() for name in own]
    require(
        sorted(folded) == sorted(name.casefold() for name in described),
        f"“{file.label}” names its bands {', '.join(own)}, and “{first.label}” "
        f"{', '.join(described)}. Each of MORE_DRAWS needs the same classes.",
    )
    return Part(file, tuple(folded.index(name.casefold()) + 1 for name in described), ())


def _scale(part: Part, progress: Progress) -> _Scale:
    file, sampled = part.file, []
    windows = working_windows(file.grid.bounds, file.count)
    for done, index in enumerate(random_stream(0).permutation(len(windows)).tolist()):
        progress.advance(done / len(windows))
        values = file.read(part.bands, windows[index]).reshape(file.count, -1)
        # Fill is the same in every band, and so is no guide to the scale.
        values = values[:, values.min(axis=0) < values.max(axis=0)]
        sampled.append(values[:, :: 1 + 8 * values.shape[1] // _SAMPLED_PIXELS].astype(np.float64))
        if sum(one.shape[1] for one in sampled) >= _SAMPLED_PIXELS:
            break
    stored = np.hstack(sampled)
    require(stored.size, f"“{file.label}” has no valid pixel whose bands differ.")
    true = np.array([file.true_values(band, row) for band, row in zip(part.bands, stored)])
    sums, stored_total = true.sum(axis=0), float(np.median(stored.sum(axis=0)))
    total = float(np.median(sums))
    is_whole = bool((stored == np.rint(stored)).all() and stored_total > 2 * file.count)
    slack = _SUM_TOLERANCE + (_ROUNDING * math.sqrt(file.count) / stored_total if is_whole else 0)
    strays = (np.abs(sums - total) > slack * total) | (true.min(axis=0) < -slack * total)
    low, high = np.quantile(sums, [0.01, 0.99])
    require(
        total > 0 and strays.mean() <= _MOST_STRAYS,
        f"“{file.label}” holds no probabilities: a pixel's bands add up to between {low:.4g} and "
        f"{high:.4g}, and not to one constant. Give a band for each class, and no other band.",
    )
    reach = float(np.ptp(stored[:, ~strays])) + abs(stored_total) / 2
    lowest, highest = stored[:, ~strays].min(), max(stored_total, stored[:, ~strays].max())
    return _Scale(
        total, [(-_FAR, float(min(lowest, 0) - reach / 10)), (float(highest + reach / 10), _FAR)]
    )


def _legend(described: Sequence[str], typed: Sequence[str]) -> Legend:
    codes = tuple(range(1, len(described) + 1))
    own = [name or f"Class {code}" for code, name in zip(codes, described)]
    given = (
        in_legend_order(list(typed), Legend(codes, tuple(own), palette(len(codes))))
        if any(typed)
        else own
    )
    names = [
        name if given.count(name) == 1 or any(typed) else f"{name} ({code})"
        for name, code in zip(given, codes)
    ]
    return Legend(codes, tuple(names), colours_for(names), named=True)
