"""Maps a scene with a model, and writes every output that the job was asked for."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import cast

import numpy as np

from ..errors import require
from ..mapping.outputs import Role, outputs_of
from ..mapping.preview import RunPreview
from ..mapping.report_data import ReportData, report_data_of
from ..mapping.runner import part_of, run_windows
from ..mapping.shortcut import with_shortcut
from ..mapping.summary import summary_of
from ..model.model import Model
from ..raster.gaps import SensorScene
from ..raster.geodesy import PixelAreas
from ..raster.scene import Scene
from ..runtime.progress import Progress
from .outcome import Outcome
from .seen_labels import remember_map
from .sources import source_of
from .workspace import Job
from .writer import ResultWriter

FILES = ("MODEL", "REPORT")


def write_maps(
    job: Job,
    model: Model,
    scene: Scene,
    progress: Progress,
    report: Callable[[ReportData], str],
    exact: bool,
    novelty: bool = False,
) -> Outcome:
    """Args:
    report: renders the REPORT, if one is wanted.
    novelty: whether to count the novel pixels.
    """
    is_uncovered = bool(model.predictor.sensors and not model.coverage)
    covering, probing, progress = progress.split(4 if is_uncovered else 0, 1, 20)
    if is_uncovered:
        model = replace(model, coverage=cast(SensorScene, scene).coverage(covering))
    model = with_shortcut(model, source_of(scene, model.predictor), exact, job.workers, probing)
    targets, offered = job.staging.targets, outputs_of(model)
    for name in sorted(targets.keys() - offered.keys() - set(FILES)):
        progress.info(f"{name} is skipped: it does not apply to this model.")
    outputs = [offered[name] for name in targets if name in offered]
    preview = RunPreview(model, scene.grid) if "REPORT" in targets else None
    areas = PixelAreas(scene.grid)
    summary = summary_of(model, areas.unit, novelty or preview is not None)
    needed = [*summary.measures, *(name for output in outputs for name in output.measures)]
    needed += preview.measures if preview else ()
    mapping, reporting, finishing = progress.split(30, 8 if preview else 0, 1)

    source = source_of(scene, model.predictor)
    # In a fusion, the map from the first sensor alone has that sensor's gaps.
    gappy = [one for one in outputs if one.role is Role.MAP_WITHOUT_ADDED and model.coverage]
    whole = [one for one in outputs if one not in gappy]
    with ExitStack() as stack:
        writer = stack.enter_context(ResultWriter(model, scene, whole, job.staging))
        needed += writer.measures
        if gappy:
            of_first = stack.enter_context(ResultWriter(model, scene, gappy, job.staging))
            needed += of_first.measures
        for mapped in run_windows(source, needed, job.workers, mapping.begin("Mapping")):
            writer.add(mapped)
            if gappy:
                of_first.add(part_of(mapped, np.isfinite(mapped.features[0])))
            summary.add(mapped.measures, areas.of_block(mapped.block))
            if preview:
                preview.add_mapped(mapped)
        names = ", ".join(f"“{one.name}”" for one in model.sources)
        require(summary.valid, f"No valid pixel is left of {names} in the area to analyse.")
        if preview:
            reporting = reporting.begin("Reporting")
            data = report_data_of(
                preview, summary, source, scene.fill_notes, job.workers, reporting
            )
            job.staging.write_text(targets["REPORT"], report(data))
        layers = writer.finish(finishing)
        if gappy:
            layers |= of_first.finish(finishing, writer.run)
    for line in (*summary.lines(), *summary.caveats()):
        progress.info(line)
    finishing.advance(1)
    paths = job.staging.commit()
    if model.label_sets and "CATEGORY" in layers:
        remember_map(model, targets["CATEGORY"])
    return Outcome({**paths, **summary.numbers()}, model, layers)
