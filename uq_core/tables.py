"""Tables whose text stays text in a spreadsheet."""

from __future__ import annotations

import csv
import io
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of int, float, str, bool or None. Each may have an (x, y), or a polygon's WKB."""

    columns: Mapping[str, type]
    rows: Sequence[Sequence[object]]
    points: Sequence[tuple[float, float]] | None = None
    crs: str = ""
    polygons: Sequence[bytes] | None = None

    def geometries(self) -> Sequence[bytes]:
        """Each row's WKB, if the rows have shapes."""
        return self.polygons or [struct.pack("<BIdd", 1, 1, x, y) for x, y in self.points or ()]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row)) for row in self.rows]

    def to_csv(self) -> str:
        """With a byte-order mark, without which Excel does not read UTF-8."""
        text = io.StringIO()
        csv.writer(text).writerows(map(inert, row) for row in (self.columns, *self.rows))
        return "\ufeff" + text.getvalue()


def inert(value: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
