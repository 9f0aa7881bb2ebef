"""A sample's points on a map: where they lie, their strata and plots, and what each stands for."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Union

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels import sample_fields as fields
from ..labels.attributes import tidy
from ..labels.design import RecordedDesign, Strata, read_design
from ..labels.vector_files import located, read_shapes
from ..mapping.totals import Census
from ..model.subject import Subject
from ..raster.shapes import PlacedShapes
from ..raster.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.balance import plots_of
from ..stats.assessment.estimates import Design
from ..stats.assessment.groups import linked
from ..tables import Table
from ..wording import listed, percent, short_number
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
# Points that are closer than one such step of a pixel are at one place.
_STEPS_PER_PIXEL = 20


class PlacedPoints:
    """The n rows of a sample, on a map of classes or of a quantity.

    Attributes:
        places, pixels: (n, 2) columns and rows, with their fractions or NaN, and without.
        spots: (n,) a number that is the same for rows at one place.
        answers: (n,) a place in the map's legend, or its quantity; NaN off the map.
        classes: (n,) the map's class, or its range of values; -1 off the map.
    """

    def __init__(
        self, used: Map, recorded: RecordedDesign, places: Array, progress: Progress
    ) -> None:
        self.used, self.recorded, self.table, self.places = used, recorded, recorded.table, places
        self.pixels = np.floor(np.nan_to_num(places, nan=-1).clip(-1, 2**31)).astype(int)
        steps = np.round(np.nan_to_num(places) * _STEPS_PER_PIXEL)
        self.spots = np.unique(steps @ (1, 1j), return_inverse=True)[1]
        self.answers = answers_at(used, self.pixels, progress.begin("Placing the points"))
        self.on_map = np.isfinite(self.answers)
        self.classes = np.where(self.on_map, used.subject.strata(np.nan_to_num(self.answers)), -1)
        require(
            self.on_map.any(),
            f"No point of “{self.table.label}” lies on “{used.label}”. Check that it covers the "
            "same place, and that its CRS is right.",
        )

    def units(self, class_pixels: Array) -> Array:
        """(n,) a number for each draw: a place, or a plot that is named or plain to see."""
        rows, plots = np.arange(len(self.spots)), self.recorded.plots
        firsts = np.unique(self.spots, return_index=True)[1]
        links = [_firsts(self.spots), _firsts(np.where(plots < 0, -1 - rows, plots)), rows.copy()]
        if self.recorded.strata is None and len(np.unique(links[1])) >= len(firsts):
            firsts = firsts[self.on_map[firsts]]
            classes = self.classes[firsts]
            spacings = np.sqrt(class_pixels[classes] / np.bincount(classes)[classes])
            links[2][firsts] = firsts[_firsts(plots_of(self.places[firsts], spacings))]
        return linked(len(rows), np.tile(rows, len(links)), np.concatenate(links))


def _firsts(keys: Array) -> Array:
    """For each key, the index at which it first occurs."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def place_points(used: Map, given: SampleLike, field: str, progress: Progress) -> PlacedPoints:
    """Lays a sample on the map. One that is plainly no random sample is refused."""
    shapes = located(_as_shapes(given, field), used.grid)
    used.job.staging.protect([shapes.path])
    recorded, placed = read_design(shapes), PlacedShapes(shapes, used.grid)
    held = "the most uncertain places" if recorded.is_uncertain else "polygons or lines"
    require(
        not (recorded.is_uncertain or (placed.widths > _WIDEST_PLOT).any()),
        f"“{shapes.label}” holds {held}, which are no random sample of points. {DRAW_ANOTHER}",
    )
    return PlacedPoints(used, recorded, placed.middles, progress)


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


class SampleLabels(NamedTuple):
    """What the n rows of a sample say.

    Attributes:
        subject: the map's quantity, or its classes with those that only the labels have.
        of_map: the place in that legend of each of the map's own classes; 0 for every range.
        values: (n,) places in the legend, or measurements; NaN without a label.
    """

    subject: Subject
    of_map: Array
    values: Array
    notes: list[str]


