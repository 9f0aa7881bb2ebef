"""The jobs that measure finished maps: as they are, or by a labelled random sample."""

from __future__ import annotations

from ..analysis.assessment import AssessedMap
from ..analysis.class_profiles import photos_of
from ..analysis.picking import uncertain_places
from ..analysis.sample import SampleLike, place_points
from ..analysis.sample_check import checked_sample
from ..analysis.sample_labels import has_steps, holds_amounts
from ..analysis.stratified_sample import draw_sample
from ..analysis.transitions import Transitions
from ..analysis.vector_layers import parcel_style, review_layer
from ..analysis.zones import Zones, ZonesLike, ZoneTotals, whole_map_table
from ..errors import require
from ..labels.sample_fields import POINT, REFERENCE
from ..mapping.report_data import Preview
from ..parameters.settings import SEED
from ..parameters.using import COUNT, SPACING, STRATEGY, Strategy
from ..raster.spec import RasterLike
from ..report.assessment import assessment_report, findings, main_figures
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.outcome import Layer, Outcome
from ..results.workspace import running
from ..results.writer import write_plain
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..wording import percent

# So many unnamed whole numbers in a row are an amount, such as per cent cover, and no classes.
_STEPS_OF_A_QUANTITY = 50


def areas(
    result: RasterLike,
    zones: ZonesLike | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    zone_field: str = "",
    exact: bool = False,
) -> Outcome:
    """TABLE: a row for each class in each zone, which `zone_field` names; for a quantity, the mean.

    With zones there is also PARCELS: the zones, each with its own fields and its class or mean.
    """
    with running(runtime, {}) as job:
        counting, measuring = job.progress.split(1, 3)
        used = open_map(job, result, whereabouts, counting, exact=exact, continuous=None)
        unit = used.areas.unit
        if unit == "px":
            job.progress.warn(f"“{used.label}” has no CRS, so areas are in pixels.")
        if zones is None:
            table = used.with_doubt_if_found(lambda one: whole_map_table(one, measuring))
            outcome = Outcome({"TABLE": table}, used.model)
        else:
            outcome = _in_zones(used, Zones(zones, zone_field, used.grid), measuring)
        if used.model and used.model.caveat:
            job.progress.warn(used.model.caveat)
        column = list(outcome["TABLE"].columns).index(f"area_{unit}")
        total = sum(row[column] or 0 for row in outcome["TABLE"].rows)
        job.progress.info(f"Total area: {total:,.4f} {unit}.")
        measuring.advance(1)
        return outcome


def _in_zones(used: Map, zones: Zones, progress: Progress) -> Outcome:
    found = used.with_doubt_if_found(lambda one: ZoneTotals(one, zones, progress, with_doubt=True))
    require(
        found.area.any(),
        f"No valid pixel of “{used.label}” lies in the zones. The first is {found.notes[0]}.",
    )
    progress.warn(*found.warnings())
    parcels = found.parcels()
    layer = Layer(f"Parcels · {used.label}", parcel_style(used.subject, parcels))
    return Outcome({"TABLE": found.table(), "PARCELS": parcels}, used.model, {"PARCELS": layer})


