"""What an added source changed, from a result's own model and sources."""

from __future__ import annotations

from ..errors import require
from ..mapping.outputs import SOURCE_EFFECT, names
from ..raster.spec import RasterLike
from ..report import map_report
from ..results.finding import Whereabouts
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import write_maps
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime


def source_effect(
    result: RasterLike,
    outputs: Destinations,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    exact: bool = False,
) -> Outcome:
    """The maps without the added source, and what it changed for each category."""
    with running(runtime, outputs, names(SOURCE_EFFECT)) as job:
        scene = job.open_result(result, whereabouts).scene
        require(
            scene.model.has_added,
            f"“{scene.result.label}” has no added source to compare. Classify with ADDED first.",
        )
        return write_maps(job, scene.model, scene, job.progress, map_report, exact)