class Sample:
    """The m of a sample's n rows that count, and what each stands for once they are weighed.

    A point off the map counts without a label, as it tells how much of its stratum is mapped.

    Attributes:
        units: (n,) a number for each independent draw.
        shares: (n,) each row's share of its unit. Rows with one place and label count as the first.
        counted, waiting: (n,) the rows that count, and those that would if they had a label.
        pixels, classes, on_map: (m, 2), (m,) and (m,), as those of the points.
        mapped, truth: (m,) what the map and the labels say, in the labels' subject, or NaN.
        design: of the m. After the check, its weights on the map add up to the map's area.
        thin: the strata that have too few labels, but are too small to matter.
        notes: what was left out or is amiss, in sentences.
    """

    design: Design
    thin: list[str]

    def __init__(
        self, points: PlacedPoints, labels: SampleLabels, strata: Strata, census: Census
    ) -> None:
        self.points, self.labels, self.strata, self.census = points, labels, strata, census
        self.used, self.name, self.is_weighed_up = points.used, points.table.label, False
        self.units = units = points.units(census.pixels.sum(axis=1))
        self.pixel_areas, on_map = self.used.areas.at(points.pixels), points.on_map
        drawn = (strata.of_points >= 0) & (self.pixel_areas > 0) & np.isfinite(points.places[:, 0])
        labelled = np.isfinite(labels.values)
        unit_has_label = np.bincount(units, labelled & drawn)[units] > 0
        counts = drawn & (labelled | ~unit_has_label | ~on_map)
        shares = counts / np.maximum(np.bincount(units, counts), 1)[units]
        keys = np.where(counts, points.spots, -1) + 1j * np.nan_to_num(labels.values, nan=-1e300)
        self.shares = np.bincount(_firsts(keys), shares, len(shares))
        self.waiting = (self.shares > 0) & on_map & ~labelled
        self.counted = own = (self.shares > 0) & ~self.waiting
        self.pixels, self.classes = points.pixels[own], points.classes[own]
        self.on_map, self.truth = on_map[own], labels.values[own]
        self.mapped = points.answers[own]
        if not labels.subject.continuous:
            self.mapped = np.append(labels.of_map, np.nan)[self.classes]
        is_disputed = np.bincount(points.spots[own & on_map]) > 1
        left_out = {
            "Points in no stratum, such as those added by hand": on_map & labelled & ~drawn,
            "Points that repeat another, and count once": on_map & labelled & drawn & ~own,
            "Places whose labels disagree, and share the point": is_disputed,
        }
        off_map = counted_notes({"Points off the map or on its nodata": ~on_map})
        self.notes = [*off_map, *labels.notes, *counted_notes(left_out)]

    def units_in(self, strata: Strata, chosen: Array) -> Array:
        """(H,) how many units have one of the (n,) chosen rows in each stratum."""
        count = len(strata.sizes)
        cells = np.unique((self.units * count + strata.of_points)[chosen])
        return np.bincount(cells % count, None, count)

    def weigh(self, strata: Strata, masses: Array) -> None:
        """Sets the design. Within a stratum, weights are in proportion to the (n,) `masses`."""
        count, drawn, useful = len(strata.sizes), self.shares > 0, self.counted & self.points.on_map
        whole, labelled, waiting = (
            np.bincount(strata.of_points[chosen], masses[chosen], count)
            for chosen in (drawn, useful, self.waiting)
        )
        area = strata.sizes * np.divide(labelled + waiting, whole, np.ones(count), where=whole > 0)
        labels = self.units_in(strata, useful)
        # Where the map's edge leaves a stratum one point, those beyond still tell its variance.
        is_complete = (waiting == 0) & (self.units_in(strata, drawn) >= FEWEST_LABELS)
        thin = np.flatnonzero((labels < FEWEST_LABELS) & (area > 0) & ~is_complete)
        if area[thin].sum() >= _NEGLIGIBLE_SHARE * area.sum():
            raise PixelUQError(self._too_thin(strata, thin, labels))
        own = strata.of_points[self.counted]
        scale = np.divide(area, labelled, np.zeros(count), where=labels > 0)
        scale = np.where(self.on_map, scale[own], strata.sizes[own] / whole[own])
        self.design = Design(own, masses[self.counted] * scale, self.units[self.counted])
        self.strata, self.thin = strata, [strata.names[one] for one in thin]

    def _too_thin(self, strata: Strata, thin: Array, labels: Array) -> str:
        numbers = self.points.table.column(fields.POINT) or range(1, len(self.waiting) + 1)
        needed, to_label = FEWEST_LABELS - labels, []
        for one in thin:
            to_label += [*np.flatnonzero(self.waiting & (strata.of_points == one))[: needed[one]]]
        named = ", ".join(tidy(numbers[one]) for one in sorted(to_label))
        way_out = f"Label these points too: {named}."
        if len(to_label) < needed[thin].sum():
            way_out = (
                "Add random points there, or draw a larger sample with Pick points to review. If "
                "the sample was stratified by another raster, assess it with that as STRATA."
            )
        lacking = listed(f"{strata.names[one]} has {labels[one]}" for one in thin)
        return (
            f"“{self.name}” has too few labelled points: each stratum needs at least "
            f"{FEWEST_LABELS}, and {lacking}. {way_out}"
        )

    def summary(self) -> str:
        """A sentence on the design that was used."""
        places = len(np.unique(self.points.spots[self.counted][self.on_map]))
        units = np.count_nonzero(self.design.by_unit(self.on_map))
        plots = f" in {units:,} plots, each of which counts as one draw" if units < places else ""
        ground = " Some ground has fewer labels than its share, so they count for more there."
        return (
            f"Design: {places:,} labelled points{plots}, taken as random within "
            f"{len(np.unique(self.design.strata))} strata and weighed by {self.strata.source}."
            f"{ground if self.is_weighed_up else ''}"
        )

    def listed_strata(self) -> Iterator[tuple[str, str, str, str]]:
        """Each one's name, what the map says there, its share of the area, and its points."""
        strata, weights = self.design.strata[self.on_map], self.design.weights[self.on_map]
        for one in np.unique(strata):
            own = self.mapped[self.on_map][strata == one]
            usual = f"{short_number(own.min())} to {short_number(own.max())}"
            if not self.labels.subject.continuous:
                usual = self.labels.subject.draw_names[np.bincount(own.astype(int)).argmax()]
            share = weights[strata == one].sum() / weights.sum()
            yield self.strata.names[one], usual, percent(share), f"{len(own):,}"

    def describe(self, progress: Progress) -> None:
        progress.info(self.summary())
        progress.warn(*self.notes)


def counted_notes(causes: Mapping[str, Array]) -> list[str]:
    """A sentence for each cause that holds of some points, with how many."""
    return [f"{cause}: {own.sum():,}." for cause, own in causes.items() if own.any()]
