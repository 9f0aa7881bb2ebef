"""pixeluq:areas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.parameters.mapping import EXACT
from .. import define, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class Areas(Algorithm):
    ID = "areas"
    TITLE = "Measure areas"
    GROUP = USE
    TAGS = "hectares, zonal, statistics, table, parcels, fields, stands, majority"
    HELP = (
        "Gives the hectares of each class of any class raster, in the whole map or in each zone, "
        "and one class for each parcel. Of a quantity it gives the mean.",
        "Areas are on the ellipsoid, so they are right in any CRS. They are the map's, errors "
        "included. For the true areas, with intervals, see Assess accuracy and areas.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "RESULT",
            "Map",
            "Any map of classes or of a quantity, or any raster of a PixelUQ run.",
            optional=False,
        )
        yield from shared.zones(
            "Parcels, stands or districts. Each gets its own answer. They may overlap."
        )
        yield define.declared(EXACT)
        yield from shared.relocated()
        yield define.table_output("TABLE", "Areas", "Each category's area, and its confident part.")
        yield define.table_output(
            "PARCELS",
            "Parcels",
            "The zones with their own fields, and each one's class, that class's share and mean "
            "probability, the runner-up, and how much of it is mapped. Needs Zones.",
            define.POLYGONS,
            optional=True,
        )

    def plan(self, given: Arguments) -> Plan:
        zones = given.shapes("ZONES", "ZONE_FIELD")
        return partial(
            uq_core.areas,
            given.raster("RESULT"),
            zones,
            given.whereabouts(),
            exact=given.get(EXACT),
        )
