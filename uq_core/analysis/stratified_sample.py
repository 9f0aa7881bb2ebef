"""Draws a stratified random sample of a map's pixels: in each stratum, those of lowest priority.

The census tells each stratum's size beforehand. So enough candidates can be drawn from the classes
alone, and the model runs only at those, to tell their strata.
"""

from __future__ import annotations

import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array, random_stream, ranks_within
from ..errors import PixelUQError, require
from ..labels import sample_fields as fields
from ..mapping.totals import Census, Totals
from ..raster.sampling import Reservoir, hashed
from ..raster.windows import Block
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment import strata as planning
from ..stats.assessment.estimates import FEWEST_POINTS
from ..stats.assessment.risk_control import top_up
from ..stats.assessment.strata import Plan
from ..stats.measures import Measures
from ..wording import percent, short_number
from .points import described_at
from .sample import FEWEST_LABELS, PlacedPoints
from .zones import Zones

# A stratum has too few candidates less than once in a million, and then gets fewer points.
_SPARE_DEVIATIONS, _SPARE_POINTS = 5, 10
# Some points will not be labelled.
_SPARE = 1.5
_POINTS_PER_CLASS = 10
# With fewer points to a zone, its classes could not be cut by doubt anyway.
_FEWEST_FOR_DOUBT = 100
_SUPPOSED_ACCURACIES = (0.9, 0.75)


def draw_sample(
    used: Map,
    count: int,
    by_doubt: bool,
    seed: int,
    zones: Zones | None,
    earlier: PlacedPoints | None,
    progress: Progress,
) -> tuple[Array, Measures]:
    """(n, 2) columns and rows in random order, and their measures with the fields of their design.

    With `zones`, what the plan calls classes are the classes within each zone. `earlier` is a
    sample to enlarge, whose points the plan then counts too.
    """
    counting, drawing, describing = progress.split(1, 1, 1)
    plan_of = planning.efficient_plan if by_doubt else planning.even_plan
    spreading = None if zones is None else _Spreading(used, zones)
    if earlier:
        census = used.census(counting, by_doubt=True)
        plan, wanted = _enlarged(census, earlier, count)
    elif spreading:
        plan, census = spreading.plan(count, by_doubt, counting)
    else:
        census = used.census(counting, by_doubt)
        plan = plan_of(census.pixels, census.area, count)
    require(
        earlier or count >= len(plan.points),
        f"A stratified sample needs a point in each of the {len(plan.points)} strata. Raise COUNT.",
    )
    # A model that has learnt from an earlier sample gets other points, since those cannot test it.
    if used.model and used.model.label_sets:
        seed += zlib.crc32("".join(used.model.label_sets).encode())
    pixels, classes = _candidates(used, spreading, plan, seed, drawing.begin("Drawing"))
    if earlier:
        is_new = ~np.isin(pixels @ (1, used.grid.width), earlier.pixels @ (1, used.grid.width))
        pixels, classes = pixels[is_new], classes[is_new]
    on_map, found = described_at(used, pixels, describing)
    is_cut = len(plan.classes) > len(set(plan.classes.tolist()))
    levels = planning.doubt_levels(found["confidence"], found["confident"]) if is_cut else 0
    strata = plan.strata[classes[on_map], levels]
    ranks, quotas = ranks_within(strata, np.arange(len(strata))), wanted if earlier else plan.points
    chosen = random_stream(seed).permutation(np.flatnonzero(ranks < quotas[strata]))
    if not earlier:
        # Labelling may stop early, so the points that each stratum must have come first.
        can_wait = ranks_within(strata[chosen], np.arange(len(chosen))) >= FEWEST_LABELS
        chosen = chosen[np.argsort(can_wait, kind="stable")]
        plan = replace(plan, points=np.bincount(strata[chosen], None, len(plan.points)))
    if not used.subject.continuous:
        progress.info(_expected_interval(plan, census, used.areas.unit))
    pixels, strata = pixels[on_map][chosen], strata[chosen]
    weights = plan.pixels[strata] / plan.points[strata]
    design = {
        fields.STRATUM: strata + 1,
        fields.STRATUM_HECTARES: plan.area[strata],
        fields.STRATUM_PIXELS: plan.pixels[strata],
        fields.WEIGHT_PIXELS: weights,
        fields.WEIGHT_HECTARES: weights * used.areas.at(pixels),
    }
    if used.areas.unit == "px":
        del design[fields.STRATUM_HECTARES], design[fields.WEIGHT_HECTARES]
    return pixels, {name: one[..., chosen] for name, one in found.items()} | design


