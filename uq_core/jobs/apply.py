"""Maps another scene with a fitted model, so that both share one legend."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..errors import require
from ..fitting.bands import match_sources, read_as_fitted
from ..mapping.outputs import CLASSIFICATION, MAGNITUDE, REGRESSION, names, output_settings
from ..model.model import APPLIED, Model
from ..parameters.settings import INTERVAL, Gaps
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import Raster, RasterLike, as_raster
from ..report import map_report
from ..results.finding import likely_files
from ..results.model_format import load_model
from ..results.outcome import Outcome
from ..results.result import open_result
from ..results.workspace import Job, running
from ..results.writer import FILES, write_maps
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent

_FITTED = "Model: "
_RASTERS = ".tif", ".tiff", ".vrt"


def apply(
    model: Model | RasterLike,
    inputs: Inputs | RasterLike,
    outputs: Destinations,
    runtime: Runtime = Runtime(),
    *,
    interval: float = INTERVAL.default,
    above_value: float | None = None,
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write those outputs of `classify` or `regress` that fit the model, and NOVEL_SHARE.

    Args:
        model: a `Model`, the path of a model file, or any result raster (.tif).
        above_value: by default, that of the model's own run.
    """
    inputs = as_inputs(inputs)
    offered = names((*CLASSIFICATION, MAGNITUDE, *REGRESSION))
    with running(runtime, outputs, offered, FILES) as job:
        if not isinstance(model, Model):
            raster = as_raster(model)
            job.staging.protect([raster.path])
            is_raster = isinstance(model, Raster) or raster.path.lower().endswith(_RASTERS)
            model = _model_of(raster, job) if is_raster else load_model(raster.path)
        require(
            model.compares_dates == (inputs.after is not None),
            "This model maps change, so give the second date as AFTER."
            if model.compares_dates
            else "This model is of one date. Leave AFTER out.",
        )
        if model.subject.continuous:
            value = model.predictor.asked.above_value if above_value is None else above_value
            asked = output_settings(job.staging.targets, interval=interval, above_value=value)
            model = replace(model, predictor=replace(model.predictor, asked=asked))
        unbridged = replace(inputs, gaps=Gaps.LEAVE_OUT)
        scene = job.open_scene(unbridged, partial(match_sources, model, job.progress))
        read_as_fitted(scene, model, inputs.gaps, job.progress)
        settings = (*inputs.described(), *_fit_settings(model))
        model = replace(
            model, sources=scene.sources, settings=settings, coverage=(), unchecked=APPLIED
        )
        scene.sensors = [(sensor.sources, []) for sensor in model.predictor.sensors]
        outcome = write_maps(
            job,
            model,
            scene,
            job.progress,
            partial(map_report, title=title),
            exact,
            novelty=True,
            is_new=True,
        )
        _report_novelty(outcome["NOVEL_SHARE"], model, job.progress)
        return outcome


def _model_of(raster: Raster, job: Job) -> Model:
    result = open_result(raster)
    job.staging.protect(likely_files(result))
    if result.model.subject.continuous:
        return result.model
    return replace(result.model, subject=result.current_legend(raster))


def _fit_settings(model: Model) -> list[tuple[str, str]]:
    """Those of the run that fitted the model, not of an earlier application of it."""
    earlier = [(name, value) for name, value in model.settings if name.startswith(_FITTED)]
    return earlier or [(_FITTED + name, value) for name, value in model.settings]


def _report_novelty(share: float, model: Model, progress: Progress) -> None:
    text = f"Of the area, {percent(share)} is unlike the pixels that the model was fitted on."
    if share < MUCH_NOVELTY:
        progress.info(text)
        return
    cause = (
        "It may hold a cover that the training data lacks, or differ"
        if model.is_supervised
        else "It may differ"
    )
    progress.warn(
        f"{text} {cause} in bands, scaling or season, or have clouds that are not masked. The "
        "novelty band of DIAGNOSTICS shows where the map is guesswork."
    )
