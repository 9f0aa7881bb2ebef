"""An assessment in words and as a report: the estimates, their evidence, and the method."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..analysis.assessment import AssessedMap, District
from ..arrays import Array
from ..mapping.report_data import Preview
from ..model.styles import VIRIDIS, Ramp, Style
from ..model.subject import Legend, Quantity
from ..stats.assessment.estimates import Estimate
from ..wording import percent, rounded, with_interval
from . import page
from .figures.canvas import chart
from .page import Html
from .sheet import UNIT_NAMES, map_title, sheet, written_areas

_MOST_ZONES_SHOWN = 100
_FIGURES = "Estimated", "95% interval", "Mapped"
_OF_CLASSES = (
    "The estimates and standard errors are the stratified estimators of Stehman (2014), Int. J. "
    "Remote Sens. 35: 4923. Where the strata are the map's classes, they are those of Olofsson et "
    "al. (2014), Remote Sens. Environ. 148: 42. There is no finite population correction."
)
_OF_A_QUANTITY = (
    "The mean is the map's own, corrected by the weighted mean of the plots' differences from it: "
    "the difference estimator of Särndal, Swensson and Wretman (1992), Model Assisted Survey "
    "Sampling. It holds however good the map is, and a better map narrows its interval."
)
_OF_INTERVALS = (
    "Each end of a 95% interval lies 1.96 standard errors out, and further by an allowance for one "
    "more error on that side. Without it, a sample that misses a rare error would claim too much.",
    "The intervals allow for chance in sampling. They take the points to lie at random within "
    "their strata, the labels to be right, and unlabelled points to be like the others.",
)


def _figures(assessed: AssessedMap, district: District) -> Iterator[tuple[str, ...]]:
    """Each class's area, or a quantity's mean and total: its name and unit, and its `_FIGURES`."""
    if isinstance(subject := assessed.subject, Quantity):
        kinds = [("Mean", subject.unit, 1.0), ("Total", *_total_unit(subject.unit, assessed.unit))]
    else:
        kinds = [(name, assessed.unit, 1.0) for name in subject.draw_names]
    margin = _narrowest(district.estimates)
    for (name, unit, factor), own, mapped in zip(kinds, district.estimates, district.mapped):
        own_margin = factor * (_narrowest([own]) if subject.continuous else margin)
        [on_map] = rounded([factor * mapped], own_margin)
        yield name, unit, *_written(own, factor, own_margin), on_map


def _narrowest(estimates: Sequence[Estimate]) -> float:
    """The smallest of the estimates' margins. It sets the digits of a whole column."""
    return min(((one.high - one.low) / 2 for one in estimates if one.high > one.low), default=0)


def _written(estimate: Estimate, factor: float, margin: float) -> tuple[str, str]:
    value, _, low, high = estimate.times(factor)
    return with_interval(value, low, high, margin)


def _total_unit(own: str, of_area: str) -> tuple[str, float]:
    """And the factor that a mean times an area takes to be in it. Mg/ha times hectares is Mg."""
    if own == "%":
        return f"{of_area} at 100%", 0.01
    if own.replace(" ", "").endswith(f"/{of_area}"):
        return own.rpartition("/")[0].strip(), 1
    return f"{own or 'units'} × {of_area}", 1


def findings(assessed: AssessedMap) -> Iterator[str]:
    """The main findings, as lines of the log."""
    if isinstance(subject := assessed.subject, Quantity):
        yield f"RMSE: {subject.written(assessed.errors[0])}. {_bias(assessed, subject)}"
    else:
        overall = assessed.accuracy.overall
        yield f"Overall accuracy: {overall.value:.1%} ({_interval(overall)})."
    for name, unit, value, interval, mapped in _figures(assessed, assessed.whole):
        amount = f"{value} {unit}".rstrip()
        yield f"{name}: {amount} (95% interval {interval}); {mapped} on the map."


def main_figures(assessed: AssessedMap) -> list[tuple[str, ...]]:
    """Plain text for the dock: a headline, column headings, and each estimate with its interval."""
    if isinstance(subject := assessed.subject, Quantity):
        headline = "Typical error: {} (bias {})".format(*map(subject.written, assessed.errors))
        rows = [row[:3] for row in _rows(assessed, assessed.whole)]
        return [(headline,), ("", *_FIGURES[:2]), *rows]
    value, _, low, high = assessed.accuracy.overall
    headline = f"Overall accuracy: {percent(value)} ({percent(low)}–{percent(high)})"
    rows = [(name, *own[:2]) for name, _, *own in _figures(assessed, assessed.whole)]
    return [(headline,), ("Class", UNIT_NAMES[assessed.unit].title(), _FIGURES[1]), *rows]


def assessment_report(assessed: AssessedMap, preview: Preview, title: str) -> str:
    sample, name = assessed.sample, assessed.sample.used.label
    style: Style
    if isinstance(subject := assessed.subject, Quantity):
        title = title or f"Mean, total and accuracy of {subject.noun}"
        style, method = Ramp(VIRIDIS, *subject.span("mean"), subject.unit), _OF_A_QUANTITY
        estimates, accuracy, *evidence = _quantity_sections(assessed, subject)
    else:
        mapped = map_title(preview.model) if preview.model else f"Map “{name}”"
        title = title or f"{mapped}: its accuracy and areas"
        style, method = subject.as_legend(), _OF_CLASSES
        estimates, accuracy, *evidence = _class_sections(assessed, style)
    notes = page.section("About the sample", *sample.notes or ["Every point counts."])
    header = "Stratum", "Mostly mapped as", "Share of the area", "Labelled points"
    strata = f"The points of “{sample.name}” lie at random within these parts of the map."
    return page.page(
        title,
        sheet(preview, style, estimates, accuracy, notes, name=name),
        _by_zone(assessed) if assessed.zones else "",
        *evidence,
        page.section("Strata", strata, page.table(header, sample.listed_strata())),
        page.section("Method", method, *_OF_INTERVALS),
    )


