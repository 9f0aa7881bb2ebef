"""Finds fill that a source's files do not declare. Left in, it would become a category.

There are two rules, judged on one miniature of each grid: a value far outside all others, and a
large flat patch cut out of imagery. Each date of a stack is judged as if it were a file.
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
from .patch import FEW, FEWEST_PIXELS, NEAR, FlatArea, around, borders, thinned

_WHITES = (255.0, 256.0, 65535.0)
# Above any percentage, and any tree's height in metres.
_DIMMEST_PHOTO = 100
# In a stack of heights the ground is 0 in all, and the lowest trees stand a little above it.
_GAP_AMONG_HEIGHTS, _MOST_HOLES_AMONG_HEIGHTS = 0.4, 0.3
# Landsat's counts begin above this. No height does, even in centimetres.
_LOWEST_COUNT = 4000
# Linear radar averages under -3 dB. Heights are larger in any unit that is in use.
_HIGHEST_POWER = 0.5
_RAGGED_PIXELS = 8


class Purpose(Enum):
    """What a source is for, with the way to declare its fill."""

    IMAGE = "give NODATA={}"
    ADDED = "give ADDED_NODATA={}"
    TARGET = "make {} its nodata in Layer Properties ▸ Transparency (NODATA is for the image)"


class FoundFill(NamedTuple):
    """A fill rule, and warnings of what it keeps though that may be fill."""

    fill: Fill
    doubts: list[str]
    #: Whether a pixel was seen that has some of the bands and may lack others.
    has_gaps: bool


def find_fill(
    parts: Sequence[Part],
    given: Sequence[Range],
    detect: bool,
    progress: Progress,
    purpose: Purpose = Purpose.TARGET,
) -> FoundFill:
    """Without `detect`, only what is given or declared is fill."""
    fill, miniatures = Fill(typed=tuple(given)), {}
    for stack in stacks_of(parts):
        miniature = stack.miniature(progress)
        fill |= stack.declared_ranges(miniature)
        stack.remove(fill, miniature)
        if detect:
            fill |= _markers(stack, miniature)
            stack.remove(fill, miniature)
        empty = stack.empty_positions(fill, miniature, progress)
        fill |= Fill(empty=empty)
        miniatures[stack.grid] = miniature[[one not in empty for one in stack.positions]]
    stacks = {stack: miniatures[stack.grid] for stack in stacks_of(parts, fill.empty) if detect}
    flat = {stack: _flat_values(miniature) for stack, miniature in stacks.items()}
    grids = Counter(value for values in flat.values() for value in values)
    doubts: list[str] = []
    for stack, miniature in stacks.items():
        # Black is judged though the miniature shows none, since a hole is easily missed.
        values = [
            value
            for value in sorted({0.0, *flat[stack]})
            if purpose is not Purpose.TARGET
            and _is_fill(
                FlatArea(miniature, value),
                sum(map(len, stacks.values())) if grids[value] == len(stacks) else len(miniature),
                purpose is Purpose.IMAGE,
                stack.grid.affine is None or any(part.file.is_lossy() for part in stack.parts),
            )
        ]
        zero_bands = [] if purpose is Purpose.TARGET else _zero_bands(miniature, 0 in values)
        fill |= Fill(
            all_zero=0 in values,
            zero_bands=tuple(stack.positions[band] for band in zero_bands),
            shared=tuple(filter(None, values)),
        )
        stack.remove(fill, miniature)
        doubts += () if values else _doubts(stack, miniature, purpose)
    gaps = [np.isnan(one) for one in miniatures.values()]
    has_gaps = any((one if len(gaps) > 1 else one != one[:1]).any() for one in gaps)
    return FoundFill(fill, doubts, has_gaps)


def _markers(stack: Stack, miniature: Array) -> Fill:
    ranges = [
        (position, *limits)
        for position, values in zip(stack.positions, miniature)
        for limits in marker_ranges(values)
    ]
    # White is far from the darker bands alone. It is judged as a patch, in all bands together.
    is_white = sum(one[1] == 255 for one in ranges) < len(miniature)
    is_white = _is_photo(miniature) or (is_white and 255 in _flat_values(miniature))
    return Fill(tuple(one for one in ranges if one[1] != 255 or not is_white))


def _is_photo(bands: Array) -> bool:
    """Whether the values are colours from 0 to 255, in whatever type they are stored."""
    if len(bands) not in (3, 4):
        return False
    values = thinned(bands[bands >= 0])
    return bool(len(values) and _DIMMEST_PHOTO < values.max() <= _WHITES[1])


def _is_fill(patch: FlatArea, bands: int, is_image: bool, is_picture: bool = False) -> bool:
    """Whether a value that these bands have at once is fill.

    Args:
        bands: how many have it, counting those on other grids.
        is_image: whether they are the image. An added source is often a height.
        is_picture: whether they are JPEG or lie as the sensor saw them, as heights never do.
    """
    is_photo, is_black = _is_photo(patch.bands), patch.value == 0
    may_be_heights = not (is_photo or (is_image and (bands > 2 or is_picture)))
    is_colour = is_photo and (is_black or patch.value in _WHITES)
    if bands > 1 and not is_colour and _is_far(patch, may_be_heights):
        return True
    is_white = patch.value in _WHITES or patch.value == 1 == np.nanmax(patch.bands)
    if not (is_black or is_white):
        return False
    if is_black and patch.is_solid and (_is_radar(patch) or _begins_high(patch)):
        return True
    if patch.is_collar:
        return bands > 1 or not may_be_heights or (is_image and patch.is_slanted)
    if not is_black:  # Roofs and clouds saturate, so white must lie around the data.
        return is_picture and is_photo and patch.surrounds
    if may_be_heights:  # Where most is 0, that is the ground between trees or buildings.
        is_minor = patch.inside < _MOST_HOLES_AMONG_HEIGHTS and patch.count < patch.data.sum()
        return bool(is_image and is_minor and patch.has_holes)
    if patch.lines_the_border and (
        is_picture or patch.is_cut_out or (is_photo and patch.surrounds)
    ):
        return True  # though compression may have frayed it
    return patch.has_holes or patch.has_stripes


def _is_far(patch: FlatArea, may_be_heights: bool) -> bool:
    if patch.value == 0 and may_be_heights:
        return patch.gap > _GAP_AMONG_HEIGHTS and patch.inside < _MOST_HOLES_AMONG_HEIGHTS
    if patch.gap <= NEAR:
        return False
    above = np.mean((patch.bands > patch.value)[:, patch.data])
    # With data on both sides it is a flat grey cover, and scattered above them it is glints.
    return bool(patch.value == 0 or above > 1 - FEW or (above < FEW and patch.is_solid))


def _is_radar(patch: FlatArea) -> bool:
    """Whether it is cut out of linear radar, which has no true 0."""
    values = patch.beyond_fringe
    is_power = len(values) and values.min() > -FEW and values.mean() < _HIGHEST_POWER
    return bool(is_power and (patch.is_smooth or patch.is_collar))


def _begins_high(patch: FlatArea) -> bool:
    values = patch.beyond_fringe
    return bool(len(values) and np.quantile(values, 0.001) > _LOWEST_COUNT)


def _zero_bands(miniature: Array, is_black_fill: bool) -> list[int]:
    """The bands in which any 0 is fill: in one date's holes, and along the ragged edge of fill."""
    if len(miniature) == 1:
        return [0] * is_black_fill
    filled = (miniature == 0).all(axis=0) & is_black_fill
    rest, found = np.where(filled, np.nan, miniature), set()
    for band in np.flatnonzero((rest == 0).any(axis=(1, 2))).tolist():
        found |= {band} if _begins_high(FlatArea(rest[band][None], 0)) else set()
    for date in dates_with_zeros(rest):
        patch = FlatArea(rest[date.bands], 0)
        # A band that is like another date's is no height.
        if _is_fill(patch, len(miniature) if date.is_like_others else len(date.bands), True):
            found |= set(date.bands)
            filled |= patch.flat
    if filled.any():
        beside = around(filled, _RAGGED_PIXELS)
        for band, values in enumerate(miniature):
            if band not in found and np.mean((values == 0) & ~beside) < FEW / 2:
                found |= {band} if FlatArea(values[None], 0).gap > NEAR else set()
    return sorted(found)


