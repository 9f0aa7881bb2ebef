"""Names a model's categories from labelled pixels."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..mapping.runner import run_pixels
from ..model.model import Model
from ..raster.reference.labels import Labels
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.assessment import validation
from ..stats.assessment.groups import NEVER_HELD_OUT
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.predictor import Predictor
from .labelled import read_labelled

_MOST_LABELLED = 50_000


def names_from_reference(
    model: Model, scene: Scene, labels: Labels, workers: Workers, progress: Progress
) -> tuple[list[str], dict[str, int], dict[str, float]]:
    """Each category's name, each class's code, and the agreement reached."""
    predictor, own = model.predictor, model.legend.names
    reading, measuring_progress = progress.split(1, 1)
    known = read_labelled(scene, labels, predictor.scalings, _MOST_LABELLED, 0, reading)
    classes, truth, weights = known.classes, known.targets, known.weights
    probabilities = run_pixels(
        predictor, ["probabilities"], known.features, workers, measuring_progress
    )["probabilities"]
    shares = _scene_shares(predictor)
    named = validation.name_categories(probabilities, truth, weights, len(classes.codes), shares)
    support = validation.class_support(probabilities, truth, weights, len(classes.codes))
    votes = (
        f"{name}: {row[label] / row.sum():.0%} of {row.sum():,.0f}"
        for name, row, label in zip(own, support, named)
        if label >= 0
    )
    progress.info(
        f"The vote for each name, in labelled pixels weighted by probability: {'; '.join(votes)}."
    )
    hits = validation.merged_choice(probabilities, named) == truth
    scores = {"AGREEMENT": float(np.average(hits, weights=weights))}
    text = f"The named map agrees with {scores['AGREEMENT']:.1%} of the labelled pixels"
    folds = validation.folds_of(known.groups, truth, 0)
    # A supervised model may have been trained on these very pixels.
    if not model.is_supervised and (tested := folds != NEVER_HELD_OUT).any():
        hits = validation.held_out_hits(probabilities, truth, weights, folds, shares)
        scores["HELD_OUT_AGREEMENT"] = float(np.average(hits[tested], weights=weights[tested]))
        text += f"; with whole {known.group_noun} held out, {scores['HELD_OUT_AGREEMENT']:.1%}"
    progress.info(text + ".")
    if unnamed := [name for name, label in zip(own, named) if label < 0]:
        progress.warn(
            f"Left unnamed, with no reference or only stray pixels of it: {', '.join(unnamed)}. "
            "Label some of each, or type the names."
        )
    if lost := [name for label, name in enumerate(classes.names) if label not in named]:
        progress.warn(f"No category is mainly {', '.join(lost)}. More CATEGORIES may find one.")
    given = [name if label < 0 else classes.names[label] for name, label in zip(own, named)]
    return given, dict(zip(classes.names, classes.codes)), scores


def _scene_shares(predictor: Predictor) -> Array | None:
    """How much of the fitted scene each category takes. Only mixtures know."""
    if not isinstance(predictor.ensemble, MixtureEnsemble):
        return None
    weights = predictor.ensemble.weights
    return np.bincount(predictor.classes or range(len(weights)), weights)
