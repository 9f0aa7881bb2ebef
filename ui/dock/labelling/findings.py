"""An assessment's main figures, as rich text for the tab."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ....uq_core.report.page import Html, join, tag
from ....uq_core.wording import percent, short_number


def findings(results: Mapping[str, Any], classes: Iterable[Mapping[str, Any]]) -> str:
    """From the algorithm's results, and the rows of its table."""
    rows = [
        _row(
            "td",
            str(one["name"]),
            _hectares(one["estimated_ha"]),
            f"{_hectares(one['low_ha'])} to {_hectares(one['high_ha'])}",
        )
        for one in classes
        if isinstance(one.get("estimated_ha"), float)
    ]
    table = tag("table", _row("th", "Class", "Hectares", "95% interval"), *rows, width="100%")
    value, low, high = (percent(results[f"OVERALL_ACCURACY{end}"]) for end in ("", "_LOW", "_HIGH"))
    overall = tag("p", "Overall accuracy: ", tag("b", value), f" ({low} to {high})")
    return join(overall, table if rows else "")


def _hectares(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else short_number(value)


def _row(kind: str, name: str, *numbers: str) -> Html:
    cells = (tag(kind, number, align="right") for number in numbers)
    return tag("tr", tag(kind, name, align="left"), *cells)
