"""Finds fill that a source's files do not declare. Left in, it would become a category.

There are two rules, judged on one miniature of each grid: a value far outside all others, and a
large flat patch cut out of imagery. Each date of a stack is judged as if it were a file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from ...runtime.progress import Progress
from ..declared import valid_range
from ..files import in_range
from ..inputs import Fill
from ..sources import Part, Stack, stacks_of
from .markers import marker_ranges
from .patch import FEW, FEWEST_PIXELS, NEAR, FlatArea, around, borders, thinned

_WHITES = (255.0, 256.0, 65535.0)
# The level of the data tells whether 0 may be ground. Linear radar averages under -3 dB, and has
# no 0. Heights in metres stay below a photo's colours, as do the whole numbers of a dark band,
# which haze lifts. Landsat's counts begin above any height, even in centimetres.
_HIGHEST_POWER, _DARKEST_BAND, _DIMMEST_PHOTO, _LOWEST_COUNT = 0.5, 10, 100, 4000
# In a stack of heights the ground is 0 in all, and the lowest trees stand a little above it.
_GAP_AMONG_HEIGHTS, _MOST_HOLES_AMONG_HEIGHTS = 0.4, 0.3
_RAGGED_PIXELS, _SAMPLE = 8, 2000
# Of the zeros of one date's bands; of a band and another date's; and of the other bands' steps
# across the zeros' outline, to their steps anywhere.
_LEAST_OVERLAP, _LEAST_CORRELATION, _MOST_CONTRAST = 0.7, 0.3, 1.6


class Purpose(Enum):
    """What a source is for, with the way to declare its fill."""

    IMAGE = "give NODATA={}"
    ADDED = "give ADDED_NODATA={}"
    TARGET = "make {} its nodata in Layer Properties ▸ Transparency (NODATA is for the image)"


def find_fill(
    parts: Sequence[Part],
    typed: Sequence[Range],
    detect: bool,
    purpose: Purpose,
    warn: Callable[[str], None],
    progress: Progress,
) -> tuple[Fill, bool]:
    """The fill, and whether a pixel was seen that has some of the bands and may lack others.

    Without `detect`, only what is typed or declared is fill.
    """
    fill, miniatures = Fill(typed=tuple(typed)), {}
    for stack in stacks_of(parts):
        miniature = stack.miniature(progress)
        for rule in (_valid_ranges, _markers) if detect else (_valid_ranges,):
            fill |= rule(stack, miniature)
            stack.remove(fill, miniature)
        fill |= Fill(empty=stack.empty_positions(fill, miniature, progress))
        miniatures[stack.grid] = miniature[[one not in fill.empty for one in stack.positions]]
    flat = {grid: _flat_values(one) for grid, one in miniatures.items() if len(one) and detect}
    for stack in stacks_of(parts, fill.empty) if detect else ():
        miniature, values = miniatures[stack.grid], []
        is_picture = stack.grid.affine is None or any(one.file.is_lossy() for one in stack.parts)
        # Black is judged though the miniature shows none, since a hole is easily missed.
        for value in sorted({0.0, *flat[stack.grid]}) if purpose is not Purpose.TARGET else ():
            is_everywhere = all(value in one for one in flat.values())
            bands = sum(map(len, miniatures.values())) if is_everywhere else len(miniature)
            if _is_fill(FlatArea(miniature, value), bands, purpose is Purpose.IMAGE, is_picture):
                values.append(value)
        zero_bands = [] if purpose is Purpose.TARGET else _zero_bands(miniature, 0 in values)
        positions = tuple(stack.positions[band] for band in zero_bands)
        fill |= Fill(all_zero=0 in values, zero_bands=positions, shared=tuple(filter(None, values)))
        stack.remove(fill, miniature)
        if not values and (doubt := next(_doubts(stack, miniature, purpose), "")):
            warn(doubt)
    gaps = [np.isnan(one) for one in miniatures.values()]
    return fill, any((one if len(gaps) > 1 else one != one[:1]).any() for one in gaps)


def _valid_ranges(stack: Stack, miniature: Array) -> Fill:
    """A copy that was rescaled may keep its original's range, which then holds next to nothing."""
    valid = [
        (position, *limits)
        for position, band, values in zip(stack.positions, stack.bands, miniature)
        if (limits := valid_range(*band))
        and in_range(values, *limits).sum() >= FEW / 2 * np.count_nonzero(np.nan_to_num(values))
    ]
    return Fill(valid=tuple(valid))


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
    return len(bands) in (3, 4) and _DIMMEST_PHOTO < np.fmax.reduce(bands, None) <= _WHITES[1]