def _doubts(stack: Stack, miniature: Array, purpose: Purpose) -> Iterator[str]:
    """Of a flat value that is kept around the data."""
    valid = np.asarray(np.isfinite(miniature).all(axis=0))
    for (file, _), band in zip(stack.bands, miniature):
        for value in _commonest(np.concatenate(borders(band, valid)))[:1]:
            patch, text = FlatArea(np.where(valid, band, np.nan)[None], value), f"{value:.9g}"
            if patch.surrounds and patch.step > NEAR:
                yield (
                    f"About {patch.count / valid.sum():.0%} of “{file.label}” is exactly {text}. "
                    f"That is kept, as it may be ground. If it is fill, "
                    f"{purpose.value.format(text)}."
                )
                return


def _flat_values(miniature: Array) -> list[float]:
    """The commonest values that all bands have at once."""
    return _commonest(miniature[0][(miniature == miniature[0]).all(axis=0)])


def _commonest(values: Array) -> list[float]:
    found, counts = np.unique(values, return_counts=True)
    return [
        float(found[one]) + 0 for one in np.argsort(-counts)[:3] if counts[one] >= FEWEST_PIXELS
    ]


# Finds the bands of a stack that are 0 in the same places, as one date's are under its clouds.


_LEAST_OVERLAP = 0.7
_LEAST_CORRELATION = 0.3
# Of the other bands' steps across the zeros' outline, to their steps anywhere.
_MOST_CONTRAST = 1.6
_SAMPLE = 2000


