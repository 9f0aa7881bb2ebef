"""A labelled random sample, laid on the map that it is to test."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass, replace
from typing import Union

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels import sample_fields as fields
from ..labels.attributes import tidy
from ..labels.marks import count_seen, middles_of
from ..labels.vector_files import read_shapes
from ..model.subject import Legend
from ..raster.placement import Placement
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.workspace import Job
from ..runtime.progress import Progress
from ..stats.assessment.estimates import Design
from ..tables import Table
from ..wording import percent
from .at_points import answers_at
from .sample_design import (
    Strata,
    design_of,
    own_strata,
    pooled_if_simple,
    require_same_strata,
)
from .sample_labels import Matched, matched

#: Features with their labels; a vector file or spreadsheet; or the table of `review_points`.
SampleLike = Union[Shapes, Table, str, "os.PathLike[str]"]

MOST_POINTS = 1_000_000

# The box of a plot of up to three pixels, with its margin. A larger polygon was drawn by hand.
_LARGEST_PLOT = 6
# Resampling moves a map's outline a little.
_MOST_UNSAMPLED_SHARE = 0.02
# So many random points all but never keep to a box of half the map.
_FEWEST_TO_SPREAD, _LEAST_SPREAD = 30, 0.5
_DRAW_ANOTHER = "Draw one with Pick points to review, as a Sample for accuracy and areas."


@dataclass(frozen=True, eq=False)
class Sample:
    """The n points that count.

    Attributes:
        legend: the classes of the map and of the labels.
        of_map: for each class of the map's own legend, its place in this one.
        pixels: (n, 2) columns and rows.
        mapped, truth: (n,) places in the legend. Off the map, `mapped` is -1.
        strata: where the strata came from, in words.
        notes: what was left out or is amiss, in sentences.
    """

    name: str
    legend: Legend
    of_map: Array
    pixels: Array
    mapped: Array
    truth: Array
    design: Design
    strata: str
    notes: list[str]


def read_sample(
    job: Job,
    used: Map,
    given: SampleLike,
    field: str,
    strata_raster: RasterLike | None,
    progress: Progress,
) -> Sample:
    legend, shapes = used.legend, _as_shapes(given, field)
    job.staging.protect([shapes.path])
    pixels, sides = middles_of(shapes, used.grid)
    _require_a_fair_test(shapes, sides, used)
    placing, counting = progress.split(1, 0 if strata_raster is None else 4)
    classes = _classes_at(used, shapes, pixels, sides, placing.begin("Placing the points"))
    known = used.model.known_names if used.model else {}
    labels = matched(shapes, legend, used.names, classes, used.label, known)
    census = used.census(placing, by_doubt=False)
    area, on_map, labelled = census.area.sum(axis=1), classes >= 0, labels.truth >= 0
    if strata_raster is not None:
        other = open_map(job, strata_raster, Whereabouts(), placing)
        found = _classes_at(other, shapes, *middles_of(shapes, other.grid), placing)
        strata = _strata(other, np.where(on_map, found, -1), _areas_on(used, other, counting), used)
    elif (own := own_strata(shapes, int(census.pixels.sum()))) is not None:
        strata = own
    else:
        strata = _strata(used, classes, area, used)
        require_same_strata(shapes, strata)
        strata = pooled_if_simple(strata)
    if strata.hectares is not None and used.areas.unit == "ha":
        require(
            strata.hectares >= (1 - _MOST_UNSAMPLED_SHARE) * area.sum(),
            f"“{shapes.label}” was drawn from {strata.hectares:,.6g} ha, and “{used.label}” covers "
            f"{area.sum():,.6g} ha, so it is no sample of this map. Use every stratum's points, "
            "clip the map to the sampled ground, or draw a sample from the whole map.",
        )
    repeated = _repeats(shapes, labelled)
    sizes = np.where((sides > 0) & ~repeated, used.areas.at(pixels), 0)
    counted, design, thin = design_of(shapes, strata, sizes, on_map, labelled)
    notes = [*labels.notes, *_notes(labels, on_map, strata, area)]
    spread = np.prod(np.ptp(pixels[on_map], axis=0) + 1.0) / census.pixels.sum()
    if on_map.sum() >= _FEWEST_TO_SPREAD and spread < _LEAST_SPREAD:
        notes.append(
            f"The points lie within {percent(spread)} of the map, which random ones would not. The "
            "figures hold only if the rest is like that part."
        )
    if repeated.any():
        notes.append(f"Points that repeat another, and count once: {repeated.sum():,}.")
    if thin:
        notes.append(f"Too few labels, but on under 0.1% of the map: {', '.join(thin)}.")
    mapped = np.where(on_map, labels.of_map[classes], -1)
    return Sample(
        shapes.label,
        labels.legend,
        labels.of_map,
        pixels[counted],
        mapped[counted],
        labels.truth[counted],
        design,
        strata.source,
        notes,
    )


def _as_shapes(given: SampleLike, field: str) -> Shapes:
    if isinstance(given, Table):
        columns = tuple(zip(given.columns, zip(*given.rows)))
        points = tuple(struct.pack("<BIdd", 1, 1, x, y) for x, y in given.points or ())
        given = Shapes(points, given.crs, (), "the sample", columns=columns)
    if isinstance(given, (str, os.PathLike)):
        given = read_shapes(given, field)
    require(
        any(given.geometries) and len(given.geometries) <= MOST_POINTS,
        f"“{given.label}” must have 1 to {MOST_POINTS:,} points. A table needs columns x and y.",
    )
    if not given.values:
        given = replace(given, values=given.column(field) or (), field=field)
    require(
        len(given.values) == len(given.geometries),
        f"“{given.label}” has no field “{field}”. Choose the FIELD that holds its labels.",
    )
    return given


def _require_a_fair_test(shapes: Shapes, sides: Array, used: Map) -> None:
    seen = count_seen(shapes, used.grid, used.model.label_marks if used.model else None)
    require(
        not seen,
        f"{seen:,} labels of “{shapes.label}” trained or named “{used.label}”, so they cannot also "
        f"test it. That takes a fresh random sample of this map. {_DRAW_ANOTHER}",
    )
    require(
        sides.max() <= _LARGEST_PLOT,
        f"“{shapes.label}” holds polygons or lines, which are no random sample of points. "
        f"{_DRAW_ANOTHER}",
    )
    # The first release wrote no design, and gave a stratum to random points alone.
    is_early_review = shapes.column("entropy") and shapes.column("band_1")
    designs = {tidy(one) for one in shapes.column(fields.DESIGN) or ()}
    require(
        fields.UNCERTAIN not in designs and (shapes.column(fields.STRATUM) or not is_early_review),
        f"“{shapes.label}” holds the most uncertain places, which are no random sample. "
        f"{_DRAW_ANOTHER}",
    )


def _repeats(shapes: Shapes, labelled: Array) -> Array:
    """(n,) all but one of the points at each place, as after merging two draws of one seed."""
    kept = {shapes.geometries[one] or one: one for one in np.argsort(labelled, kind="stable")}
    return ~np.isin(np.arange(len(labelled)), list(kept.values()))


def _classes_at(
    used: Map, shapes: Shapes, pixels: Array, sides: Array, progress: Progress
) -> Array:
    """(n,) places in the map's legend, or -1."""
    bounds = used.grid.width, used.grid.height
    classes = np.full(len(pixels), -1)
    inside = np.flatnonzero(((pixels >= 0) & (pixels < bounds)).all(axis=1) & (sides > 0))
    if len(inside):
        found = answers_at(used, pixels[inside], progress)
        classes[inside[found.on_map]] = found.measures["category"]
    require(
        classes.max() >= 0,
        f"No point of “{shapes.label}” lies on “{used.label}”. Check that it covers the same "
        "place, and that its CRS is right. A table's x and y are read in the map's CRS.",
    )
    return classes