def _is_fill(patch: FlatArea, bands: int, is_image: bool, is_picture: bool = False) -> bool:
    """Whether a value that these bands have at once is fill.

    Args:
        bands: how many have it, counting those on other grids.
        is_image: whether they are the image. An added source is often a height.
        is_picture: whether they are JPEG or lie as the sensor saw them, as heights never do.
    """
    is_photo, is_black = _is_photo(patch.bands), patch.value == 0
    is_white = patch.value in _WHITES or patch.value == 1 == np.nanmax(patch.bands)
    in_metres = is_black and bands <= 3 and _may_be_metres(patch.level)
    is_imagery = is_photo or (is_image and (is_picture or (bands > 2 and not in_metres)))
    is_colour = is_photo and (is_black or is_white)
    if bands > 1 and not is_colour and _is_far(patch, is_imagery):
        return True
    if is_black and patch.is_solid and _has_no_true_zero(patch):
        return True
    if not is_black:  # Roofs and clouds saturate, so white must lie around the data.
        is_frayed = is_picture and is_photo and patch.surrounds
        is_collar = patch.is_collar and (bands > 1 or is_imagery or (is_image and patch.is_slanted))
        return is_white and (is_frayed or is_collar)
    if is_imagery:
        is_edge = is_picture or patch.is_crisp or (is_photo and patch.surrounds)
        is_edge = patch.is_collar or (patch.lines_the_border and is_edge)
        return is_edge or patch.has_holes or patch.has_stripes
    # These may be heights, whose ground lies among the data too.
    if in_metres or not is_image:
        return bands > 1 and patch.is_collar and patch.inside < FEW / 10
    if patch.is_collar:
        return bands > 1 or patch.is_slanted
    is_minor = patch.inside < _MOST_HOLES_AMONG_HEIGHTS and patch.count < patch.data.sum()
    return bool(is_minor and patch.has_holes)


def _is_far(patch: FlatArea, is_imagery: bool) -> bool:
    if patch.value == 0:
        is_apart = patch.gap > _GAP_AMONG_HEIGHTS and patch.inside < _MOST_HOLES_AMONG_HEIGHTS
        return patch.gap > NEAR if is_imagery else is_apart
    if patch.gap <= NEAR:
        return False
    above = np.mean((patch.bands > patch.value)[:, patch.data])
    # With data on both sides it is a flat grey cover, and scattered above them it is glints.
    return bool(above > 1 - FEW or (above < FEW and patch.is_solid))


def _has_no_true_zero(patch: FlatArea) -> bool:
    values = patch.level
    if len(values) and values.min() > -FEW and values.mean() < _HIGHEST_POWER:
        return patch.is_smooth or patch.is_collar
    return _begins_high(values)


def _may_be_metres(values: Array) -> bool:
    is_dark_band = (values == values.round()).all() and values.min(initial=np.inf) >= _DARKEST_BAND
    return bool(not is_dark_band and values.mean() > 1 and values.max() <= _DIMMEST_PHOTO)


def _begins_high(values: Array) -> bool:
    return bool(len(values) and np.quantile(values, 0.001) > _LOWEST_COUNT)


