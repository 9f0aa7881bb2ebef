"""The one idea: S plausible models, which give S draws for any pixel.

Shapes: D features, C outputs, S members, n pixels.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from ..arrays import Array, spans
from ..workers import checkpoint

_DRAWS_PER_CHUNK = 200_000
_WIDEST_CHUNK = 2048


class Ensemble(ABC):
    """A method's fitted members. All that follows a fit is written against this class."""

    #: Whether the parameters spell out the training data, and so must not travel inside results.
    holds_training_data = False

    @property
    @abstractmethod
    def size(self) -> int:
        """S."""

    @property
    @abstractmethod
    def features(self) -> int:
        """D."""

    @property
    @abstractmethod
    def outputs(self) -> int:
        """C: the number of categories, or 2 in regression."""

    @abstractmethod
    def draw(self, pixels: Array) -> Array:
        """(D, n) float32 -> a new (C, S, n) float32 array.

        For categories, log-probabilities up to a constant; in regression, a mean and a variance.
        """

    @property
    def chunk_width(self) -> int:
        """How many pixels' draws fit the processor's cache."""
        fitting = _DRAWS_PER_CHUNK // (self.size * self.outputs)
        return min(_WIDEST_CHUNK, max(16, fitting - fitting % 16))

    def draw_chunks(self, pixels: Array) -> Iterator[Array]:
        """The draws of any number of pixels, in chunks of equal width; the last is padded.

        Equal widths keep BLAS on one code path, so that a pixel gets the same draws to the bit
        whether it is alone or in a window.
        """
        width = self.chunk_width
        for part in spans(max(1, pixels.shape[1]), width):
            checkpoint()
            chunk = np.zeros((len(pixels), width), np.float32)
            taken = pixels[:, part]
            chunk[:, : taken.shape[1]] = taken
            yield self.draw(chunk)


def all_draws(ensemble: Ensemble, pixels: Array) -> Array:
    """(C, S, n). For a few pixels only."""
    return joined(list(ensemble.draw_chunks(pixels)), pixels.shape[1])


def joined(chunks: list[Array], count: int) -> Array:
    """Per-chunk values as one array over the pixels, without the padding."""
    return np.concatenate(chunks, axis=-1)[..., :count]
