"""The one check of a sample: are its labelled points spread as the map's own pixels are?

They are compared by ground and by doubt. Where they differ by more than chance allows, they are
weighed to match if there are enough of them, and refused if not.
"""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.attributes import tidy
from ..labels.design import Strata
from ..labels.sample_fields import STRATUM
from ..mapping.totals import Totals
from ..raster.shapes import PlacedShapes
from ..raster.spec import RasterLike
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.result import Mosaic
from ..results.seen_labels import share_seen
from ..runtime.progress import Progress
from ..stats.assessment import balance
from ..stats.assessment.strata import doubt_levels, plans_by_doubt
from ..wording import percent
from .points import measures_at
from .sample import DRAW_ANOTHER, FEWEST_LABELS, PlacedPoints, Sample
from .sample_labels import labels_of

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
_SMALL_SHARE = 0.05
_OF_A_MAP = re.compile(
    r"(pl_|smpl_)?(strat(um|a).*|classified|category|map(ped)?(_?(class|code|value))?|pred.*)",
    re.IGNORECASE,
)
# Rounded coordinates move this many points to another class, and a sieve hardly more.
_SAME_MAP_FROM = 0.98
_MOST_STRATA, _SMALLEST_QUOTA = 64, 10


def checked_sample(
    points: PlacedPoints, strata_raster: RasterLike | None, progress: Progress
) -> Sample:
    """`strata_raster` is the one that the points were drawn from, if the user named it."""
    used, recorded = points.used, points.recorded.strata
    counting, surveying, doubting = progress.split(1 if strata_raster is None else 9, 2, 1)
    census = used.census(counting)
    labels, area = labels_of(points, census), census.area.sum(axis=1)
    _require_unseen(points, np.isfinite(labels.values), census.pixels.sum(axis=1))
    given = None if strata_raster is None else _strata_of(strata_raster, points, counting)
    if given or (recorded and not recorded.unit and recorded.sizes.sum() < census.pixels.sum() / 2):
        recorded = None  # Another tool's weights, which count no pixels.
    strata = given or recorded or _class_strata(used, points.classes, area, used.areas.unit)
    sample, is_assumed = Sample(points, labels, strata, census), not (given or recorded)
    if is_assumed:
        _require_stratified_by_map(sample)
        strata = _pooled_if_simple(sample)
    masses = sample.shares * (sample.pixel_areas if recorded or _favours_pixels(sample) else 1)
    sample.weigh(strata, masses)
    _require_sampled(sample)
    if strata.is_merged:
        _share_overlaps(sample)
    by_block, by_purity, purity = _survey(sample, surveying.begin("Checking the sample"))
    if is_assumed:
        levels = used.with_doubt_if_found(lambda one: _doubt_at(one, sample, doubting))
        if levels is None:
            _require_no_shift(sample, by_purity, purity)
        else:
            own = levels[sample.counted]
            _, z = balance.rank_shift(census.area, sample.classes, own, sample.design)
            if abs(z) > _Z_TO_WEIGH:
                sample.weigh(_cut_by_doubt(sample, levels), masses)
            _require_no_shift(sample, census.area, own)
    _weigh_up_sparse_ground(sample, by_block)
    weights = sample.design.weights
    sample.design = replace(sample.design, weights=weights * area.sum() / (weights @ sample.on_map))
    if thin := ", ".join(sample.thin):
        sample.notes.append(f"Too few labels, but on under 0.1% of the map: {thin}.")
    return sample


def _require_unseen(points: PlacedPoints, labelled: Array, sizes: Array) -> None:
    """`sizes` are the map's pixels of each class."""
    used, own = points.used, labelled & points.on_map
    # By class, since training may cover much of a rare one, where a fresh sample has many points.
    weights = sizes[points.classes[own]] / np.bincount(points.classes[own])[points.classes[own]]
    weights *= weights.sum() / (weights @ weights or 1)
    seen = share_seen(used, points.pixels[own], weights, int(sizes.sum()), used.grid)
    require(
        not seen,
        f"Of the labels of “{points.table.label}”, {percent(seen)} trained or named “{used.label}”"
        f"{'' if used.model else ', or the map that it is a copy of'}, so they cannot also test "
        f"it. That takes a fresh random sample of this map. {DRAW_ANOTHER}",
    )


