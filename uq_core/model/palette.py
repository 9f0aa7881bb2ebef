"""The colours of categories and classes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Array
from .conventions import conventional_colours

# The first eight are from the palettes of Okabe and Ito, and of Tol. Each later one is the colour
# farthest from those before it, in the worst of normal vision and the three dichromacies.
_PALETTE = (
    "#332288 #56b4e9 #009e73 #f0e442 #d55e00 #cc79a7 #0072b2 #882255 #443300 #aadd77 #776633 "
    "#00eeaa #9988ff #661166 #aa9955 #ffbbdd #ff9944 #6655cc #995588 #880033 #ff4477 #aa2299 "
    "#774400 #cc9999 #333322 #eeaa88 #ccccff #666655 #99aacc #660044 #7788dd #cc2233"
).split()
# In CIELAB. Colours nearer than this are taken for one another on a speckled map.
_DISTINCT = 15
_RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def palette(count: int) -> tuple[str, ...]:
    return tuple(_PALETTE[index % len(_PALETTE)] for index in range(count))


def colours_for(names: Sequence[str], own: Sequence[str] = ()) -> tuple[str, ...]:
    """Each class's own colour, else a conventional one for its name, else one of the palette.

    `own` has "#rrggbb" or "" for each class. Of classes that share one, the first keeps it.
    """
    chosen: dict[int, str] = {}
    for index, colour in enumerate(own):
        if colour and colour.lower() not in chosen.values():
            chosen[index] = colour.lower()
    # Plain names choose first, so that "Forest" is the usual green beside "Young forest".
    for index in sorted(range(len(names)), key=lambda index: len(names[index].split())):
        if index not in chosen:
            free = _distinct(conventional_colours(names[index]), chosen.values())
            chosen.update({index: free[0]} if free else {})
    for index in range(len(names)):
        if index not in chosen:
            unused = [colour for colour in _PALETTE if colour not in chosen.values()]
            free = _distinct(unused, chosen.values()) or unused
            chosen[index] = free[0] if free else _PALETTE[index % len(_PALETTE)]
    return tuple(chosen[index] for index in range(len(names)))


def _distinct(candidates: Sequence[str], taken: Iterable[str]) -> list[str]:
    others = _to_lab(tuple(taken))
    return [
        colour
        for colour, lab in zip(candidates, _to_lab(candidates))
        if np.linalg.norm(others - lab, axis=1).min(initial=math.inf) >= _DISTINCT
    ]


def _to_lab(colours: Sequence[str]) -> Array:
    x, y, z = np.cbrt(_RGB_TO_XYZ @ (to_rgb(colours).reshape(-1, 3).T / 255) ** 2.2)
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def to_rgb(colours: Sequence[str]) -> Array:
    """(n, 3) bytes."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)
