"""From rasters of class probabilities to a scene and a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import require
from ..labels.classes import Classes
from ..labels.names import in_legend_order
from ..labels.pixels import legend_of
from ..model.model import Model
from ..model.subject import Legend
from ..parameters.settings import MOST_CATEGORIES
from ..raster.files import RasterFile
from ..raster.inputs import MOST_BANDS, Fill
from ..raster.probabilities import find_probabilities
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader, describe
from ..raster.spec import Raster
from ..runtime.progress import Progress
from ..stats.features.scaling import Scaling
from ..stats.imported import IMPORTED_DRAWS, ImportedEnsemble
from ..stats.predictor import Predictor


def imported_model(
    scene: Scene,
    rasters: Sequence[Raster],
    bands: Sequence[int],
    typed: Sequence[str],
    progress: Progress,
) -> Model:
    """Opens the rasters in an empty scene, as one source on the first one's grid."""
    files = [_open(scene, raster, bands) for raster in rasters]
    first, scene.grid = files[0], files[0].grid
    require(
        len(bands or range(first.count - 1)) <= MOST_CATEGORIES,
        f"“{first.label}” has more than {MOST_CATEGORIES} classes.",
    )
    require(
        first.count * len(files) <= MOST_BANDS,
        f"The rasters have more than {MOST_BANDS:,} bands together. Give fewer MORE_DRAWS.",
    )
    steps = progress.split(*[1] * len(files))
    found = [find_probabilities(file, bands, step) for file, step in zip(files, steps)]
    parts = [Part(file, one.bands, ()) for file, one in zip(files, found)]
    parts = [_in_order(part, parts[0]) for part in parts]
    described = describe(parts[:1]).descriptions
    each = len(described)
    require(each <= MOST_CATEGORIES, f"“{first.label}” has more than {MOST_CATEGORIES} classes.")
    for file, one in zip(files, found):
        what = f"{each} classes" if each > 1 else "one class against the rest"
        others = sorted(set(range(1, file.count + 1)) - set(one.bands))
        left_out = f" Left out: band {', '.join(map(str, others))}." if others else ""
        progress.info(f"“{file.label}”: {what}, on a scale to {one.scale:,.6g}.{left_out}")
    totals = np.repeat([one.scale for one in found], each)
    ranges = tuple(
        (index * each + band, *span)
        for index, one in enumerate(found)
        for band in range(each)
        for span in one.fill
    )
    # On a scale to the type's limit, that limit is fill where every class has it.
    fill = Fill(ranges, all_zero=each > 1, shared=(255.0, 65535.0) if each > 1 else ())
    source = replace(describe(parts), fill=fill)
    scene.readers.append(SourceReader(parts, source, scene.grid))
    if each == 1:
        name = next(filter(None, (*typed, *described)), "Class 1")
        described, typed = (name, f"not {name}"), typed if len(typed) > 1 else ()
    zeros, count = np.zeros(len(totals)), len(totals)
    scaling = Scaling(count, tuple(range(count)), zeros, 2 * totals, zeros, totals, None, zeros)
    ensemble = ImportedEnsemble(len(described), len(files), tuple(range(len(files))), each == 1)
    predictor, legend = Predictor((scaling,), ensemble, None), _legend(described, typed)
    return Model((source,), predictor, legend, IMPORTED_DRAWS, True)


def _open(scene: Scene, raster: Raster, chosen: Sequence[int]) -> RasterFile:
    """A nodata value of 0 would take every pixel in which one class is ruled out."""
    file = scene.open(raster)
    bands = range(1, file.count + 1)
    at_zero = tuple(
        band for band in bands if file.dataset.GetRasterBand(band).GetNoDataValue() == 0
    )
    if not at_zero or len(chosen or bands) == 1:
        return file
    return scene.open(replace(raster, overrides=replace(raster.overrides, ignore_nodata=at_zero)))


def _in_order(part: Part, first: Part) -> Part:
    """The part with its bands in the first raster's order, if both name them."""
    label, first_label = part.file.label, first.file.label
    require(
        len(part.bands) == len(first.bands),
        f"“{label}” has {len(part.bands)} bands, and “{first_label}” {len(first.bands)}. Each of "
        "MORE_DRAWS needs the same classes.",
    )
    own, described = describe([part]).descriptions, describe([first]).descriptions
    if not (all(own) and all(described) and 1 < len(set(own)) == len(own)):
        return part
    bands = {name.casefold(): band for name, band in zip(own, part.bands)}
    require(
        sorted(bands) == sorted(name.casefold() for name in described),
        f"“{label}” names its bands {', '.join(own)}, and “{first_label}” "
        f"{', '.join(described)}. Each of MORE_DRAWS needs the same classes.",
    )
    return replace(part, bands=tuple(bands[name.casefold()] for name in described))


def _legend(described: Sequence[str], typed: Sequence[str]) -> Legend:
    names = {code: name for code, name in enumerate(described, 1) if name}
    legend = legend_of(range(1, len(described) + 1), Classes(names))
    if any(typed):
        return Legend.of(dict(zip(legend.codes, in_legend_order(typed, legend))), {})
    return legend
