"""Further maps from a result's own model and sources."""

from __future__ import annotations

from dataclasses import replace

from ..errors import require, require_between
from ..raster.inputs import RasterLike
from ..staging import Destinations
from ..stats.novelty import NOVEL
from ..stats.summary import CONFIDENT
from ..workers import Runtime
from .job import running
from .maps import ResultWriter, write_maps
from .outputs import SOURCE_EFFECT, TRUSTED, Outcome, names
from .result import Whereabouts
from .runner import Mapped, measuring, run_windows
from .tally import percent


def source_effect(
    result: RasterLike,
    outputs: Destinations,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """The maps without the added source, and what it changed for each category."""
    with running(runtime, outputs, names(SOURCE_EFFECT)) as job:
        scene = job.open_result(result, whereabouts)
        require(
            scene.model.has_added,
            f"“{scene.result.label}” has no added source to compare. Classify with ADDED first.",
        )
        return write_maps(job, scene.model, scene, job.progress)


def trusted_map(
    result: RasterLike,
    outputs: Destinations,
    min_confidence: float = CONFIDENT,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: the categories where the pixel is confident and not novel, else nodata."""
    require_between("MIN_CONFIDENCE", min_confidence, 0, 1)
    require(outputs.get(TRUSTED.name), "Give a path for OUTPUT.")
    with running(runtime, outputs, [TRUSTED.name]) as job:
        scene = job.open_result(result, whereabouts)
        predictor, noun = scene.model.predictor, scene.model.legend.noun
        task = measuring(predictor, ("category", "confidence", "novelty"))
        mapping, finishing = job.progress.split(30, 1)
        valid = doubtful = kept = 0
        with ResultWriter(scene.model, scene, [TRUSTED], job.staging) as writer:
            windows = run_windows(scene, predictor, task, job.workers, mapping.begin("Mapping"))
            for block, features, measures in windows:
                confident = measures["confidence"] >= min_confidence
                trusted = confident & (measures["novelty"] <= NOVEL)
                part = replace(
                    block, valid=block.image(trusted, 0), values=block.values[:, trusted]
                )
                writer.add(
                    Mapped(part, features[:, trusted], {"category": measures["category"][trusted]})
                )
                valid += len(trusted)
                doubtful += int((~confident).sum())
                kept += int(trusted.sum())
            layers = writer.finish(finishing, scene.result.locator.run)
        require(valid, f"“{scene.result.label}” has no valid pixel.")
        job.progress.info(
            f"Kept {percent(kept / valid)} of the area. Dropped: {percent(doubtful / valid)} whose "
            f"{noun} has a probability below {min_confidence:g}, and another "
            f"{percent((valid - doubtful - kept) / valid)} unlike the pixels that were fitted."
        )
        finishing.advance(1)
        return Outcome({**job.staging.commit(), "TRUSTED_SHARE": kept / valid}, scene.model, layers)
