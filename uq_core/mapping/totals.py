"""Pixels and their true area, added up by class, zone or any other key as the windows pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Array, joined

# Keys within this span are counted in a table, which is faster than sorting them.
_TABLE_SPAN = 2**18
_FEWEST_TO_MERGE = 10_000


class Totals:
    """The sums "pixels" and "area" in each cell of a table, and the area-weighted sums of values.

    Only the cells that are used take memory, so the table may be of zones by classes.
    """

    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self._parts: list[dict[str, Array]] = []
        self._unmerged = 0

    def add(self, keys: Sequence[Array], area: Array, **values: Array) -> None:
        """Count n pixels: their (n,) indices along each axis, (n,) areas and (n,) values."""
        weighted = {name: area * one for name, one in values.items()}
        self.add_sums(keys, {"area": area, **weighted})

    def add_sums(self, keys: Sequence[Array], sums: Mapping[str, Array]) -> None:
        """Add what `cells` of other totals gave. Without "pixels", each entry is one."""
        if not len(keys[0]):
            return
        cells = keys[0].astype(np.int64)
        for key, length in zip(keys[1:], self.shape[1:]):
            cells *= length
            cells += key
        self._parts.append(_sums_by_cell(cells, sums))
        self._unmerged += len(self._parts[-1]["cells"])
        if self._unmerged > max(_FEWEST_TO_MERGE, len(self._parts[0]["cells"])):
            self._merge()

    def cells(self) -> tuple[tuple[Array, ...], dict[str, Array]]:
        """The cells that are used, in rising order: their indices along each axis, and sums."""
        self._merge()
        none = np.zeros(0, np.int64)
        sums = dict(
            self._parts[0] if self._parts else {"cells": none, "pixels": none, "area": none}
        )
        return np.unravel_index(sums.pop("cells"), self.shape), sums

    def __getitem__(self, name: str) -> Array:
        """One of the sums as a whole table."""
        keys, sums = self.cells()
        table = np.zeros(self.shape, np.int64 if name == "pixels" else float)
        if self._parts:
            table[keys] = sums[name]
        return table

    def at(self, keys: Sequence[Array], name: str = "area") -> Array:
        """One of the sums in these cells."""
        self._merge()
        if not self._parts:
            return np.zeros(len(keys[0]))
        cells, wanted = self._parts[0]["cells"], np.ravel_multi_index(keys, self.shape)
        places = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
        return np.where(cells[places] == wanted, self._parts[0][name][places], 0)

    def mean(self, name: str) -> float:
        """Of a value over the whole area; of a true or false one, its share."""
        return float(self[name].sum() / (self["area"].sum() or 1))

    def _merge(self) -> None:
        if len(self._parts) > 1:
            sums = joined(self._parts)
            self._parts = [_sums_by_cell(sums.pop("cells"), sums)]
        self._unmerged = 0


def _sums_by_cell(cells: Array, amounts: Mapping[str, Array]) -> dict[str, Array]:
    lowest, highest = cells.min(), cells.max()
    if highest - lowest < _TABLE_SPAN:
        distinct, places = np.arange(lowest, highest + 1), cells - lowest
    else:
        distinct, places = np.unique(cells, return_inverse=True)
    entries = np.bincount(places)
    used = np.flatnonzero(entries)
    sums = {name: np.bincount(places, one)[used] for name, one in amounts.items()}
    pixels = sums.get("pixels", entries[used]).astype(np.int64)
    return {**sums, "cells": distinct[used], "pixels": pixels}
