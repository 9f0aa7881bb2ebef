"""The area of each category."""

from __future__ import annotations

from ..analysis.areas import AreaTotals
from ..errors import require
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.progress import Progress
from ..runtime.workers import Runtime

_MOST_ZONES = 1_000_000


def areas(
    result: RasterLike,
    zones: Shapes | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    exact: bool = False,
) -> Outcome:
    """TABLE: a row for each class of any class raster, in each zone, which its value names."""
    count = len(zones.geometries) if zones else 1
    require(0 < count <= _MOST_ZONES, f"ZONES has {count:,} features; give 1 to {_MOST_ZONES:,}.")
    with running(runtime, {}) as job:
        counting, measuring = job.progress.split(1, 3)
        used = open_map(job, result, whereabouts, counting, exact=exact)
        totals = used.with_doubt_if_found(lambda one: _totals(one, zones, measuring))
        if totals.unit == "px":
            job.progress.warn(f"“{used.label}” has no CRS, so areas are in pixels.")
        require(totals.pixels.any(), f"No valid pixel of “{used.label}” lies in the zones.")
        job.progress.info(f"Total: {totals.area.sum():,.4f} {totals.unit}.")
        measuring.advance(1)
        return Outcome({"TABLE": totals.table()}, used.model)


def _totals(used: Map, zones: Shapes | None, progress: Progress) -> AreaTotals:
    totals = AreaTotals(used.legend, used.grid, zones)
    if zones is None:
        totals.add_whole(used.census(progress, by_doubt=True))
        return totals
    windows, progress = totals.windows(used.windows()), progress.begin("Measuring")
    if used.knows_doubt:
        mapped = used.measured(("category", "confident"), progress, windows=windows)
    else:
        mapped = used.answers(progress, windows)
    for block, _, measures, _ in mapped:
        totals.add(block, measures["category"], measures.get("confident"))
    return totals
