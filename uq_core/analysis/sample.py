"""A sample's points on a map: where they lie, their strata and plots, and what each stands for."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import Union

import numpy as np

from ..arrays import Array, lazy
from ..errors import require
from ..labels import sample_fields as fields
from ..labels.attributes import tidy
from ..labels.design import RecordedDesign, Strata, read_design
from ..labels.vector_files import located, read_shapes
from ..raster.vector.shapes import PlacedShapes
from ..raster.vector.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.balance import is_proportional, plots_of
from ..stats.assessment.estimates import Design
from ..stats.assessment.groups import linked
from ..tables import Table
from ..wording import listed
from .points import answers_at

#: Features with their labels; a vector file or spreadsheet; or the table of `review_points`.
SampleLike = Union[Shapes, Table, str, "os.PathLike[str]"]

MOST_POINTS = 1_000_000
FEWEST_LABELS = 2
DRAW_ANOTHER = "Draw one with Pick points to review, as a Sample for accuracy and areas."

# In pixels. A larger polygon was drawn by hand.
_WIDEST_PLOT = 4
# Strata with too few labels may pass if together they are less than this share of the map.
_NEGLIGIBLE_SHARE = 0.001
_SMALL_SHARE = 0.05
# Points that are closer than one such step of a pixel are at one place.
_STEPS_PER_PIXEL = 20
_OF_A_MAP = re.compile(
    r"(pl_|smpl_)?(strat(um|a).*|classified|category|map(ped)?(_?(class|code|value))?|pred.*)",
    re.IGNORECASE,
)
# Rounded coordinates move this many points to another class, and a sieve hardly more.
_SAME_MAP_FROM = 0.98
_MOST_STRATA, _SMALLEST_QUOTA = 64, 10


@dataclass(frozen=True, eq=False)
class PlacedPoints:
    """The n rows of a sample, on a map.

    Attributes:
        places: (n, 2) in columns and rows, with their fractions. NaN without a geometry.
        answers: (n,) a place in the map's legend, or its quantity. NaN off the map.
        classes: (n,) the map's class, or its range of values; -1 off the map.
    """

    recorded: RecordedDesign
    places: Array
    answers: Array
    classes: Array

    @property
    def table(self) -> Shapes:
        return self.recorded.table

    @lazy
    def pixels(self) -> Array:
        return np.floor(np.nan_to_num(self.places, nan=-1).clip(-1, 2**31)).astype(int)

    @property
    def on_map(self) -> Array:
        return self.classes >= 0

    @lazy
    def spots(self) -> Array:
        """(n,) a number that is the same for rows at one place."""
        steps = np.round(np.nan_to_num(self.places) * _STEPS_PER_PIXEL)
        return np.unique(steps @ (1, 1j), return_inverse=True)[1]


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
    return points_on(used, recorded, placed.middles, progress.begin("Placing the points"))


def _as_shapes(given: SampleLike, field: str) -> Shapes:
    if isinstance(given, Table):
        columns = tuple(zip(given.columns, zip(*given.rows)))
        given = Shapes(tuple(given.geometries()), given.crs, (), "the sample", columns=columns)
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


def points_on(
    used: Map, recorded: RecordedDesign, places: Array, progress: Progress
) -> PlacedPoints:
    """The table's rows at these (n, 2) columns and rows of a map."""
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


def units_of(points: PlacedPoints, class_pixels: Array) -> Array:
    """(n,) a number for each independent draw: a place, or a plot that is named or plain to see."""
    spots, plots, count = points.spots, points.recorded.plots, len(points.classes)
    groups = [spots, np.where(plots < 0, -1 - np.arange(count), plots)]
    are_plots_named = len(np.unique(groups[1])) < spots.max() + 1
    if points.recorded.strata is None and not are_plots_named:
        firsts = np.unique(spots, return_index=True)[1]
        firsts = firsts[points.on_map[firsts]]
        classes = points.classes[firsts]
        spacings = np.sqrt(class_pixels[classes] / np.bincount(classes)[classes])
        seen = -1 - np.arange(count)
        seen[firsts] = plots_of(points.places[firsts], spacings)
        groups.append(seen)
    leaders = []
    for group in groups:
        _, first, inverse = np.unique(group, return_index=True, return_inverse=True)
        leaders.append(first[inverse])
    return linked(count, np.tile(np.arange(count), len(groups)), np.concatenate(leaders))


def shares_of(points: PlacedPoints, units: Array, labels: Array, drawn: Array) -> Array:
    """(n,) each row's share of its unit. Rows with one place and label count as the first."""
    labelled = np.isfinite(labels) & drawn
    has_label = np.bincount(units, labelled)[units] > 0
    counts = drawn & (labelled | ~has_label | ~points.on_map)
    shares = counts / np.maximum(np.bincount(units, counts), 1)[units]
    keys = np.where(counts, points.spots, -1) + 1j * np.nan_to_num(labels, nan=-1e300)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.bincount(first[inverse], shares, len(shares))


