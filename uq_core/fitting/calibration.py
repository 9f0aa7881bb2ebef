"""Joins labelled pixels to the calibration, and chooses the smoothing from their surroundings."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..arrays import Array, spans
from ..labels.pixels import LabelDesign, LabelledPixels
from ..mapping.features import FeatureReader
from ..model.model import APPLIED, CHOSEN
from ..raster.sampling import hashed
from ..runtime.progress import Progress
from ..runtime.workers import checkpoint
from ..stats.assessment.scores import ClassScores, Scores, brier_loss
from ..stats.assessment.strata import proportional_shares
from ..stats.calibration.labels import ClassLabels
from ..stats.calibration.pool_fit import MEMBERS_OF_A_FOLD, PRIOR_DEVIATION, Calibrated
from ..stats.draws import Members, softmax
from ..stats.ensemble import Ensemble
from ..stats.smoothing import ALONE, NEAR, REACH, SMOOTHINGS, WIDE, Patch, Smoothing

_MOST_SQUARES, _SQUARES_AT_ONCE = 5000, 200
# Of a square's 80 other pixels, so many that are most like its centre are taken to share its class.
_ALIKE = 24
# The weights' sum sharpens or softens every probability. Neighbours that agree are more evidence.
_USUAL_TOTAL = 1.2
_TOTALS, _TOTALS_OF_CHOSEN = (0.3, 3.0), (0.3, 1.6)
# A pool's own sharpness was fitted to the copies of its labels, so the sum has more to correct.
_DEVIATION_WITH_COPIES = 2 * PRIOR_DEVIATION
# Where pixels alone are right this often, neighbours would do more to blur edges than to help.
_SETTLED = 0.99
# In none does the 9 × 9 outvote a road two pixels wide whose own evidence is clear.
SHAPES = (
    Smoothing(0.6, 0.4, 0.0),
    NEAR,
    Smoothing(0.5, 0.25, 0.25),
    Smoothing(0.25, 0.5, 0.25),
    Smoothing(0.5, 0.0, 0.5),
    WIDE,
)


def class_labels(known: LabelledPixels, floor: Array) -> ClassLabels:
    """The labels as calibration takes them, with only as many features as `floor` has."""
    groups, count = np.unique(known.groups, return_inverse=True)[1], len(known.classes.codes)
    features, is_chosen = known.features[: len(floor)], known.design is LabelDesign.CHOSEN
    return ClassLabels(features, known.targets, count, groups, known.weights, floor, is_chosen)


def unchecked_by(known: LabelledPixels) -> str:
    """`Model.unchecked` for a model that these labels calibrate."""
    return CHOSEN if known.design is LabelDesign.CHOSEN else APPLIED if known.is_partial else ""


class LabelSquares:
    """A sample of the labelled pixels, each with the square around it."""

    def __init__(
        self, reader: FeatureReader, known: LabelledPixels, floor: Array, progress: Progress
    ) -> None:
        shuffled = np.argsort(hashed(np.arange(len(known.targets)), 0))
        sizes, classes = np.bincount(known.targets), known.targets[shuffled]
        shares = proportional_shares(sizes, _MOST_SQUARES)
        kept = [shuffled[classes == one][:share] for one, share in enumerate(shares)]
        self._pixels = pixels = np.sort(np.concatenate(kept))
        #: How many labelled pixels each of the sample stands for.
        self._thinning = (sizes / np.maximum(shares, 1))[known.targets]
        self._squares = reader.squares_at(known.rows[pixels], known.columns[pixels], progress)
        self.labels, self._noun = class_labels(known, floor), known.group_noun

    def choose_smoothing(
        self, pools: Calibrated, neighbours: int
    ) -> tuple[Smoothing | None, Scores]:
        """The NEIGHBOURS choice as the held-out labels tune it, and how those labels then score."""
        from scipy.optimize import minimize_scalar

        labels, folds = self.labels, pools.folds[self._pixels]
        parts = {
            fold: own for fold in pools.fold_models if len(own := np.flatnonzero(folds == fold))
        }
        shapes = list(SMOOTHINGS[neighbours : neighbours + 1])
        if not parts:
            return shapes[0] if shapes else NEAR, Scores(self._noun, 0, np.empty(0), np.empty(0))
        by_fold = [self._terms(pools.fold_models[fold], own) for fold, own in parts.items()]
        terms, pixels = np.concatenate(by_fold, axis=-1), self._pixels[np.hstack([*parts.values()])]
        truth, weights = labels.classes[pixels], (labels.weights * self._thinning)[pixels]
        evidence = (labels.evidence(pools.ensemble.prior) * self._thinning)[pixels]
        if not shapes and _accuracy(terms, None, truth, evidence) <= _SETTLED:
            # Chosen areas lie inside their patches, so they would ask for endless smoothing.
            shapes = [None, WIDE] if labels.is_chosen else [None, *SHAPES]
        totals = _TOTALS_OF_CHOSEN if labels.is_chosen else _TOTALS
        has_copies = len(pools.folds) > len(labels.classes)
        deviation = _DEVIATION_WITH_COPIES if has_copies else PRIOR_DEVIATION

        def loss(shape: Smoothing | None, total: float) -> float:
            penalty = ((total - _USUAL_TOTAL) / deviation) ** 2 / 2
            found = _smoothed(terms, shape and shape.times(total))
            return brier_loss(found, truth, evidence) + penalty

        def sharpened(shape: Smoothing | None) -> tuple[float, Smoothing | None]:
            if shape is None:
                return loss(None, _USUAL_TOTAL), None
            best = minimize_scalar(
                partial(loss, shape), bounds=totals, method="bounded", options={"xatol": 0.03}
            )
            return best.fun, shape.times(float(best.x))

        smoothing = min(map(sharpened, shapes or [None]), key=lambda fit: fit[0])[1]
        groups, found = len(np.unique(labels.groups[pixels])), _smoothed(terms, smoothing)
        return smoothing, ClassScores(
            self._noun, groups, truth, weights, found, from_own_folds=True
        )

    def agreement(self, ensemble: Ensemble, smoothing: Smoothing | None) -> float:
        """The share of the labels that a map gets right."""
        terms = self._terms(ensemble, np.arange(len(self._pixels)))
        weights = (self.labels.weights * self._thinning)[self._pixels]
        return _accuracy(terms, smoothing, self.labels.classes[self._pixels], weights)

    def alike(self, count: int) -> list[Array]:
        """So many (D, squares) features: the centres', and then those of pixels like them."""
        features, valid = self._squares["features"], self._squares["valid"]
        own = features[:, REACH, REACH, None]
        features = np.where(valid, features, own[:, None]).reshape(len(own), -1, valid.shape[-1])
        order = np.square(features - own).sum(axis=0).argsort(axis=0, kind="stable")
        chosen = order[np.linspace(0, _ALIKE, count).astype(int)]
        return [features[:, places, np.arange(len(places))] for places in chosen]

    def _terms(self, ensemble: Ensemble, chosen: Array) -> Array:
        """(3, C, S, chosen squares) the logarithms that a smoothing weighs, by a few members."""
        few, parts = Members(ensemble.members(slice(MEMBERS_OF_A_FOLD))), []
        units = [Smoothing(*unit) for unit in np.eye(3).tolist()]
        for part in spans(len(chosen), _SQUARES_AT_ONCE):
            patch = Patch.of_squares(self._squares, chosen[part])
            draws, wanted = few.probabilities(patch.flat_features), np.flatnonzero(patch.wanted)
            parts.append(np.array([unit.scores(draws, patch.valid, wanted) for unit in units]))
        return np.concatenate(parts, axis=-1)


def _smoothed(terms: Array, smoothing: Smoothing | None) -> Array:
    """(C, n) mean probabilities."""
    checkpoint()
    smoothing = smoothing or ALONE
    weights = np.array([smoothing.own, smoothing.near, smoothing.wide], np.float32)
    return softmax(np.einsum("tksn,t->ksn", terms, weights)).mean(axis=1)


def _accuracy(terms: Array, smoothing: Smoothing | None, truth: Array, weights: Array) -> float:
    return float(np.average(_smoothed(terms, smoothing).argmax(axis=0) == truth, weights=weights))


def describe_smoothing(smoothing: Smoothing | None) -> str:
    """For the log."""
    if smoothing is None:
        return "Neighbours: none."
    total = smoothing.own + smoothing.near + smoothing.wide
    return (
        f"Neighbours: a pixel counts for {smoothing.own / total:.0%}, the 3 × 3 around it for "
        f"{smoothing.near / total:.0%} and the 9 × 9 for {smoothing.wide / total:.0%}."
    )
