"""Arrays as pictures on a page, in the colours of the layers, and their keys."""

from __future__ import annotations

import io

import numpy as np

from ..arrays import Array
from ..model.palette import to_rgb
from ..model.styles import Ramp, Style, fade_to_white, ramp_colours
from ..model.subject import Legend
from ..wording import short_number
from .page import Html, image, join, swatches, tag


def picture(values: Array, style: Style | None = None, doubt: Array | None = None) -> Array:
    """RGBA, transparent at NaN, and whiter as the doubt goes from 0 to 1.

    Args:
        values: (height, width) in the style's colours. With none, a photo's one or three bands.
    """
    if isinstance(style, Legend):
        colours = to_rgb(style.colours)[np.nan_to_num(values).astype(int)]
    elif isinstance(style, Ramp):
        colours = ramp_colours(style, values)
    else:
        colours, values = np.dstack([*map(_stretched, values)] * (3 // len(values))), values[0]
    if doubt is not None:
        colours = fade_to_white(colours, np.nan_to_num(doubt))
    return np.dstack([colours, np.isfinite(values) * np.uint8(255)])


def _stretched(band: Array) -> Array:
    """Bytes between its 2% and 98% quantiles."""
    known = band[np.isfinite(band)]
    low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
    shares = np.clip((np.nan_to_num(band, nan=low) - low) / ((high - low) or 1), 0, 1)
    return np.rint(255 * shares).astype(np.uint8)


def _png(rgba: Array) -> bytes:
    """A PNG with a palette, which takes a third of the room."""
    from PIL import Image

    buffer, whole = io.BytesIO(), Image.fromarray(rgba)
    if found := whole.getcolors():
        # Quantizing would merge two classes of nearly one colour.
        packed = np.sort(np.array([colour for _, colour in found], np.uint8).view(np.uint32)[:, 0])
        colours = packed.view(np.uint8).reshape(-1, 4)
        places = np.searchsorted(packed, np.ascontiguousarray(rgba).view(np.uint32)[..., 0])
        indexed = Image.fromarray(places.astype(np.uint8))
        indexed.putpalette(colours[:, :3].tobytes())
        indexed.save(buffer, "png", transparency=colours[:, 3].tobytes())
    else:
        whole.quantize(255).save(buffer, "png")
    return buffer.getvalue()


def framed(rgba: Array, description: str, aspect: float, *marks: Html) -> Html:
    """`aspect` is its width over its height on the ground."""
    # Not `aspect-ratio`, which the browser inside QGIS, as in a layout's HTML frame, lacks.
    shape = f"--tall:{1 / aspect:.3%};max-width:calc(var(--map-height)*{aspect:.4f})"
    return tag("div", image(_png(rgba), description), *marks, class_="map", style=shape)


def mark(kind: str, text: str, *shares: float) -> Html:
    """A "pin" at a left and top, or an "outline" with a width and height too: shares of a map."""
    sides = zip(("left", "top", "width", "height"), shares)
    return tag("span", text, class_=kind, style=";".join(f"{one}:{at:.1%}" for one, at in sides))


def key(style: Style | None) -> Html:
    if isinstance(style, Legend):
        return tag("p", *swatches(style), class_="key")
    if not isinstance(style, Ramp):
        return Html("")
    unit = "" if style.unit == "nats" else style.unit  # A client has no use for that unit.
    least = (style.high - style.low) / 1000
    values = [end if abs(end) > least else 0 for end in (style.low, style.high)]
    ends = [tag("span", f"{short_number(end)} {unit}") for end in values]
    gradient = f"background:linear-gradient(90deg,{','.join(style.colours)})"
    return join(tag("div", class_="ramp", style=gradient), tag("div", *ends, class_="ends"))
