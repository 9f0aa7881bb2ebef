"""The jobs that set a map's doubtful part aside: as nodata, or faded to white."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..analysis.fading import Colours, Pair
from ..analysis.points import measures_at
from ..analysis.sample import Sample, SampleLike, place_points
from ..analysis.sample_check import checked_sample
from ..errors import PixelUQError, TooFewPoints, require
from ..labels.sample_fields import REFERENCE
from ..mapping.outputs import TRUSTED, Role
from ..mapping.runner import Mapped, part_of
from ..mapping.totals import Totals
from ..model.model import Model
from ..model.styles import Picture
from ..model.subject import Legend
from ..parameters.using import HIGH_MEANS, MIN_ACCURACY, MIN_CONFIDENCE, HighMeans
from ..raster.scene import Scene
from ..raster.spec import RasterLike, as_raster
from ..results.finding import Whereabouts
from ..results.open_map import ModelMap, open_unedited
from ..results.outcome import Layer, Outcome
from ..results.result import Mosaic
from ..results.workspace import running
from ..results.writer import ResultWriter, write_plain
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.risk_control import points_needed, promise_of
from ..wording import percent

# Halves of scenes whose sure pixels failed had shifted by 0.6, and those that held by 0.1 to 0.4.
_MOST_SHIFT = 1 / 3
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
    threshold = MIN_CONFIDENCE.checked(min_confidence)
    min_accuracy = MIN_ACCURACY.checked(min_accuracy)
    require(outputs.get(TRUSTED.name), "Give a path for OUTPUT.")
    with running(runtime, outputs, [TRUSTED.name]) as job:
        share = 0 if sample is None else 1
        checking, placing, choosing, mapping = job.progress.split(3, share, 2 * share, 30)
        used = open_unedited(job, result, whereabouts, checking, exact)
        model = replace(used.result.model, subject=used.legend)  # This refuses a regression.
        if sample is not None:
            points = checked_sample(place_points(used, sample, field, placing), None, choosing)
            threshold = _promised_threshold(points, min_accuracy, choosing)
        else:
            _require_like_labelled(used, choosing)
        totals = Totals(len(used.legend.codes))
        layer = _written(used, model, _kept(used, threshold, totals, mapping), mapping)
        job.progress.info(*_summary(totals, used.legend, threshold))
        mapping.advance(1)
        numbers = {"TRUSTED_SHARE": totals.mean("kept"), "THRESHOLD": threshold}
        return Outcome({**job.staging.commit(), **numbers}, model, {TRUSTED.name: layer})


def _require_like_labelled(used: ModelMap, progress: Progress) -> None:
    """Refuses an applied map whose mix of classes is far from where its labels were."""
    model = used.result.model
    if model.is_applied and model.caveat:
        shift = model.shift_to(used.census(progress).pixels.sum(axis=1))
        require(
            shift <= _MOST_SHIFT,
            f"The mix of classes in “{used.label}” differs by {percent(shift)} of its area from "
            "where the model's labels were, so its probabilities cannot tell what to trust. Give "
            "a SAMPLE of labelled random points (Pick points to review), or correct the map with "
            "50 of them in Name the categories.",
        )
    if model.caveat:
        progress.warn(model.caveat)


def _kept(used: ModelMap, threshold: float, totals: Totals, progress: Progress) -> Iterator[Mapped]:
    for mapped in used.measured(_MEASURES, progress.begin("Mapping")):
        sure = mapped.measures["confidence"] >= threshold
        kept = sure & ~mapped.measures["novel"]
        area = used.areas.of_block(mapped.block)
        totals.add([mapped.measures["category"]], area, kept=kept, doubtful=~sure)
        yield part_of(mapped, kept)


def _written(used: ModelMap, model: Model, windows: Iterable[Mapped], progress: Progress) -> Layer:
    """Writes the trusted map as one more raster of its run. A mosaic's has names, but no model."""
    if isinstance(used.result, Mosaic):
        title = TRUSTED.titled(model)
        codes = (
            (block.window, block.image(*TRUSTED.values(model, measures)))
            for block, _, measures, _ in windows
        )
        qml = write_plain(used.job, used.grid, used.legend, [title], codes)
        return Layer(f"{title} · {used.label}", qml)
    given, source, output, filed_as = used.result.output, used.source, TRUSTED, ""
    if given.role is Role.MAP_WITHOUT_ADDED:
        output = replace(given, name=TRUSTED.name, title=f"trusted {given.title}")
        filed_as = given.name
    model, (_, finishing) = replace(model, predictor=source.predictor), progress.split(1, 0)
    with ResultWriter(model, source.scene, [output], used.job.staging) as writer:
        for mapped in windows:
            measures = {given.measure_of(name): mapped.measures[name] for name in _MEASURES[:3]}
            writer.add(mapped._replace(measures=measures), used.areas.of_block(mapped.block))
        return writer.finish(finishing, source.result.locator.run, filed_as)[TRUSTED.name]