def _zero_bands(miniature: Array, is_black_fill: bool) -> list[int]:
    """The bands in which any 0 is fill: in one date's holes, and along the ragged edge of fill."""
    if len(miniature) == 1:
        return [0] * is_black_fill
    filled = (miniature == 0).all(axis=0) & is_black_fill
    rest = np.where(filled, np.nan, miniature) if filled.any() else miniature
    with_zeros = np.flatnonzero((rest == 0).any(axis=(1, 2))).tolist()
    found = {band for band in with_zeros if _begins_high(FlatArea(rest[band][None], 0).level)}
    for date, is_like_others in _dates_with_zeros(rest):
        patch = FlatArea(rest[date], 0)
        # A band that is like another date's is no height.
        if _is_fill(patch, len(rest) if is_like_others else len(date), True):
            found.update(date.tolist())
            filled |= patch.flat
    beside = around(filled, _RAGGED_PIXELS)
    for band, values in enumerate(miniature if filled.any() else ()):
        if band not in found and np.mean((values == 0) & ~beside) < FEW / 2:
            found |= {band} if FlatArea(values[None], 0).gap > NEAR else set()
    return sorted(found)


def _dates_with_zeros(stack: Array) -> Iterator[tuple[Array, bool]]:
    """Bands that are 0 in places whose outline no other band shows; and whether one is like them.

    Water that is 0 in the infrared, and a field that is 0 in a height, show in the other bands.
    """
    zeros = (stack == 0).reshape(len(stack), -1)
    counts = zeros.sum(axis=1)
    waiting = np.flatnonzero(counts >= FEWEST_PIXELS)
    values = np.where(zeros, np.nan, stack.reshape(zeros.shape)) if len(waiting) else stack
    while len(waiting):
        first, own = waiting[0], zeros[waiting[0]]
        shared = np.count_nonzero(zeros[waiting] & own, axis=1)
        is_same = shared >= _LEAST_OVERLAP * np.maximum(counts[waiting], counts[first])
        date, waiting = waiting[is_same], waiting[~is_same]
        others = np.setdiff1d(np.arange(len(stack)), date)
        across, anywhere = np.zeros((2, len(stack)))
        for apart in (1, stack.shape[2]):
            differs = own[apart:] != own[:-apart]
            for steps, pairs in ((across, differs), (anywhere, ~differs)):
                pixels = thinned(np.flatnonzero(pairs), _SAMPLE)
                steps += _means(abs(values[:, pixels] - values[:, pixels + apart]))
        seen = others[(across * anywhere)[others] > 0]
        if len(others) and (across[seen] / anywhere[seen]).sum() <= _MOST_CONTRAST * len(seen):
            sample = values[:, thinned(np.flatnonzero(np.isfinite(values[first])), _SAMPLE)]
            sample = sample - _means(sample)[:, None]
            limits = _LEAST_CORRELATION * np.sqrt(_means(sample**2) * _means(sample**2)[first])
            yield date, bool((abs(_means(sample * sample[first])) > limits)[others].any())


def _means(rows: Array) -> Array:
    """The mean of each row's values that are not NaN; 0 if it has none."""
    return np.nansum(rows, 1, float) / np.maximum(1, np.isfinite(rows).sum(axis=1))


def _doubts(stack: Stack, miniature: Array, purpose: Purpose) -> Iterator[str]:
    """Warnings of a flat value that surrounds the data, and yet is kept."""
    valid = np.asarray(np.isfinite(miniature).all(axis=0))
    for (file, _), band in zip(stack.bands, miniature):
        for value in _commonest(np.concatenate(borders(band, valid)))[:1]:
            patch, text = FlatArea(np.where(valid, band, np.nan)[None], value), f"{value:.9g}"
            if patch.surrounds and patch.step > NEAR:
                yield (
                    f"About {patch.count / valid.sum():.0%} of “{file.label}” is exactly {text}. "
                    "That is kept, as it may be ground. If it is fill, "
                    f"{purpose.value.format(text)}."
                )


def _flat_values(miniature: Array) -> list[float]:
    """The commonest values that all bands have at once."""
    return _commonest(miniature[0][(miniature == miniature[0]).all(axis=0)])


def _commonest(values: Array) -> list[float]:
    found, counts = np.unique(values, return_counts=True)
    commonest = np.argsort(-counts)[:3]
    return (found[commonest[counts[commonest] >= FEWEST_PIXELS]] + 0.0).tolist()
