"""The one check of a sample: are its labelled points spread as the map's own pixels are?

They are compared by ground and by doubt. Where they differ by more than chance allows, they are
weighed to match if there are enough of them, and refused if not.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.design import Strata
from ..mapping.totals import Census, Totals
from ..model.subject import Legend, Subject
from ..raster.spec import RasterLike
from ..raster.vector.shapes import PlacedShapes
from ..results.finding import Whereabouts
from ..results.open_map import Map, ModelMap, open_map
from ..results.result import Mosaic
from ..results.seen_labels import share_seen
from ..runtime.progress import Progress
from ..stats.assessment.balance import (
    MOST_FACTOR,
    SCAN_LIMIT,
    Imbalance,
    raked,
    rank_shift,
    worst_imbalance,
)
from ..stats.assessment.estimates import Design
from ..stats.assessment.strata import doubt_levels, plans_by_doubt
from ..wording import percent, short_number
from .points import measures_at
from .sample import (
    DRAW_ANOTHER,
    FEWEST_LABELS,
    PlacedPoints,
    count_units,
    design_of,
    points_on,
    pooled_if_simple,
    require_stratified_by_map,
    shares_of,
    units_of,
)

# Along each side: the blocks of the scan, and those in which pixels have much the same area.
_BLOCKS, _FINE = 16, 48
# Of a larger map, every so many rows and columns are enough to tell its shares.
_MOST_COUNTED = 1_000_000
_AROUND = (-1, 0), (1, 0), (0, -1), (0, 1), (-2, -2), (-2, 2), (2, -2), (2, 2)
# Resampling moves a map's outline a little.
_MOST_UNSAMPLED_SHARE = 0.02
# Weighing a sound sample does no harm, so that takes less evidence than a refusal.
_Z_TO_WEIGH, _Z_TO_REFUSE = 2.0, 3.3
# Review points lean to doubt, so that way is suspected sooner.
_Z_OF_DOUBT, _LEAST_RANK_SHIFT = -2.65, 0.025
# A sparse part can be weighed up if it has this many labels.
_FEWEST_TO_WEIGH, _MOST_WEIGHINGS = 10, 3


class Stratum(NamedTuple):
    """`mapped_as` is what the map says at most of its points, and `share` is of the map's area."""

    name: str
    mapped_as: str
    share: float
    points: int


@dataclass(frozen=True, eq=False)
class Sample:
    """The n points that count.

    Attributes:
        pixels: (n, 2) columns and rows. Those not `on_map` tell how much of a stratum is mapped.
        mapped, truth: (n,) what the map and the labels say: places in a legend, or amounts.
        design: its weights on the map add up to the map's area.
        strata: for a reviewer to see.
        summary: a sentence on the design that was used.
        notes: what was left out or is amiss, in sentences.
    """

    name: str
    pixels: Array
    on_map: Array
    mapped: Array
    truth: Array
    design: Design
    strata: list[Stratum]
    summary: str
    notes: list[str]

    def inside(self, members: Array) -> Array:
        """(n,) whether each point has one of these numbers."""
        return np.isin(np.arange(len(self.pixels)), members)

    def describe(self, progress: Progress) -> None:
        progress.info(self.summary)
        for note in self.notes:
            progress.warn(note)


class _MappedArea(NamedTuple):
    """Each class's (K, B, B) area by block and (K, L) by purity, and each point's (n,) purity."""

    by_block: Array
    by_purity: Array
    purity: Array


