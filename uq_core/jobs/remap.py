"""The jobs that make a map without a new fit: from a stored model, or from given probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..analysis.reference import checked_reference
from ..errors import require
from ..fitting.bands import match_sources, read_as_fitted
from ..fitting.imported import imported_model
from ..fitting.named_model import name_from_reference, read_reference
from ..labels.names import in_legend_order, merged, split_names
from ..mapping.outputs import (
    CLASSIFICATION,
    MAGNITUDE,
    REGRESSION,
    SOURCE_EFFECT,
    Role,
    output_settings,
)
from ..mapping.outputs import names as names_of
from ..model.model import APPLIED, Model
from ..model.subject import Legend
from ..parameters.settings import (
    INTERVAL,
    LABELLED_NEIGHBOURS,
    NEIGHBOURS,
    Gaps,
    LabelledNeighbours,
)
from ..raster.inputs import Inputs, as_inputs
from ..raster.scene import Scene
from ..raster.spec import Raster, RasterLike, Shapes, as_raster
from ..report.run import map_report
from ..results.finding import Whereabouts, fill_with_sensors, likely_files
from ..results.model_format import load_model
from ..results.open_map import open_unedited
from ..results.outcome import Outcome
from ..results.result import open_result
from ..results.seen_labels import with_label_set
from ..results.workspace import Job, running
from ..results.writer import FILES, write_maps
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import ClassScores
from ..stats.novelty import MUCH_NOVELTY
from ..stats.smoothing import SMOOTHINGS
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
    offered = names_of((*CLASSIFICATION, MAGNITUDE, *REGRESSION))
    with running(runtime, outputs, offered, FILES) as job:
        model = model if isinstance(model, Model) else _stored_model(model, job)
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
        report = partial(map_report, title=title)
        outcome = write_maps(
            job, model, scene, job.progress, report, exact, novelty=True, is_new=True
        )
        _tell_novelty(outcome["NOVEL_SHARE"], model, job.progress)
        return outcome


def _stored_model(given: RasterLike, job: Job) -> Model:
    """The model in a model file, or in a result with the names and colours that it has now."""
    raster = as_raster(given)
    job.staging.protect([raster.path])
    if not (isinstance(given, Raster) or raster.path.lower().endswith(_RASTERS)):
        return load_model(raster.path)
    result = open_result(raster)
    job.staging.protect(likely_files(result))
    if result.model.subject.continuous:
        return result.model
    return replace(result.model, subject=result.current_legend(raster))


def _fit_settings(model: Model) -> list[tuple[str, str]]:
    """The settings of the run that fitted the model, not of an earlier application of it."""
    earlier = [(name, value) for name, value in model.settings if name.startswith(_FITTED)]
    return earlier or [(_FITTED + name, value) for name, value in model.settings]


def _tell_novelty(share: float, model: Model, progress: Progress) -> None:
    text = f"Of the area, {percent(share)} is unlike the pixels that the model was fitted on."
    cover = "hold a cover that the training data lacks, or " if model.is_supervised else ""
    if share < MUCH_NOVELTY:
        progress.info(text)
    else:
        progress.warn(
            f"{text} It may {cover}differ in bands, scaling or season, or have clouds that are not "
            "masked. The novelty band of DIAGNOSTICS shows where the map is guesswork."
        )


def source_effect(
    result: RasterLike,
    outputs: Destinations,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    exact: bool = False,
) -> Outcome:
    """The maps without the added source, and what it changed for each category."""
    with running(runtime, outputs, names_of(SOURCE_EFFECT)) as job:
        scene = job.open_result(result, whereabouts).scene
        require(
            scene.model.has_added,
            f"“{scene.result.label}” has no added source to compare. Classify with ADDED first.",
        )
        return write_maps(job, scene.model, scene, job.progress, map_report, exact)


def name_classes(
    result: RasterLike,
    outputs: Destinations,
    class_names: str | Sequence[str] = (),
    reference: Shapes | RasterLike | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    more_results: Sequence[RasterLike] = (),
    neighbours: int = LABELLED_NEIGHBOURS.default,
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write the outputs of `classify` by class. Give either names or a reference.

    Args:
        class_names: one for each category in order, or some as "3=water".
        reference: labelled features or a class raster; gives AGREEMENT and HELD_OUT_AGREEMENT.
        more_results: of other sensors or dates, which the reference fuses with this one.
    """
    typed = split_names(class_names) if isinstance(class_names, str) else list(class_names)
    neighbours = LABELLED_NEIGHBOURS.checked(neighbours)
    rasters = Inputs(result, added=more_results).rasters
    require(
        any(typed) != (reference is not None),
        "Give either NAMES or a reference (REFERENCE with FIELD, or REFERENCE_RASTER).",
    )
    require(
        reference is not None or len(rasters) == 1,
        "MORE_RESULTS needs a reference, which tells how far to believe each result. Give "
        "REFERENCE with FIELD, or REFERENCE_RASTER, in place of NAMES.",
    )
    with running(runtime, outputs, names_of(CLASSIFICATION), FILES) as job, Scene() as fused:
        unseen, _ = job.progress.split(0, 1)
        maps = [open_unedited(job, one, whereabouts, unseen) for one in rasters]
        results = [one.source.scene for one in maps]
        for one in results:
            require(
                one.result.output.role is not Role.MAP_WITHOUT_ADDED,
                f"“{one.result.label}” is the map without the added source. Give its run's main "
                "map: BASE_CATEGORY is then named with it.",
            )
        # This also refuses a regression.
        legends = [one.result.current_legend(raster) for one, raster in zip(results, rasters)]
        report, scene = partial(map_report, title=title), results[0]
        if reference is None:
            model = _by_names(scene.model, legends[0], typed, neighbours, job.progress)
            return write_maps(job, model, scene, job.progress, report, exact, is_new=True)

        if len(results) > 1:
            fill_with_sensors(fused, results)
        sources: Scene = fused if len(results) > 1 else scene
        reading, checking, naming, mapping = job.progress.split(1, 1, 3, 16)
        models, labels = [one.model for one in results], job.open_labels(sources, reference)
        known = read_reference(models, sources, labels, reading)
        known = checked_reference(known, labels, maps, checking)
        known = known.checked_against_ground(sources, checking)
        model, agreement, scores, notes = name_from_reference(
            models, sources, labels, known, neighbours, naming
        )
        model = with_label_set(model, known, sources.grid)
        values, report = {"AGREEMENT": agreement}, partial(report, notes=notes)
        # A supervised model may have been trained on these very pixels.
        if isinstance(scores, ClassScores) and not any(one.is_supervised for one in models):
            values["HELD_OUT_AGREEMENT"] = scores.accuracy
            report = partial(report, scores=scores)
        outcome = write_maps(job, model, sources, mapping, report, exact, is_new=True)
        return outcome.including(values)