def _strata_of(raster: RasterLike, points: PlacedPoints, progress: Progress) -> Strata:
    """The classes of another raster, with how much of the map each covers."""
    used, other = points.used, open_map(points.used.job, raster, Whereabouts(), progress)
    read, area = other.classes_on(used.grid), np.zeros(len(other.legend.codes))
    places = PlacedShapes(points.table, other.grid).middles
    classes = PlacedPoints(other, points.recorded, places, progress).classes
    for block, *_ in used.answers(progress.begin("Measuring the strata")):
        own, sizes = read(block.window)[block.valid], used.areas.of_block(block)
        area += np.bincount(own[own >= 0], sizes[own >= 0], len(area))
    return _class_strata(other, np.where(points.on_map, classes, -1), area, used.areas.unit)


def _class_strata(raster: Map, classes: Array, area: Array, unit: str) -> Strata:
    """A raster's classes, or the ranges of its quantity, given the area that each is to cover."""
    kind, names = "ranges", [f"range {number}" for number in range(1, len(area) + 1)]
    if not raster.subject.continuous:
        kind, names = "classes", [f"“{name}”" for name in raster.legend.names]
    return Strata(classes, area, unit, names, f"the {kind} of “{raster.label}”")


def _require_stratified_by_map(sample: Sample) -> None:
    """Refuse points drawn by their true classes, or by another map's that a field shows."""
    points, area, labels = sample.points, sample.strata.sizes, sample.labels.values
    own = points.on_map & (sample.shares > 0)
    classes = points.classes[own]
    is_simple = balance.is_proportional(np.bincount(classes, sample.shares[own], len(area)), area)
    for name, cells in points.table.columns:
        is_stratum = name.casefold() == STRATUM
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
            f"The field “{name}” of “{sample.name}” shows that its points were drawn by the "
            "classes of another map. Give the raster that they were drawn from as STRATA.",
        )
    counts = np.unique(labels[np.isfinite(labels)], return_counts=True)[1]
    is_quota = len(counts) > 1 and counts.max() == counts.min() >= _SMALLEST_QUOTA
    is_even_on_map = np.ptp(np.unique(classes, return_counts=True)[1]) <= 1 + np.sum(~own)
    require(
        is_simple or is_even_on_map or not is_quota,
        f"“{sample.name}” has as many points of each true class, so they were collected "
        "class by class and cannot tell areas or accuracy. If a raster stratified them, give it as "
        f"STRATA. Otherwise a random sample is needed. {DRAW_ANOTHER}",
    )


def _pooled_if_simple(sample: Sample) -> Strata:
    """A simple random sample may miss a small class, which then joins the next smallest.

    A quantity's ranges are joined whatever their size, as they have no figures of their own.
    """
    strata, sizes, drawn = sample.strata, sample.strata.sizes, sample.shares > 0
    is_small = sample.used.subject.continuous | (sizes < _SMALL_SHARE * sizes.sum())
    has_enough = sample.units_in(strata, drawn) >= FEWEST_LABELS
    thin, others = (sizes > 0) & is_small & ~has_enough, np.flatnonzero(has_enough)
    counts = np.bincount(strata.of_points[drawn], sample.shares[drawn], len(sizes))
    if not (thin.any() and len(others) and balance.is_proportional(counts, sizes)):
        return strata
    joined = np.where(thin, others[sizes[others].argmin()], np.arange(len(sizes)))
    return strata._replace(
        of_points=np.append(joined, -1)[strata.of_points],
        sizes=np.bincount(joined, sizes, len(sizes)),
        source=f"{strata.source}, with the smallest taken together",
    )


