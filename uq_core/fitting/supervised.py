"""Fits a model to labelled pixels, and scores it on those that it is kept from seeing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array, joined
from ..errors import needing_sklearn, require
from ..mapping.runner import run_pixels
from ..model.model import Model
from ..model.subject import Quantity
from ..parameters import recorded
from ..parameters.learning import Learning
from ..parameters.limits import require_feature_limit
from ..raster.reference.labels import Labels
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.assessment import validation
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from ..stats.learning.examples import Examples
from ..stats.predictor import Predictor
from .density import fit_density
from .labelled import Labelled, read_labelled
from .methods import LEARNERS, draw_count, fit_learner
from .pool import ScaledPool, most_features, prepare

_FEWEST_EXAMPLES = 10
_THIN_CLASS = 10
_SCALING_PIXELS = 200_000


def learn(
    scene: Scene,
    labels: Labels,
    learning: Learning,
    scored: bool,
    workers: Workers,
    progress: Progress,
) -> tuple[Model, Scores | None]:
    learner = LEARNERS[learning.method]
    if learner.needs_sklearn:
        with needing_sklearn(f"The {learning.method.label}"):
            import sklearn  # noqa: F401 - refuse before any reading
    require_feature_limit(most_features(scene.sources, learning.components))
    size = scene.bounds.area / 1e6
    reading, labelling, fitting, validating = progress.split(
        0.1 + size / 3, 0.1 + size / 10, 2, 4 if scored else 0
    )
    # Scaled on the whole scene, so that what the training lacks is not clipped onto it.
    pool = prepare(
        scene, scene.sources, learning.components, learning.seed, workers, reading, _SCALING_PIXELS
    )
    labelling = labelling.begin("Reading the labels")
    known = read_labelled(
        scene, labels, pool.scalings, learning.sample_size, learning.seed, labelling
    )
    _require_learnable(known, labels.name, progress)
    subject = known.legend or Quantity(
        labels.subject,
        *map(float, (known.targets.min(), known.targets.max(), known.targets.std())),
    )
    predictor = _fit(pool, known, learning, workers, fitting)
    model = Model(scene.sources, predictor, subject, learner.members, True, recorded(learning))
    return model, _held_out(predictor, known, learning, workers, validating) if scored else None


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
    pool: ScaledPool, known: Labelled, learning: Learning, workers: Workers, progress: Progress
) -> Predictor:
    compared = len(pool.scalings) > 1 and known.legend is not None
    draws, members = draw_count(learning, compared), LEARNERS[learning.method].members
    with_all, with_image, calibrating = progress.split(8, 8 if compared else 0, 1)
    title = f"Training on {len(known.targets):,} pixels"
    ensemble = fit_learner(_examples(known), learning, draws, workers, with_all.begin(title))
    base = None
    if compared:
        alone = _examples(known, features=pool.scalings[0].features)
        stage = with_image.begin(f"{title} without the added source")
        base = fit_learner(alone, learning, draws, workers, stage)
    progress.info(f"The ensemble has {draws} {members}.")
    novelty = fit_density(known.features, pool.floor, learning.seed, workers, calibrating)
    return Predictor(pool.scalings, ensemble, novelty, base, continuous=known.legend is None)


def _held_out(
    predictor: Predictor, known: Labelled, learning: Learning, workers: Workers, progress: Progress
) -> Scores:
    """Of the pixels that can be held out, by models that never saw them."""
    folds = validation.folds_of(
        known.groups, known.targets if known.legend else None, learning.seed
    )
    kind, measures = (
        (ClassScores, ["probabilities"]) if known.legend else (QuantityScores, ["mean", "std"])
    )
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
            found.append(run_pixels(trial, measures, known.features[:, test], workers, scoring))
    if not tested:
        return Scores(known.group_noun, 0, np.empty(0), np.empty(0))
    pixels = np.concatenate(tested)
    groups = len(np.unique(known.groups[pixels]))
    return kind(
        known.group_noun, groups, known.targets[pixels], known.weights[pixels], **joined(found)
    )
