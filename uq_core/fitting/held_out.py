"""Scores a supervised model on labelled pixels that the models being scored never saw."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..arrays import Array
from ..labels.pixels import LabelDesign, LabelledPixels
from ..mapping.source import ModelSource
from ..parameters.learning import Learning
from ..parameters.mapping import LabelledNeighbours
from ..raster.sampling import hashed
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.assessment import validation
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.draws import Members
from ..stats.ensemble import Ensemble
from ..stats.leaning_fit import fit_smoothing, held_out_terms, leaned
from ..stats.learning.fit_result import FitResult
from ..stats.predictor import Predictor
from ..stats.smoothing import ALONE, SMOOTHINGS, Smoothing
from .surroundings import read_squares

_MOST_JUDGED = 3000
# Neighbours that agree are more evidence than one pixel.
_USUAL_TOTAL = 1.3
# Where pixels alone are right this often, neighbours would do more to blur edges than to help.
_SETTLED = 0.99


def judge_classes(
    scene: Scene,
    predictor: Predictor,
    fitted: FitResult,
    known: LabelledPixels,
    learning: Learning,
    workers: Workers,
    progress: Progress,
) -> tuple[Smoothing | None, Scores]:
    """How far to lean on neighbours, and how the fold_models of the fit then did."""
    choice = learning.neighbours
    if not fitted.fold_models:
        smoothing = None if choice is LabelledNeighbours.CHOSEN else SMOOTHINGS[choice]
        return smoothing, _nothing_held_out(known)
    pixels, weights = _judged(fitted, known, learning.seed)
    reading, judging, choosing = progress.split(2, 2, 1)
    source = ModelSource(scene, predictor)
    squares = read_squares(source, known.rows[pixels], known.columns[pixels], reading)
    truth, has_edges = known.targets[pixels], known.design is not LabelDesign.CHOSEN
    terms = workers.call(
        partial(_terms, fitted.fold_models, fitted.folds[pixels], squares), judging
    )
    # In drawn areas a pixel's weight says only how large a polygon was drawn.
    evidence = weights if has_edges else np.ones(len(pixels))
    groups = len(np.unique(known.groups[pixels]))
    evidence = evidence * (groups / evidence.sum())
    smoothing = workers.call(
        partial(_smoothing, terms, truth, evidence, choice, has_edges), choosing
    )
    probabilities = leaned(terms, smoothing or ALONE)
    return smoothing, ClassScores(known.group_noun, groups, truth, weights, probabilities, True)


def _judged(fitted: FitResult, known: LabelledPixels, seed: int) -> tuple[Array, Array]:
    """Some held-out pixels of each class, in order of fold, and how many each stands for."""
    held_out = np.flatnonzero(np.isin(fitted.folds, list(fitted.fold_models)))
    held_out = held_out[np.argsort(hashed(held_out, seed))]
    classes = known.targets[held_out]
    sizes = np.bincount(classes)
    shares = validation.proportional_shares(sizes, _MOST_JUDGED)
    pixels = np.concatenate([held_out[classes == k][:share] for k, share in enumerate(shares)])
    pixels = pixels[np.lexsort((pixels, fitted.folds[pixels]))]
    thinning = sizes / np.maximum(shares, 1)
    return pixels, known.weights[pixels] * thinning[known.targets[pixels]]


def _terms(fold_models: dict[int, Ensemble], folds: Array, squares: dict[str, Array]) -> Array:
    parts = [
        held_out_terms(
            Members(fold_models[fold]),
            {name: one[..., folds == fold] for name, one in squares.items()},
        )
        for fold in np.unique(folds).tolist()
    ]
    return np.concatenate(parts, axis=-1)


def _smoothing(
    terms: Array, truth: Array, weights: Array, choice: LabelledNeighbours, has_edges: bool
) -> Smoothing | None:
    hits = leaned(terms, ALONE).argmax(axis=0) == truth
    if choice is LabelledNeighbours.CHOSEN and np.average(hits, weights=weights) > _SETTLED:
        return None
    return fit_smoothing(terms, truth, weights, choice, has_edges, _USUAL_TOTAL)


def describe_accuracy(scores: Scores, design: LabelDesign) -> str:
    """For the log."""
    if not isinstance(scores, ClassScores):
        return (
            f"There is no held-out accuracy, as no class has enough separate {scores.group_noun}."
        )
    text = (
        f"Held-out accuracy: {scores.accuracy:.1%}, on {len(scores.truth):,} pixels in "
        f"{scores.groups:,} {scores.group_noun}. They also chose when to stop training, the "
        "calibration and the neighbours."
    )
    if design is LabelDesign.CHOSEN:
        text += " Training areas are purer than the rest, so the whole map is likely less accurate."
    return text


def _nothing_held_out(known: LabelledPixels) -> Scores:
    return Scores(known.group_noun, 0, np.empty(0), np.empty(0))
