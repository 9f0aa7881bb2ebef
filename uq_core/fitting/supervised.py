"""Fits a model of classes to labelled pixels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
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
from ..stats.calibration.pool_fit import (
    MEMBERS_OF_A_FOLD,
    Calibrated,
    brier_loss,
    calibrate_learner,
)
from ..stats.draws import Members
from ..stats.learning.examples import FOLD_COUNT, Examples
from ..stats.predictor import Predictor
from .calibration import LabelSquares, class_labels, describe_smoothing, unchecked_by
from .change import prepare_dates
from .methods import LEARNERS, draw_count, fit_learner
from .mixtures import fit_density
from .pool import SCALING_PIXELS, ScaledPool, most_features, prepare

_FEWEST_EXAMPLES = 10
_THIN_CLASS = 10
_PROBED_PIXELS = 2000
_FEWER_COMPONENTS, _FEW_PIXELS = (4, 8), 2000
_OWN_COPIES, _CLOUDED_COPIES = 2, 4
# They teach a model of more gaps than its labels have, though not its smoothing.
_ODDS_TAUGHT = 2


class Trained(NamedTuple):
    """A model, its scores on held-out labels, and the labelled pixels that it learnt from."""

    model: Model
    scores: Scores
    known: LabelledPixels


def learn(scene: Scene, labels: Labels, learning: Learning, progress: Progress) -> Trained:
    """The labels lie on `scene.uncropped()`, since those outside the area to map teach too."""
    whole = scene.uncropped()
    reading, fitting, judging = progress.split(0.2 + scene.bounds.area / 2e6, 2, 0.3)
    pool, known = read_training(scene, labels, learning, reading)
    _require_learnable(known, labels.name, progress)
    if scene.bounds == whole.bounds:
        known = known.checked_against_pixels(pool.features, progress)
        known = known.checked_against_ground(scene, progress)
    trying, fitting = fitting.split(1, 1)
    pool, known = _with_best_components(pool, known, learning, trying)
    predictor, pools, taught = _train(pool, known, learning, fitting)
    reading, choosing = judging.begin("Scoring the labels that were held out").split(2, 3)
    reader = FeatureReader(whole, pool.scalings, pool.steps)
    around = LabelSquares(reader, known, pool.floor, reading)
    smoothing, scores = choosing.call(around.choose_smoothing, pools, learning.neighbours)
    predictor = replace(predictor, smoothing=smoothing)
    progress.info(describe_smoothing(smoothing))
    progress.info(_describe_accuracy(scores, known.design))
    members = LEARNERS[learning.method].members
    model = Model(scene.sources, predictor, known.classes, members, True, recorded(learning))
    model = replace(
        model, unchecked=unchecked_by(known), labelled_shares=_mapped_shares(predictor, pool)
    )
    return Trained(model, scores, replace(known, gap_odds=taught.gap_odds))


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


def _with_best_components(
    pool: ScaledPool, known: LabelledPixels, learning: Learning, progress: Progress
) -> tuple[ScaledPool, LabelledPixels]:
    """With few labels, the lesser principal components of many like bands are mostly noise."""
    most = max((one.features for one in pool.scalings if one.projection is not None), default=0)
    counts = [*(one for one in _FEWER_COMPONENTS if one < most), most]
    if len(counts) == 1 or pool.steps or len(known.targets) > _FEW_PIXELS:
        return pool, known
    options, losses = [_leading(pool, known, count) for count in counts], []
    steps = progress.begin("Choosing the components").split(*[1] * len(counts))
    for option, step in zip(options, steps):
        losses.append(_held_out_loss(*option, learning.seed, step))
    # The last of equals, so that all are kept where nothing can be held out.
    best = max(range(len(counts)), key=lambda index: (-losses[index], index))
    progress.info(f"The held-out labels chose {counts[best]} of {most} principal components.")
    return options[best]


def _leading(
    pool: ScaledPool, known: LabelledPixels, count: int
) -> tuple[ScaledPool, LabelledPixels]:
    """With at most so many principal components of each source."""
    scalings = tuple(
        one
        if one.projection is None
        else replace(one, projection=one.projection[:count], floor=one.floor[:count])
        for one in pool.scalings
    )
    kept = np.concatenate(
        [np.arange(old.features) < new.features for old, new in zip(pool.scalings, scalings)]
    )
    pool = replace(pool, scalings=scalings, features=pool.features[kept])
    return pool, replace(known, features=known.features[kept])


def _under_other_clouds(known: LabelledPixels, pool: ScaledPool) -> LabelledPixels:
    """The labelled pixels, then copies of them, most with the gaps of random pixels of the scene.

    A few labels show few of the ways in which bridging moves a class. A copy keeps its group, so
    it is held out with its original.
    """
    clouded = pool.under_clouds(np.tile(known.features, _CLOUDED_COPIES))
    features = np.hstack([np.tile(known.features, _OWN_COPIES), clouded])
    copies, names = _OWN_COPIES + _CLOUDED_COPIES, ("targets", "weights", "groups")
    repeated: dict[str, Any] = {name: np.tile(getattr(known, name), copies) for name in names}
    return replace(known, features=features, gap_odds=_ODDS_TAUGHT * known.gap_odds, **repeated)


def _train(
    pool: ScaledPool, known: LabelledPixels, learning: Learning, progress: Progress
) -> tuple[Predictor, Calibrated, LabelledPixels]:
    """The predictor, the cross-validation of its ensemble, and the pixels that it was shown."""
    count, compared = len(known.targets), len(pool.scalings) > 1 and not pool.steps
    draws, title = draw_count(learning, compared), f"Training on {count:,} pixels"
    is_cloudy = count <= _FEW_PIXELS and not pool.steps and pool.has_gaps
    # The other methods would take each copy for more evidence.
    if is_cloudy and learning.method is Method.DEEP_ENSEMBLE:
        known = _under_other_clouds(known, pool)
    fit = partial(_fit_calibrated, known, learning, draws)
    with_all, with_image, densities = progress.split(8, 8 if compared else 0, 1)
    pools, base = fit(pool.floor, with_all.begin(title)), None
    if compared:
        stage = with_image.begin(f"{title} without the added source")
        base = fit(pool.scalings[0].floor, stage).ensemble
    progress.info(f"The ensemble has {draws} {LEARNERS[learning.method].members}.")
    novelty = fit_density(known.features, pool.floor, learning.seed, densities)
    predictor = Predictor(pool.scalings, pools.ensemble, novelty, base, steps=pool.steps)
    return predictor, pools, known


def _held_out_loss(pool: ScaledPool, known: LabelledPixels, seed: int, progress: Progress) -> float:
    """Of one batch of networks, whose folds depend only on the seed and the labels."""
    pools = _fit_calibrated(known, Learning(seed=seed), FOLD_COUNT, pool.floor, progress)
    labels, own = class_labels(known, pool.floor), pools.held_out
    evidence = labels.evidence(pools.ensemble.prior)[own]
    return brier_loss(pools.out_of_fold(labels.features), labels.classes[own], evidence)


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
