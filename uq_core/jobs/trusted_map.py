"""The part of a map that is confident and not novel."""

from __future__ import annotations

import math
from dataclasses import replace

from ..analysis.at_points import measures_at
from ..analysis.sample import Sample, SampleLike, read_sample
from ..analysis.trusting import Trusting
from ..errors import PixelUQError, require
from ..labels.sample_fields import REFERENCE
from ..mapping.census import measure_of, sizes_of
from ..mapping.outputs import TRUSTED, Role
from ..mapping.runner import part_of
from ..parameters.using import MIN_ACCURACY, MIN_CONFIDENCE
from ..raster.spec import RasterLike, as_raster
from ..results.finding import Whereabouts
from ..results.outcome import Outcome
from ..results.result import Result
from ..results.used_map import UsedMap
from ..results.workspace import running
from ..results.writer import ResultWriter
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.risk_control import promise_of

_MEASURES = ("category", "confidence", "confident", "novel")


def trusted_map(
    result: RasterLike,
    outputs: Destinations,
    min_confidence: float = MIN_CONFIDENCE.default,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    sample: SampleLike | None = None,
    field: str = REFERENCE,
    min_accuracy: float = MIN_ACCURACY.default,
    exact: bool = False,
) -> Outcome:
    """OUTPUT: the classes where the pixel is confident and not novel, else nodata.

    Args:
        sample: labelled random points, as for `assess`. With them the THRESHOLD of confidence is
            the lowest at which the kept part is `min_accuracy` right, with 95% confidence.
    """
    threshold, min_accuracy = (
        MIN_CONFIDENCE.checked(min_confidence),
        MIN_ACCURACY.checked(min_accuracy),
    )
    require(outputs.get(TRUSTED.name), "Give a path for OUTPUT.")
    with running(runtime, outputs, [TRUSTED.name]) as job:
        given = Result(as_raster(result)).output
        checking, choosing, mapping, finishing = job.progress.split(
            3, 0 if sample is None else 3, 30, 1
        )
        with UsedMap(job, result, whereabouts, checking, exact) as used:
            used.require_unedited(checking)
            if sample is not None:
                points = read_sample(job, used, sample, field, None, choosing)
                threshold = _promised_threshold(used, points, min_accuracy, choosing)
            source, trusting = used.source, Trusting(used.legend, threshold)
            model = replace(source.model, predictor=source.predictor, subject=used.legend)
            output, filed_as = TRUSTED, ""
            if given.role is Role.MAP_WITHOUT_ADDED:
                output = replace(given, name=TRUSTED.name, title=f"trusted {given.title}")
                filed_as = given.name
            with ResultWriter(model, source.scene, [output], job.staging) as writer:
                for mapped in used.measured(_MEASURES, mapping.begin("Mapping")):
                    kept = trusting.add(mapped.measures, sizes_of(used.areas, mapped.block))
                    measures = {
                        measure_of(given, name): mapped.measures[name] for name in _MEASURES[:3]
                    }
                    writer.add(part_of(mapped._replace(measures=measures), kept))
                layers = writer.finish(finishing, source.result.locator.run, filed_as)
        for line in trusting.findings():
            job.progress.info(line)
        finishing.advance(1)
        numbers = {"TRUSTED_SHARE": trusting.kept_share, "THRESHOLD": threshold}
        return Outcome({**job.staging.commit(), **numbers}, model, layers)


def _promised_threshold(
    used: UsedMap, points: Sample, accuracy: float, progress: Progress
) -> float:
    on_map = points.mapped >= 0
    found = measures_at(used, points.pixels[on_map], ("confidence", "novel"), progress).measures
    right, familiar = (points.mapped == points.truth)[on_map], ~found["novel"]
    weights = points.design.weights[on_map]
    promise = promise_of(
        found["confidence"][familiar], right[familiar], weights[familiar], accuracy
    )
    for note in points.notes:
        progress.warn(note)
    if promise.threshold is None:
        raise PixelUQError(
            f"The {len(right):,} labelled points of “{points.name}” cannot promise that any part "
            f"of “{used.label}” is {accuracy:.1%} right. Lower MIN_ACCURACY to "
            f"{math.floor(100 * promise.most) / 100:g}, or label more points."
        )
    progress.info(
        f"With 95% confidence, the kept part is at least {accuracy:.1%} right. The sample, which "
        f"chose it and so flatters it a little, puts it at {promise.accuracy:.1%}."
    )
    return promise.threshold
