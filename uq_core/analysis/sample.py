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
from ..labels.design import RecordedDesign, read_design
from ..labels.vector_files import located, read_shapes
from ..model.subject import Legend
from ..raster.placement import Placement
from ..raster.spec import RasterLike
from ..raster.vector.shapes import PlacedShapes
from ..raster.vector.spec import Shapes
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.seen_labels import share_seen
from ..results.workspace import Job
from ..runtime.progress import Progress
from ..stats.assessment.estimates import Design
from ..tables import Table
from ..wording import percent
from .points import answers_at
from .sample_check import DRAW_ANOTHER, CheckedDesign, Stratum, checked_design, class_strata
from .sample_design import PlacedPoints
from .sample_labels import Matched, matched

#: Features with their labels; a vector file or spreadsheet; or the table of `review_points`.
SampleLike = Union[Shapes, Table, str, "os.PathLike[str]"]

MOST_POINTS = 1_000_000

# In pixels. A larger polygon was drawn by hand.
_WIDEST_PLOT = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """The n points that count.

    Attributes:
        legend: the classes of the map and of the labels.
        of_map: for each class of the map's own legend, its place in this one.
        pixels: (n, 2) columns and rows.
        mapped, truth: (n,) places in the legend. Off the map, `mapped` is -1.
        strata: for a reviewer to see.
        summary: a sentence on the design that was used.
        notes: what was left out or is amiss, in sentences.
    """

    name: str
    legend: Legend
    of_map: Array
    pixels: Array
    mapped: Array
    truth: Array
    design: Design
    strata: list[Stratum]
    summary: str
    notes: list[str]


def read_sample(
    job: Job,
    used: Map,
    given: SampleLike,
    field: str,
    strata_raster: RasterLike | None,
    progress: Progress,
) -> Sample:
    placing, checking = progress.split(1, 2)
    points = place_points(used, given, field, placing)
    labels = matched(used, points)
    labelled, on_map = labels.truth >= 0, points.on_map
    values = np.where(labelled, labels.truth, np.nan)
    checked = checked_sample(used, points, values, strata_raster, checking)
    area = used.census(placing, by_doubt=False).area.sum(axis=1)
    return Sample(
        points.table.label,
        labels.legend,
        labels.of_map,
        points.pixels[checked.counted],
        np.where(on_map, labels.of_map[points.classes], -1)[checked.counted],
        labels.truth[checked.counted],
        checked.design,
        checked.strata,
        checked.summary,
        [*labels.notes, *_notes(labels, points, area), *checked.notes],
    )


def place_points(used: Map, given: SampleLike, field: str, progress: Progress) -> PlacedPoints:
    """A sample's rows on a map of classes or of a quantity. What is plainly none is refused."""
    shapes = located(_as_shapes(given, field), used.grid)
    used.job.staging.protect([shapes.path])
    recorded, placed = read_design(shapes), PlacedShapes(shapes, used.grid)
    require(
        not recorded.is_uncertain,
        f"“{shapes.label}” holds the most uncertain places, which are no random sample. "
        f"{DRAW_ANOTHER}",
    )
    require(
        not (placed.widths > _WIDEST_PLOT).any(),
        f"“{shapes.label}” holds polygons or lines, which are no random sample of points. "
        f"{DRAW_ANOTHER}",
    )
    return _on_map(used, recorded, placed.middles, progress.begin("Placing the points"))


def checked_sample(
    used: Map,
    points: PlacedPoints,
    labels: Array,
    strata_raster: RasterLike | None,
    progress: Progress,
) -> CheckedDesign:
    """What the rows stand for, given their (n,) labels as numbers, with NaN for none."""
    measuring, checking = progress.split(0 if strata_raster is None else 2, 1)
    _require_unseen(used, points, np.isfinite(labels) & points.on_map, measuring)
    strata = None
    if strata_raster is not None:
        other = open_map(used.job, strata_raster, Whereabouts(), measuring)
        places = PlacedShapes(points.table, other.grid).middles
        classes = _on_map(other, points.recorded, places, measuring).classes
        area = _areas_on(used, other, measuring)
        strata = class_strata(other, np.where(points.on_map, classes, -1), area, used.areas.unit)
    return checked_design(used, points, labels, strata, checking)


