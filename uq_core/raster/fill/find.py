"""Finds fill that a source's files do not declare. Left in, it would become a category.

Losing real ground is the worse error, so there are few rules, and all judge one miniature of each
grid: markers, a value that all bands share, a collar, and the ragged zeros beside such fill.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from ...runtime.progress import Progress
from ..inputs import Fill
from ..sources import Part, Stack, stacks_of
from ..windows import working_windows
from .markers import marker_ranges
from .patch import FEWEST_PIXELS, Patch, around, borders, enclosed, thinned

_GAP = 0.15
# In a stack of heights the ground is 0 in all, and the lowest trees stand a little above it.
_GAP_AMONG_HEIGHTS, _MOST_HOLES_AMONG_HEIGHTS = 0.4, 0.3
_MOST_INSIDE = 0.02
_BLACK, _WHITES = 0.0, (255.0, 256.0, 65535.0)
# Landsat's counts begin above this. No height does, even in centimetres.
_LOWEST_COUNT = 4000
_RAGGED_PIXELS, _MOST_RAGGED = 8, 0.05


class Purpose(Enum):
    """What a source is for, with the way to declare its fill."""

    IMAGE = "give NODATA={}"
    ADDED = "give ADDED_NODATA={}"
    TARGET = "make {} its nodata in Layer Properties ▸ Transparency (NODATA is for the image)"


class Found(NamedTuple):
    """A fill rule, and warnings of what it keeps though that may be fill."""

    fill: Fill
    doubts: list[str]


def find_fill(
    parts: Sequence[Part],
    given: Sequence[Range],
    detect: bool,
    progress: Progress,
    purpose: Purpose = Purpose.TARGET,
) -> Found:
    """Without `detect`, only what is given or declared is fill."""
    fill, miniatures = Fill(typed=tuple(given)), {}
    for stack in stacks_of(parts):
        miniature = stack.miniature(progress)
        fill |= stack.declared_ranges(miniature)
        stack.remove(fill, miniature)
        if detect and not stack.is_photo:
            fill |= _markers(stack, miniature)
            stack.remove(fill, miniature)
        empty = _empty_positions(stack, fill, miniature, progress)
        fill |= Fill(empty=empty)
        miniatures[stack.grid] = miniature[[one not in empty for one in stack.positions]]
    stacks = {stack: miniatures[stack.grid] for stack in stacks_of(parts, fill.empty) if detect}
    shared = {stack: _shared(stack, one, purpose, len(stacks)) for stack, one in stacks.items()}
    doubts: list[str] = []
    for stack, miniature in stacks.items():
        # A band alone on its grid shares a value only if the other grids have it too.
        patches = [
            patch
            for patch in shared[stack]
            if len(miniature) > 1
            or all(
                patch.value in [one.value for one in own if one.count] for own in shared.values()
            )
        ]
        fill |= _rule(stack, miniature, patches, purpose)
        stack.remove(fill, miniature)
        doubts += _doubts(stack, miniature, purpose)
    return Found(fill, doubts)


def _markers(stack: Stack, miniature: Array) -> Fill:
    return Fill(
        tuple(
            (position, low, high)
            for position, (file, band), values in zip(stack.positions, stack.bands, miniature)
            for low, high in marker_ranges(values, not file.is_unsigned(band))
        )
    )


def _shared(stack: Stack, miniature: Array, purpose: Purpose, grids: int) -> list[Patch]:
    """The values that are fill where every band has them."""
    # Heights are never left in a sensor's own geometry.
    is_picture = stack.is_photo or stack.grid.affine is None
    if len(miniature) == grids == 1 and not (is_picture and purpose is Purpose.IMAGE):
        return []
    may_be_heights = purpose is not Purpose.IMAGE or len(miniature) <= 2

    def is_set_apart(patch: Patch) -> bool:
        if patch.value == 0 and may_be_heights:
            return patch.gap > _GAP_AMONG_HEIGHTS and patch.inside < _MOST_HOLES_AMONG_HEIGHTS
        return patch.gap > _GAP and (patch.value == 0 or _is_extreme(patch))

    def is_fill(patch: Patch) -> bool:
        if patch.value not in (_BLACK, *_WHITES):
            return is_set_apart(patch)
        if is_picture and patch.value == _BLACK:
            return patch.lines_the_border
        return (not stack.is_photo and is_set_apart(patch)) or _surrounds(patch)

    same = miniature[0][(miniature == miniature[0]).all(axis=0)]
    values, counts = np.unique(same, return_counts=True)
    common = [float(values[one]) for one in np.argsort(-counts)[:3] if counts[one] >= FEWEST_PIXELS]
    # Black counts though the miniature shows none, since a hole is easily missed.
    return list(filter(is_fill, (Patch(miniature, value) for value in {_BLACK, *common})))


def _is_extreme(patch: Patch) -> bool:
    """Whether the data lie on one side of it, as they do not of a flat grey cover."""
    above = np.mean((patch.bands > patch.value)[:, patch.data])
    return bool(min(above, 1 - above) < _MOST_INSIDE)


def _surrounds(patch: Patch) -> bool:
    return patch.lines_the_border and patch.inside <= _MOST_INSIDE and patch.is_sharp


def _rule(stack: Stack, miniature: Array, patches: list[Patch], purpose: Purpose) -> Fill:
    black = next((patch for patch in patches if patch.value == _BLACK), None)
    beside = around(black.flat, _RAGGED_PIXELS) if black and black.count else None
    zero_bands = [
        position
        for position, (file, band), values in zip(stack.positions, stack.bands, miniature)
        if (black and len(miniature) == 1)
        or (beside is not None and _is_ragged(values, beside))
        or (purpose is not Purpose.TARGET and file.is_unsigned(band) and _borders_counts(values))
    ]
    rule = Fill(all_zero=black is not None, zero_bands=tuple(zero_bands))
    return replace(rule, shared=tuple(patch.value for patch in patches if patch is not black))


def _is_ragged(band: Array, beside: Array) -> bool:
    """Whether a band's zeros are fill beside the others', and not dark pixels or the ground."""
    patch = Patch(band[None], 0)
    stray, area = patch.flat & ~beside, np.count_nonzero(patch.data)
    if stray.any() and (
        stray.sum() > _MOST_RAGGED * area
        or (stray & enclosed(patch.data)).sum() > _MOST_INSIDE / 2 * area
    ):
        return False
    return patch.gap > _GAP


def _borders_counts(band: Array) -> bool:
    """Whether 0 is a marker: at the border of counts that begin thousands above it."""
    if not (band == 0).any() or not len(counts := thinned(band[band > 0])):
        return False
    return bool(np.quantile(counts, 0.001) > _LOWEST_COUNT) and _surrounds(Patch(band[None], 0))


def _doubts(stack: Stack, miniature: Array, purpose: Purpose) -> Iterator[str]:
    """Of a flat value that is kept around the data, or of black holes in them."""
    valid = np.asarray(np.isfinite(miniature).all(axis=0))
    for (file, _), band in zip(stack.bands, miniature) if valid.any() else ():
        values, counts = np.unique(np.concatenate(borders(band, valid)), return_counts=True)
        if counts.max() >= FEWEST_PIXELS and counts.max() > counts.sum() / 20:
            patch = Patch(np.where(valid, band, np.nan)[None], values[counts.argmax()] + 0.0)
            if _surrounds(patch):
                yield _doubt(file.label, patch, "around its data", purpose)
                return
    for value in (_BLACK, _WHITES[0]) if len(miniature) > 1 else ():
        patch = Patch(miniature, value)
        is_many = patch.count > _MOST_INSIDE * valid.sum()
        if is_many and (value == _BLACK or patch.lines_the_border) and patch.is_sharp:
            yield _doubt(stack.parts[0].file.label, patch, "in every band", purpose)


def _doubt(label: str, patch: Patch, where: str, purpose: Purpose) -> str:
    value = f"{patch.value:.9g}"
    return (
        f"About {patch.count / patch.valid.sum():.0%} of “{label}” is exactly {value}, {where}. "
        f"That is kept, as it may be ground or water. If it is fill, {purpose.value.format(value)}."
    )


def dark_bands(parts: Sequence[Part], progress: Progress) -> set[int]:
    """The places of the bands whose values reach down to 0, so that 0 may be data."""
    return {
        position
        for stack in stacks_of(parts)
        for position, band in zip(stack.positions, stack.miniature(progress))
        if Patch(band[None], 0).gap <= _GAP
    }


def _empty_positions(
    stack: Stack, fill: Fill, miniature: Array, progress: Progress
) -> tuple[int, ...]:
    """Bands with no value anywhere. Most show one in the miniature."""
    empty = np.asarray(np.isnan(miniature).all(axis=(1, 2)))
    for window in working_windows(stack.focus, len(empty)) if empty.any() else ():
        progress.advance(0)
        empty &= np.isnan(stack.read(fill, window)).all(axis=(1, 2))
        stack.release_cache()
        if not empty.any():
            break
    return tuple(position for position, is_empty in zip(stack.positions, empty) if is_empty)
