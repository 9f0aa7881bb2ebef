"""An accuracy assessment in words and as a report: the estimates, their evidence, the method."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.assessed import Assessed
from ..analysis.sample import Sample
from ..arrays import Array
from ..mapping.census import Census
from ..mapping.preview import Preview
from ..stats.assessment.estimates import Estimate
from ..stats.assessment.strata import Plan, expected_margin, stated_accuracies
from ..wording import percent, short_number
from . import page
from .page import Html

_SUPPOSED_ACCURACIES = (0.9, 0.75)
_METHOD = (
    "The estimates and standard errors are the stratified estimators of Stehman (2014), Int. J. "
    "Remote Sens. 35: 4923. Where the strata are the map's classes, they are those of Olofsson et "
    "al. (2014), Remote Sens. Environ. 148: 42. There is no finite population correction.",
    "Each end of a 95% interval lies 1.96 standard errors out, and further by an allowance for one "
    "label that might have gone that way. Without it, a sample that shows no error would claim "
    "certainty.",
    "The intervals allow for chance in sampling. They take the points to lie at random within "
    "their strata, the labels to be right, and unlabelled points to be like the others.",
)


def expected_interval(plan: Plan, census: Census, unit: str) -> str:
    """What a sample will give once it is labelled, for the log."""
    total = plan.area.sum()
    cases: dict[str, Array | float] = {
        f"{one:.0%} right everywhere": one for one in _SUPPOSED_ACCURACIES
    }
    if census.knows_doubt:
        stated = stated_accuracies(plan, census.pixels)
        cases = {
            f"as right as its probabilities say ({percent(stated @ plan.area / total)})": stated
        } | cases
    reaches = {case: expected_margin(plan, accuracies) for case, accuracies in cases.items()}
    listed = "; ".join(f"± {reach:.1%} if the map is {case}" for case, reach in reaches.items())
    return (
        f"With all {plan.points.sum():,} points labelled, in {len(plan.points)} strata, expect a "
        f"95% interval for the overall accuracy of about {listed}. A large class's area will be "
        f"about as close, as a share of the whole {short_number(total)} {unit}. To halve that "
        "takes four times the points."
    )


def findings(assessed: Assessed, sample: Sample) -> Iterator[str]:
    """For the log."""
    found = assessed.assessment
    yield (f"Overall accuracy: {found.overall.value:.1%} (95% interval {_range(found.overall)}).")
    for name, mapped, area in zip(assessed.legend.names, assessed.mapped, assessed.areas):
        value, low, high, on_map = (
            f"{float(f'{one:.4g}'):,.10g}" for one in (area.value, area.low, area.high, mapped)
        )
        yield f"{name}: {value} {assessed.unit} ({low} to {high}); {on_map} on the map."


def assessment_report(
    assessed: Assessed, sample: Sample, preview: Preview, map_name: str, title: str
) -> str:
    from .districts import zones_section
    from .sheet import UNIT_NAMES, amounts, sheet  # it loads matplotlib

    found, names = assessed.assessment, page.swatches(assessed.legend)
    mapped, value, error, low, high = np.reshape(
        amounts([*assessed.mapped, *np.transpose(assessed.areas).ravel()], assessed.unit), (5, -1)
    ).tolist()
    ranges = [f"{start} to {end}" for start, end in zip(low, high)]
    areas = page.section(
        f"Area by class, in {UNIT_NAMES[assessed.unit]}",
        page.table(
            ("Class", "Estimated", "95% interval", "Mapped"), zip(names, value, ranges, mapped)
        ),
        page.small(
            "The estimate corrects the map's own count for the errors that the sample shows."
        ),
    )
    accuracy = page.section(
        "Accuracy",
        page.lead(
            f"{found.overall.value:.1%}",
            f"of the area is mapped right (95% interval {_range(found.overall)}).",
        ),
        page.small(f"Source: “{sample.name}”."),
    )
    left_out = page.section("What was left out", *sample.notes or ["Nothing: every point counts."])
    return page.page(
        title or f"Accuracy and areas of {map_name}",
        page.small(sample.summary),
        sheet(preview, assessed.legend, areas, accuracy, left_out, image=map_name),
        *([zones_section(assessed)] if assessed.zones else []),
        _by_class(assessed),
        _matrices(assessed),
        page.section(
            "Standard errors",
            page.table(
                (
                    "Class",
                    f"Area, in {UNIT_NAMES[assessed.unit]}",
                    "User's accuracy",
                    "Producer's accuracy",
                ),
                zip(names, error, map(_error, found.users), map(_error, found.producers)),
            ),
            f"That of the overall accuracy is {_error(found.overall)}.",
        ),
        page.section("Method", *_METHOD),
    )


def _by_class(assessed: Assessed) -> Html:
    found = assessed.assessment
    rows = [
        (name, _share(users.value), _range(users), _share(producers.value), _range(producers))
        for name, users, producers in zip(
            page.swatches(assessed.legend), found.users, found.producers
        )
    ]
    return page.section(
        "Accuracy by class",
        "User's accuracy is how much of a class on the map is that class on the ground. Producer's "
        "accuracy is how much of a class on the ground the map has found.",
        page.table(("Class", "User's", "95% interval", "Producer's", "95% interval"), rows),
    )


def _matrices(assessed: Assessed) -> Html:
    found, names = assessed.assessment, page.swatches(assessed.legend)
    header = "Map \\ ground", *assessed.legend.names, "Total"

    def table(cells: Array, form: str) -> Html:
        *rows, total = (
            (name, *(format(one, form) for one in (*row, row.sum())))
            for name, row in zip([*names, "Total"], [*cells, cells.sum(axis=0)])
        )
        return page.table(header, rows, total=total)

    return page.section(
        "Error matrix",
        "Each row is a class on the map, and each column a class on the ground. The cells are "
        "estimated shares of the whole area.",
        table(found.matrix, ".2%"),
        "These are the points behind them. Strata are sampled at different rates, so accuracy "
        "cannot be read from the counts.",
        table(found.counts, ","),
    )


def _share(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.1%}"


def _range(estimate: Estimate) -> str:
    return "–" if math.isnan(estimate.value) else f"{estimate.low:.1%} to {estimate.high:.1%}"


def _error(estimate: Estimate) -> str:
    return "–" if math.isnan(estimate.value) else f"{estimate.standard_error:.2%}"
