"""The pieces of a first page for a client: its heading, and a map with its key and scale."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Iterator

from ..mapping.report_data import Preview
from ..model.model import Model
from ..model.styles import Style
from ..model.subject import Legend
from ..raster.geodesy import Ground
from ..stats.imported import IMPORTED_DRAWS
from ..wording import short_number
from . import page
from .maps import framed, key, picture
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
    model, ground = preview.model, preview.ground
    facts = {
        "Made on": datetime.date.today().isoformat(),
        "From": ", ".join(one.name for one in model.sources) if model else name,
        "Coordinate system": ground.crs or "none",
        "Pixel size": _pixel_size(ground),
    }
    heading = tag("dl", *(tag("div", tag("dt", one), tag("dd", facts[one])) for one in facts))
    columns = tag("div", _printed_map(preview, style), tag("div", *beside), class_="columns")
    return tag("div", heading, tag("p", _how_made(model)), columns, class_="sheet")


def map_title(model: Model) -> str:
    if model.compares_dates:
        return f"Map of change from {model.sources[0].name} to {model.sources[1].name}"
    return f"Map of {model.subject.noun if model.subject.continuous else model.sources[0].name}"


def _how_made(model: Model | None) -> str:
    if model is None:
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


def _printed_map(preview: Preview, style: Style) -> Html:
    """In its true proportions, with its scale bar, north arrow and key, and the imagery."""
    ground, aspect, north, rotated = preview.ground, preview.aspect, "", ""
    if ground.north is not None:
        arrow = tag("i", class_="arrow", style=f"transform:rotate({ground.north:.0f}deg)")
        north = tag("span", arrow, "N", class_="north")
    if abs(ground.rotation) >= _LEAST_ROTATION:
        side = "right" if ground.rotation > 0 else "left"
        rotated = page.small(
            "The raster is rotated, and is shown along its own rows: north on its grid is "
            f"{abs(ground.rotation):.0f}° to the {side} of the top."
        )
    frame = tag(
        "div",
        framed(picture(preview.picture, style), "The map", aspect),
        tag("div", *_scale_bar(preview), north, class_="margin"),
        style=f"max-width:calc(var(--map-height)*{aspect:.4f})",
    )
    photos = list(_imagery(preview))
    return tag(
        "figure",
        tag("div", frame, key(style), rotated),
        tag("div", *photos, class_="imagery") if photos else "",
        class_="main pictured" if photos else "main",
        # In print, the map makes room for a row of a table for each class.
        style=f"--classes:{len(style.codes) if isinstance(style, Legend) else 0}",
    )


def _imagery(preview: Preview) -> Iterator[Html]:
    if (model := preview.model) and model.members != IMPORTED_DRAWS:
        roles = ("Before", "After") if model.compares_dates else ("The image",)
        for role, source, photo in zip(roles, model.sources, preview.photos):
            if len(photo):
                caption = f"{role}: {source.name}"
                yield page.figure(framed(picture(photo), caption, preview.aspect), caption)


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
    metres = ground.metres and _sides(ground.metres, " m", 3)
    if not ground.pixel:
        return f"about {metres}" if metres else "unknown"
    unit = _UNITS.get(ground.pixel_unit.lower(), f" {ground.pixel_unit or 'map units'}")
    own = _sides(ground.pixel, unit, 4)
    # A Web Mercator metre is no metre on the ground.
    if not ground.metres or (unit == " m" and abs(ground.pixel[0] / ground.metres[0] - 1) < 0.01):
        return own
    return f"{own} (about {metres} on the ground)"


def _sides(sides: tuple[float, float], unit: str, digits: int) -> str:
    width, height = (
        f"{float(f'{side:.{digits}g}'):,.10f}".rstrip("0").rstrip(".") for side in sides
    )
    return width + unit if width == height else f"{width} × {height}{unit}"


def _scale_bar(preview: Preview) -> tuple[Html, Html]:
    ground = preview.ground
    width = preview.grid.width * (ground.metres[0] if ground.metres else 1)
    longest = _LONGEST_BAR * width * max(1, 1 / preview.aspect)
    decade = 10.0 ** math.floor(math.log10(longest))
    length = max((step * decade for step in (2, 5) if step * decade <= longest), default=decade)
    label = f"{short_number(length)} px"
    if ground.metres:
        label = f"{short_number(length / 1000)} km" if length >= 1000 else f"{length:g} m"
        label += "" if ground.is_uniform else " at the middle"
    return tag("i", class_="bar", style=f"width:{length / width:.2%}"), tag("span", label)