def checked_sample(
    used: Map,
    points: PlacedPoints,
    labels: Array,
    notes: Sequence[str],
    strata_raster: RasterLike | None,
    progress: Progress,
) -> Sample:
    """Args:
    labels: (n,) any number that tells one label from another; NaN without one.
    notes: on the labels.
    strata_raster: the one that the points were drawn from, if the user named it.
    """
    counting, surveying, doubting = progress.split(1 if strata_raster is None else 9, 2, 1)
    census, labelled = used.census(counting), np.isfinite(labels)
    _require_unseen(used, points, labelled & points.on_map, census.pixels.sum(axis=1))
    given = None if strata_raster is None else _strata_of(strata_raster, used, points, counting)
    area, recorded = census.area.sum(axis=1), points.recorded.strata
    if given or (recorded and not recorded.unit and recorded.sizes.sum() < census.pixels.sum() / 2):
        recorded = None  # Another tool's weights, which count no pixels.
    strata = given or recorded or _class_strata(used, points.classes, area, used.areas.unit)
    units, sizes = units_of(points, census.pixels.sum(axis=1)), used.areas.at(points.pixels)
    drawn = (strata.of_points >= 0) & (sizes > 0) & np.isfinite(points.places[:, 0])
    shares = masses = shares_of(points, units, labels, drawn)
    if not (given or recorded):
        require_stratified_by_map(points, labels, shares, area)
        strata = pooled_if_simple(strata, units, shares, used.subject.continuous)
    if recorded or _favours_pixels(points, shares, sizes, census):
        masses = shares * sizes
    counted, design, thin = design_of(points, strata, units, masses, labelled)
    _require_sampled(used, points, strata, design, points.on_map[counted], area.sum())
    if strata.is_merged:
        design = _without_overlap(used, points, strata, counted, design, area)
    ground = _survey(used, points, len(area), surveying.begin("Checking the sample"))
    if not (given or recorded):
        classes = points.classes[counted]
        levels = _doubt_at(used, points, doubting) if census.knows_doubt else None
        if levels is None:
            _require_no_shift(points, ground.by_purity, ground.purity, counted, design)
        else:
            _, z = rank_shift(census.area, classes, levels[counted], design)
            if abs(z) > _Z_TO_WEIGH:
                strata = _cut_by_doubt(strata, census, points, levels, units, counted)
                counted, design, thin = design_of(points, strata, units, masses, labelled)
            _require_no_shift(points, census.area, levels, counted, design)
    balanced = _balanced(used, points, ground, counted, design, drawn & points.on_map & ~labelled)
    on_map, answers = points.on_map[counted], points.answers[counted]
    return Sample(
        points.table.label,
        points.pixels[counted],
        on_map,
        answers,
        labels[counted],
        replace(balanced, weights=balanced.weights * area.sum() / balanced.weights[on_map].sum()),
        _listed(strata, balanced, answers, used.subject),
        _summary(points, strata, counted, design, balanced is not design),
        list(_notes(points, notes, labelled, drawn, counted, thin)),
    )


def _require_unseen(used: Map, points: PlacedPoints, labelled: Array, sizes: Array) -> None:
    """`sizes` are the map's pixels of each class."""
    classes = points.classes[labelled]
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


def _strata_of(raster: RasterLike, used: Map, points: PlacedPoints, progress: Progress) -> Strata:
    """The classes of another raster, with how much of the map each covers."""
    other = open_map(used.job, raster, Whereabouts(), progress)
    read, area = other.classes_on(used.grid), np.zeros(len(other.legend.codes))
    places = PlacedShapes(points.table, other.grid).middles
    classes = points_on(other, points.recorded, places, progress).classes
    for block, *_ in used.answers(progress.begin("Measuring the strata")):
        own, sizes = read(block.window)[block.valid], used.areas.of_block(block)
        area += np.bincount(own[own >= 0], sizes[own >= 0], len(area))
    return _class_strata(other, np.where(points.on_map, classes, -1), area, used.areas.unit)


def _listed(strata: Strata, design: Design, answers: Array, subject: Subject) -> list[Stratum]:
    on_map, listed = np.isfinite(answers), []
    shares = np.bincount(design.strata, design.weights * on_map) / design.weights[on_map].sum()
    for one in np.flatnonzero(shares):
        own = answers[on_map & (design.strata == one)]
        if isinstance(subject, Legend):
            usual = subject.names[np.bincount(own.astype(int)).argmax()]
        else:
            usual = f"{short_number(own.min())} to {short_number(own.max())}"
        listed.append(Stratum(strata.names[one], usual, shares[one], len(own)))
    return listed