def transitions(
    before: RasterLike,
    after: RasterLike,
    outputs: Destinations,
    change: RasterLike | None = None,
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: a class map named "forest → crop", on the first map's grid. TABLE: the areas.

    Args:
        before, after: any class maps. Their classes are matched by name, or else by code.
        change: a class map that is 1 where nothing changed. There a pixel keeps its first class.
    """
    with running(runtime, outputs, ["OUTPUT"]) as job:
        *opening, measuring, writing = job.progress.split(1, 1, 1, 3, 3)
        first = open_map(job, before, Whereabouts(), opening[0])
        second = open_map(job, after, Whereabouts(), opening[1])
        mask = None if change is None else open_map(job, change, Whereabouts(), opening[2])
        pairs = Transitions(first, second, mask, measuring)
        changed = pairs.area[pairs.start != pairs.end].sum()
        job.progress.info(
            f"Changed class: {changed:,.2f} {pairs.unit}, or {percent(changed / pairs.area.sum())}."
            " That includes both maps' errors: assess a sample for the true areas."
        )
        layers = {}
        if "OUTPUT" in job.staging.targets:
            windows = writing.begin("Writing").through(first.windows())
            codes = ((window, pairs.codes_in(window)) for window in windows)
            qml = write_plain(job, first.grid, pairs.legend(), ["Transition"], codes)
            layers["OUTPUT"] = Layer(f"Transitions · {first.label} → {second.label}", qml)
        writing.advance(1)
        return Outcome({**job.staging.commit(), "TABLE": pairs.table()}, None, layers)


def review_points(
    result: RasterLike,
    count: int = COUNT.default,
    strategy: int = STRATEGY.default,
    spacing: float = SPACING.default,
    seed: int = SEED.default,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    zones: ZonesLike | None = None,
    zone_field: str = "",
    add_to: SampleLike | None = None,
    exact: bool = False,
) -> Outcome:
    """OUTPUT: a table of points, each with an empty `reference`, its measures and band values.

    Args:
        result: a raster of a run or, for a random sample, any raster of classes or a quantity.
        spacing: the least distance between uncertain places, in pixels; 0 suits it to the scene.
        zones: districts that each get enough of a random sample for estimates of their own.
        add_to: a random sample of this map. The points are then further ones in its strata, where
            each of its own stands for most. Append them to it.
    """
    count, strategy = COUNT.checked(count), STRATEGY.checked(strategy)
    spacing, seed = SPACING.checked(spacing), SEED.checked(seed)
    require(
        zones is None or strategy != Strategy.MOST_UNCERTAIN,
        "ZONES spreads a random sample. Set STRATEGY to the sample for accuracy and areas.",
    )
    require(zones is None or add_to is None, "Give ZONES or ADD_TO, not both.")
    with running(runtime, {}) as job:
        counting, picking = job.progress.split(1, 5)
        used = open_map(job, result, whereabouts, counting, exact=exact, continuous=None)
        if has_steps(used, _STEPS_OF_A_QUANTITY):
            used = open_map(job, result, whereabouts, counting, continuous=True)
        earlier = None if add_to is None else place_points(used, add_to, POINT, counting)
        districts = None if zones is None else Zones(zones, zone_field, used.grid, by_name=True)
        if strategy == Strategy.MOST_UNCERTAIN and not earlier:
            pixels, measures = uncertain_places(used, count, spacing, picking)
        else:
            by_doubt = strategy == Strategy.FOR_ASSESSMENT
            pixels, measures = used.with_doubt_if_found(
                lambda one: draw_sample(one, count, by_doubt, seed, districts, earlier, picking)
            )
        if len(pixels) < count:
            job.progress.warn(f"There is room for only {len(pixels):,} of the {count:,} points.")
        table, layer = review_layer(used, pixels, measures, earlier)
        picking.advance(1)
        return Outcome({"OUTPUT": table}, used.model, {"OUTPUT": layer})


def assess(
    map: RasterLike,
    sample: SampleLike,
    outputs: Destinations | None = None,
    strata: RasterLike | None = None,
    runtime: Runtime = Runtime(),
    *,
    field: str = REFERENCE,
    zones: ZonesLike | None = None,
    zone_field: str = "",
    band: int | None = None,
    title: str = "",
    whereabouts: Whereabouts = Whereabouts(),
) -> Outcome:
    """TABLE and MATRIX, OVERALL_ACCURACY with its _LOW and _HIGH, and a REPORT if it has a path.

    For a quantity: TABLE with the mean and the total, RMSE, and BIAS (mapped less measured).

    Args:
        map: any raster of classes or of a quantity.
        sample: random points, each with the name or the code of its class, or its measurement.
        strata: the raster that a sample made elsewhere was drawn from, if that was not the map.
        field: holds the labels, unless `sample` was read with a field.
        zones: districts, named by `zone_field`, that each get rows of their own in TABLE.
        band: the one that holds the map, of a raster that has several.
    """
    with running(runtime, outputs or {}, (), ["REPORT"]) as job:
        counting, placing, checking, assessing = job.progress.split(4, 1, 4, 4)
        used = open_map(job, map, whereabouts, counting, band=band, continuous=None)
        districts = None if zones is None else Zones(zones, zone_field, used.grid, by_name=True)
        job.staging.protect([districts.shapes.path] if districts else [])
        points = place_points(used, sample, field, placing)
        if holds_amounts(points):
            used = open_map(job, map, whereabouts, counting, band=band, continuous=True)
            points = place_points(used, sample, field, placing)
        checked = checked_sample(points, strata, checking)
        report = job.staging.targets.get("REPORT")
        preview = Preview(used.grid, used.model) if report else None
        assessed = AssessedMap(checked, districts, preview, assessing)
        if report and preview:
            preview.photos = photos_of(used.result, whereabouts) if used.result else []
            job.staging.write_text(report, assessment_report(assessed, preview, title))
        checked.describe(job.progress)
        job.progress.info(*findings(assessed))
        assessing.advance(1)
        return Outcome(
            {**job.staging.commit(), **assessed.outputs()}, figures=main_figures(assessed)
        )
