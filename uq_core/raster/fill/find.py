"""Finds fill that a source's files do not declare. Left in, it would become a category.

Losing real ground is the worse error, so there are few rules, and all judge one miniature of each
grid: markers, a value that all bands share, a collar, and the ragged zeros beside such fill.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from ...runtime.progress import Progress
from ..inputs import Fill
from ..sources import Part, Stack, stacks_of
from .markers import marker_ranges
from .patch import FEWEST_PIXELS, Patch, around, borders, enclosed, thinned

#: How near the data may come to a value that is set apart, as a share of their usual distance.
GAP = 0.15
# In a stack of heights the ground is 0 in all, and the lowest trees stand a little above it.
_GAP_AMONG_HEIGHTS, _MOST_HOLES_AMONG_HEIGHTS = 0.4, 0.3
_MOST_INSIDE, _SHARP_STEP = 0.02, 0.4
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
        empty = stack.empty_positions(fill, miniature, progress)
        fill |= Fill(empty=empty)
        miniatures[stack.grid] = miniature[[one not in empty for one in stack.positions]]
    stacks = {stack: miniatures[stack.grid] for stack in stacks_of(parts, fill.empty) if detect}
    shared = {stack: _shared(stack, one, purpose, len(stacks)) for stack, one in stacks.items()}
    seen = Counter(patch.value for own in shared.values() for patch in own if patch.count)
    doubts: list[str] = []
    for stack, miniature in stacks.items():
        # A band alone on its grid shares a value only if the other grids have it too.
        patches = [
            one for one in shared[stack] if len(miniature) > 1 or seen[one.value] == len(stacks)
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
        return patch.gap > GAP and (patch.value == 0 or _is_extreme(patch))

    def is_fill(patch: Patch) -> bool:
        if patch.value not in (_BLACK, *_WHITES):
            return is_set_apart(patch)
        if is_picture and patch.value == _BLACK:
            return patch.lines_the_border or (patch.crosses() and is_set_apart(patch))
        return (not stack.is_photo and is_set_apart(patch)) or _surrounds(patch)

    common = _commonest(miniature[0][(miniature == miniature[0]).all(axis=0)])
    # Black counts though the miniature shows none, since a hole is easily missed.
    return list(filter(is_fill, (Patch(miniature, value) for value in {_BLACK, *common})))


def _is_extreme(patch: Patch) -> bool:
    """Whether the data lie on one side of it, as they do not of a flat grey cover."""
    above = np.mean((patch.bands > patch.value)[:, patch.data])
    return bool(min(above, 1 - above) < _MOST_INSIDE)


def _surrounds(patch: Patch, least_step: float = _SHARP_STEP) -> bool:
    return patch.lines_the_border and patch.inside <= _MOST_INSIDE and patch.step > least_step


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
    others = tuple(patch.value for patch in patches if patch is not black)
    return Fill(all_zero=black is not None, zero_bands=tuple(zero_bands), shared=others)


def _is_ragged(band: Array, beside: Array) -> bool:
    """Whether a band's zeros are fill beside the others', and not dark pixels or the ground."""
    patch = Patch(band[None], 0)
    stray, area = patch.flat & ~beside, np.count_nonzero(patch.data)
    if stray.any() and (
        stray.sum() > _MOST_RAGGED * area
        or (stray & enclosed(patch.data)).sum() > _MOST_INSIDE / 2 * area
    ):
        return False
    return patch.gap > GAP


def _borders_counts(band: Array) -> bool:
    """Whether 0 is a marker: at the border of counts that begin thousands above it."""
    if not (band == 0).any() or not len(counts := thinned(band[band > 0])):
        return False
    return bool(np.quantile(counts, 0.001) > _LOWEST_COUNT) and _surrounds(Patch(band[None], 0))


def _doubts(stack: Stack, miniature: Array, purpose: Purpose) -> Iterator[str]:
    """Of a flat value that is kept around the data, or of black holes in them."""
    valid = np.asarray(np.isfinite(miniature).all(axis=0))
    black = Patch(miniature, _BLACK)
    has_holes = len(miniature) > 1 and black.count > _MOST_INSIDE * valid.sum()
    kept = [(stack.parts[0].file, black)] if has_holes and black.step > GAP else []
    for (file, _), band in zip(stack.bands, miniature):
        for value in _commonest(np.concatenate(borders(band, valid)))[:1]:
            patch = Patch(np.where(valid, band, np.nan)[None], value)
            kept += [(file, patch)] if not kept and _surrounds(patch, GAP) else []
    for file, patch in kept:
        text = f"{patch.value:.9g}"
        yield (
            f"About {patch.count / valid.sum():.0%} of “{file.label}” is exactly {text}. That is "
            f"kept, as it may be ground. If it is fill, {purpose.value.format(text)}."
        )


def _commonest(values: Array) -> list[float]:
    found, counts = np.unique(values, return_counts=True)
    return [
        float(found[one]) + 0 for one in np.argsort(-counts)[:3] if counts[one] >= FEWEST_PIXELS
    ]
