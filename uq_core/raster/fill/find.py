"""Finds fill that a source's files do not declare. Left in, it would become a category."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from ...runtime.progress import Progress
from ..inputs import Fill
from ..sources import Part, Stack, stacks_of
from ..windows import working_windows
from .bright_collar import bright_border
from .collar import magnitudes, well_above_zero, zero_borders, zeros_lie_outside
from .doubts import fill_doubts
from .markers import finite_values, flat_corners, marker_ranges

_LARGEST_COLLAR = 0.5


class Found(NamedTuple):
    """A fill rule, and for the log: the values that it met, and what may be fill besides."""

    fill: Fill
    seen: list[str]
    doubts: list[str]


def find_fill(
    parts: Sequence[Part],
    given: Sequence[Range],
    detect: bool,
    progress: Progress,
    is_added: bool = False,
) -> Found:
    band_count = sum(len(part.bands) for part in parts)
    empty = tuple(
        position
        for stack in stacks_of(parts)
        for position in _empty_positions(stack, given, progress)
    )
    ranges = tuple((position, low, high) for position in range(band_count) for low, high in given)
    fill, seen, doubts = Fill(ranges, empty=empty), [], []
    for stack in stacks_of(parts, empty) if detect else ():
        glimpses, corners = _glimpses(stack, progress), flat_corners(stack)
        markers, met = _marker_fill(stack, glimpses, corners)
        zeros, is_ground = _zero_fill(stack, glimpses, band_count > 1, is_added, progress)
        border = bright_border(stack, glimpses, progress)
        bright = Fill(bright=(border.value,)) if border and border.is_fill else Fill()
        fill = fill | markers | zeros | bright
        seen += met or [f"pixels that are {value:g} in every band" for value in bright.bright]
        doubtful = [0.0] * is_ground + ([border.value] if border else [])
        if any(low < high for _, low, high in markers.ranges):
            doubts.append(
                f"“{stack.parts[0].file.label}” was resampled with its fill undeclared, and some "
                "blended pixels may remain. To be rid of them, set its nodata value and resample "
                "the original again."
            )
        doubts += fill_doubts(stack, fill, glimpses, corners, doubtful, is_added)
    return Found(fill, list(dict.fromkeys(seen)), doubts)


def _marker_fill(
    stack: Stack, glimpses: list[Array], corners: list[list[float]]
) -> tuple[Fill, list[str]]:
    ranges, met = [], []
    for index, (position, (file, band)) in enumerate(zip(stack.positions, stack.bands)):
        images = [one[index] for one in glimpses]
        for low, high in marker_ranges(images, corners[index], not file.is_unsigned(band)):
            ranges.append((position, low, high))
            if low in corners[index] or any(low in image for image in images):
                met.append(f"the value {low:.10g}")
    return Fill(tuple(ranges)), met


def _zero_fill(
    stack: Stack, glimpses: list[Array], has_siblings: bool, is_added: bool, progress: Progress
) -> tuple[Fill, bool]:
    """The rule for zeros, and whether all-zero pixels on the border are taken for the ground."""
    count, is_unsigned = (
        len(stack.positions),
        all(file.is_unsigned(one) for file, one in stack.bands),
    )
    # A lone band of signed or real numbers may well be a height, where 0 is the ground.
    if not has_siblings and not is_unsigned:
        return Fill(), False
    in_all, in_each = zero_borders(stack, progress)
    if not in_each.any():
        return Fill(), False
    # Two bands, or an added source of real numbers, are as likely heights as a picture.
    may_be_heights = count == 2 or (count > 2 and is_added and not is_unsigned)
    if in_all and may_be_heights and not zeros_lie_outside(magnitudes(glimpses), 0):
        return Fill(), True
    # Around a few buildings the ground lies outside the data, as a collar does, but is larger.
    if is_added and not has_siblings and np.mean(_values(glimpses, 0) == 0) > _LARGEST_COLLAR:
        return Fill(), well_above_zero(_values(glimpses, 0)) and zeros_lie_outside(glimpses, 0)
    has_collar = in_all and count > 1
    zero_bands = tuple(
        position
        for index, (position, (file, band)) in enumerate(zip(stack.positions, stack.bands))
        if (in_all or (in_each[index] and file.is_unsigned(band)))
        and well_above_zero(_values(glimpses, index))
        and zeros_lie_outside(glimpses, index, has_collar)
    )
    return Fill(all_zero=has_collar, zero_bands=zero_bands), False


def dark_bands(parts: Sequence[Part], progress: Progress) -> set[int]:
    """The places of the bands whose values reach down to 0, so that 0 may be data."""
    return {
        position
        for stack in stacks_of(parts)
        for glimpses in [_glimpses(stack, progress)]
        for index, position in enumerate(stack.positions)
        if not well_above_zero(_values(glimpses, index))
    }


def _values(glimpses: list[Array], band: int) -> Array:
    return finite_values([one[band] for one in glimpses])


def _glimpses(stack: Stack, progress: Progress) -> list[Array]:
    glimpses = []
    for window in stack.grid.bounds.glimpses(len(stack.positions)):
        progress.advance(0)
        glimpses.append(stack.stored(window))
    return glimpses


def _empty_positions(stack: Stack, given: Sequence[Range], progress: Progress) -> list[int]:
    """Bands with no value anywhere. Most show one at the first glimpse."""
    fill = Fill(tuple((position, low, high) for position in stack.positions for low, high in given))
    bounds, count = stack.grid.bounds, len(stack.positions)
    empty = np.ones(count, bool)
    for window in (*bounds.glimpses(count), *working_windows(bounds, count)):
        progress.advance(0)
        empty &= np.isnan(stack.read(fill, window)).all(axis=(1, 2))
        if not empty.any():
            break
        stack.release_cache()
    return [position for position, is_empty in zip(stack.positions, empty) if is_empty]
