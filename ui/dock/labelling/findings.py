"""An assessment's main figures, as rich text for the tab."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ....uq_core.report.page import Html, join, tag
from ....uq_core.wording import percent

_DIGITS = 3


def findings(results: Mapping[str, Any], classes: Iterable[Mapping[str, Any]]) -> str:
    """From the algorithm's results, and the rows of its table."""
    measured = [one for one in classes if isinstance(one.get("estimated_ha"), float)]
    largest = max((one["high_ha"] for one in measured), default=0) or 1
    form = f",.{max(0, _DIGITS - 1 - math.floor(math.log10(largest)))}f"
    rows = [
        _row(
            "td",
            str(one["name"]),
            f"{one['estimated_ha']:{form}}",
            f"{one['low_ha']:{form}}–{one['high_ha']:{form}}",
        )
        for one in measured
    ]
    table = tag("table", _row("th", "Class", "Hectares", "95% interval"), *rows, width="100%")
    value, low, high = (percent(results[f"OVERALL_ACCURACY{end}"]) for end in ("", "_LOW", "_HIGH"))
    overall = tag("p", "Overall accuracy: ", tag("b", value), f" ({low}–{high})")
    return join(overall, table if rows else "")


def _row(kind: str, name: str, *numbers: str) -> Html:
    cells = (tag(kind, number, align="right") for number in numbers)
    return tag("tr", tag(kind, name, align="left"), *cells)