def _favours_pixels(sample: Sample) -> bool:
    """Whether pixels were more likely drawn than places. In degrees they differ in area."""
    census, own = sample.census, sample.points.on_map & (sample.shares > 0)
    usual = census.area.sum(axis=1) / np.maximum(census.pixels.sum(axis=1), 1)
    ratios = sample.pixel_areas[own] / usual[sample.points.classes[own]]
    return bool(sample.shares[own] @ np.log(ratios) < 0)


def _require_sampled(sample: Sample) -> None:
    """The strata's area, less what the points show to be off the map, must cover the map."""
    design, whole, area = sample.design, sample.strata.sizes.sum(), sample.census.area.sum()
    sampled = whole - design.weights[~sample.on_map].sum()
    most = min(whole, sampled + _Z_TO_REFUSE * design.variance(sample.on_map) ** 0.5)
    require(
        sample.strata.unit != sample.used.areas.unit or most >= (1 - _MOST_UNSAMPLED_SHARE) * area,
        f"“{sample.name}” was drawn from only {percent(sampled / area)} of the ground that "
        f"“{sample.used.label}” covers, so it is no sample of this map. Use every stratum's "
        "points, clip the map to the sampled ground, or draw a sample from the whole map.",
    )


def _share_overlaps(sample: Sample) -> None:
    """Reweighs the merged samples of a mosaic's tiles, whose overlaps were drawn twice."""
    used, design, on_map = sample.used, sample.design, sample.on_map
    area, classes = sample.census.area.sum(axis=1), sample.classes[on_map]
    tiles = used.result.tiles if isinstance(used.result, Mosaic) else []
    shares = 1 / np.maximum(1, sum(tile.has_values_at(sample.pixels) for tile in tiles))
    weights = design.weights * shares
    least = weights @ on_map - _Z_TO_REFUSE * design.variance(shares * on_map) ** 0.5
    require(
        sample.strata.unit != used.areas.unit or least <= (1 + _MOST_UNSAMPLED_SHARE) * area.sum(),
        f"Points of one stratum of “{sample.name}” give it different sizes, so they come from "
        "samples of different designs, and those overlap. Use each alone, draw one larger sample "
        "or, if they are of one model's tiles, assess a VRT of those tiles.",
    )
    # Each class's area is known, so the chance of how many points fell in an overlap drops out.
    weights[on_map] *= area[classes] / np.bincount(classes, weights[on_map])[classes]
    sample.design = replace(design, weights=weights)


