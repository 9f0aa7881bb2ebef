"""Finds fill that a source's files do not declare. Left in, it would become a category."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..progress import Progress
from .bright_collar import bright_border
from .collar import well_above_zero, zero_borders, zeros_lie_outside
from .inputs import Fill, Range
from .sources import Part, Stack, stacks_of
from .windows import working_windows

_SENTINELS = (-999.0, -9999.0, -32767.0, -32768.0, -99999.0)


def find_fill(
    parts: Sequence[Part], given: Sequence[Range], detect: bool, progress: Progress
) -> tuple[Fill, list[str]]:
    """A source's fill rule, and the fill values that were seen, in words for the log."""
    band_count = sum(len(part.bands) for part in parts)
    ranges = [(place, low, high) for place in range(band_count) for low, high in given]
    empty = tuple(
        place for stack in stacks_of(parts) for place in _empty_places(stack, given, progress)
    )
    all_zero, zero_bands, bright, seen = False, [], [], []
    for stack in stacks_of(parts, empty) if detect else ():
        glimpses = _glimpses(stack, progress)
        has_collar, zero = _zero_fill(stack, glimpses, band_count > 1, progress)
        all_zero |= has_collar
        zero_bands += zero
        bright += _bright_fill(stack, glimpses, given, progress)
        for index, (place, (file, band)) in enumerate(zip(stack.places, stack.bands)):
            values = _values(glimpses, index)
            found = [] if file.is_unsigned(band) else far_sentinels(values)
            ranges += [(place, value, value) for value in found]
            seen += [f"the value {value:g}" for value in found if value in values]
    seen += [f"pixels that are {value:g} in every band" for value in bright]
    fill = Fill(
        tuple(dict.fromkeys(ranges)), all_zero, tuple(zero_bands), empty, tuple(sorted({*bright}))
    )
    return fill, list(dict.fromkeys(seen))


def _zero_fill(
    stack: Stack, glimpses: list[Array], has_siblings: bool, progress: Progress
) -> tuple[bool, list[int]]:
    """Whether all-zero pixels are fill, and the places of the bands in which any 0 is."""
    count = len(stack.places)
    # A lone band of signed or real numbers may well be a height, where 0 is the ground.
    if count == 1 and not has_siblings and not stack.bands[0][0].is_unsigned(stack.bands[0][1]):
        return False, []
    in_all, in_each = zero_borders(stack, progress)
    if not in_each.any():
        return False, []
    above = [well_above_zero(_values(glimpses, index)) for index in range(count)]
    # Two bands are as likely two heights as a picture.
    has_collar = in_all and (count > 2 or (count == 2 and zeros_lie_outside(glimpses, 0)))
    return has_collar, [
        place
        for index, (place, (file, band)) in enumerate(zip(stack.places, stack.bands))
        if above[index]
        and (in_all or (in_each[index] and file.is_unsigned(band)))
        and zeros_lie_outside(glimpses, index, has_collar)
    ]


def _bright_fill(
    stack: Stack, glimpses: list[Array], given: Sequence[Range], progress: Progress
) -> list[float]:
    border = bright_border(stack, glimpses, progress)
    if border is None or any(low <= border.value <= high for low, high in given):
        return []
    if border.is_fill:
        return [border.value]
    progress.warn(
        f"“{stack.parts[0].file.label}” is {border.value:g} in every band along part of its "
        "border. That may be cloud, snow or a roof, so it is kept. If it is a collar, give NODATA "
        f"or ADDED_NODATA as {border.value:g}, or as a range if compression has frayed it."
    )
    return []


def dark_bands(parts: Sequence[Part], progress: Progress) -> set[int]:
    """The places of the bands whose values reach down to 0, so that 0 may be data."""
    return {
        place
        for stack in stacks_of(parts)
        for glimpses in [_glimpses(stack, progress)]
        for index, place in enumerate(stack.places)
        if not well_above_zero(_values(glimpses, index))
    }


def _values(glimpses: list[Array], band: int) -> Array:
    return np.concatenate([one[band][np.isfinite(one[band])] for one in glimpses])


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


def far_sentinels(values: Array) -> list[float]:
    """The usual fill values that would lie far below this band's, seen in the glimpses or not."""
    others = values[~np.isin(values, _SENTINELS)]
    if not len(others):
        return list(_SENTINELS)
    low, high = np.quantile(others, [0.02, 0.98])
    return [
        value
        for value in _SENTINELS
        if others.min() - value > max(min(1000, -value / 2), (high - low) / 10)
    ]
