"""The colours of categories."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

# The first eight are from the palettes of Okabe and Ito, and of Tol. Each later one is the colour
# farthest from those before it, in the worst of normal vision and the three dichromacies.
_PALETTE = (
    "#332288 #56b4e9 #009e73 #f0e442 #d55e00 #cc79a7 #0072b2 #882255 #443300 #aadd77 #776633 "
    "#00eeaa #9988ff #661166 #aa9955 #ffbbdd #ff9944 #6655cc #995588 #880033 #ff4477 #aa2299 "
    "#774400 #cc9999 #333322 #eeaa88 #ccccff #666655 #99aacc #660044 #7788dd #cc2233"
).split()


def palette(count: int) -> tuple[str, ...]:
    return tuple(_PALETTE[index % len(_PALETTE)] for index in range(count))


def to_rgb(colours: tuple[str, ...]) -> Array:
    """(n, 3) bytes."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)
