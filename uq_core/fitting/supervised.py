"""Fits a model of classes to labelled pixels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import needing_sklearn, require
from ..labels.layers import Labels
from ..labels.pixels import LabelDesign, LabelledPixels, read_labelled
from ..mapping.features import FeatureReader
from ..model.model import Model
from ..parameters import recorded
from ..parameters.settings import Learning, Method, require_feature_limit
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.calibration.pool_fit import MEMBERS_OF_A_FOLD, Calibrated, calibrate_learner
from ..stats.draws import Members
from ..stats.learning.examples import Examples
from ..stats.predictor import Predictor
from .calibration import LabelSquares, class_labels, describe_smoothing, unchecked_by
from .change import prepare_dates
from .methods import LEARNERS, draw_count, fit_learner
from .mixtures import fit_density
from .pool import SCALING_PIXELS, ScaledPool, most_features, prepare

_FEWEST_EXAMPLES = 10
_THIN_CLASS = 10
_PROBED_PIXELS = 2000
_FEW_PIXELS = 2000
# How many copies stand for a label: of its own pixel, or of the pixels around it.
_OWN_COPIES, _NEARBY_COPIES = 6, 12


class Trained(NamedTuple):
    """A model, its scores on held-out labels, and the labelled pixels that it learnt from."""

    model: Model
    scores: Scores
    known: LabelledPixels


def learn(scene: Scene, labels: Labels, learning: Learning, progress: Progress) -> Trained:
    """The labels lie on `scene.uncropped()`, since those outside the area to map teach too."""
    whole = scene.uncropped()
    reading, surrounding, fitting = progress.split(0.2 + scene.bounds.area / 2e6, 0.1, 2.2)
    pool, known = read_training(scene, labels, learning, reading)
    _require_learnable(known, labels.name, progress)
    if scene.bounds == whole.bounds:
        known = known.checked_against_pixels(pool.features, progress)
        known = known.checked_against_ground(scene, progress)
    reader = FeatureReader(whole, pool.scalings, pool.steps)
    around = LabelSquares(reader, known, pool.floor, surrounding)
    sets = _training_sets(pool, known, around, learning)
    predictor, scores = _train(pool, sets, around, learning, fitting)
    progress.info(describe_smoothing(predictor.smoothing))
    progress.info(_describe_accuracy(scores, known.design))
    members = LEARNERS[learning.method].members
    model = Model(scene.sources, predictor, known.classes, members, True, recorded(learning))
    model = replace(
        model, unchecked=unchecked_by(known), labelled_shares=_mapped_shares(predictor, pool)
    )
    return Trained(model, scores, replace(known, gap_odds=sets[0].gap_odds))


def _describe_accuracy(scores: Scores, design: LabelDesign) -> str:
    noun = scores.group_noun
    if not isinstance(scores, ClassScores):
        return f"There is no held-out accuracy, as no class has enough separate {noun}."
    purer = " Training areas are purer than the rest, so the whole map is likely less accurate."
    return (
        f"Held-out accuracy: {scores.accuracy:.1%}, on {len(scores.truth):,} pixels in "
        f"{scores.groups:,} {noun}. They also chose when to stop training, the calibration and "
        f"the neighbours.{purer if design is LabelDesign.CHOSEN else ''}"
    )


def _mapped_shares(predictor: Predictor, pool: ScaledPool) -> Array:
    """(C,) each class's share of the scene, which chosen labels do not tell."""
    few = Members(predictor.ensemble.members(slice(MEMBERS_OF_A_FOLD)))
    chosen = few.summary(pool.features[:, pool.probe(_PROBED_PIXELS)], aleatoric=False).category
    return np.bincount(chosen, minlength=few.categories) / len(chosen)


def read_training(
    scene: Scene, labels: Labels, learning: Learning, progress: Progress
) -> tuple[ScaledPool, LabelledPixels]:
    """The scene's pixels and the labelled ones, as the same features."""
    if LEARNERS[learning.method].needs_sklearn:
        with needing_sklearn(f"The {learning.method.label}"):
            import sklearn  # noqa: F401 - refuse before any reading
    whole, (reading, labelling) = scene.uncropped(), progress.split(3, 1)
    # Scaled on all that is to be mapped, so that what the training lacks is not squeezed onto it.
    if scene.inputs and scene.inputs.second_date:
        pool = prepare_dates(scene, learning.seed, reading)[0]
    else:
        components, seed = learning.components, learning.seed
        require_feature_limit(most_features(scene.sources, components))
        pool = prepare(scene, scene.sources, components, seed, reading, SCALING_PIXELS)
    labelling, stepping = labelling.begin("Reading the labels").split(1, 1 if pool.steps else 0)
    known = read_labelled(
        whole, labels, pool.scalings, learning.sample_size, learning.seed, labelling
    )
    if pool.steps:
        reader = FeatureReader(whole, pool.scalings, pool.steps)
        known = replace(known, features=reader.features_at(known.rows, known.columns, stepping))
    return pool, known