def _survey(sample: Sample, progress: Progress) -> tuple[Array, Array, Array]:
    """Each class's (K, B, B) area by block and (K, L) by purity, and the points' (m,) purity.

    It takes one pass over the map. A pixel's neighbours are those in its window.
    """
    used, grid, count = sample.used, sample.used.grid, len(sample.census.area)
    step = int(np.ceil(np.sqrt(grid.bounds.area / _MOST_COUNTED)))
    by_block, by_purity = Totals(count, _BLOCKS, _BLOCKS), Totals(count, len(_AROUND) + 1)
    middles = (np.argwhere(np.ones((_FINE, _FINE)))[:, ::-1] + 0.5) / _FINE
    sizes = used.areas.at(middles * (grid.width, grid.height) - 0.5).reshape(_FINE, -1)
    purity = np.zeros(len(sample.pixels), int)
    for block, classes, _ in used.strata(progress):
        window, image = block.window, block.image(classes.astype(np.int16), -1)
        own = sample.pixels - (window.column, window.row)
        here = ((own >= 0) & (own < (window.width, window.height))).all(axis=1)
        purity[here] = _purity(image, own[here, 1], own[here, 0])
        rows, columns = step * np.array(np.nonzero(block.valid[::step, ::step]))
        down = (rows + window.row) * _FINE // grid.height
        across = (columns + window.column) * _FINE // grid.width
        area, classes = sizes[down, across], image[rows, columns]
        by_block.add([classes, down * _BLOCKS // _FINE, across * _BLOCKS // _FINE], area)
        by_purity.add([classes, _purity(image, rows, columns)], area)
    return by_block["area"], by_purity["area"], purity


def _purity(image: Array, rows: Array, columns: Array) -> Array:
    """(n,) how many pixels around each have its class. On a plain map it stands in for doubt."""
    reach = np.abs(_AROUND).max()
    padded = np.pad(image, reach, "edge")
    width, flat = padded.shape[1], padded.ravel()
    index = (rows + reach) * width + columns + reach
    return np.sum([flat[index + row * width + col] == flat[index] for row, col in _AROUND], axis=0)


def _doubt_at(used: Map, sample: Sample, progress: Progress) -> Array | None:
    """(n,) levels of doubt, if the map and its census know them."""
    if not (used.knows_doubt and sample.census.knows_doubt):
        return None
    own, levels = np.flatnonzero(sample.points.on_map), np.zeros(len(sample.shares), int)
    names = "confidence", "confident"
    on_map, found = measures_at(used, sample.points.pixels[own], names, progress)
    levels[own[on_map]] = doubt_levels(found["confidence"], found["confident"])
    return levels


def _cut_by_doubt(sample: Sample, levels: Array) -> Strata:
    """The strata cut by doubt as review points are, as finely as leaves each enough labels."""
    strata, census, points = sample.strata, sample.census, sample.points
    before = np.full(len(census.area), -1)
    before[sample.classes] = sample.design.strata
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
        labels = sample.units_in(cut, sample.counted)
        if is_cut.any() and labels[[*cuts[cuts >= 0], *before[is_cut]]].min() >= FEWEST_LABELS:
            return cut
    return strata


def _require_no_shift(sample: Sample, area: Array, levels: Array) -> None:
    shift, z = balance.rank_shift(area, sample.classes, levels, sample.design)
    kind = "pure or sure" if shift > 0 else "doubtful or at the edges of classes"
    require(
        _Z_OF_DOUBT < z < _Z_TO_REFUSE or abs(shift) < _LEAST_RANK_SHIFT,
        f"The labelled points of “{sample.name}” are more often {kind} than the map's pixels, so "
        "they are no random sample of its classes. If they are review points, join their fields "
        "stratum and stratum_ha back on. If another raster stratified them, give it as STRATA. "
        f"Otherwise they cannot test the map. {DRAW_ANOTHER}",
    )


def _weigh_up_sparse_ground(sample: Sample, by_block: Array) -> None:
    grid = sample.used.grid
    blocks = (sample.pixels * _BLOCKS // (grid.width, grid.height)).clip(0, _BLOCKS - 1)
    for weighings in range(_MOST_WEIGHINGS + 1):
        worst = balance.worst_imbalance(by_block, sample.classes, blocks, sample.design)
        if worst.evidence < balance.SCAN_LIMIT:
            return
        labels = int(np.count_nonzero(sample.design.by_unit(worst.sparse)))
        if labels < _FEWEST_TO_WEIGH or worst.is_too_sparse or weighings == _MOST_WEIGHINGS:
            raise PixelUQError(_uncovered(sample, worst, labels))
        sample.design = balance.raked(sample.design, worst.sparse, worst.dense, worst.due)
        sample.is_weighed_up = True


def _uncovered(sample: Sample, worst: balance.Imbalance, labels: int) -> str:
    used, whole = sample.used, f"“{sample.used.label}”"
    corners = used.grid.to_map(worst.corners / _BLOCKS * (used.grid.width, used.grid.height))
    (west, south), (east, north) = np.sort(corners, axis=0)
    if worst.of_class >= 0 and not used.subject.continuous:
        whole = f"the class “{used.legend.names[worst.of_class]}” of {whole}"
    way_out = (
        f"Label the other {sample.waiting.sum():,} points in their order, as the Label tab does."
        if sample.waiting.any()
        else "Clip the map to the sampled ground, give the raster that stratified the points as "
        "STRATA, or draw a sample of the whole map with Pick points to review."
    )
    return (
        f"The labelled points of “{sample.name}” are no random sample of this map. Only "
        f"{labels:,} lie on the {percent(worst.due)} of {whole} that is "
        f"{'within' if worst.is_within else 'outside'} x {west:.7g} to {east:.7g} and y "
        f"{south:.7g} to {north:.7g}. {way_out}"
    )
