"""How a model did on labelled pixels that it had not seen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..mapping.report_data import RunPreview
from ..model.model import Model
from ..model.subject import Quantity
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from . import page
from .figures.canvas import chart

_SHARES_KEPT = np.linspace(0.1, 1, 19)
_LEVELS = np.array([0.1, 0.3, 0.5, 0.68, 0.8, 0.9, 0.95, 0.99])


def labels_noun(model: Model) -> str:
    return "training labels" if model.is_supervised else "reference labels"


def unchecked_classes(scores: ClassScores, model: Model) -> str:
    return ", ".join(name for name, row in zip(model.legend.names, scores.matrix) if not row.any())


def validation_section(scores: Scores, preview: RunPreview) -> page.Html:
    noun = scores.group_noun
    if not isinstance(scores, (ClassScores, QuantityScores)):
        return page.section("Validation", f"There are too few separate {noun} to hold any out.")
    method = (
        f"The {labels_noun(preview.model)} were split into parts of whole {noun}, and each part "
        f"was scored by a model made without it: {len(scores.truth):,} pixels in "
        f"{scores.groups:,} {noun}."
    )
    if scores.weights.max() > 1:
        method += " They are a sample, weighted to stand for all the labelled pixels."
    if isinstance(scores, QuantityScores) or scores.from_own_folds:
        method += " The same labels also tuned the model, which flatters it a little."
    if isinstance(scores, ClassScores):
        return page.section("Validation", method, *_classes(scores, preview))
    return page.section("Validation", method, *_values(scores, preview))


def _classes(scores: ClassScores, preview: RunPreview) -> Iterator[str]:
    names, matrix = page.swatches(preview.model.legend), scores.matrix

    def share(part: float, whole: float) -> str:
        return f"{part / whole:.1%}" if whole else "–"

    yield page.cards(
        (f"{scores.accuracy:.1%}", "overall accuracy"),
        (f"{scores.calibration_error:.3f}", "calibration error"),
    )
    rows = [
        (name, *(f"{count:,.0f}" for count in row), share(right, row.sum()))
        for name, row, right in zip(names, matrix.T, matrix.diagonal())
    ]
    rows.append(("Producer's accuracy", *map(share, matrix.diagonal(), matrix.sum(axis=1)), ""))
    yield "The confusion matrix, in pixels. Rows are the map's classes, and columns the labels."
    yield page.table(("Map \\ ground", *names, "User's accuracy"), rows, "totalled")
    if untested := unchecked_classes(scores, preview.model):
        yield f"Not validated, as each lies nearly all in one place: {untested}."
    stated, found = scores.reliability
    kept = scores.accuracy_when_kept(_SHARES_KEPT, preview.maps["confidence"])
    reliable = "Reliability: on the dashed line, confidence means what it says."
    when_kept = "Accuracy when only the most confident part of the map is kept."
    charts = [
        chart(reliable, stated, found, ("confidence", "accuracy"), "xy", diagonal=True),
        chart(when_kept, _SHARES_KEPT, kept, ("share of the map kept", "accuracy"), "xy"),
    ]
    yield page.gallery(charts, wide=True)


def _values(scores: QuantityScores, preview: RunPreview) -> Iterator[str]:
    written = cast(Quantity, preview.model.subject).written
    level = preview.model.predictor.asked.interval
    yield page.cards(
        (written(scores.rmse), f"RMSE; a constant would give {written(scores.rmse_of_a_constant)}"),
        (written(scores.crps), "CRPS, the error of the whole distribution"),
        (f"{scores.coverage(level):.1%}", f"coverage of the {100 * level:g}% interval"),
    )
    inside = list(map(scores.coverage, _LEVELS))
    kept = scores.rmse_when_kept(_SHARES_KEPT, preview.maps["std"])
    held_out = "Held-out predictions against the measurements."
    coverage = "Interval coverage: on the dashed line, an interval holds as many as it says."
    when_kept = "The error when only the part with the lowest STD is kept."
    charts = [
        chart(held_out, scores.truth, scores.mean, ("measured", "predicted"), scatter=True),
        chart(coverage, _LEVELS, inside, ("interval", "measurements inside"), "xy", diagonal=True),
        chart(when_kept, _SHARES_KEPT, kept, ("share of the map kept", "RMSE"), "x"),
    ]
    yield page.gallery(charts, wide=True)
