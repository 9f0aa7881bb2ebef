"""Classification and regression from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import needing_sklearn, require
from ..model import Model
from ..progress import Progress
from ..raster.inputs import Inputs, RasterLike, Shapes, as_inputs
from ..staging import Destinations
from ..stats import resampling, validation
from ..stats.bootstrap import Bootstrap
from ..stats.learning.fit import Examples, fit_learner
from ..stats.learning.settings import GAUSSIAN_PROCESS, MEMBER_NOUNS, Learning
from ..stats.mixture import MixtureEnsemble
from ..stats.novelty import Novelty, fit_novelty
from ..stats.predictor import Predictor
from ..stats.settings import Settings, require_feature_limit
from ..styles import Quantity
from ..workers import Runtime, Workers
from .examples import Labelled, read_labelled
from .fitting import recorded
from .job import running
from .maps import FILES, write_maps
from .outputs import CLASSIFICATION, REGRESSION, Outcome, names
from .runner import joined_measures, measuring, run_pixels
from .training import Training, most_features, prepare

_FEWEST_EXAMPLES = 10
_THIN_CLASS = 10
_SCALING_PIXELS = 200_000
_DENSITY_COMPONENTS = 8
_DENSITY_REPLICATES = 4
_DENSITY_PIXELS = 3000
# Training polygons are purer than the rest of their class, which should not count as novel.
_DENSITY_FLOOR = 0.01


def supervised_classify(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """The outputs of `classify`, learnt from labelled features or a class raster."""
    return _learn_and_map(as_inputs(inputs), training, outputs, learning, runtime, False)


def regress(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """MEAN, STD and DIAGNOSTICS of a quantity, learnt from features or a raster of it."""
    return _learn_and_map(as_inputs(inputs), training, outputs, learning, runtime, True)


def _learn_and_map(
    inputs: Inputs,
    source: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning,
    runtime: Runtime,
    continuous: bool,
) -> Outcome:
    if learning.method == GAUSSIAN_PROCESS:
        with needing_sklearn("The Gaussian process"):
            import sklearn  # noqa: F401 - refuse before any reading
    offered = names(REGRESSION if continuous else CLASSIFICATION)
    with running(runtime, outputs, offered, FILES) as job:
        scene, workers = job.open_scene(inputs), job.workers
        reported = "REPORT" in job.staging.targets
        labels = job.open_labels(source, scene, continuous)
        require_feature_limit(most_features(scene.sources, learning.components))
        size = scene.bounds.area / 1e6
        reading, labelling, fitting, validating, mapping = job.progress.split(
            0.1 + size / 3, 0.1 + size / 10, 2, 4 * reported, 0.2 + size
        )
        # Scaled on the whole scene, so that what the training lacks is not clipped onto it.
        training = prepare(
            scene,
            scene.sources,
            learning.components,
            learning.seed,
            workers,
            reading,
            _SCALING_PIXELS,
        )
        known = read_labelled(
            scene,
            labels,
            training.scalings,
            learning.sample_size,
            learning.seed,
            labelling.begin("Reading the labels"),
        )
        _require_learnable(known, labels.name, job.progress)
        subject = known.legend or Quantity(
            labels.subject,
            *map(float, (known.targets.min(), known.targets.max(), known.targets.std())),
        )
        predictor = _fit(training, known, learning, workers, fitting)
        settings = (
            *inputs.described(),
            *labels.described("TRAINING", "TARGET" if continuous else "TRAINING_RASTER"),
            *recorded(learning),
        )
        model = Model(
            scene.sources, predictor, subject, MEMBER_NOUNS[learning.method], True, settings
        )
        if not reported:
            return write_maps(job, model, scene, mapping)

        from .report.validation import validation_sections

        tested, found = _held_out(predictor, known, learning, workers, validating)
        sections = partial(validation_sections, known, tested, found)
        return write_maps(job, model, scene, mapping, validation=sections)


def _require_learnable(known: Labelled, name: str, progress: Progress) -> None:
    count = len(known.targets)
    require(
        count >= _FEWEST_EXAMPLES,
        f"“{name}” labels only {count} valid pixels, and at least {_FEWEST_EXAMPLES} are needed.",
    )
    if known.legend:
        classes = known.legend.names
        require(
            len(classes) > 1,
            f"“{name}” has only one class on the image, “{classes[0]}”. Label at least two.",
        )
        thin = [
            one for one, pixels in zip(classes, np.bincount(known.targets)) if pixels < _THIN_CLASS
        ]
        if thin:
            progress.warn(f"Fewer than {_THIN_CLASS} pixels teach {', '.join(thin)}. Label more.")
    else:
        progress.info(f"Their values run from {known.targets.min():g} to {known.targets.max():g}.")


def _examples(
    known: Labelled, pixels: Array | slice = slice(None), features: int | None = None
) -> Examples:
    classes = len(known.legend.codes) if known.legend else None
    return Examples(
        known.features[:features, pixels], known.targets[pixels], known.groups[pixels], classes
    )


def _fit(
    training: Training, known: Labelled, learning: Learning, workers: Workers, progress: Progress
) -> Predictor:
    compared = len(training.scalings) > 1 and known.legend is not None
    draws, members = learning.draw_count(compared), MEMBER_NOUNS[learning.method]
    with_all, with_image, calibrating = progress.split(8, 8 * compared, 1)
    title = f"Training on {len(known.targets):,} pixels"
    ensemble = fit_learner(_examples(known), learning, draws, workers, with_all.begin(title))
    base = None
    if compared:
        alone = _examples(known, features=training.scalings[0].features)
        stage = with_image.begin(f"{title} without the added source")
        base = fit_learner(alone, learning, draws, workers, stage)
    progress.info(f"The ensemble has {draws} {members}.")
    novelty = _fit_density(known.features, training.floor, learning.seed, workers, calibrating)
    return Predictor(training.scalings, ensemble, novelty, base, continuous=known.legend is None)


def _fit_density(
    features: Array, floor: Array, seed: int, workers: Workers, progress: Progress
) -> Novelty:
    """A mixture of as many components as the training pixels can bear."""
    dimensions, count = features.shape
    size = min(count, _DENSITY_PIXELS)
    components = int(np.clip(size // (10 * (dimensions + 1)), 2, _DENSITY_COMPONENTS))
    settings = Settings(components, _DENSITY_REPLICATES, starts=2, seed=seed)
    floor = np.maximum(floor, _DENSITY_FLOOR)
    # The densities are averaged, so a poorer optimum among them does no harm.
    bootstrap = Bootstrap(resampling.by_pixel(features, size), size, floor, settings, retries=0)
    fitting, levelling = progress.split(3, 1)
    mixtures = MixtureEnsemble(
        bootstrap.fit(features[:, :: 1 + count // size], workers, fitting).moments
    )
    return workers.call(partial(fit_novelty, mixtures, features), levelling)


def _held_out(
    predictor: Predictor, known: Labelled, learning: Learning, workers: Workers, progress: Progress
) -> tuple[Array, dict[str, Array]]:
    """The pixels that can be held out, and their measures from models that never saw them."""
    folds = validation.folds_of(
        known.groups, known.targets if known.legend else None, learning.seed
    )
    measures = ("category", "confidence", "probabilities") if known.legend else ("mean", "std")
    tested, found = [], []
    for fold, step in enumerate(progress.split(*[1] * validation.FOLDS)):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if len(test) and len(train) >= _FEWEST_EXAMPLES // 2 and np.ptp(known.targets[train]):
            fitting, scoring = step.split(9, 1)
            fitting = fitting.begin(f"Validating, fold {fold + 1} of {validation.FOLDS}")
            ensemble = fit_learner(
                _examples(known, train), learning, predictor.ensemble.size, workers, fitting
            )
            trial = replace(predictor, ensemble=ensemble, base=None)
            tested.append(test)
            found.append(
                run_pixels(
                    known.features[:, test], trial, measuring(trial, measures), workers, scoring
                )
            )
    if not tested:
        return np.empty(0, int), {}
    return np.concatenate(tested), joined_measures(found)
