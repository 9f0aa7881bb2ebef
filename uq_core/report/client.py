"""A map report's first page, in a client's words: the map, its areas, its accuracy and its gaps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from ..mapping.outputs import outputs_of
from ..mapping.report_data import ReportData
from ..model.model import Model
from ..model.subject import Quantity
from ..parameters.using import CONFIDENT
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent
from . import page
from .held_out import labels_of, unchecked_classes
from .page import Html
from .sheet import UNIT_NAMES, amounts, sheet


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
        for name, amount, own, part in zip(names, amounts(area, summary.unit), area, sure)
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
    [area], unit = amounts([summary.area], summary.unit), UNIT_NAMES[summary.unit]
    mean, std = (quantity.written(summary.mean(name)) for name in ("mean", "std"))
    return page.section(
        "The prediction",
        page.lead(mean, f"is the mean of “{quantity.noun}” over {area} {unit}."),
        f"The model puts its own doubt of a pixel at ± {std}, on average.",
    )


def _accuracy(scores: Scores | None, model: Model) -> Iterator[str]:
    labels, uncovered = labels_of(model), ""
    if model.caveat or not isinstance(scores, (ClassScores, QuantityScores)):
        cause = "This map has not been checked against labels."
        if model.caveat and model.is_applied:
            cause = "The model's labels lie on other ground, so this map is unchecked."
        elif model.caveat:
            cause = f"The {labels} are chosen places, which cannot vouch for the whole map."
        elif scores:
            cause = f"The {labels} lie in too few separate places to set any aside."
        way_out = "A random sample of checked points would measure it."
        yield page.tag("p", page.tag("b", "Not measured."), f" {cause} {way_out}")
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
