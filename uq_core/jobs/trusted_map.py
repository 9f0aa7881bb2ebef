"""The part of a map that is confident and not novel."""

from __future__ import annotations

from dataclasses import replace

from ..errors import require
from ..mapping.outputs import TRUSTED
from ..mapping.runner import Mapped, run_windows
from ..parameters.using import MIN_CONFIDENCE
from ..raster.given import RasterLike
from ..results.finding import Whereabouts
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import ResultWriter
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.novelty import NOVEL
from ..wording import percent


def trusted_map(
    result: RasterLike,
    outputs: Destinations,
    min_confidence: float = MIN_CONFIDENCE.default,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: the categories where the pixel is confident and not novel, else nodata."""
    min_confidence = MIN_CONFIDENCE.checked(min_confidence)
    require(outputs.get(TRUSTED.name), "Give a path for OUTPUT.")
    with running(runtime, outputs, [TRUSTED.name]) as job:
        source = job.open_result(result, whereabouts)
        scene, noun = source.scene, source.model.legend.noun
        needed = ("category", "confidence", "novelty")
        mapping, finishing = job.progress.split(30, 1)
        valid = doubtful = kept = 0
        with ResultWriter(scene.model, scene, [TRUSTED], job.staging) as writer:
            windows = run_windows(source, needed, job.workers, mapping.begin("Mapping"))
            for block, features, measures, core in windows:
                confident = measures["confidence"] >= min_confidence
                trusted = confident & (measures["novelty"] <= NOVEL)
                part = replace(
                    block, valid=block.image(trusted, 0), values=block.values[:, trusted]
                )
                writer.add(
                    Mapped(
                        part,
                        features[:, trusted],
                        {"category": measures["category"][trusted]},
                        core,
                    )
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
