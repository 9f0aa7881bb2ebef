"""What a class raster and its layer say of its codes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from osgeo import gdal

from ..raster.files import RasterFile
from ..raster.spec import LegendEntry
from .attributes import tidy

_NODATA = re.compile(r"no[ _-]?data", re.IGNORECASE)
_NO_CLASS = re.compile(
    r"(un|non?|not)[ _-]?(classified|labell?ed|assigned|defined|mapped|known|class|label)"
    r"|masked( pixels)?|null|ignored?|void"
    r"|nicht klassifiziert|unklassifiziert|non class\w+|(sin|no|não) clas+ifica\w+",
    re.IGNORECASE,
)
# Few formats store what a column is for, so its title has to tell. The likeliest comes first.
_COLUMNS = {
    gdal.GFU_MinMax: ("value|code|id",),
    gdal.GFU_Name: (r"class[ _]?names?", r".*(name|label|desc).*", ".*"),
    gdal.GFU_Red: ("red|r",),
    gdal.GFU_Green: ("green|g",),
    gdal.GFU_Blue: ("blue|b",),
}
# A longer table lists segments, not classes.
_MOST_ROWS = 2**16


@dataclass(frozen=True)
class DeclaredClasses:
    """Names and "#rrggbb" colours of the codes that have one, whether or not a pixel holds them.

    `unlabelled` are the codes that are no class, such as a 0 called Unclassified.
    """

    names: dict[int, str]
    colours: dict[int, str]
    unlabelled: frozenset[int]


def declared_classes(file: RasterFile, band: int = 1) -> DeclaredClasses:
    """From the layer's legend, else the attribute table, else category names and colour table."""
    handle = file.dataset.GetRasterBand(band)
    names, colours = {}, {}
    for entry in (*_own_entries(handle), *_table_entries(handle), *file.raster.legend):
        code = int(str(entry.value))
        if (name := tidy(entry.name)) not in ("", str(code)):
            names[code] = name
        if entry.colour:
            colours[code] = entry.colour
    unlabelled = frozenset(
        code
        for code, name in names.items()
        if _NODATA.fullmatch(name) or (code == 0 and _NO_CLASS.fullmatch(name))
    )
    return DeclaredClasses(
        {code: name for code, name in names.items() if code not in unlabelled}, colours, unlabelled
    )


def _own_entries(band: gdal.Band) -> Iterator[LegendEntry]:
    for code, name in enumerate(band.GetCategoryNames() or ()):
        yield LegendEntry(code, name)
    table = band.GetColorTable()
    colours = [table.GetColorEntry(code)[:3] for code in range(table.GetCount() if table else 0)]
    is_grey_ramp = all(colour == (code,) * 3 for code, colour in enumerate(colours))
    for code, colour in enumerate(() if is_grey_ramp else colours):
        yield LegendEntry(code, colour=f"#{bytes(colour).hex()}")


def _table_entries(band: gdal.Band) -> Iterator[LegendEntry]:
    table = band.GetDefaultRAT()
    if table is None or table.GetRowCount() > _MOST_ROWS:
        return
    value, name, *channels = (_column(table, usage) for usage in _COLUMNS)
    if value is None and table.GetColOfUsage(gdal.GFU_Min) >= 0:
        return  # Its rows are ranges of a quantity.
    rows = range(table.GetRowCount())
    levels = [
        [table.GetValueAsDouble(row, one) for one in channels if one is not None] for row in rows
    ]
    # Colours run to 1 in some programs and to 255 in others.
    scale = 255 if all(level <= 1 for row in levels for level in row) else 1
    for row in rows:
        colour = bytes(min(max(round(level * scale), 0), 255) for level in levels[row])
        yield LegendEntry(
            row if value is None else table.GetValueAsInt(row, value),
            "" if name is None else table.GetValueAsString(row, name),
            f"#{colour.hex()}" if len(colour) == 3 else "",
        )


def _column(table: gdal.RasterAttributeTable, usage: int) -> int | None:
    """The column that is marked for a use, or else the likeliest of its type."""
    columns = [
        column
        for column in range(table.GetColumnCount())
        if (table.GetTypeOfCol(column) == gdal.GFT_String) == (usage == gdal.GFU_Name)
    ]
    marked = [column for column in columns if table.GetUsageOfCol(column) == usage]
    titled = [
        column
        for title in _COLUMNS[usage]
        for column in columns
        if re.fullmatch(title, tidy(table.GetNameOfCol(column)), re.IGNORECASE)
    ]
    return next(iter(marked + titled), None)