class Date(NamedTuple):
    bands: list[int]
    is_like_others: bool


def dates_with_zeros(stack: Array) -> Iterator[Date]:
    """Of (bands, height, width), those whose zeros have an outline that no other band shows.

    Water that is 0 in the infrared, and a field that is 0 in a height, show in the other bands.
    """
    zeros = stack == 0
    counts = zeros.sum(axis=(1, 2))
    waiting = np.flatnonzero(counts >= FEWEST_PIXELS)
    values = np.where(zeros, np.nan, stack).reshape(len(stack), -1) if len(waiting) else stack
    while len(waiting):
        own = zeros[waiting[0]]
        shared = np.array([np.count_nonzero(own & zeros[band]) for band in waiting])
        is_same = shared >= _LEAST_OVERLAP * np.maximum(counts[waiting], counts[waiting[0]])
        bands, waiting = waiting[is_same], waiting[~is_same]
        others = np.setdiff1d(np.arange(len(stack)), bands)
        if len(others) and not _shows_outline(values, others, own):
            yield Date(bands.tolist(), _is_like(values, bands[0], others))


def _shows_outline(values: Array, others: Array, where: Array) -> bool:
    def mean_steps(pairs: Array, apart: int) -> Array:
        first = thinned(np.flatnonzero(pairs), _SAMPLE)
        steps = np.abs(values[np.ix_(others, first)] - values[np.ix_(others, first + apart)])
        return np.nansum(steps, axis=1) / np.maximum(1, np.isfinite(steps).sum(axis=1))

    flat, across, anywhere = where.ravel(), np.zeros(len(others)), np.zeros(len(others))
    for apart in (1, where.shape[1]):
        differs = flat[apart:] != flat[:-apart]
        across += mean_steps(differs, apart)
        anywhere += mean_steps(~differs, apart)
    seen = (across > 0) & (anywhere > 0)
    return bool(seen.any() and np.mean(across[seen] / anywhere[seen]) > _MOST_CONTRAST)


def _is_like(values: Array, band: int, others: Array) -> bool:
    pixels = thinned(np.flatnonzero(np.isfinite(values[band])), _SAMPLE)
    for other in others[np.argsort(np.abs(others - band))]:
        pair = np.array([values[band, pixels], values[other, pixels]])
        pair = pair[:, np.isfinite(pair[1])]
        is_varied = pair.shape[1] >= FEWEST_PIXELS and np.ptp(pair, axis=1).all()
        if is_varied and abs(np.corrcoef(pair)[0, 1]) > _LEAST_CORRELATION:
            return True
    return False