def _by_names(
    model: Model, legend: Legend, typed: list[str], neighbours: int, progress: Progress
) -> Model:
    given = in_legend_order(typed, legend)
    progress.info("; ".join(f"{old} → {new}" for old, new in zip(legend.names, given)) + ".")
    # Classes' codes mean something to their owner; categories' do not.
    codes = {name: legend.codes[given.index(name)] for name in given if legend.named}
    # A colour that the user has set outlasts the new name.
    colours = {
        name: now
        for name, now, before in reversed(list(zip(given, legend.colours, model.legend.colours)))
        if now != before
    }
    model = merged(model, given, codes, colours)
    return model if neighbours == LabelledNeighbours.CHOSEN else _smoothed(model, neighbours)


def _smoothed(model: Model, neighbours: int) -> Model:
    predictor = replace(model.predictor, smoothing=SMOOTHINGS[neighbours], coresets=None)
    return replace(model, predictor=predictor)


def import_probabilities(
    probabilities: RasterLike,
    outputs: Destinations,
    more_draws: Sequence[RasterLike] = (),
    names: str | Sequence[str] = (),
    neighbours: int = NEIGHBOURS.default,
    runtime: Runtime = Runtime(),
    *,
    bands: Sequence[int] = (),
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write those outputs of `classify` that apply.

    Args:
        probabilities: a band for each class, or one for a class against the rest, on any scale.
        more_draws: further such rasters, which together are an ensemble.
        names: of the classes; by default, the bands' descriptions. Equal names are merged.
        bands: those that are probabilities; by default, all but one with the winner.
    """
    rasters = Inputs(probabilities, more_draws).rasters
    chosen = Inputs(probabilities, bands=bands).bands
    typed = split_names(names) if isinstance(names, str) else list(names)
    neighbours = NEIGHBOURS.checked(neighbours)
    with running(runtime, outputs, names_of(CLASSIFICATION), FILES) as job, Scene() as scene:
        reading, mapping = job.progress.split(1, 10)
        model = imported_model(scene, rasters, chosen, typed, reading)
        job.staging.protect(scene.file_paths)
        given = model.legend.names
        if len(set(given)) < len(given):
            model = merged(model, given, {name: given.index(name) + 1 for name in given})
        first, *more = (raster.label for raster in rasters)
        settings = [
            ("INPUT", first),
            ("MORE_DRAWS", ", ".join(more)),
            ("BANDS", ", ".join(map(str, chosen))),
            ("NEIGHBOURS", f"{neighbours:d}"),
        ]
        model = replace(model, settings=(*(one for one in settings if one[1]), *model.settings))
        model, report = _smoothed(model, neighbours), partial(map_report, title=title)
        return write_maps(job, model, scene, mapping, report, exact, is_new=True)