def _class_strata(raster: Map, classes: Array, area: Array, unit: str) -> Strata:
    """A raster's classes, or the ranges of its quantity, given the area that each is to cover."""
    if raster.subject.continuous:
        names = [f"range {number}" for number in range(1, len(area) + 1)]
        return Strata(classes, area, unit, names, f"the ranges of “{raster.label}”")
    names = [f"“{name}”" for name in raster.legend.names]
    return Strata(classes, area, unit, names, f"the classes of “{raster.label}”")


def _favours_pixels(points: PlacedPoints, shares: Array, sizes: Array, census: Census) -> bool:
    """Whether pixels were more likely drawn than places. In degrees they differ in area."""
    own = points.on_map & (shares > 0)
    usual = census.area.sum(axis=1) / np.maximum(census.pixels.sum(axis=1), 1)
    return bool(shares[own] @ np.log(sizes[own] / usual[points.classes[own]]) < 0)


def _require_sampled(
    used: Map, points: PlacedPoints, strata: Strata, design: Design, on_map: Array, area: float
) -> None:
    """The strata's area, less what the points show to be off the map, must cover the map."""
    if strata.unit == used.areas.unit:
        sampled = strata.sizes.sum() - design.weights[~on_map].sum()
        most = min(strata.sizes.sum(), sampled + _Z_TO_REFUSE * design.variance(on_map) ** 0.5)
        require(
            most >= (1 - _MOST_UNSAMPLED_SHARE) * area,
            f"“{points.table.label}” was drawn from only {percent(sampled / area)} of the ground "
            f"that “{used.label}” covers, so it is no sample of this map. Use every stratum's "
            "points, clip the map to the sampled ground, or draw a sample from the whole map.",
        )


def _without_overlap(
    used: Map, points: PlacedPoints, strata: Strata, counted: Array, design: Design, area: Array
) -> Design:
    """For the merged samples of a mosaic's tiles: ground that two tiles cover was drawn twice."""
    on_map, classes = points.on_map[counted], points.classes[counted]
    tiles = used.result.tiles if isinstance(used.result, Mosaic) else []
    shares = 1 / np.maximum(1, sum(tile.has_values_at(points.pixels[counted]) for tile in tiles))
    least = (
        design.weights @ (shares * on_map) - _Z_TO_REFUSE * design.variance(shares * on_map) ** 0.5
    )
    require(
        strata.unit != used.areas.unit or least <= (1 + _MOST_UNSAMPLED_SHARE) * area.sum(),
        f"Points of one stratum of “{points.table.label}” give it different sizes, so they come "
        "from samples of different designs, and those overlap. Use each alone, draw one larger "
        "sample or, if they are of one model's tiles, assess a VRT of those tiles.",
    )
    weights = design.weights * shares
    # Each class's area is known, so the chance of how many points fell in an overlap drops out.
    sums = np.bincount(classes[on_map], weights[on_map], len(area))
    weights[on_map] *= area[classes[on_map]] / sums[classes[on_map]]
    return replace(design, weights=weights)


