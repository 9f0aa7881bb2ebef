"""A map's accuracy, and its true areas or total, from a labelled random sample."""

from __future__ import annotations

from functools import partial

from ..analysis.assessed import Assessed, assessed_classes
from ..analysis.assessed_quantity import AssessedQuantity, assessed_quantity, holds_amounts
from ..analysis.class_profiles import photos_of
from ..analysis.sample import SampleLike, place_points
from ..analysis.zones import ZonesLike, read_zones
from ..labels.sample_fields import REFERENCE
from ..mapping.report_data import Preview
from ..raster.spec import RasterLike
from ..report.assessed_quantity import quantity_findings, quantity_report
from ..report.assessment import assessment_report, findings
from ..results.finding import Whereabouts
from ..results.open_map import open_map
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime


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
    zones = None if zones is None else read_zones(zones, zone_field)
    with running(runtime, outputs or {}, (), ["REPORT"]) as job:
        job.staging.protect([zones.path] if zones else [])
        report = job.staging.targets.get("REPORT")
        counting, placing, assessing = job.progress.split(4, 1, 8)
        used = open_map(job, map, whereabouts, counting, band=band, continuous=None)
        points = place_points(used, sample, field, placing)
        if holds_amounts(used, points):
            used = open_map(job, map, whereabouts, counting, band=band, continuous=True)
            points = place_points(used, sample, field, placing)
        preview = Preview(used.grid, used.model) if report else None
        if preview and used.result:
            preview.photos = photos_of(used.result, whereabouts)
        assessed: Assessed | AssessedQuantity
        if used.subject.continuous:
            assessed = assessed_quantity(used, points, strata, zones, preview, assessing)
            lines, render = quantity_findings(assessed), partial(quantity_report, assessed)
        else:
            assessed = assessed_classes(used, points, strata, zones, preview, assessing)
            lines, render = findings(assessed), partial(assessment_report, assessed)
        if report and preview:
            job.staging.write_text(report, render(preview, used.label, title))
        assessed.sample.describe(job.progress)
        for line in lines:
            job.progress.info(line)
        assessing.advance(1)
        return Outcome({**job.staging.commit(), **assessed.outputs()})
