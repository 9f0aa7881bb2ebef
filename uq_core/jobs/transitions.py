"""Which class became which, between two maps."""

from __future__ import annotations

from ..analysis.transitions import ClassPairs
from ..raster.spec import RasterLike
from ..results.finding import Whereabouts
from ..results.open_map import open_map
from ..results.outcome import Layer, Outcome
from ..results.workspace import running
from ..results.writer import write_class_map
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
        pairs = ClassPairs(first, second, mask, job.progress)
        areas = pairs.areas(measuring.begin("Measuring"))
        job.progress.info(
            f"Changed class: {areas.changed_area:,.2f} {areas.unit}, or "
            f"{percent(areas.changed_area / areas.area.sum())}. That includes both maps' errors: "
            "assess a sample for the true areas."
        )
        layers = {}
        if "OUTPUT" in job.staging.targets:
            windows = writing.begin("Writing").through(first.windows())
            codes = ((window, pairs.codes_in(window)) for window in windows)
            legend = areas.legend()
            qml = write_class_map(job.staging, first.grid, legend, "Transition", codes, writing)
            layers["OUTPUT"] = Layer(f"Transitions · {first.label} → {second.label}", qml)
        writing.advance(1)
        return Outcome({**job.staging.commit(), "TABLE": areas.table()}, None, layers)
