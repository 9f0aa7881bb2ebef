"""The assessment of a quantity in words and as a report."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.assessed_quantity import AssessedArea, AssessedQuantity
from ..mapping.report_data import Preview
from ..model.styles import VIRIDIS, Ramp
from ..stats.assessment.estimates import Estimate
from ..wording import with_interval
from . import page
from .assessment import MOST_ZONES_SHOWN, strata_section
from .page import Html

_METHOD = (
    "The mean is the map's own, corrected by the weighted mean of the plots' differences from it: "
    "the difference estimator of Särndal, Swensson and Wretman (1992), Model Assisted Survey "
    "Sampling. It holds however good the map is, and a better map narrows its interval.",
    "Each end of a 95% interval lies 1.96 standard errors out, and further by an allowance for one "
    "more large difference on that side, which a skewed quantity often has.",
    "The intervals allow for chance in sampling. They take the plots to lie at random within "
    "their strata, and their measurements to be right.",
)


def quantity_findings(assessed: AssessedQuantity) -> Iterator[str]:
    """For the log."""
    whole, written = assessed.areas[0], assessed.quantity.written
    yield f"RMSE: {written(assessed.rmse)}. {_bias(assessed)}"
    mean, interval = _with_interval(whole.mean)
    yield (
        f"Mean: {mean} {assessed.quantity.unit}".rstrip()
        + f" (95% interval {interval}); {written(whole.mapped_mean)} on the map."
    )
    total, interval = _with_interval(whole.total)
    yield f"Total: {total} {_total_unit(assessed)} (95% interval {interval})."


def quantity_report(assessed: AssessedQuantity, preview: Preview, map_name: str, title: str) -> str:
    from .figures.canvas import chart  # it loads matplotlib
    from .sheet import UNIT_NAMES, amounts, sheet

    sample, quantity, (whole, *zones) = assessed.sample, assessed.quantity, assessed.areas
    (mean, of_mean), (total, of_total) = _with_interval(whole.mean), _with_interval(whole.total)
    [area] = amounts([whole.area], assessed.unit)
    estimates = page.section(
        "Mean and total",
        page.lead(
            f"{mean} {quantity.unit}".rstrip(),
            f"is the mean over {area} {UNIT_NAMES[assessed.unit]} (95% interval {of_mean}).",
        ),
        f"The total is {total} {_total_unit(assessed)} (95% interval {of_total}).",
        page.small(
            f"The map's own mean is {quantity.written(whole.mapped_mean)}. The estimates correct "
            "it for the errors that the plots show."
        ),
    )
    accuracy = page.section(
        "Accuracy",
        page.lead(
            f"± {quantity.written(assessed.rmse)}",
            "is the typical error of a pixel (root mean square).",
        ),
        _bias(assessed),
        page.small(f"Source: {whole.points:,} plots of “{sample.name}”."),
    )
    notes = page.section("About the sample", *sample.notes) if sample.notes else ""
    plots = chart(
        "Each plot's mapped value against its measurement.",
        sample.truth[sample.on_map],
        sample.mapped[sample.on_map],
        (f"measured {quantity.unit}", f"mapped {quantity.unit}"),
        scatter=True,
    )
    ramp = Ramp(VIRIDIS, *quantity.span("mean"), quantity.unit)
    return page.page(
        title or f"Mean, total and accuracy of {quantity.noun}",
        sheet(preview, ramp, estimates, accuracy, notes, name=map_name),
        _by_zone(assessed, zones) if zones else "",
        page.section("The plots", page.gallery([plots], wide=True)),
        strata_section(sample),
        page.section("Method", sample.summary, *_METHOD),
    )


def _by_zone(assessed: AssessedQuantity, zones: list[AssessedArea]) -> Html:
    rows = [
        (
            zone.name or "",
            f"{zone.points:,}" + (f" (needs {zone.lacking} more)" if zone.lacking else ""),
            *_with_interval(zone.mean),
            *_with_interval(zone.total),
        )
        for zone in zones[:MOST_ZONES_SHOWN]
    ]
    mean, total = f"Mean {assessed.quantity.unit}", f"Total, in {_total_unit(assessed)}"
    return page.section(
        "By zone",
        "Each zone's mapped mean is corrected by the errors at its own plots. The totals of zones "
        "that share out the map add up to the whole.",
        page.table(("Zone", "Plots", mean, "95% interval", total, "95% interval"), rows),
        "The table of the assessment has the other zones." if len(zones) > MOST_ZONES_SHOWN else "",
    )


def _with_interval(estimate: Estimate) -> tuple[str, str]:
    return with_interval(estimate.value, estimate.low, estimate.high)


def _bias(assessed: AssessedQuantity) -> str:
    side = "high" if assessed.bias > 0 else "low"
    size = assessed.quantity.written(abs(assessed.bias))
    whole = assessed.areas[0]
    is_within = whole.mean.low <= whole.mapped_mean <= whole.mean.high
    by_chance = ", which may be chance" if is_within else ""
    return f"On average the map is {size} too {side} at the plots{by_chance}."


def _total_unit(assessed: AssessedQuantity) -> str:
    """Mg/ha times hectares is Mg."""
    own, per_area = assessed.quantity.unit, f"/{assessed.unit}"
    if own.replace(" ", "").endswith(per_area):
        return own.rpartition("/")[0].strip()
    return f"{own or 'units'} × {assessed.unit}"
