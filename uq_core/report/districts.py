"""An assessment's section on its zones."""

from __future__ import annotations

import math

from ..analysis.assessed import Assessed
from . import page
from .page import Html
from .sheet import UNIT_NAMES, amounts

_MOST_SHOWN = 100


def zones_section(assessed: Assessed) -> Html:
    tables = []
    for zone in assessed.zones[:_MOST_SHOWN]:
        rows = []
        for name, mapped, area in zip(page.swatches(assessed.legend), zone.mapped, zone.areas):
            ends = () if math.isnan(area.low) else (area.low, area.high)
            on_map, value, *interval = amounts((mapped, area.value, *ends), assessed.unit)
            rows.append((name, value, " to ".join(interval) or "–", on_map))
        points = f"{zone.points:,} labelled points."
        if zone.lacking:
            points += f" That is too few for an interval: it needs {zone.lacking} more."
        if zone.mapped.any():
            header = "Class", "Estimated", "95% interval", "Mapped"
            tables += [page.tag("h3", zone.name), page.small(points), page.table(header, rows)]
    return page.section(
        f"Area by zone, in {UNIT_NAMES[assessed.unit]}",
        "Each zone's mapped areas are corrected by the errors at its own points. Zones that share "
        "out the map add up to the whole.",
        *tables,
        "The table of the assessment has the other zones." * (len(assessed.zones) > _MOST_SHOWN),
    )