def _expected_interval(plan: Plan, census: Census, unit: str) -> str:
    """What a sample will give once it is labelled, for the log."""
    total = plan.area.sum()
    cases = [(f"{one:.0%} right everywhere", np.array(one)) for one in _SUPPOSED_ACCURACIES]
    if census.knows_doubt:
        stated = planning.stated_accuracies(plan, census.pixels)
        overall = percent(stated @ plan.area / total)
        cases.insert(0, (f"as right as its probabilities say ({overall})", stated))
    margins = "; ".join(
        f"± {planning.expected_margin(plan, right):.1%} if the map is {case}"
        for case, right in cases
    )
    return (
        f"With all {plan.points.sum():,} points labelled, in {len(plan.points)} strata, expect a "
        f"95% interval for the overall accuracy of about {margins}. A large class's area will be "
        f"about as close, as a share of the whole {short_number(total)} {unit}. To halve that "
        "takes four times the points."
    )


def _enlarged(census: Census, earlier: PlacedPoints, count: int) -> tuple[Plan, Array]:
    """The earlier sample's own strata with all their points, and how many of those are new."""
    own = earlier.recorded.strata
    for plan in planning.plans_by_doubt(census.pixels, census.area):
        sizes = plan.area if own and own.unit == "ha" else plan.pixels
        if own and len(sizes) == len(own.sizes) and np.allclose(sizes, own.sizes, 1e-3, 0):
            points = np.bincount(own.of_points[own.of_points >= 0])
            more = top_up(plan.area, points, count)
            return replace(plan, points=points + more), more
    raise PixelUQError(
        f"“{earlier.table.label}” does not have the strata of “{earlier.used.label}”: it was "
        "drawn from another map, by zones or by another tool. Pick as many points again in the "
        "same way, with another SEED, and merge the two layers."
    )


def _candidates(
    used: Map, spreading: _Spreading | None, plan: Plan, seed: int, progress: Progress
) -> tuple[Array, Array]:
    """(n, 2) columns and rows and their (n,) classes, in the order of their priorities."""
    wanted = plan.points + _SPARE_DEVIATIONS * np.sqrt(plan.points) + _SPARE_POINTS
    rates = np.zeros(len(plan.strata))
    np.maximum.at(rates, plan.classes, wanted / plan.pixels)
    of_class = partial(np.bincount, plan.classes, minlength=len(rates))
    ample = np.ceil(np.minimum(rates, 1) * of_class(plan.pixels))
    # A class that is one stratum needs none to spare.
    quotas = np.where(of_class() == 1, of_class(plan.points), ample)
    reservoir = Reservoir(int(quotas.sum()), seed, len(quotas), quotas)
    for block, classes, _ in used.strata(progress):
        kinds = spreading.kinds_of(block, classes) if spreading else classes
        reservoir.offer(block.pixel_index(used.grid.width), kinds)
    kept = reservoir.contents()
    order = np.argsort(hashed(kept["pixel_index"], seed))
    rows, columns = np.divmod(kept["pixel_index"][order], used.grid.width)
    return np.column_stack([columns, rows]), kept["strata"][order]


