"""The jobs that fit a model to a scene, and map the scene with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..errors import as_tuple, require
from ..fitting.change import detect_change
from ..fitting.mixtures import fit_model, stages
from ..fitting.regression import learn_quantity
from ..fitting.supervised import Trained, learn
from ..mapping.outputs import CHANGE, CLASSIFICATION, REGRESSION, names, output_settings
from ..model.model import Model
from ..parameters.settings import CHANGE_REPLICATES, CONTEXT, INTERVAL, UNIT, Learning, Settings
from ..raster.inputs import Inputs, as_inputs
from ..raster.scene import Scene
from ..raster.spec import RASTER_TYPES, RasterLike, Shapes, as_rasters
from ..report.run import map_report
from ..results.outcome import Outcome
from ..results.seen_labels import with_label_set
from ..results.workspace import Job, running
from ..results.writer import FILES, write_maps
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import ClassScores, QuantityScores


def classify(
    inputs: Inputs | RasterLike,
    outputs: Destinations,
    settings: Settings = Settings(),
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """Fit Gaussian mixtures to bootstrap resamples of a scene, and map their agreement.

    Args:
        inputs: the image's path, or `Inputs` with added sources and masks.
        outputs: a path for each output wanted, such as {"CATEGORY": "category.tif"}.
    """
    inputs = as_inputs(inputs)
    with running(runtime, outputs, names(CLASSIFICATION), FILES) as job:
        scene = job.open_scene(inputs)
        reading, fitting, mapping = stages(job.progress, scene, settings)
        model = fit_model(scene, scene.sources, settings, reading, fitting)
        model, report = _with_settings(model, *inputs.described()), partial(map_report, title=title)
        return write_maps(job, model, scene, mapping, report, settings.exact)


def supervised_classify(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    more_training: Sequence[Shapes | RasterLike] | Shapes | RasterLike = (),
    title: str = "",
) -> Outcome:
    """The outputs of `classify`, learnt from labelled features or a class raster.

    HELD_OUT_ACCURACY is the accuracy on labels that were held out, if any can be, and VALIDATION
    has the other scores. Where layers overlap, `more_training` corrects `training`.
    """
    more = as_tuple("more_training", more_training, (Shapes, *RASTER_TYPES), "shapes or rasters")
    inputs = as_inputs(inputs)
    offered = names(CHANGE if inputs.second_date else CLASSIFICATION)
    with running(runtime, outputs, offered, FILES) as job:
        scene = job.open_scene(inputs)
        labels = job.open_labels(scene.uncropped(), training, *more)
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 2e6)
        trained = learn(scene, labels, learning, fitting)
        described = (*inputs.described(), *labels.described("TRAINING", "TRAINING_RASTER"))
        return _map_trained(job, scene, trained, described, title, learning.exact, mapping)


def regress(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    unit: str = UNIT.default,
    context: int = CONTEXT.default,
    interval: float = INTERVAL.default,
    above_value: float | None = None,
    title: str = "",
) -> Outcome:
    """MEAN, STD, LOW, HIGH, ABOVE and DIAGNOSTICS of a quantity, from features or a raster of it.

    HELD_OUT_RMSE is the error on labels that were held out, if any can be, and VALIDATION has the
    other scores. Neighbours play no part.
    """
    inputs, unit, chosen = as_inputs(inputs), UNIT.checked(unit).strip(), CONTEXT.checked(context)
    with running(runtime, outputs, names(REGRESSION), FILES) as job:
        asked = output_settings(job.staging.targets, interval=interval, above_value=above_value)
        scene = job.open_scene(inputs)
        labels = job.open_labels(scene.uncropped(), training, continuous=True)
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 1e6)
        trained = learn_quantity(scene, labels, learning, chosen, unit, asked, fitting)
        described = (*inputs.described(), *labels.described("TRAINING", "TARGET"))
        return _map_trained(job, scene, trained, described, title, learning.exact, mapping)


def change(
    inputs: Inputs | RasterLike,
    after: Inputs | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    more_after: Sequence[RasterLike] = (),
    training: Shapes | RasterLike | None = None,
    more_training: Sequence[Shapes | RasterLike] | Shapes | RasterLike = (),
    replicates: int = CHANGE_REPLICATES.default,
    title: str = "",
) -> Outcome:
    """The outputs of `classify`, and MAGNITUDE, on the grid of the first date.

    Without `training`, CATEGORY is 1 for no change and 2 for change. With it, the classes are the
    labels', as in `supervised_classify`.

    Args:
        inputs, after: each date's path, or its `Inputs` with its own bands and quality layer.
    """
    replicates, after = CHANGE_REPLICATES.checked(replicates), as_inputs(after)
    after = replace(after, more_bands=(*after.more_bands, *as_rasters("more_after", more_after)))
    inputs = replace(as_inputs(inputs), after=after)
    if training is not None:
        return supervised_classify(
            inputs, training, outputs, learning, runtime, more_training=more_training, title=title
        )
    require(not more_training, "MORE_TRAINING adds to TRAINING. Give the first labels there.")
    with running(runtime, outputs, names(CHANGE), FILES) as job:
        scene = job.open_scene(inputs)
        fitting, mapping = job.progress.split(2, 3)
        model = detect_change(scene, learning, replicates, fitting)
        model, report = _with_settings(model, *inputs.described()), partial(map_report, title=title)
        return write_maps(job, model, scene, mapping, report, learning.exact)


def _with_settings(model: Model, *described: tuple[str, str]) -> Model:
    """The model with the (parameter, value) of the inputs and the labels before its own."""
    return replace(model, settings=(*described, *model.settings))


def _map_trained(
    job: Job,
    scene: Scene,
    trained: Trained,
    described: Sequence[tuple[str, str]],
    title: str,
    exact: bool,
    progress: Progress,
) -> Outcome:
    model, scores, known = trained
    model = with_label_set(_with_settings(model, *described), known, scene.uncropped().grid)
    report = partial(map_report, title=title, scores=scores, notes=known.left_out)
    values: dict[str, object] = {"VALIDATION": scores}
    if isinstance(scores, ClassScores):
        values["HELD_OUT_ACCURACY"] = scores.accuracy
    elif isinstance(scores, QuantityScores):
        values["HELD_OUT_RMSE"] = scores.rmse
    return write_maps(job, model, scene, progress, report, exact).including(values)