def _strata(raster: Map, classes: Array, area: Array, used: Map) -> Strata:
    """A raster's classes as strata, given the area of each on the map that is used."""
    return Strata(
        classes,
        area,
        [f"“{name}”" for name in raster.legend.names],
        f"the classes of “{raster.label}”",
        float(area.sum()) if used.areas.unit == "ha" else None,
    )


def _areas_on(used: Map, other: Map, progress: Progress) -> Array:
    """How much of the map each class of another raster covers."""
    stored = other.stored
    if stored is None:
        raise PixelUQError(f"“{other.label}” is no class map. Give STRATA as one.")
    placement = Placement(other.grid, used.grid, other.label, categorical=True)
    area = np.zeros(len(other.legend.codes))
    for block, *_ in used.answers(progress.begin("Measuring the strata")):
        [image] = placement.read(lambda own: stored.image(own)[None].astype(float), 1, block.window)
        classes, sizes = image[block.valid], used.areas.of_block(block)
        area += np.bincount(classes[classes >= 0].astype(int), sizes[classes >= 0], len(area))
    return area


def _notes(labels: Matched, on_map: Array, strata: Strata, area: Array) -> list[str]:
    labelled = labels.truth >= 0
    slips = ", ".join(f"“{text}”" for text in list(labels.slips)[:5])
    causes = {
        "Points off the map or on its nodata": ~on_map,
        "Points with no label" + (f", or a slip such as {slips}" if slips else ""): on_map
        & ~labelled,
        "Points in no stratum, such as those added by hand": on_map
        & labelled
        & (strata.of_points < 0),
    }
    notes = [f"{cause}: {points.sum():,}." for cause, points in causes.items() if points.any()]
    count = len(labels.legend.codes)
    points = np.bincount(labels.truth[on_map & labelled], None, count)
    unmapped = np.flatnonzero((np.bincount(labels.of_map, area, count) == 0) & (points > 0))
    if len(unmapped):
        listed = ", ".join(f"{labels.legend.names[one]} ({points[one]:,})" for one in unmapped)
        notes.append(f"Labels of a class that the map lacks, which count as its errors: {listed}.")
    return notes
