"""Warns of what a fill rule keeps though it may be fill, or drops though it may be data."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...arrays import Array
from ..inputs import Fill
from ..sources import Stack
from .collar import FEWEST_LEVELS, enclosed_zeros, magnitudes, zeros_lie_outside
from .markers import finite_values, is_common

_NOTABLE_GAPS = 0.01


def fill_doubts(
    stack: Stack,
    fill: Fill,
    glimpses: list[Array],
    corners: list[list[float]],
    doubtful: list[float],
    is_added: bool,
) -> Iterator[str]:
    """`doubtful` values count wherever they lie; a band's flat `corners` only outside the data."""
    file = stack.parts[0].file
    if (fill.all_zero or fill.bright) and file.is_lossy():
        yield (
            f"Compression has frayed the collar of “{file.label}”, and the fringe is kept. Remove "
            "it with Raster ▸ Analysis ▸ Near Black and its alpha band, or draw a MASK."
        )
    if fill.all_zero and len(stack.positions) > 1:
        enclosed, _, area = enclosed_zeros(magnitudes(glimpses), 0)
        if enclosed > _NOTABLE_GAPS * area:
            yield (
                f"“{file.label}” is 0 in every band within the scene too, and that is left out as "
                "gaps. If it is shadow, water or the ground, turn DETECT_FILL off."
            )
    if not doubtful and not any(corners):
        return
    kept = [stack.without_fill(fill, one.copy()) for one in glimpses]
    for one in kept:
        one[:, np.isnan(one).any(axis=0)] = np.nan
    for index, ((file, _), flat) in enumerate(zip(stack.bands, corners)):
        images = [one[index] for one in kept]
        values = finite_values(images)
        for value in [*doubtful, *flat]:
            if is_common(values, value) and (value in doubtful or _surrounds(images, value)):
                share = np.mean(values == value)
                yield (
                    f"About {share:.0%} of “{file.label}” is exactly {value:.10g}, also along its "
                    "border. That is kept, as it may be ground, water or cloud. If it is fill, "
                    f"give {'ADDED_' * is_added}NODATA={value:.10g}, or a range if it is frayed."
                )
                return


def _surrounds(images: list[Array], value: float) -> bool:
    """Whether the value lies outside the data and meets it abruptly, as a shore does not."""
    from scipy.ndimage import binary_dilation

    offsets = [np.abs(image - value) for image in images]
    data = finite_values([one[one > 0] for one in offsets])
    edge = finite_values([one[binary_dilation(one == 0) & (one > 0)] for one in offsets])
    return bool(
        len(edge)
        and len(np.unique(data)) >= FEWEST_LEVELS
        and np.median(edge) > np.median(data) / 2
        and zeros_lie_outside([one[None] for one in offsets], 0)
    )