def _survey(used: Map, points: PlacedPoints, count: int, progress: Progress) -> _MappedArea:
    """One pass over the map. A pixel's neighbours are those in its window."""
    step = int(np.ceil(np.sqrt(used.grid.bounds.area / _MOST_COUNTED)))
    by_block, by_purity = Totals(count, _BLOCKS, _BLOCKS), Totals(count, len(_AROUND) + 1)
    middles = (np.argwhere(np.ones((_FINE, _FINE)))[:, ::-1] + 0.5) / _FINE
    sizes = used.areas.at(middles * (used.grid.width, used.grid.height) - 0.5).reshape(_FINE, -1)
    pixels, purity = points.pixels, np.zeros(len(points.classes), int)
    for block, classes, _ in used.strata(progress):
        window, image = block.window, block.image(classes.astype(np.int16), -1)
        own = pixels - (window.column, window.row)
        here = ((own >= 0) & (own < (window.width, window.height))).all(axis=1)
        purity[here] = _purity(image, own[here, 1], own[here, 0])
        rows, columns = step * np.array(np.nonzero(block.valid[::step, ::step]))
        down = (rows + window.row) * _FINE // used.grid.height
        across = (columns + window.column) * _FINE // used.grid.width
        area, classes = sizes[down, across], image[rows, columns]
        by_block.add([classes, down * _BLOCKS // _FINE, across * _BLOCKS // _FINE], area)
        by_purity.add([classes, _purity(image, rows, columns)], area)
    return _MappedArea(by_block["area"], by_purity["area"], purity)


def _purity(image: Array, rows: Array, columns: Array) -> Array:
    """(n,) how many pixels around each have its class. On a plain map it stands in for doubt."""
    reach = np.abs(_AROUND).max()
    padded = np.pad(image, reach, "edge")
    width, flat = padded.shape[1], padded.ravel()
    index = (rows + reach) * width + columns + reach
    return np.sum([flat[index + row * width + col] == flat[index] for row, col in _AROUND], axis=0)


def _doubt_at(used: Map, points: PlacedPoints, progress: Progress) -> Array | None:
    """(n,) levels of doubt; None if the model's sources are lost."""

    def levels_on(one: Map) -> Array | None:
        if not isinstance(one, ModelMap):
            return None
        own, levels = np.flatnonzero(points.on_map), np.zeros(len(points.classes), int)
        found = measures_at(one, points.pixels[own], ("confidence", "confident"), progress)
        measures = found.measures
        levels[own[found.on_map]] = doubt_levels(measures["confidence"], measures["confident"])
        return levels

    return used.with_doubt_if_found(levels_on)


def _cut_by_doubt(
    strata: Strata,
    census: Census,
    points: PlacedPoints,
    levels: Array,
    units: Array,
    counted: Array,
) -> Strata:
    """The strata cut by doubt as review points are, as finely as leaves each enough labels."""
    before = np.full(len(census.area), -1)
    before[points.classes[counted]] = strata.of_points[counted]
    for plan in plans_by_doubt(census.pixels, census.area):
        cuts = plan.strata
        # A class that is not cut keeps its stratum, which it may share with others.
        is_cut = (np.ptp(cuts, axis=1) > 0) & (before == np.arange(len(before)))
        cuts = np.where(is_cut[:, None] & (cuts > cuts[:, :1]), len(before) + cuts, -1)
        sizes = np.bincount(cuts[cuts >= 0], census.area[cuts >= 0], len(before))
        sizes[: len(before)] = strata.sizes - np.where(cuts >= 0, census.area, 0).sum(axis=1)
        own = np.where(points.on_map, cuts[points.classes, levels], -1)
        cut = strata._replace(
            of_points=np.where(own >= 0, own, strata.of_points),
            sizes=sizes,
            names=[*strata.names, *["a level of confidence"] * (len(sizes) - len(before))],
            source=f"{strata.source}, and its confidence",
        )
        labels = count_units(cut, units, counted)
        if is_cut.any() and labels[[*cuts[cuts >= 0], *before[is_cut]]].min() >= FEWEST_LABELS:
            return cut
    return strata


def _require_no_shift(
    points: PlacedPoints, area: Array, levels: Array, counted: Array, design: Design
) -> None:
    shift, z = rank_shift(area, points.classes[counted], levels[counted], design)
    kind = "pure or sure" if shift > 0 else "doubtful or at the edges of classes"
    require(
        _Z_OF_DOUBT < z < _Z_TO_REFUSE or abs(shift) < _LEAST_RANK_SHIFT,
        f"The labelled points of “{points.table.label}” are more often {kind} than the map's "
        "pixels, so they are no random sample of its classes. If they are review points, join "
        "their fields stratum and stratum_ha back on. If another raster stratified them, give it "
        f"as STRATA. Otherwise they cannot test the map. {DRAW_ANOTHER}",
    )


def _balanced(
    used: Map,
    points: PlacedPoints,
    ground: _MappedArea,
    counted: Array,
    design: Design,
    waiting: Array,
) -> Design:
    """The design, with more weight where labels are sparse."""
    blocks = points.pixels[counted] * _BLOCKS // (used.grid.width, used.grid.height)
    blocks, weighings = blocks.clip(0, _BLOCKS - 1), 0
    while True:
        worst = worst_imbalance(ground.by_block, points.classes[counted], blocks, design)
        if worst.evidence < SCAN_LIMIT:
            return design
        sparse, due, found = worst.inside, worst.due, worst.found
        if found > due:
            sparse, due, found = worst.outside, 1 - due, 1 - found
        labels = int(np.count_nonzero(design.by_unit(sparse)))
        if labels < _FEWEST_TO_WEIGH or due > MOST_FACTOR * found or weighings == _MOST_WEIGHINGS:
            raise PixelUQError(_uncovered(used, points, worst, due, labels, int(waiting.sum())))
        design = raked(design, sparse, (worst.inside | worst.outside) & ~sparse, due)
        weighings += 1


def _uncovered(
    used: Map, points: PlacedPoints, worst: Imbalance, share: float, labels: int, waiting: int
) -> str:
    rows, columns = worst.blocks
    corners = np.array([(columns.start, rows.start), (columns.stop, rows.stop)]) / _BLOCKS
    (west, south), (east, north) = np.sort(
        used.grid.to_map(corners * (used.grid.width, used.grid.height)), axis=0
    )
    whole = f"“{used.label}”"
    if worst.of_class >= 0 and not used.subject.continuous:
        whole = f"the class “{used.legend.names[worst.of_class]}” of {whole}"
    way_out = (
        f"Label the other {waiting:,} points in their order, as the Label tab does."
        if waiting
        else "Clip the map to the sampled ground, give the raster that stratified the points as "
        "STRATA, or draw a sample of the whole map with Pick points to review."
    )
    return (
        f"The labelled points of “{points.table.label}” are no random sample of this map. Only "
        f"{labels:,} lie on the {percent(share)} of {whole} that is "
        f"{'outside' if worst.found > worst.due else 'within'} x {west:.7g} to {east:.7g} and y "
        f"{south:.7g} to {north:.7g}. {way_out}"
    )


def _summary(
    points: PlacedPoints, strata: Strata, counted: Array, design: Design, is_weighed_up: bool
) -> str:
    on_map = points.on_map[counted]
    places = len(np.unique(points.spots[counted][on_map]))
    units = np.count_nonzero(design.by_unit(on_map))
    plots = f" in {units:,} plots, each of which counts as one draw" if units < places else ""
    ground = " Some ground has fewer labels than its share, so they count for more there."
    return (
        f"Design: {places:,} labelled points{plots}, taken as random within "
        f"{len(np.unique(design.strata))} strata and weighed by {strata.source}."
        f"{ground if is_weighed_up else ''}"
    )


def _notes(
    points: PlacedPoints,
    on_labels: Sequence[str],
    labelled: Array,
    drawn: Array,
    counted: Array,
    thin: list[str],
) -> Iterator[str]:
    on_map = points.on_map
    yield from counted_notes({"Points off the map or on its nodata": ~on_map})
    yield from on_labels
    is_disputed = np.bincount(points.spots[counted & on_map]) > 1
    yield from counted_notes(
        {
            "Points in no stratum, such as those added by hand": on_map & labelled & ~drawn,
            "Points that repeat another, and count once": on_map & labelled & drawn & ~counted,
            "Places whose labels disagree, and share the point": is_disputed,
        }
    )
    if thin:
        yield f"Too few labels, but on under 0.1% of the map: {', '.join(thin)}."


def counted_notes(causes: Mapping[str, Array]) -> list[str]:
    """A sentence for each cause that holds of some points, with how many."""
    return [f"{cause}: {own.sum():,}." for cause, own in causes.items() if own.any()]