class _Spreading:
    """Plans a sample by *kinds*: classes within zones. Ground in no zone counts as a last one."""

    def __init__(self, used: Map, zones: Zones) -> None:
        self._used, self._zones, self._classes = used, zones, used.subject.strata_count
        self._sizes = np.append(zones.sizes()[0], np.inf)
        self._kinds = np.arange((len(zones) + 1) * self._classes)

    def kinds_of(self, block: Block, classes: Array) -> Array:
        """(n,) the valid pixels' kinds. Of several zones, a pixel counts in the smallest."""
        near = self._zones.near(block.window)[0]
        owners = np.full(block.window.area, len(self._zones))
        for zones, places in self._zones.members(block.window):
            is_smaller = self._sizes[near[zones]] < self._sizes[owners[places]]
            owners[places[is_smaller]] = near[zones[is_smaller]]
        return self._kinds[owners[block.valid.ravel()] * self._classes + classes]

    def plan(self, count: int, by_doubt: bool, progress: Progress) -> tuple[Plan, Census]:
        """The zones' own plans as one, and the census by kind."""
        used, plan_of = self._used, planning.efficient_plan if by_doubt else planning.even_plan
        by_doubt &= used.knows_confidence and count >= _FEWEST_FOR_DOUBT * len(self._zones)
        totals = Totals(len(self._kinds), planning.LEVELS if by_doubt else 1)
        for block, classes, levels in used.strata(progress.begin("Measuring the zones"), by_doubt):
            totals.add([self.kinds_of(block, classes), levels], used.areas.of_block(block))
        census = Census(totals["pixels"], totals["area"])
        shape = -1, self._classes, totals.shape[1]
        pixels, area = census.pixels.reshape(shape), census.area.reshape(shape)
        strata, plans, numbered = np.full(pixels.shape, -1), [], 0
        for zone, share in enumerate(self._shares(pixels, area, count).tolist()):
            if share:
                self._pool_small_classes(zone, pixels[zone], area[zone], share)
                own = plan_of(pixels[zone], area[zone], share)
                strata[zone] = np.where(own.strata < 0, -1, own.strata + numbered)
                plans.append((own.classes + zone * self._classes, own.pixels, own.area, own.points))
                numbered += len(own.points)
        return Plan(strata.reshape(census.pixels.shape), *map(np.concatenate, zip(*plans))), census

    def _shares(self, pixels: Array, area: Array, count: int) -> Array:
        """Each zone's points: enough for an interval, and then in proportion to its area."""
        sizes, label = pixels.sum(axis=(1, 2)), self._zones.shapes.label
        require(sizes[:-1].any(), f"No valid pixel of “{self._used.label}” lies in “{label}”.")
        fewest = np.append(np.full(len(self._zones), FEWEST_POINTS), _POINTS_PER_CLASS)
        least, ample = (np.minimum(fewest * factor, sizes).astype(int) for factor in (1, _SPARE))
        require(
            count >= least.sum(),
            f"The {np.count_nonzero(sizes[:-1]):,} zones of “{label}” need {FEWEST_POINTS} points "
            f"each for an interval. Raise COUNT to {least.sum():,} or, with some to spare, "
            f"{ample.sum():,}.",
        )
        least = planning.in_proportion(np.ones(len(sizes)), least, ample, count)
        return planning.in_proportion(area.sum(axis=(1, 2)), least, sizes, count)

    def _pool_small_classes(self, zone: int, pixels: Array, area: Array, points: int) -> None:
        """Make one kind of a zone's smallest classes, if it has too few points for each.

        It changes the zone's (K, L) `pixels` and `area` to match.
        """
        kept = min(max(points // _POINTS_PER_CLASS, 1), self._classes)
        first, *others = np.argsort(-area.sum(axis=1), kind="stable")[kept - 1 :].tolist()
        self._kinds[zone * self._classes + np.array(others, int)] = zone * self._classes + first
        for amounts in (pixels, area):
            amounts[first] += amounts[others].sum(axis=0)
            amounts[others] = 0
