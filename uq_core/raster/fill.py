"""Finds fill that a source's files do not declare. Left in, it would become a category."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..progress import Progress
from .inputs import Fill, Range
from .sources import Part, Stack, stacks_of
from .windows import Window, working_windows

_SENTINELS = (-9999.0, -32767.0, -32768.0)
_BORDER_RUN = 16
_BORDER_PIECE = 1024


def find_fill(
    parts: Sequence[Part], given: Sequence[Range], detect: bool, progress: Progress
) -> tuple[Fill, list[str]]:
    """A source's fill rule, and what was seen of that fill, in words for the log."""
    band_count = sum(len(part.bands) for part in parts)
    ranges = [(place, low, high) for place in range(band_count) for low, high in given]
    empty = tuple(
        place for stack in stacks_of(parts) for place in _empty_places(stack, given, progress)
    )
    all_zero, seen = False, []
    for stack in stacks_of(parts, empty) if detect else ():
        glimpses = _glimpses(stack, progress)
        has_collar = _has_zero_collar(stack, progress)
        several = len(stack.places) > 1
        all_zero |= has_collar and several
        seen += ["pixels that are 0 in every band"] if has_collar and several else []
        for index, (place, (file, band)) in enumerate(zip(stack.places, stack.bands)):
            images = [glimpse[index] for glimpse in glimpses]
            values = np.concatenate([image[np.isfinite(image)] for image in images])
            # A lone band of signed or real numbers may well be a height, where 0 is the ground.
            may_be_fill = several or (
                (band_count > 1 or file.is_unsigned(band)) and _zeros_lie_outside(images)
            )
            found = [0.0] if has_collar and may_be_fill and _well_above_zero(values) else []
            found += [] if file.is_unsigned(band) else _far_sentinels(values)
            ranges += [(place, value, value) for value in found]
            seen += [f"the value {value:g}" for value in found if not value or value in values]
    return Fill(tuple(dict.fromkeys(ranges)), all_zero, empty), list(dict.fromkeys(seen))


def _glimpses(stack: Stack, progress: Progress) -> list[Array]:
    glimpses = []
    for window in stack.grid.bounds.glimpses(len(stack.places)):
        progress.advance(0)
        glimpses.append(stack.stored(window))
    return glimpses


def _empty_places(stack: Stack, given: Sequence[Range], progress: Progress) -> list[int]:
    """Bands with no value anywhere. Most show one at the first glimpse."""
    fill = Fill(tuple((place, low, high) for place in stack.places for low, high in given))
    bounds, count = stack.grid.bounds, len(stack.places)
    empty = np.ones(count, bool)
    for window in (*bounds.glimpses(count), *working_windows(bounds, count)):
        progress.advance(0)
        empty &= np.isnan(stack.read(fill, window)).all(axis=(1, 2))
        if not empty.any():
            break
        stack.release_cache()
    return [place for place, is_empty in zip(stack.places, empty) if is_empty]


def _has_zero_collar(stack: Stack, progress: Progress) -> bool:
    """Whether a run of all-zero pixels lies along the border."""
    _, _, width, height = stack.grid.bounds
    run = max(2, min(_BORDER_RUN, min(width, height) // 4))
    sides = [Window(0, row, width, 1) for row in (0, height - 1)]
    sides += [Window(column, 0, 1, height) for column in (0, width - 1)]
    pieces = [piece for side in sides for piece in side.tiles(_BORDER_PIECE, _BORDER_PIECE // 4)]
    # Top to bottom, so that a striped file is decoded once and not once for each side.
    previous_row = 0
    for piece in sorted(pieces, key=lambda piece: piece.row):
        progress.advance(0)
        if piece.row // _BORDER_PIECE != previous_row // _BORDER_PIECE:
            stack.release_cache()
        previous_row = piece.row
        zero = ~stack.stored(piece).any(axis=0).ravel()
        if np.convolve(zero, np.ones(run)).max() >= run:
            return True
    return False


def _well_above_zero(values: Array) -> bool:
    """Whether a clear gap parts 0 from the other values, so that 0 is no dark pixel."""
    others = values[values != 0]
    if not len(others):
        return False
    lowest, typical = np.quantile(others, [0.001, 0.5])
    steps = np.diff(np.unique(others))
    return bool(len(steps) and lowest >= max(0.1 * typical, 8 * steps.min()))


def _zeros_lie_outside(images: list[Array]) -> bool:
    """Fill surrounds the data; the ground lies between trees and buildings."""
    enclosed = zeros = 0
    for image in images:
        data = np.nan_to_num(image) != 0
        between = image == 0
        zeros += int(between.sum())
        for axis in (0, 1):
            between &= np.logical_or.accumulate(data, axis)
            between &= np.flip(np.logical_or.accumulate(np.flip(data, axis), axis), axis)
        enclosed += int(between.sum())
    return enclosed <= 0.05 * zeros


def _far_sentinels(values: Array) -> list[float]:
    """The usual fill values that would lie far below this band's, seen in the glimpses or not."""
    others = values[~np.isin(values, _SENTINELS)]
    if not len(others):
        return list(_SENTINELS)
    low, high = np.quantile(others, [0.02, 0.98])
    return [value for value in _SENTINELS if others.min() - value > max(1000, (high - low) / 10)]