def _rows(assessed: AssessedMap, district: District) -> list[tuple[str, ...]]:
    figures = _figures(assessed, district)
    if isinstance(legend := assessed.subject, Legend):
        return [(name, *own[2:]) for name, own in zip(page.swatches(legend), figures)]
    return [(f"{name}, in {unit}" if unit else name, *numbers) for name, unit, *numbers in figures]


def _estimates(assessed: AssessedMap, title: str) -> Html:
    table = page.table(("", *_FIGURES), _rows(assessed, assessed.whole))
    note = "The estimate corrects the map's own figure for the errors that the sample shows."
    return page.section(title, table, page.small(note))


def _by_zone(assessed: AssessedMap) -> Html:
    rows: list[tuple[str, ...]] = []
    for zone in assessed.zones[:_MOST_ZONES_SHOWN]:
        lacking = f"; it needs {zone.lacking} more" if zone.lacking else ""
        heading = page.join(page.tag("b", zone.name), f" ({len(zone.members):,} points{lacking})")
        rows += [(heading, "", "", ""), *_rows(assessed, zone)] if zone.area else []
    has_more = len(assessed.zones) > _MOST_ZONES_SHOWN
    kind = "Mean and total" if assessed.subject.continuous else UNIT_NAMES[assessed.unit].title()
    return page.section(
        f"{kind} by zone",
        "What the map says of each zone is corrected by the errors at its own points. With too few "
        "it has no interval. Zones that share out the map add up to the whole.",
        page.table(("", *_FIGURES), rows),
        "The table of the assessment has the other zones." if has_more else "",
    )


def _quantity_sections(assessed: AssessedMap, quantity: Quantity) -> Iterator[Html]:
    sample = assessed.sample
    [area], unit = written_areas([assessed.whole.area], assessed.unit), UNIT_NAMES[assessed.unit]
    yield _estimates(assessed, f"Mean and total over {area} {unit}")
    error = f"± {quantity.written(assessed.errors[0])}"
    lead = page.lead(error, "is the typical error of a pixel (root mean square).")
    yield page.section("Accuracy", lead, _bias(assessed, quantity), page.small(sample.summary()))
    caption = "Each plot's mapped value against its measurement."
    labels = f"measured {quantity.unit}", f"mapped {quantity.unit}"
    plots = chart(caption, sample.truth, sample.mapped, labels, scatter=True)
    yield page.section("The plots", page.gallery([plots], wide=True))


def _bias(assessed: AssessedMap, quantity: Quantity) -> str:
    (_, bias), mean = assessed.errors, assessed.whole.estimates[0]
    size, side = quantity.written(abs(bias)), "high" if bias > 0 else "low"
    by_chance = ", which may be chance" if mean.low <= assessed.whole.mapped[0] <= mean.high else ""
    return f"On average the map is {size} too {side} at the plots{by_chance}."


def _class_sections(assessed: AssessedMap, legend: Legend) -> Iterator[Html]:
    found, names, unit = assessed.accuracy, page.swatches(legend), UNIT_NAMES[assessed.unit]
    yield _estimates(assessed, f"Area by class, in {unit}")
    overall = found.overall
    lead = page.lead(f"{overall.value:.1%}", f"of the area is mapped right ({_interval(overall)}).")
    yield page.section("Accuracy", lead, page.small(assessed.sample.summary()))
    margin = 100 * _narrowest([*found.users, *found.producers])
    shares = [
        (name, *_written(users, 100, margin), *_written(producers, 100, margin))
        for name, users, producers in zip(names, found.users, found.producers)
    ]
    yield page.section(
        "Accuracy by class",
        "User's accuracy is how much of a class on the map is that class on the ground. Producer's "
        "accuracy is how much of a class on the ground the map has found.",
        page.table(("Class", "User's, %", "95% interval", "Producer's, %", "95% interval"), shares),
    )
    yield page.section(
        "Error matrix",
        "Each row is a class on the map, and each column a class on the ground. The cells are "
        "estimated shares of the whole area.",
        _matrix(legend, found.matrix, ".2%"),
        "These are the points behind them. Strata are sampled at different rates, so accuracy "
        "cannot be read from the counts.",
        _matrix(legend, found.counts, ","),
    )
    errors = [one.standard_error for one in assessed.whole.estimates]
    of_areas = rounded(errors, min(filter(None, errors), default=0) / 3)
    table = page.table(
        ("Class", f"Area, in {unit}", "User's accuracy", "Producer's accuracy"),
        zip(names, of_areas, map(_error, found.users), map(_error, found.producers)),
    )
    yield page.section(
        "Standard errors", table, f"For the overall accuracy, it is {_error(overall)}."
    )


def _matrix(legend: Legend, cells: Array, form: str) -> Html:
    rows = [
        (name, *(format(one, form) for one in (*row, row.sum())))
        for name, row in zip([*page.swatches(legend), "Total"], [*cells, cells.sum(axis=0)])
    ]
    return page.table(("Map \\ ground", *legend.names, "Total"), rows, "totalled")


def _interval(share: Estimate) -> str:
    return f"95% interval {share.low:.1%} to {share.high:.1%}"


def _error(share: Estimate) -> str:
    return "–" if math.isnan(share.value) else f"{share.standard_error:.1%}"
