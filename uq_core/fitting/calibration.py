"""Joins labelled pixels to the calibration, and chooses the smoothing from their surroundings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..labels.pixels import LabelDesign, LabelledPixels
from ..mapping.runner import FeatureReader
from ..model.model import APPLIED, CHOSEN
from ..raster.sampling import hashed
from ..runtime.progress import Progress
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.assessment.strata import proportional_shares
from ..stats.calibration.labels import ClassLabels
from ..stats.calibration.pool_fit import Calibrated
from ..stats.calibration.smoothing_fit import fit_smoothing, smoothed, terms_of
from ..stats.smoothing import NEAR, SMOOTHINGS, Smoothing

_MOST_SURROUNDINGS = 5000


class LabelSquares(NamedTuple):
    """A sample of the labelled pixels, each with the square around it.

    Attributes:
        pixels: their positions among the labelled pixels.
        thinning: how many of those each stands for.
    """

    pixels: Array
    thinning: Array
    squares: dict[str, Array]


def class_labels(known: LabelledPixels, floor: Array) -> ClassLabels:
    """The labels as calibration takes them, with only as many features as `floor` has."""
    return ClassLabels(
        known.features[: len(floor)],
        known.targets,
        len(known.classes.codes),
        np.unique(known.groups, return_inverse=True)[1],
        known.weights,
        floor,
        known.design is LabelDesign.CHOSEN,
    )


def unchecked_by(known: LabelledPixels) -> str:
    """`Model.unchecked` for a model that these labels calibrate."""
    return CHOSEN if known.design is LabelDesign.CHOSEN else APPLIED if known.is_partial else ""


def read_surroundings(
    reader: FeatureReader, known: LabelledPixels, progress: Progress
) -> LabelSquares:
    shuffled = np.argsort(hashed(np.arange(len(known.targets)), 0))
    sizes = np.bincount(known.targets)
    shares = proportional_shares(sizes, _MOST_SURROUNDINGS)
    kept = [shuffled[known.targets[shuffled] == one][:share] for one, share in enumerate(shares)]
    pixels = np.sort(np.concatenate(kept))
    thinning = (sizes / np.maximum(shares, 1))[known.targets[pixels]]
    squares = reader.squares_at(known.rows[pixels], known.columns[pixels], progress)
    return LabelSquares(pixels, thinning, squares)


def choose_smoothing(
    pools: Calibrated, labels: ClassLabels, around: LabelSquares, neighbours: int, group_noun: str
) -> tuple[Smoothing | None, Scores]:
    """The NEIGHBOURS choice as the held-out labels tune it, and how those labels then score."""
    folds = pools.folds[around.pixels]
    parts = {fold: own for fold in pools.fold_models if len(own := np.flatnonzero(folds == fold))}
    if not parts:
        smoothing = SMOOTHINGS[neighbours] if neighbours < len(SMOOTHINGS) else NEAR
        return smoothing, Scores(group_noun, 0, np.empty(0), np.empty(0))
    terms = np.concatenate(
        [
            terms_of(
                pools.fold_models[fold],
                {name: values[..., own] for name, values in around.squares.items()},
            )
            for fold, own in parts.items()
        ],
        axis=-1,
    )
    tested = np.concatenate(list(parts.values()))
    pixels, thinning = around.pixels[tested], around.thinning[tested]
    truth, evidence = labels.classes[pixels], labels.evidence(pools.ensemble.prior)[pixels]
    smoothing = fit_smoothing(terms, truth, evidence * thinning, neighbours, labels.is_chosen)
    groups, weights = len(np.unique(labels.groups[pixels])), labels.weights[pixels] * thinning
    probabilities = smoothed(terms, smoothing)
    return smoothing, ClassScores(
        group_noun, groups, truth, weights, probabilities, from_own_folds=True
    )


def describe_smoothing(smoothing: Smoothing | None) -> str:
    """For the log."""
    if smoothing is None:
        return "Neighbours: none."
    total = smoothing.own + smoothing.near + smoothing.wide
    return (
        f"Neighbours: a pixel counts for {smoothing.own / total:.0%}, the 3 × 3 around it for "
        f"{smoothing.near / total:.0%} and the 9 × 9 for {smoothing.wide / total:.0%}."
    )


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
