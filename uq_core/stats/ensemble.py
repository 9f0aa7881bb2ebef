"""An ensemble is S plausible models, which give S draws for any pixel.

Scores are log-probabilities up to a constant.

Shapes: D features, C outputs, S members, n pixels.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, spans
from ..runtime.workers import checkpoint

# Beyond the nearest cache, but threads lose more by waiting for each other's calls of numpy.
_DRAWS_PER_CHUNK = 600_000
_WIDEST_CHUNK = 8192
# exp() of less than this is nothing beside the largest term, and slow once it underflows.
_LOWEST_EXPONENT = -50.0


class Ensemble(ABC):
    """A method's fitted members. All that follows a fit is written against this class."""

    #: Whether the parameters spell out the training data, and so must not travel inside results.
    holds_training_data = False

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """S, D and C: the number of categories or, in regression, of a draw's numbers."""

    @property
    def size(self) -> int:
        return self.shape[0]

    @property
    def features(self) -> int:
        return self.shape[1]

    @property
    def outputs(self) -> int:
        return self.shape[2]

    @abstractmethod
    def draw(self, pixels: Array) -> Array:
        """(D, n) float32 -> a new (C, S, n) float32 array.

        For categories, log-probabilities up to a constant; in regression, see `Predictive.of`.
        """

    @abstractmethod
    def members(self, chosen: slice | Array) -> Ensemble:
        """An ensemble of some of these members."""

    @property
    def chunk_width(self) -> int:
        """About how many pixels are drawn at once."""
        return min(_WIDEST_CHUNK, max(96, _DRAWS_PER_CHUNK // (self.size * self.outputs)))

    def reduce(
        self, reduction: Callable[..., Sequence[Array]], pixels: Array, *alongside: Array
    ) -> list[Array]:
        """Draw chunk by chunk, keep what `reduction` makes of each while it is in cache, and join.

        It is given a chunk's draws, which it may overwrite, and the same pixels of `alongside`.
        It returns (..., n) arrays.
        """
        pixels, count = pixels.astype(np.float32, copy=False), pixels.shape[1]
        if not count:
            # One blank pixel gives the shapes, so that no method has to draw for none.
            blanks = (np.zeros((*one.shape[:-1], 1), one.dtype) for one in (pixels, *alongside))
            return [one[..., :0] for one in self.reduce(reduction, *blanks)]
        kept: list[Array] = []
        # Even chunks, as a short last one would cost as many calls of numpy as a full one.
        chunks = max(1, round(count / self.chunk_width))
        for part in spans(count, math.ceil(count / chunks)):
            checkpoint()
            reduced = reduction(self.draw(pixels[:, part]), *(one[..., part] for one in alongside))
            if chunks == 1:
                return list(reduced)
            kept = kept or [np.empty((*one.shape[:-1], count), one.dtype) for one in reduced]
            for whole, one in zip(kept, reduced):
                whole[..., part] = one
        return kept


def all_draws(ensemble: Ensemble, pixels: Array) -> Array:
    """(C, S, n). For a few pixels only."""
    return ensemble.reduce(lambda draws: [draws], pixels)[0]


def subtract_peak(scores: Array, axis: int, lowest: float = _LOWEST_EXPONENT) -> Array:
    """Prepare scores for exp(), in place: the largest along the axis becomes 0. Returns it."""
    peak = scores.max(axis=axis, keepdims=True)
    scores -= peak
    # numpy compares with an array faster than with a scalar.
    np.maximum(scores, np.full(scores.shape[-1], lowest, scores.dtype), out=scores)
    return peak


def log_total(scores: Array) -> Array:
    """The logarithm of the sum of exp(scores) over the first axis. Overwrites the scores."""
    peak = subtract_peak(scores, axis=0)[0]
    return peak + np.log(np.exp(scores, out=scores).sum(axis=0))
