"""A map's accuracy, and its true areas or total, from a labelled random sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..analysis.assessed import Assessed, assessed_zones
from ..analysis.assessed_quantity import assessed_quantity, holds_amounts
from ..analysis.class_profiles import photos_of
from ..analysis.districts import districts_of
from ..analysis.sample import SampleLike, place_points, read_sample
from ..analysis.zones import ZonesLike, read_zones
from ..labels.sample_fields import REFERENCE
from ..mapping.preview import Preview
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..report.assessed_quantity import quantity_findings, quantity_report
from ..report.assessment import assessment_report, findings
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.estimates import assessment_of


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
        report = job.staging.targets.get("REPORT")
        counting, rest = job.progress.split(1, 2)
        placing, zoning, drawing = rest.split(1, 0 if zones is None else 2, 2 if report else 0)
        used = open_map(job, map, whereabouts, counting, band=band, continuous=None)
        if holds_amounts(used, sample, field, counting):
            used = open_map(job, map, whereabouts, counting, band=band, continuous=True)
        preview = _preview(used, whereabouts) if report else None
        if used.subject.continuous:
            return _assess_quantity(used, sample, field, strata, zones, preview, title, rest)
        points = read_sample(job, used, sample, field, strata, placing)
        count = len(points.legend.codes)
        area = used.census(placing, by_doubt=False).area.sum(axis=1)
        assessed = Assessed(
            points.legend,
            np.bincount(points.of_map, area, count),
            used.areas.unit,
            assessment_of(points.design, points.mapped, points.truth, count),
        )
        if zones is not None:
            districts = districts_of(
                used, zones, points.pixels, points.mapped >= 0, points.design, zoning
            )
            assessed = replace(assessed, zones=assessed_zones(districts, points, assessed.mapped))
            points = replace(points, notes=[*points.notes, *districts.notes])
        if report and preview:
            for block, _, measures, _ in used.answers(drawing.begin("Reporting")):
                preview.add(block, points.of_map[measures["category"]])
            page = assessment_report(assessed, points, preview, used.label, title)
            job.staging.write_text(report, page)
        job.progress.info(points.summary)
        for note in points.notes:
            job.progress.warn(note)
        for line in findings(assessed, points):
            job.progress.info(line)
        drawing.advance(1)
        overall = assessed.assessment.overall
        return Outcome(
            {
                **job.staging.commit(),
                "TABLE": assessed.table(),
                "MATRIX": assessed.matrix(),
                "OVERALL_ACCURACY": overall.value,
                "OVERALL_ACCURACY_LOW": overall.low,
                "OVERALL_ACCURACY_HIGH": overall.high,
            }
        )


def _assess_quantity(
    used: Map,
    sample: SampleLike,
    field: str,
    strata: RasterLike | None,
    zones: Shapes | None,
    preview: Preview | None,
    title: str,
    progress: Progress,
) -> Outcome:
    staging, (placing, estimating) = used.job.staging, progress.split(1, 4)
    points = place_points(used, sample, field, placing)
    assessed = assessed_quantity(used, points, strata, zones, preview, estimating)
    if preview:
        page = quantity_report(assessed, preview, used.label, title)
        staging.write_text(staging.targets["REPORT"], page)
    progress.info(assessed.summary)
    for note in assessed.notes:
        progress.warn(note)
    for line in quantity_findings(assessed):
        progress.info(line)
    progress.advance(1)
    values = {"TABLE": assessed.table(), "RMSE": assessed.rmse, "BIAS": assessed.bias}
    return Outcome({**staging.commit(), **values})


def _preview(used: Map, whereabouts: Whereabouts) -> Preview:
    preview = Preview(used.grid, used.model)
    preview.photos = photos_of(used.result, whereabouts) if used.result else []
    return preview
