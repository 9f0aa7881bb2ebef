"""Feeds pixels to matrix products so that a pixel's result does not depend on its batch."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..ensemble import BLAS_MARGIN

#: Every product has this many columns, as BLAS picks its kernel by the shape.
BLOCK_WIDTH = 320
#: How many of them hold pixels.
BLOCK_PIXELS = BLOCK_WIDTH - 2 * BLAS_MARGIN


def in_blocks(pixels: Array) -> Iterator[tuple[Array, slice, slice]]:
    """A (D + 1, BLOCK_WIDTH) block with a row of ones, which pixels it holds, and in which columns.

    The block is reused from one turn to the next.
    """
    block = np.zeros((len(pixels) + 1, BLOCK_WIDTH), np.float32)
    block[-1] = 1
    for held in spans(pixels.shape[1], BLOCK_PIXELS):
        checkpoint()
        columns = slice(BLAS_MARGIN, BLAS_MARGIN + held.stop - held.start)
        block[:-1, columns] = pixels[:, held]
        yield block, held, columns
