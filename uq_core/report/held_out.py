"""How a model did on labelled pixels that it had not seen."""

from __future__ import annotations

from typing import cast

import numpy as np

from ..mapping.report_data import RunPreview
from ..model.subject import Quantity
from ..stats.assessment.scores import ClassScores, QuantityScores, Scores
from . import page
from .figures.canvas import chart

_TITLE = "Validation"
_TUNED = " The same labels also tuned the model, which flatters it a little."
_SHARES_KEPT = np.linspace(0.1, 1, 19)
_COVERAGES = np.array([0.1, 0.3, 0.5, 0.68, 0.8, 0.9, 0.95, 0.99])
_MOST_DOTS = 3000


def validation_section(scores: Scores, preview: RunPreview, labels: str) -> page.Html:
    noun = scores.group_noun
    method = (
        f"The {labels} labels were split into parts of whole {noun}, and each part was scored by a "
        f"model made without it: {len(scores.truth):,} pixels in {scores.groups:,} {noun}."
    )
    if scores.weights.max(initial=1) > 1:
        method += " They are a sample, weighted to stand for all the labelled pixels."
    if isinstance(scores, ClassScores):
        method += _TUNED if scores.from_own_folds else ""
        return page.section(_TITLE, method, *_classes(scores, preview))
    if isinstance(scores, QuantityScores):
        return page.section(_TITLE, method + _TUNED, *_values(scores, preview))
    return page.section(_TITLE, f"There are too few separate {noun} to hold any out.")


def unchecked_classes(scores: ClassScores, preview: RunPreview) -> list[str]:
    return [name for name, row in zip(preview.model.legend.names, scores.matrix) if not row.any()]


def _classes(scores: ClassScores, preview: RunPreview) -> list[str]:
    legend, matrix = preview.model.legend, scores.matrix
    names = page.swatches(legend)

    def share(part: float, whole: float) -> str:
        return f"{part / whole:.1%}" if whole else "–"

    rows = [
        (name, *(f"{count:,.0f}" for count in row), share(row[index], row.sum()))
        for index, (name, row) in enumerate(zip(names, matrix.T))
    ]
    producers = ["Producer's accuracy", *map(share, matrix.diagonal(), matrix.sum(axis=1)), ""]
    untested = unchecked_classes(scores, preview)
    stated, right = scores.reliability
    accuracy = scores.accuracy_when_kept(_SHARES_KEPT, preview.maps["confidence"])
    reliable = "Reliability: on the dashed line, confidence means what it says."
    when_kept = "Accuracy when only the most confident part of the map is kept."
    charts = [
        chart(reliable, stated, right, ("confidence", "accuracy"), "xy", diagonal=True),
        chart(when_kept, _SHARES_KEPT, accuracy, ("share of the map kept", "accuracy"), "xy"),
    ]
    return [
        page.cards(
            (f"{scores.accuracy:.1%}", "overall accuracy"),
            (f"{scores.calibration_error:.3f}", "calibration error"),
        ),
        "The confusion matrix, in pixels. Each row is a class on the map, and each column a label.",
        page.table(("Map \\ ground", *names, "User's accuracy"), rows, total=producers),
        f"Not validated, as each lies nearly all in one place: {', '.join(untested)}."
        if untested
        else "",
        page.gallery(charts, wide=True),
    ]


def _values(scores: QuantityScores, preview: RunPreview) -> list[str]:
    written = cast(Quantity, preview.model.subject).written
    truth, covered = scores.truth, list(map(scores.coverage, _COVERAGES))
    kept = scores.rmse_when_kept(_SHARES_KEPT, preview.maps["std"])
    few = slice(None, None, 1 + len(truth) // _MOST_DOTS)
    held_out = "Held-out predictions against the measurements."
    coverage = "Interval coverage: on the dashed line, an interval holds as many as it says."
    when_kept = "The error when only the part with the lowest STD is kept."
    measured, predicted = truth[few], scores.mean[few]
    charts = [
        chart(
            held_out, measured, predicted, ("measured", "predicted"), diagonal=True, scatter=True
        ),
        chart(
            coverage, _COVERAGES, covered, ("interval", "measurements inside"), "xy", diagonal=True
        ),
        chart(when_kept, _SHARES_KEPT, kept, ("share of the map kept", "RMSE"), "x"),
    ]
    cards = page.cards(
        (written(scores.rmse), f"RMSE; a constant would give {written(scores.rmse_of_a_constant)}"),
        (written(scores.crps), "CRPS, the error of the whole distribution"),
        (f"{scores.coverage():.1%}", "coverage of the 95% interval"),
    )
    return [cards, page.gallery(charts, wide=True)]
