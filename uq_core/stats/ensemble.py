"""The one idea: S plausible models, which give S draws for any pixel.

Shapes: D features, C outputs, S members, n pixels.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..runtime.workers import checkpoint

#: OpenBLAS's float32 product for AVX2 rounds the first and last 8 of every 320 columns its own
#: way. With those left blank, a pixel's draws do not depend on the window that it is in.
BLAS_MARGIN = 8
_BLAS_BLOCK = 320

# Beyond the nearest cache, but threads lose more by waiting for each other's calls of numpy.
_DRAWS_PER_CHUNK = 600_000
_WIDEST_CHUNK = 8192


class Chunks(NamedTuple):
    """Cuts pixels into chunks of one width, with blank pixels at both ends of each."""

    pixels: int
    width: int
    margin: int

    def pad(self, values: Array) -> Array:
        """(..., pixels) -> all the chunks, end to end; at least one."""
        inner, rows = self.width - 2 * self.margin, values.shape[:-1]
        whole, rest = divmod(self.pixels, inner)
        padded = np.zeros((*rows, max(1, math.ceil(self.pixels / inner)), self.width), values.dtype)
        held = padded[..., self.margin : self.margin + inner]
        held[..., :whole, :] = values[..., : whole * inner].reshape(*rows, whole, inner)
        held[..., -1, :rest] = values[..., whole * inner :]
        return padded.reshape(*rows, padded.shape[-2] * self.width)

    def inner(self, padded: Array) -> Array:
        """(..., whole chunks end to end) -> a view (..., chunks, pixels of each)."""
        held = padded.reshape(*padded.shape[:-1], padded.shape[-1] // self.width, self.width)
        return held[..., self.margin : self.width - self.margin]


class Ensemble(ABC):
    """A method's fitted members. All that follows a fit is written against this class."""

    #: Whether the parameters spell out the training data, and so must not travel inside results.
    holds_training_data = False
    #: How many pixels at each end of a chunk `draw` rounds differently from the rest.
    margin = 0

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

    @abstractmethod
    def members(self, chosen: slice | Array) -> Ensemble:
        """An ensemble of some of these members."""

    @property
    def chunk_width(self) -> int:
        """How many pixels are drawn at once."""
        return chunk_width(self.size * self.outputs)

    def reduce(
        self, reduction: Callable[..., Sequence[Array]], pixels: Array, *alongside: Array
    ) -> list[Array]:
        """Draw chunk by chunk, keep what `reduction` makes of each while it is in cache, and join.

        It is given a chunk's draws, which it may overwrite, and the same pixels of `alongside`.
        It returns (..., n) arrays. Some of the n pixels are blanks, so it must not mix pixels.
        """
        count, width = pixels.shape[1], self.chunk_width
        # Several blocks to a chunk, as each call of numpy holds the interpreter's lock.
        block = min(_BLAS_BLOCK, width) if self.margin else width
        blocks = Chunks(
            count, min(block, 16 * math.ceil((max(1, count) + 2 * self.margin) / 16)), self.margin
        )
        padded = [blocks.pad(one) for one in (pixels.astype(np.float32, copy=False), *alongside)]
        step, inner = width - width % blocks.width, blocks.width - 2 * self.margin
        kept: list[Array] = []
        for part in spans(padded[0].shape[-1], step):
            checkpoint()
            chunk, *others = (one[..., part] for one in padded)
            reduced = reduction(self.draw(chunk), *others)
            shape = padded[0].shape[-1] // blocks.width, inner
            kept = kept or [np.empty((*one.shape[:-1], *shape), one.dtype) for one in reduced]
            for whole, one in zip(kept, reduced):
                whole[..., part.start // blocks.width : part.stop // blocks.width, :] = (
                    blocks.inner(one)
                )
        return [one.reshape(*one.shape[:-2], one.shape[-2] * inner)[..., :count] for one in kept]


def chunk_width(draws_per_pixel: int) -> int:
    fitting = _DRAWS_PER_CHUNK // draws_per_pixel
    return min(_WIDEST_CHUNK, max(96, fitting - fitting % 16))


def all_draws(ensemble: Ensemble, pixels: Array) -> Array:
    """(C, S, n). For a few pixels only."""
    return ensemble.reduce(lambda draws: [draws], pixels)[0]
