"""An accuracy assessment in words and as a report: the estimates, their evidence, the method."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..analysis.assessed import Assessed, AssessedZone
from ..analysis.sample_check import Sample
from ..arrays import Array
from ..mapping.report_data import Preview
from ..mapping.totals import Census
from ..stats.assessment.estimates import Estimate
from ..stats.assessment.strata import Plan, expected_margin, stated_accuracies
from ..wording import percent, rounded, short_number, with_interval
from . import page
from .page import Html

MOST_ZONES_SHOWN = 100
_AREA_HEADER = "Class", "Estimated", "95% interval", "Mapped"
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


def findings(assessed: Assessed) -> Iterator[str]:
    """For the log."""
    found = assessed.assessment
    yield f"Overall accuracy: {found.overall.value:.1%} (95% interval {_range(found.overall)})."
    for name, value, interval, mapped in _area_rows(assessed.legend.names, assessed.whole):
        yield f"{name}: {value} {assessed.unit} ({interval}); {mapped} on the map."


def assessment_report(assessed: Assessed, preview: Preview, map_name: str, title: str) -> str:
    from .sheet import UNIT_NAMES, map_title, sheet  # it loads matplotlib

    found, names = assessed.assessment, page.swatches(assessed.legend)
    sample, unit = assessed.sample, UNIT_NAMES[assessed.unit]
    areas = page.section(
        f"Area by class, in {unit}",
        page.table(_AREA_HEADER, _area_rows(names, assessed.whole)),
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
        page.small(sample.summary),
    )
    notes = page.section("About the sample", *sample.notes or ["Every point counts."])
    errors = [
        rounded([one.standard_error], one.standard_error / 3)[0] for one in assessed.whole.areas
    ]
    mapped = map_title(preview.model) if preview.model else f"Map “{map_name}”"
    return page.page(
        title or f"{mapped}: its accuracy and areas",
        sheet(preview, assessed.legend, areas, accuracy, notes, name=map_name),
        _by_zone(assessed, unit) if assessed.zones else "",
        _by_class(assessed),
        _matrices(assessed),
        strata_section(sample),
        page.section(
            "Standard errors",
            page.table(
                ("Class", f"Area, in {unit}", "User's accuracy", "Producer's accuracy"),
                zip(names, errors, map(_error, found.users), map(_error, found.producers)),
            ),
            f"That of the overall accuracy is {_error(found.overall)}.",
        ),
        page.section("Method", *_METHOD),
    )


def strata_section(sample: Sample) -> Html:
    rows = [
        (one.name, one.mapped_as, percent(one.share), f"{one.points:,}") for one in sample.strata
    ]
    return page.section(
        "Strata",
        f"The points of “{sample.name}” lie at random within these parts of the map.",
        page.table(("Stratum", "Mostly mapped as", "Share of the area", "Labelled points"), rows),
    )


def _area_rows(names: Sequence[str], zone: AssessedZone) -> Iterator[tuple[str, str, str, str]]:
    for name, on_map, (value, _, low, high) in zip(names, zone.mapped, zone.areas):
        yield name, *with_interval(value, low, high), rounded([on_map], (high - low) / 2)[0]


def _by_zone(assessed: Assessed, unit: str) -> Html:
    tables, names = [], page.swatches(assessed.legend)
    for zone in assessed.zones[:MOST_ZONES_SHOWN]:
        district = zone.district
        points = f"{len(district.members):,} labelled points."
        if district.lacking:
            points += f" That is too few for an interval: it needs {district.lacking} more."
        if zone.mapped.any():
            table = page.table(_AREA_HEADER, _area_rows(names, zone))
            tables += [page.tag("h3", district.name or ""), page.small(points), table]
    has_more = len(assessed.zones) > MOST_ZONES_SHOWN
    return page.section(
        f"Area by zone, in {unit}",
        "Each zone's mapped areas are corrected by the errors at its own points. Zones that share "
        "out the map add up to the whole.",
        *tables,
        "The table of the assessment has the other zones." if has_more else "",
    )


def _by_class(assessed: Assessed) -> Html:
    found = assessed.assessment
    rows = [
        (name, *_in_percent(users), *_in_percent(producers))
        for name, users, producers in zip(
            page.swatches(assessed.legend), found.users, found.producers
        )
    ]
    return page.section(
        "Accuracy by class",
        "User's accuracy is how much of a class on the map is that class on the ground. Producer's "
        "accuracy is how much of a class on the ground the map has found.",
        page.table(("Class", "User's, %", "95% interval", "Producer's, %", "95% interval"), rows),
    )


def _matrices(assessed: Assessed) -> Html:
    found, names = assessed.assessment, page.swatches(assessed.legend)
    header = "Map \\ ground", *assessed.legend.names, "Total"

    def table(cells: Array, form: str) -> Html:
        rows = [
            (name, *(format(one, form) for one in (*row, row.sum())))
            for name, row in zip([*names, "Total"], [*cells, cells.sum(axis=0)])
        ]
        return page.table(header, rows, "totalled")

    return page.section(
        "Error matrix",
        "Each row is a class on the map, and each column a class on the ground. The cells are "
        "estimated shares of the whole area.",
        table(found.matrix, ".2%"),
        "These are the points behind them. Strata are sampled at different rates, so accuracy "
        "cannot be read from the counts.",
        table(found.counts, ","),
    )


def _in_percent(estimate: Estimate) -> tuple[str, str]:
    return with_interval(100 * estimate.value, 100 * estimate.low, 100 * estimate.high)


def _range(estimate: Estimate) -> str:
    return "–" if math.isnan(estimate.value) else f"{estimate.low:.1%} to {estimate.high:.1%}"


def _error(estimate: Estimate) -> str:
    return "–" if math.isnan(estimate.value) else f"{estimate.standard_error:.1%}"
