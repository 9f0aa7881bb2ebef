"""Maps a scene with a model, and writes every output that the job was asked for."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import cast

import numpy as np

from ..errors import require
from ..mapping.findings import Findings, findings_of
from ..mapping.outputs import Role, outputs_of
from ..mapping.runner import part_of, run_windows
from ..mapping.shortcut import with_shortcut
from ..mapping.survey import Survey
from ..mapping.tally import tally_of
from ..model.model import Model
from ..raster.gaps import SensorScene
from ..raster.scene import Scene
from ..runtime.progress import Progress
from .outcome import Outcome
from .sources import source_of
from .workspace import Job
from .writer import ResultWriter

FILES = ("MODEL", "REPORT")


def write_maps(
    job: Job,
    model: Model,
    scene: Scene,
    progress: Progress,
    report: Callable[[Findings], str],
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
    survey = Survey(model, scene.grid) if "REPORT" in targets else None
    tally = tally_of(model, novelty or survey is not None)
    needed = [*tally.measures, *(name for output in outputs for name in output.measures)]
    needed += survey.measures if survey else ()
    mapping, reporting, finishing = progress.split(30, 8 if survey else 0, 1)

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
            tally.add(mapped.measures)
            if survey:
                survey.add(mapped)
        names = ", ".join(f"“{one.name}”" for one in model.sources)
        require(tally.valid, f"No valid pixel is left of {names} in the area to analyse.")
        if survey:
            reporting = reporting.begin("Reporting")
            findings = findings_of(survey, tally, source, scene.fill_notes, job.workers, reporting)
            job.staging.write_text(targets["REPORT"], report(findings))
        layers = writer.finish(finishing)
        if gappy:
            layers |= of_first.finish(finishing, writer.run)
    for line in (*tally.findings(), *tally.caveats()):
        progress.info(line)
    finishing.advance(1)
    return Outcome({**job.staging.commit(), **tally.numbers()}, model, layers)
