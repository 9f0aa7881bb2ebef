"""A map report's first page, in a client's words: the map, its areas, its accuracy and its gaps."""

from __future__ import annotations

from typing import cast

from ..mapping.outputs import outputs_of
from ..mapping.report_data import ClassReportData, ReportData, RunPreview
from ..model.subject import Quantity
from ..parameters.using import CONFIDENT
from ..raster.inputs import Source
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent
from . import page
from .held_out import unchecked_classes
from .page import Html
from .sheet import UNIT_NAMES, amounts, sheet

_HOW_TO_MEASURE = "A random sample of checked points would measure it."


def client_sheet(data: ReportData, scores: Scores | None, labels: str) -> Html:
    """`labels` is what the scores' labels are called."""
    preview, model = data.preview, data.preview.model
    is_scored = isinstance(scores, (ClassScores, QuantityScores))
    if isinstance(data, ClassReportData):
        # Without labels to check it, a high probability shows only that the members agree.
        only_agree = not is_scored and model.predictor.ensemble.size > 1
        heading = f"{model.members.capitalize()} agree" if only_agree else "Confident"
        areas = _areas(data, "High probability (unchecked)" if model.caveat else heading)
        output, sureness = "CATEGORY", _sureness(data, only_agree)
    else:
        output, areas, sureness = "MEAN", _quantity(data), ""
    style = outputs_of(model)[output].style(model)
    accuracy = page.section(
        "Accuracy", *_accuracy(scores, labels, preview), sureness, _unfamiliar(data)
    )
    return sheet(preview, style, areas, accuracy, _left_out(data))


def _areas(data: ClassReportData, sure_heading: str) -> Html:
    legend, summary, whole = data.preview.model.legend, data.summary, data.summary.area
    area = [*summary.class_area, whole]
    sure = [*summary.confident_area, summary.confident_area.sum()]
    *rows, total = (
        (name, amount, percent(own / (whole or 1)), percent(part / own) if own else "–")
        for name, amount, own, part in zip(
            [*page.swatches(legend), "Total"], amounts(area, summary.unit), area, sure
        )
    )
    header = legend.noun.capitalize(), UNIT_NAMES[summary.unit].capitalize(), "Share", sure_heading
    unnamed = "" if legend.named else "Categories are groups of similar pixels, not yet named. "
    counted = (
        "Areas are as mapped, with no correction for errors."
        if summary.unit == "ha"
        else "The raster has no known scale, so areas are in pixels."
    )
    return page.section(
        f"Area by {legend.noun}",
        page.table(header, rows, total=total),
        page.small(unnamed + counted),
    )


def _quantity(data: ReportData) -> Html:
    preview, summary = data.preview, data.summary
    written = cast(Quantity, preview.model.subject).written
    [area], unit = amounts([summary.area], summary.unit), UNIT_NAMES[summary.unit]
    return page.section(
        "The prediction",
        page.lead(
            written(summary.mean("mean")),
            f"is the mean of “{preview.model.subject.noun}” over {area} {unit}.",
        ),
        f"The model puts its own doubt of a pixel at ± {written(summary.mean('std'))}, on average.",
    )


def _accuracy(scores: Scores | None, labels: str, preview: RunPreview) -> list[str]:
    unchecked = []
    if preview.model.caveat:
        cause = (
            "The model's labels lie on other ground, so this map is unchecked."
            if preview.model.is_applied
            else f"The {labels} labels are chosen places, which cannot vouch for the whole map."
        )
        return [_not_measured(cause)]
    if isinstance(scores, ClassScores):
        figure = page.lead(f"{scores.accuracy:.1%}", "of the checked pixels were mapped right.")
        unchecked = unchecked_classes(scores, preview)
    elif isinstance(scores, QuantityScores):
        figure = page.lead(
            f"± {cast(Quantity, preview.model.subject).written(scores.rmse)}",
            "is the typical error (root mean square) at the checked pixels.",
        )
    else:
        cause = (
            f"The {labels} labels lie in too few separate places to set any aside."
            if scores
            else "This map has not been checked against labels."
        )
        return [_not_measured(cause)]
    source = (
        f"Source: {scores.groups:,} {scores.group_noun} of the {labels} labels, each checked by a "
        "model that had not seen it. Only a separate random sample can confirm that."
    )
    if unchecked:
        source += f" It does not cover {', '.join(unchecked)}."
    return [figure, page.small(source)]


def _not_measured(cause: str) -> Html:
    return page.tag("p", page.tag("b", "Not measured."), f" {cause} {_HOW_TO_MEASURE}")


def _sureness(data: ClassReportData, only_agree: bool) -> str:
    model, share = data.preview.model, percent(data.summary.confident_share)
    level = f"a probability of {CONFIDENT:.0%} or more"
    if model.caveat:
        return f"On {share} of the area the model states {level}. How often that holds is unknown."
    if not only_agree:
        return f"On {share} of the area the map is confident: its {model.legend.noun} has {level}."
    return (
        f"The map pools {model.predictor.ensemble.size:,} versions of itself. These "
        f"{model.members} agree on {share} of the area, where they give one {model.legend.noun} "
        f"{level}. They can agree and still be wrong."
    )


def _unfamiliar(data: ReportData) -> str:
    novel = data.summary.mean("novel")
    if novel < MUCH_NOVELTY:
        return ""
    return (
        f"Of the area, {percent(novel)} is unlike what the model learnt from. There the "
        "map is guesswork, and never counts as confident."
    )


def _left_out(data: ReportData) -> Html:
    share = data.left_out
    masked = [f"Masks and nodata leave out {percent(share)} of the pixels."] if share else []
    gaps = [_gaps(source) for source in data.preview.model.sources if source.is_bridged]
    lines = [*masked, *gaps, *data.notes] or ["Nothing: every pixel is mapped."]
    return page.section("What was left out", *lines)


def _gaps(source: Source) -> str:
    text = f"Gaps in “{source.name}”, as under clouds, are estimated from a pixel's other bands."
    empty = len(source.fill.empty)
    return text + bool(empty) * f" Empty or wholly cloudy: {empty} of {len(source.bands)} bands."