def _require_learnable(known: LabelledPixels, name: str, progress: Progress) -> None:
    count = len(known.targets)
    require(
        count >= _FEWEST_EXAMPLES,
        f"“{name}” labels only {count} valid pixels, and at least {_FEWEST_EXAMPLES} are needed.",
    )
    classes = known.classes.names
    require(
        len(classes) > 1,
        f"“{name}” has only one class on the image, “{classes[0]}”. Label at least two.",
    )
    thin = [one for one, pixels in zip(classes, np.bincount(known.targets)) if pixels < _THIN_CLASS]
    if thin:
        progress.warn(f"Fewer than {_THIN_CLASS} pixels teach {', '.join(thin)}. Label more.")


def _training_sets(
    pool: ScaledPool, known: LabelledPixels, around: LabelSquares, learning: Learning
) -> list[LabelledPixels]:
    """The labelled pixels and, where that is worth a try, the same with the pixels around them.

    A few labels show little of how a class varies in many bands, or of how bridging moves it.
    """
    count = len(known.targets)
    # The other methods would take each copy for more evidence.
    if count > _FEW_PIXELS or pool.steps or learning.method is not Method.DEEP_ENSEMBLE:
        return [known]
    is_cloudy, is_reduced = pool.has_gaps, any(one.projection is not None for one in pool.scalings)
    sets = [_as_copies([known.features] * _OWN_COPIES, known, pool) if is_cloudy else known]
    are_points = 2 * around.labels.group_count > count
    if are_points and (is_cloudy or is_reduced):
        sets.append(_as_copies(around.alike(_NEARBY_COPIES), known, pool))
    return sets


def _as_copies(copies: list[Array], known: LabelledPixels, pool: ScaledPool) -> LabelledPixels:
    """Each is (D, n) features for the n labels. Two in three get the gaps of the scene's pixels.

    A copy keeps its group, so it is held out with its original.
    """
    clouded = pool.under_clouds(np.hstack(copies[1::3] + copies[2::3]))
    names = "targets", "weights", "groups"
    repeated: dict[str, Any] = {name: np.tile(getattr(known, name), len(copies)) for name in names}
    features = np.hstack([*copies[::3], clouded])
    return replace(known, features=features, gap_odds=known.high_gap_odds, **repeated)


def _train(
    pool: ScaledPool,
    sets: list[LabelledPixels],
    around: LabelSquares,
    learning: Learning,
    progress: Progress,
) -> tuple[Predictor, Scores]:
    """On the set with which the held-out labels score best."""
    compared = len(pool.scalings) > 1 and not pool.steps
    draws = draw_count(learning, compared)
    title = f"Training on {len(around.labels.classes):,} pixels"
    *stages, with_image, densities = progress.split(*[9] * len(sets), 8 if compared else 0, 1)
    candidates = []
    for taught, stage, words in zip(sets, stages, ("", " and those around them")):
        training, choosing = stage.begin(title + words).split(8, 1)
        pools = _fit_calibrated(taught, learning, draws, pool.floor, training)
        smoothing, scores = choosing.call(around.choose_smoothing, pools, learning.neighbours)
        candidates.append((taught, pools.ensemble, smoothing, scores))
    taught, ensemble, smoothing, scores = min(candidates, key=lambda one: one[-1].brier_loss)
    if taught is not sets[0]:
        progress.info("The pixels around the labels teach too, as the held-out labels gain by it.")
    base = None
    if compared:
        stage = with_image.begin(f"{title} without the added source")
        base = _fit_calibrated(taught, learning, draws, pool.scalings[0].floor, stage).ensemble
    progress.info(f"The ensemble has {draws} {LEARNERS[learning.method].members}.")
    copies = len(sets[0].targets) // len(around.labels.classes)
    novelty = fit_density(sets[0].features, pool.floor, learning.seed, densities, copies)
    predictor = Predictor(pool.scalings, ensemble, novelty, base, steps=pool.steps)
    return replace(predictor, smoothing=smoothing), scores


def _fit_calibrated(
    known: LabelledPixels, learning: Learning, draws: int, floor: Array, progress: Progress
) -> Calibrated:
    """On the first features only, as many as `floor` has."""
    training, calibrating = progress.split(20, 1)
    labels = class_labels(known, floor)
    examples = Examples(labels.features, known.targets, known.groups, labels.count)
    fitted = fit_learner(examples, learning, draws, training)
    sizes = np.bincount(examples.strata, examples.weights, labels.count)
    return calibrating.call(calibrate_learner, fitted, labels, sizes, learning.seed)
