"""Maps a scene with a model, and writes every output that the job was asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..errors import require
from ..mapping.outputs import outputs_of
from ..mapping.preview import RunPreview
from ..mapping.report_data import ReportData, report_data_of
from ..mapping.runner import run_windows
from ..mapping.shortcut import with_shortcut
from ..mapping.softening import with_softening
from ..mapping.summary import summary_of
from ..model.model import Model
from ..raster.geodesy import PixelAreas
from ..raster.scene import Scene
from ..raster.usage import Usage, report_usage
from ..runtime.progress import Progress
from .finding import source_of
from .outcome import Outcome
from .seen_labels import remember_map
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
    is_new: bool = False,
) -> Outcome:
    """Args:
    report: renders the REPORT, if one is wanted.
    novelty: whether to count the novel pixels.
    is_new: whether the scene was not fitted on, so that the log has yet to count its pixels.
    """
    is_uncovered = bool(model.predictor.sensors and not model.coverage)
    covering, probing, progress = progress.split(4 if is_uncovered else 0, 1, 20)
    if is_uncovered:
        model = replace(model, coverage=scene.coverage(covering))
    probing, softening = probing.split(3, 1)
    model = with_shortcut(model, source_of(scene, model.predictor), exact, job.workers, probing)
    model = with_softening(model, scene, is_new, job.workers, softening)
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
    usage = Usage()
    with ResultWriter(model, scene, outputs, job.staging) as writer:
        needed += writer.measures
        for mapped in run_windows(source, needed, job.workers, mapping.begin("Mapping")):
            writer.add(mapped)
            if is_new:
                usage.add(mapped.block)
            summary.add(mapped.measures, areas.of_block(mapped.block))
            if preview:
                preview.add_mapped(mapped)
        names = ", ".join(f"“{one.name}”" for one in model.sources)
        require(summary.valid, f"No valid pixel is left of {names} in the area to analyse.")
        if is_new:
            report_usage(model.sources, usage, progress)
        if preview:
            reporting = reporting.begin("Reporting")
            data = report_data_of(
                preview, summary, source, scene.fill_notes, job.workers, reporting
            )
            job.staging.write_text(targets["REPORT"], report(data))
        layers = writer.finish(finishing)
    for line in (*summary.lines(), *summary.caveats()):
        progress.info(line)
    if model.caveat:
        (progress.warn if model.is_applied else progress.info)(model.caveat)
    finishing.advance(1)
    paths = job.staging.commit()
    if model.label_sets and "CATEGORY" in layers:
        remember_map(model, targets["CATEGORY"])
    return Outcome({**paths, **summary.numbers()}, model, layers)
