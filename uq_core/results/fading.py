"""What a faded map needs to know of its two rasters."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..errors import PixelUQError
from ..mapping.outputs import Output, Role
from ..model.palette import to_rgb
from ..model.styles import Ramp, Style
from ..model.subject import Legend
from ..raster.given import Raster
from ..raster.scene import Mask
from ..raster.windows import Window
from ..runtime.progress import Progress
from .result import NotAResult, Result

#: Red, green, blue and alpha for each code.
Colours = Mapping[int, tuple[int, int, int, int]]


def _as_written(raster: Raster) -> tuple[Output, Style, str] | None:
    """A result's kind, style and title; None for any other raster."""
    with suppress(NotAResult):
        result = Result(raster)
        output, model = result.output, result.model
        return (
            output,
            output.style(model),
            f"{output.titled(model, capital=False)} · {model.sources[0].name}",
        )
    return None


def own_colours(category: Raster) -> Colours:
    written = _as_written(category)
    if not written or not isinstance(legend := written[1], Legend):
        raise PixelUQError(
            f"“{category.label}” has no category colours. Choose a category raster, or style "
            "the layer as Paletted/Unique values."
        )
    rgb = to_rgb(legend.colours).tolist()
    return {code: (red, green, blue, 255) for code, (red, green, blue) in zip(legend.codes, rgb)}


def uncertainty_scale(uncertainty: Raster) -> tuple[str, float]:
    """What to call the uncertainty, and the top of its legend; 0 if it has none."""
    written = _as_written(uncertainty)
    if not written:
        return uncertainty.label, 0
    output, style, title = written
    if not isinstance(style, Ramp) or output.role is not Role.UNCERTAINTY:
        raise PixelUQError(
            f"“{uncertainty.label}” is no uncertainty. Choose an entropy, standard deviation or "
            "KL raster."
        )
    return title, style.high


def largest_value(read: Mask, windows: list[Window], progress: Progress) -> float:
    largest = 0.0
    for done, window in enumerate(windows, 1):
        largest = max(largest, float(np.nan_to_num(read(window)).max()))
        progress.advance(done / len(windows))
    return largest or 1.0


def source_paths(raster: Raster) -> list[str]:
    """The files that a result was made from, if they lie where it remembers them."""
    try:
        links = [link for source in Result(raster).locator.sources for link in source]
    except NotAResult:
        return []
    return [os.path.join(os.path.dirname(raster.path), link.path) for link in links if link.path]
