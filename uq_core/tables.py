"""Tables whose text stays text in a spreadsheet."""

from __future__ import annotations

import csv
import io
import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_KINDS = {frozenset(types): types[-1] for types in ([bool], [int], [float], [int, float])}


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of int, float, str, bool or None. Each may have an (x, y), or a polygon's WKB."""

    columns: Mapping[str, type]
    rows: Sequence[Sequence[object]]
    points: Sequence[tuple[float, float]] | None = None
    crs: str = ""
    polygons: Sequence[bytes] | None = None

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> Table:
        """From (n,) arrays, where NaN and masked cells are empty. Objects stay as they are."""
        kinds, cells = {}, []
        for name, column in columns.items():
            values = column.tolist()
            types = set(map(type, values)) - {type(None)}
            if column.dtype.kind == "f":
                types, values = {float}, [one and cell(one) for one in values]
            if column.dtype.kind in "iu":
                types = {int}
            kinds[name] = _KINDS.get(frozenset(types), str)
            if kinds[name] is str and types - {str}:
                values = [None if one is None else str(one) for one in values]
            cells.append(values)
        return cls(kinds, list(zip(*cells)))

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


def cell(value: float) -> float | None:
    """A number for a table, without the noise of its last digits."""
    return None if math.isnan(value) else float(f"{value:.9g}")


def inert(value: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