def require_stratified_by_map(
    points: PlacedPoints, labels: Array, shares: Array, area: Array
) -> None:
    """Refuse points drawn by their true classes, or by another map's that a field shows."""
    own = points.on_map & (shares > 0)
    classes = points.classes[own]
    is_simple = is_proportional(np.bincount(classes, shares[own], len(area)), area)
    for name, cells in points.table.columns:
        is_stratum = name.casefold() == fields.STRATUM
        if name == points.table.field or len(set(cells)) > _MOST_STRATA:
            continue
        values = np.unique(np.array([tidy(one) for one in cells])[own], return_inverse=True)[1]
        table = np.zeros((len(area), values.max() + 1))
        np.add.at(table, (classes, values), 1)
        is_same_map = table.max(axis=1).sum() >= _SAME_MAP_FROM * len(classes)
        is_allotted = np.ptp(table.sum(axis=0)) <= 1 < np.ptp(table.sum(axis=1)[table.any(axis=1)])
        follows_map = table.max(axis=0).sum() - table.sum(axis=1).max() > 0.2 * len(classes)
        is_of_a_map = _OF_A_MAP.fullmatch(name) or (is_allotted and follows_map)
        require(
            is_same_map or not (is_stratum or (is_of_a_map and not is_simple)),
            f"The field “{name}” of “{points.table.label}” shows that its points were drawn by the "
            "classes of another map. Give the raster that they were drawn from as STRATA.",
        )
    counts = np.unique(labels[np.isfinite(labels)], return_counts=True)[1]
    is_quota = len(counts) > 1 and counts.max() == counts.min() >= _SMALLEST_QUOTA
    is_even_on_map = np.ptp(np.unique(classes, return_counts=True)[1]) <= 1 + np.sum(~own)
    require(
        is_simple or is_even_on_map or not is_quota,
        f"“{points.table.label}” has as many points of each true class, so they were collected "
        "class by class and cannot tell areas or accuracy. If a raster stratified them, give it as "
        f"STRATA. Otherwise a random sample is needed. {DRAW_ANOTHER}",
    )


def pooled_if_simple(strata: Strata, units: Array, shares: Array, are_ranges: bool) -> Strata:
    """A simple random sample may miss a small class, which then joins the next smallest.

    A quantity's ranges are joined whatever their size, as they have no figures of their own.
    """
    drawn, count = shares > 0, len(strata.sizes)
    points = count_units(strata, units, drawn)
    small = (strata.sizes > 0) & (are_ranges | (strata.sizes < _SMALL_SHARE * strata.sizes.sum()))
    thin, others = small & (points < FEWEST_LABELS), np.flatnonzero(points >= FEWEST_LABELS)
    counts = np.bincount(strata.of_points[drawn], shares[drawn], count)
    if not (thin.any() and len(others) and is_proportional(counts, strata.sizes)):
        return strata
    joined = np.where(thin, others[strata.sizes[others].argmin()], np.arange(count))
    return strata._replace(
        of_points=np.where(strata.of_points < 0, -1, joined[strata.of_points]),
        sizes=np.bincount(joined, strata.sizes, count),
        source=f"{strata.source}, with the smallest taken together",
    )


def count_units(strata: Strata, units: Array, chosen: Array) -> Array:
    """(H,) how many units have a chosen point in each stratum."""
    count = len(strata.sizes)
    return np.bincount(np.unique((units * count + strata.of_points)[chosen]) % count, None, count)


def design_of(
    points: PlacedPoints, strata: Strata, units: Array, masses: Array, labelled: Array
) -> tuple[Array, Design, list[str]]:
    """The rows that count, their design, and the strata that are too small to matter.

    A point off the map counts without a label, as it tells how much of its stratum is mapped.
    Within a stratum, weights are in proportion to the (n,) `masses`.
    """
    drawn, on_map, count = masses > 0, points.on_map, len(strata.sizes)

    def total(chosen: Array) -> Array:
        return np.bincount(strata.of_points[chosen & drawn], masses[chosen & drawn], count)

    useful, whole = on_map & labelled & drawn, total(drawn)
    mapped = strata.sizes * np.divide(total(on_map), whole, np.ones(count), where=whole > 0)
    labels = count_units(strata, units, useful)
    # Where the map's edge leaves a stratum one point, those beyond still tell its variance.
    is_complete = (total(on_map & ~labelled) == 0) & (
        count_units(strata, units, drawn) >= FEWEST_LABELS
    )
    thin = (labels < FEWEST_LABELS) & (mapped > 0) & ~is_complete
    require(
        mapped[thin].sum() < _NEGLIGIBLE_SHARE * mapped.sum(),
        _too_thin(points.table, strata, thin, labels, drawn & on_map & ~labelled),
    )
    counted = useful | (drawn & ~on_map)
    own = strata.of_points[counted]
    scale = np.divide(mapped, total(useful), np.zeros(count), where=labels > 0)
    scale = np.where(on_map[counted], scale[own], strata.sizes[own] / whole[own])
    design = Design(own, masses[counted] * scale, units[counted])
    return counted, design, [strata.names[one] for one in np.flatnonzero(thin)]


def _too_thin(sample: Shapes, strata: Strata, thin: Array, labels: Array, waiting: Array) -> str:
    numbers = sample.column(fields.POINT) or range(1, len(waiting) + 1)
    lacking, to_label, is_enough = [], [], True
    for stratum in np.flatnonzero(thin):
        needed = FEWEST_LABELS - labels[stratum]
        own = np.flatnonzero(waiting & (strata.of_points == stratum))[:needed]
        lacking.append(f"{strata.names[stratum]} has {labels[stratum]}")
        to_label += own.tolist()
        is_enough &= len(own) == needed
    way_out = (
        f"Label these points too: {', '.join(tidy(numbers[one]) for one in sorted(to_label))}."
        if is_enough
        else "Add random points there, or draw a larger sample with Pick points to review. If the "
        "sample was stratified by another raster, assess it with that as STRATA."
    )
    return (
        f"“{sample.label}” has too few labelled points: each stratum needs at least "
        f"{FEWEST_LABELS}, and {listed(lacking)}. {way_out}"
    )
