"""Tells a collar of zeros around the data from zeros that are data: dark pixels, or the ground."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ...runtime.progress import Progress
from ..sources import Stack
from ..windows import Window

#: A band with fewer values is a mask or a class map, whose flat border is no collar.
FEWEST_LEVELS = 8

_BORDER_RUN = 16
_BORDER_PIECE = 1024
_PROBED_ROWS = 6
_RAGGED_PIXELS = 8


def border_run(stack: Stack) -> int:
    """How many equal pixels in a row are no accident."""
    _, _, width, height = stack.grid.bounds
    return max(2, min(_BORDER_RUN, min(width, height) // 4))


def zero_borders(stack: Stack, progress: Progress) -> tuple[bool, Array]:
    """Whether a run of zeros lies along the border: in all bands at once, and in each."""
    _, _, width, height = stack.grid.bounds
    run = border_run(stack)
    sides = [Window(0, row, width, 1) for row in (0, height - 1)]
    sides += [Window(column, 0, 1, height) for column in (0, width - 1)]
    pieces = [piece for side in sides for piece in side.tiles(_BORDER_PIECE, _BORDER_PIECE // 4)]
    found, has_rim, previous_row = np.zeros(1 + len(stack.positions), bool), False, 0
    # Top to bottom, so that a striped file is decoded once and not once for each side.
    for piece in sorted(pieces, key=lambda piece: piece.row):
        progress.advance(0)
        if piece.row // _BORDER_PIECE != previous_row // _BORDER_PIECE:
            stack.release_cache()
        previous_row = piece.row
        line = stack.stored(piece).reshape(len(stack.positions), -1)
        found |= [np.convolve(zeros, np.ones(run)).max() >= run for zeros in _zeros(line)]
        has_rim |= bool(np.isnan(line).any())
        if found[0]:
            break
    if has_rim and not found[0]:
        found |= _zeros_inside_the_rim(stack, run, progress)
    return bool(found[0]), found[1:]


def _zeros_inside_the_rim(stack: Stack, run: int, progress: Progress) -> Array:
    """Reprojecting puts declared nodata around a scene, so that its own border lies inside."""
    _, _, width, height = stack.grid.bounds
    ends = np.zeros(1 + len(stack.positions), int)
    for step in range(_PROBED_ROWS):
        progress.advance(0)
        line = stack.stored(Window(0, int((step + 0.5) * height / _PROBED_ROWS), width, 1))[:, 0]
        stack.release_cache()
        zeros = _zeros(line[:, np.isfinite(line).all(axis=0)])
        if zeros.shape[1] >= run:
            ends += zeros[:, :run].all(axis=1) + 1 * zeros[:, -run:].all(axis=1)
    return ends >= 2


def _zeros(line: Array) -> Array:
    """(1 + bands, n): whether all bands are 0, then whether each is."""
    return np.vstack([(line == 0).all(axis=0), line == 0])


def well_above_zero(values: Array) -> bool:
    """Whether a clear gap parts 0 from the other values, so that 0 is no dark pixel."""
    others = values[np.isfinite(values) & (values != 0)]
    if not len(others):
        return False
    lowest, typical = np.quantile(others, [0.001, 0.5])
    steps = np.diff(np.unique(others))
    return bool(len(steps) and lowest >= max(0.1 * typical, 8 * steps.min()))


def magnitudes(glimpses: list[Array]) -> list[Array]:
    """One band each, which is 0 where all are."""
    return [np.abs(one).sum(axis=0, keepdims=True) for one in glimpses]


def zeros_lie_outside(glimpses: list[Array], band: int, beside_collar: bool = False) -> bool:
    """Fill surrounds the data; the ground lies between trees and buildings."""
    enclosed, zeros, area = enclosed_zeros(glimpses, band, beside_collar)
    # Beside a collar, a few dropped pixels within the data are no ground either.
    return enclosed <= (0.01 * area if beside_collar else 0.05 * zeros)


def enclosed_zeros(
    glimpses: list[Array], band: int, beside_collar: bool = False
) -> tuple[int, int, int]:
    """How many zeros have data on all four sides; how many zeros, and how much data, there are.

    With `beside_collar`, zeros near all-zero pixels count for nothing: Landsat 7's gaps cross the
    data, and are a little wider in some bands than in others.
    """
    from scipy.ndimage import maximum_filter

    enclosed = zeros = area = 0
    for glimpse in glimpses:
        data, between = np.nan_to_num(glimpse[band]) != 0, glimpse[band] == 0
        zeros, area = zeros + int(between.sum()), area + int(data.sum())
        if beside_collar and between.any():
            between &= ~maximum_filter((glimpse == 0).all(axis=0), 2 * _RAGGED_PIXELS + 1)
        for axis in (0, 1):
            between &= np.logical_or.accumulate(data, axis)
            between &= np.flip(np.logical_or.accumulate(np.flip(data, axis), axis), axis)
        enclosed += int(between.sum())
    return enclosed, zeros, area
