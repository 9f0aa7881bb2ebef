"""The area of each class, or the mean of a quantity, in a whole map or in each zone."""

from __future__ import annotations

from ..analysis.vector_styles import parcel_style
from ..analysis.zones import Zones, ZonesLike, ZoneTables, ZoneTotals, read_zones, whole_map_table
from ..errors import require
from ..raster.spec import RasterLike
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.outcome import Layer, Outcome
from ..results.workspace import running
from ..runtime.progress import Progress
from ..runtime.workers import Runtime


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
            outcome = _in_zones(used, Zones(read_zones(zones, zone_field), used.grid), measuring)
        if used.model and used.model.caveat:
            job.progress.warn(used.model.caveat)
        column = list(outcome["TABLE"].columns).index(f"area_{unit}")
        total = sum(row[column] or 0 for row in outcome["TABLE"].rows)
        job.progress.info(f"Total area: {total:,.4f} {unit}.")
        measuring.advance(1)
        return outcome


def _in_zones(used: Map, zones: Zones, progress: Progress) -> Outcome:
    found = used.with_doubt_if_found(lambda one: ZoneTotals(one, zones, progress, with_doubt=True))
    tables = ZoneTables(found)
    require(
        tables.area.any(),
        f"No valid pixel of “{used.label}” lies in the zones. The first is {tables.notes[0]}.",
    )
    for warning in tables.warnings():
        progress.warn(warning)
    parcels = tables.parcels()
    layer = Layer(f"Parcels · {used.label}", parcel_style(used.subject, parcels))
    return Outcome({"TABLE": tables.table(), "PARCELS": parcels}, used.model, {"PARCELS": layer})
