"""Tables whose text stays text in a spreadsheet."""

from __future__ import annotations

import csv
import io
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_DIGITS = 9
_TYPES: dict[str, set[type]] = {"f": {float}, "i": {int}, "u": {int}}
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
        """A table of (n,) arrays, in which NaN and masked cells are empty."""
        kinds, cells = {}, []
        for name, column in columns.items():
            values = (_rounded(column) if column.dtype.kind == "f" else column).tolist()
            types = _TYPES.get(column.dtype.kind) or set(map(type, values)) - {type(None)}
            kinds[name] = _KINDS.get(frozenset(types), str)
            if kinds[name] is str and types - {str}:
                values = [None if one is None else str(one) for one in values]
            cells.append(values)
        return cls(kinds, list(zip(*cells)))

    @classmethod
    def of_rows(cls, names: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
        return cls.of({name: np.array(cells) for name, cells in zip(names, zip(*rows))})

    def geometries(self) -> Sequence[bytes]:
        """Each row's WKB, if the rows have shapes."""
        return self.polygons or [struct.pack("<BIdd", 1, 1, x, y) for x, y in self.points or ()]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row)) for row in self.rows]

    def to_csv(self) -> str:
        """The text of a CSV file. Excel reads UTF-8 only after a byte-order mark."""
        text = io.StringIO()
        csv.writer(text).writerows(map(inert, row) for row in (self.columns, *self.rows))
        return "\ufeff" + text.getvalue()


def _rounded(values: Any) -> Any:
    """The values without the noise of their last digits, masked where they are no number."""
    is_known = np.isfinite(values)
    values = np.where(is_known, values, 0).astype(float)
    scale = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(values) + 1e-99))).clip(0, 22)
    return np.ma.masked_array(np.rint(values * scale) / scale, ~is_known)


def inert(value: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
