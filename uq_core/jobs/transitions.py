"""Which class became which, between two maps."""

from __future__ import annotations

from ..analysis.transitions import Transitions
from ..model.subject import Legend
from ..raster.spec import RasterLike
from ..raster.writer import NAMES_SIDECAR, RasterWriter, category_names
from ..results.finding import Whereabouts
from ..results.open_map import open_map
from ..results.outcome import Layer, Outcome
from ..results.workspace import Job, running
from ..results.writer import stage_style
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..wording import percent


def transitions(
    before: RasterLike,
    after: RasterLike,
    outputs: Destinations,
    change: RasterLike | None = None,
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: a class map named "forest → crop", on the first map's grid. TABLE: the areas.

    Args:
        before, after: any class maps. Their classes are matched by name, or else by code.
        change: a class map that is 1 where nothing changed. There a pixel keeps its first class.
    """
    with running(runtime, outputs, ["OUTPUT"]) as job:
        *opening, measuring, writing = job.progress.split(1, 1, 1, 3, 3)
        first, second = (
            open_map(job, raster, Whereabouts(), step)
            for raster, step in zip((before, after), opening)
        )
        mask = None if change is None else open_map(job, change, Whereabouts(), opening[2])
        pairs = Transitions(first, second, mask, job.progress)
        areas = pairs.areas(measuring.begin("Measuring"))
        job.progress.info(
            f"Changed class: {areas.changed_area:,.2f} {areas.unit}, or "
            f"{percent(areas.changed_area / areas.area.sum())}. That includes both maps' errors: "
            "assess a sample for the true areas."
        )
        layers = {}
        if "OUTPUT" in job.staging.targets:
            qml = _write(job, pairs, areas.legend(), writing.begin("Writing"))
            layers["OUTPUT"] = Layer(f"Transitions · {first.label} → {second.label}", qml)
        writing.advance(1)
        return Outcome({**job.staging.commit(), "TABLE": areas.table()}, None, layers)


def _write(job: Job, pairs: Transitions, legend: Legend, progress: Progress) -> str:
    """Gives the style."""
    target, first = job.staging.targets["OUTPUT"], pairs.first
    draft = job.staging.draft(target)
    with RasterWriter(draft, target.name, first.grid, ["Transition"], legend.encoding) as writer:
        for window in progress.through(first.windows()):
            writer.write(window, pairs.codes_in(window))
        writer.finish()
    job.staging.write_text(target, category_names(legend.codes, legend.names), NAMES_SIDECAR)
    return stage_style(job.staging, target, legend, progress)
