"""Vector features as plain values. Needs no GDAL."""

from __future__ import annotations

from dataclasses import dataclass

from ..spec import LegendEntry, Raster


@dataclass(frozen=True)
class Shapes:
    """Vector features: WKB geometries, their CRS (empty for the image's) and one value each.

    Attributes:
        field: what the values are called.
        path: their file, if any, which no output may replace.
        legend: the names and colours that the layer gives to values.
        columns: (name, one value for each feature) of every field.
        placed_by: in words, the columns that gave a table its geometry.
    """

    geometries: tuple[bytes, ...]
    crs: str = ""
    values: tuple[object, ...] = ()
    name: str = "polygons"
    field: str = ""
    path: str = ""
    legend: tuple[LegendEntry, ...] = ()
    columns: tuple[tuple[str, tuple[object, ...]], ...] = ()
    placed_by: str = ""

    @property
    def label(self) -> str:
        """How messages and results refer to it: no folder, no credential."""
        return Raster("", self.name).label

    def column(self, name: str) -> tuple[object, ...] | None:
        """The values of a field, whatever its name's case and spaces; None if there is none."""
        return next((held for own, held in self.columns if _plain(own) == _plain(name)), None)


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())
