"""Arrays as small pictures, in the colours of the layers. NaN is transparent."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image

from ...arrays import Array
from ...model.palette import to_rgb
from ...model.styles import Ramp, fade_to_white, ramp_colours
from ...model.subject import Legend


def category_picture(legend: Legend, categories: Array, doubt: Array | None = None) -> Array:
    """(height, width) places in the legend -> RGBA, whiter as the doubt goes from 0 to 1."""
    colours = to_rgb(legend.colours)[np.nan_to_num(categories).astype(int)]
    colours = colours if doubt is None else fade_to_white(colours, np.nan_to_num(doubt))
    return _with_alpha(colours, categories)


def ramp_picture(ramp: Ramp, values: Array) -> Array:
    return _with_alpha(ramp_colours(ramp, values), values)


def photo_picture(bands: Array) -> Array:
    """One or three (bands, height, width), each stretched between its 2% and 98% quantiles."""
    channels = []
    for band in bands:
        known = band[np.isfinite(band)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
        channels.append(np.clip((np.nan_to_num(band, nan=low) - low) / ((high - low) or 1), 0, 1))
    colours = np.stack(channels * (3 // len(channels)), axis=-1)
    return _with_alpha(np.rint(255 * colours).astype(np.uint8), bands[0])


def _with_alpha(colours: Array, values: Array) -> Array:
    return np.dstack([colours, np.isfinite(values) * np.uint8(255)])


def to_png(picture: Array) -> bytes:
    """With a palette, which takes a third of the room. Pillow comes with matplotlib."""
    buffer, image = io.BytesIO(), Image.fromarray(picture)
    if found := image.getcolors():
        # Quantizing would merge two classes of nearly one colour.
        packed = np.sort(np.array([colour for _, colour in found], np.uint8).view(np.uint32)[:, 0])
        colours = packed.view(np.uint8).reshape(-1, 4)
        places = np.searchsorted(packed, np.ascontiguousarray(picture).view(np.uint32)[..., 0])
        image = Image.fromarray(places.astype(np.uint8))
        image.putpalette(colours[:, :3].tobytes())
        image.save(buffer, "png", transparency=colours[:, 3].tobytes())
    else:
        image.quantize(255).save(buffer, "png")
    return buffer.getvalue()
