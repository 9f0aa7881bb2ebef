"""How a supervised model did on labelled pixels that it had not seen."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ...figures import page
from ...figures.charts import line_chart
from ...stats import validation
from ...styles import Legend, short_number
from ..examples import Labelled
from .survey import Survey

_TITLE = "Validation"
_SHARES_KEPT = np.linspace(0.1, 1, 19)
_COVERAGES = np.array([0.1, 0.3, 0.5, 0.68, 0.8, 0.9, 0.95, 0.99])
_MOST_DOTS = 3000


def validation_sections(
    known: Labelled, tested: Array, found: dict[str, Array], survey: Survey
) -> list[page.Html]:
    """`found` holds the held-out measures of the `tested` pixels."""
    if not len(tested):
        return [
            page.section(_TITLE, f"There are too few separate {known.group_noun} to hold any out.")
        ]
    method = (
        f"The model was trained again {validation.FOLDS} times, each time with whole "
        f"{known.group_noun} held out, and scored on those: {len(tested):,} pixels in "
        f"{len(np.unique(known.groups[tested])):,} {known.group_noun}. Training areas are seldom a "
        "random sample, so the map as a whole may do worse."
    )
    truth, weights = known.targets[tested], known.weights[tested]
    if weights.max() > 1:
        method += " They are a sample, weighted to stand for all the labelled pixels."
    if known.legend:
        return [
            page.section(_TITLE, method, *_classes(known.legend, truth, weights, found, survey))
        ]
    return [page.section(_TITLE, method, *_values(truth, weights, found, survey))]


def _chart(png: bytes, caption: str) -> page.Html:
    return page.figure(page.image(png, caption), caption)


def _classes(
    legend: Legend, truth: Array, weights: Array, found: dict[str, Array], survey: Survey
) -> list[str]:
    hits, confidence = found["category"] == truth, found["confidence"]
    losses = -np.log(np.maximum(found["probabilities"][truth, np.arange(len(truth))], 1e-12))
    matrix = validation.confusion_matrix(truth, found["category"], weights, len(legend.codes))
    names = page.swatches(legend)

    def share(part: float, whole: float) -> str:
        return f"{part / whole:.1%}" if whole else "–"

    rows = [
        (
            name,
            *(f"{count:,.0f}" for count in row),
            share(row[index], row.sum()),
            share(row[index], column),
        )
        for index, (name, row, column) in enumerate(zip(names, matrix, matrix.sum(axis=0)))
    ]
    untested = [name for name, row in zip(legend.names, matrix) if not row.any()]
    stated, right, _ = validation.reliability(confidence, hits, weights)
    cutoffs = np.nanquantile(-survey.maps["confidence"], _SHARES_KEPT)
    cutoffs[-1] = 0
    accuracy = validation.mean_when_kept(-confidence, hits, weights, cutoffs)
    charts = [
        _chart(
            line_chart(stated, {"": right}, ("confidence", "accuracy"), "xy", diagonal=True),
            "Reliability: on the dashed line, confidence means what it says.",
        ),
        _chart(
            line_chart(_SHARES_KEPT, {"": accuracy}, ("share of the map kept", "accuracy"), "xy"),
            "Accuracy when only the most confident part of the map is kept.",
        ),
    ]
    return [
        page.cards(
            (f"{np.average(hits, weights=weights):.1%}", "overall accuracy"),
            (f"{validation.calibration_error(confidence, hits, weights):.3f}", "calibration error"),
            (f"{np.average(losses, weights=weights):.3f}", "NLL, in nats"),
        ),
        "The confusion matrix, in pixels:",
        page.table(("True ↓ Mapped →", *names, "Producer's accuracy", "User's accuracy"), rows),
        f"Not validated, as each lies nearly all in one place: {', '.join(untested)}."
        if untested
        else "",
        page.gallery(charts, wide=True),
    ]


def _values(truth: Array, weights: Array, found: dict[str, Array], survey: Survey) -> list[str]:
    from scipy.special import ndtri

    errors, deviations = found["mean"] - truth, found["std"]
    covered = (np.abs(errors / deviations) <= ndtri(0.5 + _COVERAGES[:, None] / 2)).mean(axis=1)
    cutoffs = np.nanquantile(survey.maps["std"], _SHARES_KEPT)
    cutoffs[-1] = np.inf
    kept = np.sqrt(validation.mean_when_kept(deviations, np.square(errors), weights, cutoffs))
    few = slice(None, None, 1 + len(truth) // _MOST_DOTS)
    charts = [
        _chart(
            line_chart(
                truth[few],
                {"": found["mean"][few]},
                ("measured", "predicted"),
                diagonal=True,
                scatter=True,
            ),
            "Held-out predictions against the measurements.",
        ),
        _chart(
            line_chart(
                _COVERAGES, {"": covered}, ("interval", "measurements inside"), "xy", diagonal=True
            ),
            "Interval coverage: on the dashed line, STD means what it says.",
        ),
        _chart(
            line_chart(_SHARES_KEPT, {"": kept}, ("share of the map kept", "RMSE"), "x"),
            "The error when only the part with the lowest STD is kept.",
        ),
    ]
    return [
        page.cards(
            (
                short_number(np.sqrt(np.square(errors).mean())),
                f"RMSE; a constant would give {short_number(truth.std())}",
            ),
            (f"{validation.gaussian_nll(errors, deviations):.2f}", "NLL, in nats"),
            (f"{covered[_COVERAGES == 0.95].item():.1%}", "coverage of the 95% interval"),
        ),
        page.gallery(charts, wide=True),
    ]
