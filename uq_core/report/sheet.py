"""The pieces of a first page for a client: its heading, and a map with its key and scale."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable
from typing import cast

from ..mapping.report_data import Preview
from ..model.model import Model
from ..model.styles import Ramp, Style
from ..model.subject import Legend
from ..raster.geodesy import Ground
from ..stats.imported import IMPORTED_DRAWS
from ..wording import short_number
from . import page
from .figures.maps import category_picture, photo_picture, ramp_picture, to_png
from .page import Html, tag

#: Of `PixelAreas.unit`.
UNIT_NAMES = {"ha": "hectares", "px": "pixels"}

_UNITS = {"metre": " m", "meter": " m", "degree": "°", "foot": " ft", "us survey foot": " US ft"}
#: In degrees.
_LEAST_ROTATION = 0.5
#: Of the map's longer side.
_LONGEST_BAR = 0.3
_AREA_DIGITS = 4


def sheet(preview: Preview, style: Style, *beside: object, name: str = "") -> Html:
    """What follows the title: the facts, then the map with `beside` next to it.

    In print it has the page to itself. `name` is the map's, for one that has no model.
    """
    columns = tag("div", _printed_map(preview, style), tag("div", *beside), class_="columns")
    return tag(
        "div", _heading(preview, name), tag("p", _how_made(preview)), columns, class_="sheet"
    )


def map_title(model: Model) -> str:
    if model.compares_dates:
        return f"Map of change from {model.sources[0].name} to {model.sources[1].name}"
    return f"Map of {model.subject.noun if model.subject.continuous else model.sources[0].name}"


def _how_made(preview: Preview) -> str:
    if (model := preview.model) is None:
        return "The map does not record how it was made. It is assessed as it stands."
    names = [f"“{source.name}”" for source in model.sources]
    sources = " and ".join(names)
    if model.members == IMPORTED_DRAWS:
        made = f"Another program gave each pixel its class probabilities, in {names[0]}"
    elif model.is_supervised:
        learnt = f"“{model.subject.noun}”" if model.subject.continuous else "the classes"
        made = f"A model learnt {learnt} from labelled places, and the bands of {sources}"
    elif model.compares_dates:
        made = f"Change was found where {names[1]} differs from {names[0]} more than is usual"
    else:
        made = f"The pixels of {sources} were grouped by their likeness"
        made += ", and the groups named" if model.legend.named else ""
    by_labels = model.saw_labels and not model.is_supervised
    return made + (". Labelled places then set each class's probability." if by_labels else ".")


def _imagery(preview: Preview) -> Html:
    model = preview.model
    if model is None or model.members == IMPORTED_DRAWS or not preview.photos:
        return Html("")
    roles = ("Before", "After") if model.compares_dates else ("The image",)
    captions = [f"{role}: {source.name}" for role, source in zip(roles, model.sources)]
    figures = [
        page.figure(page.framed_map(to_png(photo_picture(photo)), caption, preview.aspect), caption)
        for caption, photo in zip(captions, preview.photos)
        if len(photo)
    ]
    return tag("div", *figures, class_="imagery")


def _heading(preview: Preview, name: str = "") -> Html:
    sources = ", ".join(one.name for one in preview.model.sources) if preview.model else name
    ground = preview.ground
    facts = {
        "Made on": datetime.date.today().isoformat(),
        "From": sources,
        "Coordinate system": ground.crs or "none",
        "Pixel size": _pixel_size(ground),
    }
    listed = [tag("div", tag("dt", name), tag("dd", text)) for name, text in facts.items() if text]
    return tag("dl", *listed)


def _printed_map(preview: Preview, style: Style) -> Html:
    """In its true proportions, with its scale bar, north arrow and key."""
    if isinstance(style, Legend):
        picture, key = category_picture(style, preview.picture), page.legend_key(style)
    else:
        ramp = cast(Ramp, style)
        picture, key = ramp_picture(ramp, preview.picture), page.ramp_key(ramp)
    ground, aspect = preview.ground, preview.aspect
    frame = tag(
        "div",
        page.framed_map(to_png(picture), "The map", aspect),
        tag("div", _scale_bar(preview), _north_arrow(ground), class_="margin"),
        class_="frame",
        style=f"max-width:calc(var(--map-height)*{aspect:.4f})",
    )
    rotated = ""
    if abs(ground.rotation) >= _LEAST_ROTATION:
        side = "right" if ground.rotation > 0 else "left"
        rotated = page.small(
            "The raster is rotated, and is shown along its own rows: north on its grid is "
            f"{abs(ground.rotation):.0f}° to the {side} of the top."
        )
    # In print, the map makes room for a row of a table for each class.
    classes = len(style.codes) if isinstance(style, Legend) else 0
    imagery = _imagery(preview)
    return tag(
        "figure",
        tag("div", frame, key, rotated),
        imagery,
        class_="main pictured" if imagery else "main",
        style=f"--classes:{classes}",
    )


def amounts(areas: Iterable[float], unit: str) -> list[str]:
    """Areas in "ha" or "px" for one column, to the same decimal place."""
    areas = list(areas)
    digits = math.floor(math.log10(max(areas) or 1)) + 1
    decimals = 0 if unit == "px" else max(0, _AREA_DIGITS - digits)
    least = 10**-decimals
    return [
        f"under {least:.{decimals}f}" if 0 < area < least / 2 else f"{area:,.{decimals}f}"
        for area in areas
    ]


def _pixel_size(ground: Ground) -> str:
    if not ground.pixel:
        return f"about {_sides(ground.metres, ' m', 3)}" if ground.metres else "unknown"
    unit = _UNITS.get(ground.pixel_unit.lower(), f" {ground.pixel_unit or 'map units'}")
    own = _sides(ground.pixel, unit, 4)
    # A Web Mercator metre is no metre on the ground.
    is_true = unit == " m" and math.isclose(
        ground.pixel[0], (ground.metres or (0,))[0], rel_tol=0.01
    )
    if is_true or not ground.metres:
        return own
    return f"{own} (about {_sides(ground.metres, ' m', 3)} on the ground)"


def _sides(sides: tuple[float, float], unit: str, digits: int) -> str:
    width, height = (
        f"{float(f'{side:.{digits}g}'):,.10f}".rstrip("0").rstrip(".") for side in sides
    )
    return width + unit if width == height else f"{width} × {height}{unit}"


def _scale_bar(preview: Preview) -> Html:
    ground = preview.ground
    width = preview.grid.width * (ground.metres[0] if ground.metres else 1)
    longest = _LONGEST_BAR * width * max(1, 1 / preview.aspect)
    decade = 10.0 ** math.floor(math.log10(longest))
    length = max((step * decade for step in (2, 5) if step * decade <= longest), default=decade)
    if not ground.metres:
        label = f"{short_number(length)} px"
    else:
        label = f"{short_number(length / 1000)} km" if length >= 1000 else f"{length:g} m"
    if ground.metres and not ground.is_uniform:
        label += " at the middle"
    return page.join(
        tag("i", class_="bar", style=f"width:{length / width:.2%}"), tag("span", label)
    )


def _north_arrow(ground: Ground) -> Html:
    if ground.north is None:
        return Html("")
    arrow = tag("i", class_="arrow", style=f"transform:rotate({ground.north:.0f}deg)")
    return tag("span", arrow, "N", class_="north")