def _summary(totals: Totals, legend: Legend, threshold: float) -> Iterator[str]:
    kept, doubtful = totals.mean("kept"), totals.mean("doubtful")
    novel = max(0.0, round(1 - kept - doubtful, 10))
    unlike = f", and another {percent(novel)} unlike the pixels that were fitted" if novel else ""
    yield (
        f"Kept {percent(kept)} of the area. Dropped: {percent(doubtful)} whose {legend.noun} has "
        f"a probability below {threshold:.6g}{unlike}."
    )
    shares = [
        f"{name} {percent(part / area)}"
        for name, part, area in zip(legend.names, totals["kept"], totals["area"])
        if area
    ]
    yield f"Kept of each {legend.noun}: {', '.join(shares)}."


def _promised_threshold(points: Sample, accuracy: float, progress: Progress) -> float:
    used, on_map = points.used, points.on_map
    _, found = measures_at(used, points.pixels[on_map], ("confidence", "novel"), progress)
    right, familiar = (points.mapped == points.truth)[on_map], ~found["novel"]
    design = points.design.only(np.flatnonzero(on_map)[familiar])
    evidence = found["confidence"][familiar], right[familiar], design, accuracy
    promise = promise_of(*evidence)
    points.describe(progress)
    if promise.threshold is None:
        problem = (
            f"The {len(right):,} labelled points of “{points.name}” cannot promise that any part "
            f"of “{used.label}” is {accuracy:.1%} right."
        )
        lower = f"MIN_ACCURACY to {math.floor(100 * promise.most) / 100:g}"
        if (more := points_needed(*evidence)) is None:
            raise PixelUQError(f"{problem} They show too many errors for that. Lower {lower}.")
        raise TooFewPoints(
            f"{problem} About {more:,} more points would: pick them in the Label tab, or with Pick "
            f"points to review and this sample as ADD_TO. Or lower {lower}.",
            more,
        )
    progress.info(
        f"With 95% confidence, the kept part is at least {accuracy:.1%} right. The sample, which "
        f"chose it and so flatters it a little, puts it at {promise.accuracy:.1%}."
    )
    return promise.threshold


def overlay(
    category: RasterLike,
    uncertainty: RasterLike,
    outputs: Destinations,
    colours: Colours | None = None,
    maximum: float | None = None,
    runtime: Runtime = Runtime(),
    *,
    band: int | None = None,
    high_means: HighMeans | int = HighMeans.FOUND,
) -> Outcome:
    """OUTPUT: an RGBA picture.

    Args:
        category: any class raster.
        uncertainty: an uncertainty, or a confidence, which fades where it is low.
        colours: by default, the class raster's own.
        maximum: the value that is white; by default, the doubtful end of its range.
        band: of `uncertainty`, counted from 1.
        high_means: 1 if high values are uncertain, 2 if they are sure, 0 to tell from the raster.
    """
    category, uncertainty = as_raster(category), as_raster(uncertainty)
    require(outputs.get("OUTPUT"), "Give a path for OUTPUT.")
    require(maximum is None or maximum > 0, "MAXIMUM must be above 0.")
    high_means = HIGH_MEANS.checked(high_means)
    with running(runtime, outputs, ["OUTPUT"]) as job, Scene() as scene:
        pair = Pair(job, scene, category, uncertainty, band)
        colours, fade = colours or pair.colours(), pair.fade(high_means, maximum)
        bands = "red", "green", "blue", "alpha"
        qml = write_plain(job, scene.grid, Picture(), bands, pair.faded(colours, fade))
        job.progress.info(f"Full colour is {fade.full:.3g}, and white is {fade.white:.3g}.")
        return Outcome(job.staging.commit(), None, {"OUTPUT": Layer(f"Faded by {fade.title}", qml)})
