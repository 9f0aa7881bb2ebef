"""A report's first page, in a client's words: the map with its scale, areas, accuracy and gaps."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from ..mapping.outputs import outputs_of
from ..mapping.report_data import Preview, ReportData
from ..model.model import Model
from ..model.styles import Style
from ..model.subject import Legend, Quantity
from ..parameters.using import CONFIDENT
from ..raster.geodesy import Ground
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from ..stats.imported import IMPORTED_DRAWS
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent, short_number
from . import page
from .held_out import labels_noun, unchecked_classes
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


def client_sheet(data: ReportData, scores: Scores | None, notes: Sequence[str]) -> Html:
    model, accuracy = data.preview.model, [*_accuracy(scores, data.preview.model)]
    if not model.subject.continuous:
        heading, sureness = _sureness(data, isinstance(scores, ClassScores))
        output, mapped = "CATEGORY", _areas(data, heading)
        accuracy.append(sureness)
    else:
        output, mapped = "MEAN", _quantity(data)
    if (novel := data.summary.mean("novel")) >= MUCH_NOVELTY:
        accuracy.append(
            f"Of the area, {percent(novel)} is unlike what the model learnt from. There the map is "
            "guesswork, and never counts as confident."
        )
    left_out = [*_gaps(data), *notes, *data.notes] or ["Nothing: every pixel is mapped."]
    return sheet(
        data.preview,
        outputs_of(model)[output].style(model),
        mapped,
        page.section("Accuracy", *accuracy),
        page.section("What was left out", *left_out),
    )


def _sureness(data: ReportData, is_scored: bool) -> tuple[str, str]:
    """What to call a high probability, and a sentence on how much of the map has one."""
    model, share = data.preview.model, percent(data.summary.confident_share)
    level, noun = f"a probability of {CONFIDENT:.0%} or more", model.legend.noun
    if model.caveat:
        text = f"On {share} of the area the model states {level}. How often that holds is unknown."
        return "High probability (unchecked)", text
    if is_scored or model.predictor.ensemble.size == 1:
        return "Confident", f"On {share} of the area the map is confident: its {noun} has {level}."
    return f"{model.members.capitalize()} agree", (
        f"The map pools {model.predictor.ensemble.size:,} versions of itself. These "
        f"{model.members} agree on {share} of the area, where they give one {noun} {level}. They "
        "can agree and still be wrong."
    )


def _areas(data: ReportData, sure_heading: str) -> Html:
    legend, summary, whole = data.preview.model.legend, data.summary, data.summary.area
    names, area = [*page.swatches(legend), "Total"], [*summary.class_area, whole]
    sure = [*summary.confident_area, summary.confident_area.sum()]
    rows = [
        (name, amount, percent(own / whole), percent(part / own) if own else "–")
        for name, amount, own, part in zip(names, written_areas(area, summary.unit), area, sure)
    ]
    header = legend.noun.capitalize(), UNIT_NAMES[summary.unit].capitalize(), "Share", sure_heading
    unnamed = "" if legend.named else "Categories are groups of similar pixels, not yet named. "
    counted = "Areas are as mapped, with no correction for errors."
    if summary.unit == "px":
        counted = "The raster has no known scale, so areas are in pixels."
    table = page.table(header, rows, "totalled")
    return page.section(f"Area by {legend.noun}", table, page.small(unnamed + counted))


def _quantity(data: ReportData) -> Html:
    summary, quantity = data.summary, cast(Quantity, data.preview.model.subject)
    [area], unit = written_areas([summary.area], summary.unit), UNIT_NAMES[summary.unit]
    mean, std = (quantity.written(summary.mean(name)) for name in ("mean", "std"))
    return page.section(
        "The prediction",
        page.lead(mean, f"is the mean of “{quantity.noun}” over {area} {unit}."),
        f"By the model's own reckoning, a pixel's standard deviation averages {std}.",
    )


def _accuracy(scores: Scores | None, model: Model) -> Iterator[str]:
    labels, uncovered = labels_noun(model), ""
    if model.caveat or not isinstance(scores, (ClassScores, QuantityScores)):
        cause = "This map has not been checked against labels."
        if model.caveat and model.is_applied:
            cause = "The model's labels may lie on other ground, so this map is unchecked."
        elif model.caveat:
            cause = f"The {labels} are chosen places, which cannot vouch for the whole map."
        elif scores:
            cause = f"The {labels} lie in too few separate places to set any aside."
        way_out = "A random sample of checked points would measure it."
        yield tag("p", tag("b", "Not measured."), f" {cause} {way_out}")
        return
    if isinstance(scores, ClassScores):
        yield page.lead(f"{scores.accuracy:.1%}", "of the checked pixels were mapped right.")
        uncovered = unchecked_classes(scores, model)
    else:
        error = f"± {cast(Quantity, model.subject).written(scores.rmse)}"
        yield page.lead(error, "is the typical error (root mean square) at the checked pixels.")
    yield page.small(
        f"Source: {scores.groups:,} {scores.group_noun} of the {labels}, each checked by a model "
        "that had not seen it. Only a separate random sample can confirm that."
        + (uncovered and f" It does not cover {uncovered}.")
    )


def _gaps(data: ReportData) -> Iterator[str]:
    if data.left_out:
        yield f"Masks and nodata leave out {percent(data.left_out)} of the pixels."
    for source in data.preview.model.sources:
        if source.is_bridged:
            empty, bands = len(source.fill.empty), len(source.bands)
            yield (
                f"Gaps in “{source.name}”, as under clouds, are estimated from a pixel's other "
                "bands." + (f" Empty or wholly cloudy: {empty} of {bands} bands." if empty else "")
            )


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
    """The map in its true proportions, with scale bar, north arrow, key and imagery."""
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


def written_areas(areas: Iterable[float], unit: str) -> list[str]:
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
