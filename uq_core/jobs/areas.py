"""The area of each category."""

from __future__ import annotations

from ..errors import require
from ..mapping.areas import AreaTotals
from ..mapping.runner import run_windows
from ..raster.given import RasterLike
from ..raster.reference.given import Shapes
from ..results.finding import Whereabouts
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.workers import Runtime

_MOST_ZONES = 1_000_000


def areas(
    result: RasterLike,
    zones: Shapes | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """TABLE: a row for each category, in each zone. A zone is named by its value, or its number."""
    require(zones is None or isinstance(zones, Shapes), "Give the zones as read_shapes(path).")
    count = len(zones.geometries) if zones else 1
    require(0 < count <= _MOST_ZONES, f"ZONES has {count:,} features; give 1 to {_MOST_ZONES:,}.")
    with running(runtime, {}) as job:
        source = job.open_result(result, whereabouts)
        scene, label = source.scene, source.result.label
        totals = AreaTotals(source.model.legend, scene.grid, zones)
        if totals.unit == "px":
            job.progress.warn(f"“{label}” has no CRS, so areas are in pixels.")
        windows, edited = list(filter(totals.needs, source.windows())), 0
        needed, progress = (
            ("category", "confident", "probabilities"),
            job.progress.begin("Measuring"),
        )
        for block, _, measures, _ in run_windows(
            source, needed, job.workers, progress, windows=windows
        ):
            totals.add(block, measures["category"], measures["confident"])
            edited += scene.count_edits(block, measures["probabilities"])
        require(totals.pixels.any(), f"No valid pixel of “{label}” lies in the zones.")
        require(
            not edited,
            f"“{label}” has been edited in {edited:,} pixels, so its model's areas are not its "
            "own. Measure it with QGIS's Raster layer unique values report.",
        )
        job.progress.info(f"Total: {totals.area.sum():,.4f} {totals.unit}.")
        return Outcome({"TABLE": totals.table()}, source.model)
