"""Points at which to check a map: the most uncertain places, or a stratified random sample."""

from __future__ import annotations

from ..arrays import Array
from ..errors import require
from ..mapping.picking import most_uncertain, stratified
from ..mapping.points import point_table
from ..mapping.runner import run_windows
from ..parameters.mixtures import SEED
from ..parameters.using import CONFIDENT, COUNT, SPACING, STRATEGY, Strategy
from ..raster.geodesy import PixelAreas
from ..raster.given import RasterLike
from ..results.finding import Whereabouts
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.workers import Runtime


def review_points(
    result: RasterLike,
    count: int = COUNT.default,
    strategy: int = STRATEGY.default,
    spacing: float = SPACING.default,
    seed: int = SEED.default,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: a table of points, each with its measures and band values.

    Args:
        spacing: the least distance between uncertain places, in pixels; 0 suits it to the scene.
    """
    count, strategy, spacing = (
        COUNT.checked(count),
        STRATEGY.checked(strategy),
        SPACING.checked(spacing),
    )
    with running(runtime, {}) as job:
        source = job.open_result(result, whereabouts)
        scene, model = source.scene, source.model
        searching, describing = job.progress.split(9, 1)
        needed = model.subject.answer, model.subject.doubt
        windows = run_windows(source, needed, job.workers, searching.begin("Searching"))
        extra: dict[str, Array] = {}
        if strategy == Strategy.STRATIFIED:
            pixels, strata, weights = stratified(model, windows, scene.bounds, count, seed)
            extra = {"stratum": strata + 1, "weight": weights}
            if (areas := PixelAreas(scene.grid)).unit == "ha":
                extra["weight_ha"] = weights * areas.at(pixels)
        else:
            pixels = most_uncertain(model, windows, scene.bounds, count, spacing)
        require(
            len(pixels), f"“{scene.result.label}” has no valid pixel that is away from its edges."
        )
        if len(pixels) < count:
            job.progress.warn(f"There is room for only {len(pixels):,} of the {count:,} points.")
        table = point_table(model, source, scene.grid, pixels, extra, job.workers, describing)
        confident = sum(row.get("confidence", 0) >= CONFIDENT for row in table.records())
        if confident and strategy == Strategy.MOST_UNCERTAIN:
            job.progress.info(
                f"{confident:,} of the points are confident: the map has too few doubtful patches "
                "in some category, as edges do not count. The most doubtful come first."
            )
        return Outcome({"OUTPUT": table}, model)
