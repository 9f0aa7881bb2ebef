"""Draws a stratified random sample of a map's pixels: in each stratum, those of lowest priority.

The census tells each stratum's size beforehand. So enough candidates can be drawn from the classes
alone, and the model runs only at those, to tell their strata.
"""

from __future__ import annotations

import zlib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, random_stream
from ..errors import PixelUQError, require
from ..mapping.totals import Census
from ..raster.sampling import Reservoir, hashed
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.risk_control import top_up
from ..stats.assessment.strata import Plan, doubt_levels, efficient_plan, even_plan, plans_by_doubt
from .districts import Spreading
from .points import AtPoints, described_at
from .sample import FEWEST_LABELS, PlacedPoints
from .zones import Zones

# A stratum has too few candidates less than once in a million, and then gets fewer points.
_SPARE_DEVIATIONS, _SPARE_POINTS = 5, 10


class Drawn(NamedTuple):
    """The (n, 2) columns and rows in random order, their (n,) strata, and what is there."""

    pixels: Array
    strata: Array
    found: AtPoints
    plan: Plan
    census: Census


def draw_sample(
    used: Map,
    count: int,
    by_doubt: bool,
    seed: int,
    progress: Progress,
    zones: Zones | None = None,
    earlier: PlacedPoints | None = None,
) -> Drawn:
    """With `zones`, what the plan calls classes are the classes within each zone.

    `earlier` is a sample to enlarge. The plan then counts its points too.
    """
    counting, drawing, describing = progress.split(1, 1, 1)
    plan_of = efficient_plan if by_doubt else even_plan
    spreading = None if zones is None else Spreading(used, zones)
    if earlier:
        census = used.census(counting, by_doubt=True)
        plan, wanted = _enlarged(used, census, earlier, count)
    elif spreading:
        plan, census = spreading.plan(plan_of, count, by_doubt, counting)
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
    found = described_at(used, pixels, describing.begin("Describing the points"))
    pixels, measures = pixels[found.on_map], found.measures
    is_cut = len(plan.classes) > len(set(plan.classes.tolist()))
    levels = doubt_levels(measures["confidence"], measures["confident"]) if is_cut else 0
    strata = plan.strata[classes[found.on_map], levels]
    chosen = random_stream(seed).permutation(_first(strata, wanted if earlier else plan.points))
    if not earlier:
        # Labelling may stop early, so the points that each stratum must have come first.
        needed = _first(strata[chosen], np.full(len(plan.points), FEWEST_LABELS))
        chosen = np.append(chosen[needed], np.delete(chosen, needed))
        plan = replace(plan, points=np.bincount(strata[chosen], None, len(plan.points)))
    return Drawn(pixels[chosen], strata[chosen], found.only(chosen), plan, census)


def _enlarged(used: Map, census: Census, earlier: PlacedPoints, count: int) -> tuple[Plan, Array]:
    """The earlier sample's own strata with all their points, and how many of those are new."""
    own = earlier.recorded.strata
    for plan in plans_by_doubt(census.pixels, census.area):
        sizes = plan.area if own and own.unit == "ha" else plan.pixels
        if own and len(sizes) == len(own.sizes) and np.allclose(sizes, own.sizes, 1e-3, 0):
            points = np.bincount(own.of_points[own.of_points >= 0])
            more = top_up(plan.area, points, count)
            return replace(plan, points=points + more), more
    raise PixelUQError(
        f"“{earlier.table.label}” does not have the strata of “{used.label}”: it was drawn from "
        "another map, by zones or by another tool. Pick as many points again in the same way, "
        "with another SEED, and merge the two layers."
    )


def _candidates(
    used: Map, spreading: Spreading | None, plan: Plan, seed: int, progress: Progress
) -> tuple[Array, Array]:
    """(n, 2) columns and rows and their (n,) classes, in the order of their priorities."""
    wanted = plan.points + _SPARE_DEVIATIONS * np.sqrt(plan.points) + _SPARE_POINTS
    rates = np.zeros(len(plan.strata))
    np.maximum.at(rates, plan.classes, wanted / plan.pixels)
    of_class = partial(np.bincount, plan.classes, minlength=len(rates))
    # A class that is one stratum needs none to spare.
    quotas = np.where(
        of_class() == 1,
        of_class(plan.points),
        np.ceil(np.minimum(rates, 1) * of_class(plan.pixels)),
    )
    reservoir = Reservoir(int(quotas.sum()), seed, len(quotas), quotas)
    for block, classes, _ in used.strata(progress):
        kinds = spreading.kinds_of(block, classes) if spreading else classes
        reservoir.offer(block.pixel_index(used.grid.width), kinds)
    kept = reservoir.contents()
    order = np.argsort(hashed(kept["pixel_index"], seed))
    rows, columns = np.divmod(kept["pixel_index"][order], used.grid.width)
    return np.column_stack([columns, rows]), kept["strata"][order]


def _first(kinds: Array, counts: Array) -> Array:
    """The indices, in rising order, of the first `counts[kind]` entries of each kind."""
    firsts = [np.flatnonzero(kinds == kind)[: int(count)] for kind, count in enumerate(counts)]
    return np.sort(np.concatenate(firsts))