def _as_shapes(given: SampleLike, field: str) -> Shapes:
    if isinstance(given, Table):
        columns = tuple(zip(given.columns, zip(*given.rows)))
        points = tuple(struct.pack("<BIdd", 1, 1, x, y) for x, y in given.points or ())
        given = Shapes(points, given.crs, (), "the sample", columns=columns)
    if isinstance(given, (str, os.PathLike)):
        given = read_shapes(given, field)
    require(
        len(given.geometries) <= MOST_POINTS,
        f"“{given.label}” has more than the limit of {MOST_POINTS:,} points.",
    )
    if not given.values:
        given = replace(given, values=given.column(field) or (), field=field)
    require(
        len(given.values) == len(given.geometries),
        f"“{given.label}” has no field “{field}”. Choose the FIELD that holds its labels.",
    )
    return given


def _require_unseen(used: Map, points: PlacedPoints, labelled: Array, progress: Progress) -> None:
    sizes, classes = used.census(progress, False).pixels.sum(axis=1), points.classes[labelled]
    # By class, since training may cover much of a rare one, where a fresh sample has many points.
    weights = sizes[classes] / np.bincount(classes, None, len(sizes))[classes]
    weights *= weights.sum() / (weights @ weights or 1)
    seen = share_seen(used, points.pixels[labelled], weights, int(sizes.sum()), used.grid)
    require(
        not seen,
        f"Of the labels of “{points.table.label}”, {percent(seen)} trained or named “{used.label}”"
        f"{'' if used.model else ', or the map that it is a copy of'}, so they cannot also test "
        f"it. That takes a fresh random sample of this map. {DRAW_ANOTHER}",
    )


def _on_map(used: Map, recorded: RecordedDesign, places: Array, progress: Progress) -> PlacedPoints:
    answers, classes = np.full(len(places), np.nan), np.full(len(places), -1)
    bounds = used.grid.width, used.grid.height
    inside = np.flatnonzero(((places >= 0) & (places < bounds)).all(axis=1))
    if len(inside):
        found = answers_at(used, places[inside].astype(int), progress)
        answers[inside[found.on_map]] = found.measures[used.subject.answer]
        classes[inside[found.on_map]] = used.subject.strata(found.measures[used.subject.answer])
    require(
        classes.max() >= 0,
        f"No point of “{recorded.table.label}” lies on “{used.label}”. Check that it covers the "
        "same place, and that its CRS is right.",
    )
    return PlacedPoints(recorded, places, answers, classes)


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


def _notes(labels: Matched, points: PlacedPoints, area: Array) -> list[str]:
    labelled, on_map = labels.truth >= 0, points.on_map
    unclear = np.array([tidy(one).casefold() == fields.CANNOT_TELL for one in points.table.values])
    marks = [f"“{text}”" for text in labels.slips if text.casefold() != fields.CANNOT_TELL]
    marked = f", or a slip or marker such as {', '.join(marks[:5])}" if marks else ""
    causes = {
        "Points off the map or on its nodata": ~on_map,
        f"Points with no label{marked}": on_map & ~labelled & ~unclear,
        f"Points marked “{fields.CANNOT_TELL}”, which are taken to be like the others": on_map
        & unclear,
    }
    notes = [f"{cause}: {own.sum():,}." for cause, own in causes.items() if own.any()]
    count = len(labels.legend.codes)
    counts = np.bincount(labels.truth[on_map & labelled], None, count)
    unmapped = np.flatnonzero((np.bincount(labels.of_map, area, count) == 0) & (counts > 0))
    if len(unmapped):
        listed = ", ".join(f"{labels.legend.names[one]} ({counts[one]:,})" for one in unmapped)
        notes.append(f"Labels of a class that the map lacks, which count as its errors: {listed}.")
    return notes
