"""Random ferns: what a forest sees in single bands, at a fraction of its cost.

A fern asks of a pixel whether each of a few bands is over a threshold, and the answers pick its
cell. The cells' scores are a ridge regression of the classes, so a pixel leans to the labels that
it shares many cells with. It errs on other pixels than a network does.

Shapes: D features, U bands, C classes, Q questions, T ferns of depth L, n pixels.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array, Stream, random_stream, require_shape, spans
from ...errors import require
from ..products import product
from .labels import ClassLabels

_QUESTIONS, _FERNS, _DEPTH = 384, 128, 6
_RIDGE = 0.1
# In nats, for a pixel that is exactly like the labels of one class.
_GAIN = 6.0
# A cell of fewer labels would tell where they lie, and a model travels with its maps.
_FEWEST_IN_A_CELL = 3
_PIXELS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Ferns:
    """Scores that are log-probabilities up to a constant.

    Attributes:
        bands: (Q, D) float32, from the features to the band that each question is of.
        thresholds: (Q,).
        asked: (L, T) each fern's questions.
        scores: (T × 2^L, C) float32, of each fern's cells.
    """

    bands: Array
    thresholds: Array
    asked: Array
    scores: Array

    def __post_init__(self) -> None:
        require_shape("ferns' bands", self.bands, None, None)
        require_shape("ferns' thresholds", self.thresholds, len(self.bands))
        require_shape("ferns' questions", self.asked, _DEPTH, None)
        require_shape("ferns' scores", self.scores, self.asked.shape[1] << _DEPTH, None)
        require(
            self.asked.dtype.kind == "i"
            and 0 <= self.asked.min() <= self.asked.max() < len(self.bands) <= _QUESTIONS
            and self.asked.shape[1] <= _FERNS,
            "The ferns are not valid.",
        )

    def draw(self, pixels: Array) -> Array:
        """(D, n) -> (C, 1, n)."""
        scores = np.empty((self.scores.shape[1], 1, pixels.shape[1]), np.float32)
        for part in spans(pixels.shape[1], _PIXELS_AT_ONCE):
            answers = product(self.bands, pixels[:, part]) > self.thresholds[:, None]
            scores[:, 0, part] = (_cells(answers, self.asked) @ self.scores).T
        return scores


def _cells(answers: Array, asked: Array) -> Any:
    """A sparse (n, T × 2^L) matrix of each pixel's cells, from its (Q, n) answers."""
    from scipy.sparse import csr_matrix

    (depth, ferns), count = asked.shape, answers.shape[1]
    cells = np.zeros((ferns, count), np.uint8)
    for questions in asked:
        cells += cells
        cells += answers[questions].view(np.uint8)
    columns = np.add(cells.T, np.arange(ferns, dtype=np.int32) << depth, order="C").ravel()
    starts = np.arange(count + 1, dtype=np.int32) * ferns
    return csr_matrix((np.ones(cells.size, np.float32), columns, starts), (count, ferns << depth))


class FernFit:
    """Draws the questions once, so that the ferns of each fold take only one solution."""

    def __init__(self, labels: ClassLabels, taught: Array, to_bands: Array, seed: int) -> None:
        """`taught` are the positions of some labels; `to_bands` is (U, D), from their features."""
        from scipy.sparse import hstack

        stream, features = random_stream(seed, Stream.FERNS), labels.features[:, taught]
        self._taught, self._targets = taught, np.eye(labels.count)[labels.classes[taught]]
        bands = np.resize(stream.permutation(to_bands), (_QUESTIONS, len(features)))
        self._bands = bands.astype(np.float32)
        values = product(self._bands, features)
        # Between two labels, so that the thresholds are dense where the labels are.
        pairs = stream.integers(len(taught), size=(2, _QUESTIONS))
        low, high = values[np.arange(_QUESTIONS), pairs]
        self._thresholds = low + stream.random(_QUESTIONS, np.float32) * (high - low)
        self._asked = stream.integers(_QUESTIONS, size=(_DEPTH, _FERNS), dtype=np.int16)
        # The coarser cells of a fern's first few questions count too.
        answers = values > self._thresholds[:, None]
        by_depth = [_cells(answers, self._asked[: depth + 1]) for depth in range(_DEPTH)]
        cells = hstack(by_depth, "csc")
        self._is_kept = np.diff(cells.indptr) >= _FEWEST_IN_A_CELL
        self._cells = cells[:, self._is_kept].toarray()
        self._kernel = product(self._cells, self._cells.T) / self._asked.size

    def ferns(self, used: Array) -> Ferns:
        """Fitted to those that are used, by a mask of all the labels."""
        used = used[self._taught]
        shares, weights = self._targets[used].mean(axis=0), np.zeros_like(self._targets, np.float32)
        kernel = self._kernel[np.ix_(used, used)] + _RIDGE * np.eye(used.sum())
        weights[used] = np.linalg.solve(kernel, self._targets[used] - shares) / self._asked.size
        of_cells = np.zeros((len(self._is_kept), len(shares)))
        of_cells[self._is_kept] = product(self._cells.T, weights)
        scores = np.tile(shares / _FERNS, (_FERNS, 1))
        for of_depth in np.split(of_cells, np.cumsum(_FERNS << np.arange(1, _DEPTH))):
            scores = scores.repeat(2, axis=0) + of_depth
        scores = (_GAIN * scores).astype(np.float32)
        return Ferns(self._bands, self._thresholds, self._asked, scores)
