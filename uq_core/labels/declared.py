"""What a class raster and its layer say of its codes, and which codes are no class."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..raster.declared import colour_table
from ..raster.files import RasterFile
from ..raster.fill.markers import MARKERS, far_from
from ..raster.spec import LegendEntry
from .attributes import tidy, whole_number
from .classes import Classes

HOW_TO_DECLARE_ZERO = (
    "Give it the nodata value 0 if 0 is no class, or any unused value if it is one: under Layer "
    "Properties ▸ Transparency, or with gdal_translate -a_nodata."
)
_NODATA = re.compile(r"no[ _-]?data", re.IGNORECASE)
_NO_CLASS = re.compile(
    r"(un|non?|not)[ _-]?(classified|labell?ed|assigned|defined|mapped|known|class|label)"
    r"|masked( pixels)?|null|ignored?|void"
    r"|nicht klassifiziert|unklassifiziert|non class\w+|(sin|no|não) clas+ifica\w+",
    re.IGNORECASE,
)
# Few formats store what a column is for, so its title has to tell. The likeliest comes first.
_TITLES = {
    gdal.GFU_MinMax: ("value|code", r".*(value|code)"),
    gdal.GFU_Name: (r"class[ _]?names?", r".*(name|label|desc).*", ".*"),
    gdal.GFU_Red: ("red|r",),
    gdal.GFU_Green: ("green|g",),
    gdal.GFU_Blue: ("blue|b",),
    gdal.GFU_Alpha: ("alpha|opacity",),
}
_CHANNELS = gdal.GFU_Red, gdal.GFU_Green, gdal.GFU_Blue
# A longer table lists segments, not classes.
_MOST_ROWS = 2**16
_OVERVIEW_SIDE = 512
# A collar takes this much of the raster's border, and leaves most of the rest in one piece.
_COLLAR_BORDER, _ONE_PIECE = 0.6, 0.6
# A class would also occur inside the others. A few holes do not make it one.
_COLLAR_OUTSIDE = 0.95


def declared_classes(file: RasterFile, band: int = 1) -> Classes:
    """A raster's classes: from its layer, else its attribute table, else its names and colours."""
    handle, table = file.dataset.GetRasterBand(band), _AttributeTable(file, band)
    entries = [LegendEntry(*one) for one in enumerate(handle.GetCategoryNames() or ())]
    entries += [
        LegendEntry(code, "", _hex(one[:3])) for code, one in enumerate(colour_table(handle))
    ]
    names, colours = {}, {}
    for entry in (*entries, *table.entries(), *file.raster.legend):
        code = int(str(entry.value))
        if (name := tidy(entry.name)) not in ("", str(code)):
            names[code] = name
        if entry.colour:
            colours[code] = entry.colour
    unlabelled = {
        code
        for code, name in names.items()
        if _NODATA.fullmatch(name) or (code == 0 and _NO_CLASS.fullmatch(name))
    }
    # Fill reaches a corner. That spares most maps the reading of an overview.
    pixels = [] if declares_nodata(file, band) else file.grid.bounds.corners()
    note, corners = "", {file.stored([band], corner).item() for corner in pixels}
    for marker in corners.intersection(MARKERS).difference(names):
        others = np.setdiff1d(file.overview(band, _OVERVIEW_SIDE), [marker])
        if len(others) > 1 and far_from(others, [marker]):
            unlabelled.add(int(marker))
            note = f"The value {marker:.0f} of “{file.label}” is a marker, and is read as nodata."
    name, stored_colours = names.get(0, "").casefold(), handle.GetColorTable()
    is_clear = (
        stored_colours and stored_colours.GetCount() and not stored_colours.GetColorEntry(0)[3]
    )
    reason = "is transparent" if is_clear or table.hides_zero() else name and "is called Background"
    if corners and name in ("", "background") and (reason or 0 in corners):
        codes = file.overview(band, _OVERVIEW_SIDE)
        is_mask = len(np.unique(codes[codes != 0])) < 2
        if not (is_mask or codes.all()) and (reason or _is_collar(codes)):
            unlabelled.add(0)
            note = f"The value 0 of “{file.label}” {reason or 'only surrounds the map'}, so it is "
            note += f"read as nodata. {HOW_TO_DECLARE_ZERO}"
    named = {code: name for code, name in names.items() if code not in unlabelled}
    return Classes(named, colours, unlabelled=frozenset(unlabelled), note=note)


def declares_nodata(file: RasterFile, band: int = 1) -> bool:
    value = file.dataset.GetRasterBand(band).GetNoDataValue()
    return value is not None or bool(file.raster.overrides.nodata_ranges)


def _is_collar(codes: Array) -> bool:
    from scipy import ndimage

    zero = codes == 0
    outside = ~ndimage.binary_fill_holes(~zero, np.ones((3, 3)))
    sides = zero[0], zero[-1], zero[:, 0], zero[:, -1]
    pieces = np.bincount(ndimage.label(~zero)[0].ravel())[1:]
    is_around = (
        all(side.any() for side in sides)
        and np.concatenate(sides).mean() >= _COLLAR_BORDER
        and pieces.max() >= _ONE_PIECE * pieces.sum()
    )
    # A legend of 10, 20, 30 or 11, 21, 41 does not count from 0, however little of it there is.
    is_apart = codes[~zero].min() >= 10
    return bool(outside.sum() >= _COLLAR_OUTSIDE * zero.sum() and (is_around or is_apart))


def _hex(levels: Sequence[float]) -> str:
    return "#" + bytes(min(max(round(level), 0), 255) for level in levels).hex()


class _AttributeTable:
    """A band's raster attribute table. It has no rows if the band has none that lists classes."""

    def __init__(self, file: RasterFile, band: int) -> None:
        self._table = table = file.dataset.GetRasterBand(band).GetDefaultRAT()
        is_usable = table is not None and table.GetRowCount() <= _MOST_ROWS
        rows = range(table.GetRowCount() if is_usable else 0)
        self._cells = [
            [tidy(table.GetValueAsString(row, column)) for row in rows]
            for column in range(table.GetColumnCount() if rows else 0)
        ]
        self._codes = self._codes_of_rows(file, band) if self._cells else []

    def entries(self) -> Iterator[LegendEntry]:
        names = self._column(gdal.GFU_Name)
        channels = [[float(cell) for cell in one] for one in map(self._column, _CHANNELS) if one]
        # Colours run to 1 in some programs and to 255 in others.
        scale = 255 if all(level <= 1 for channel in channels for level in channel) else 1
        for row, code in enumerate(self._codes):
            colour = _hex([one[row] * scale for one in channels]) if len(channels) == 3 else ""
            yield LegendEntry(code, names[row] if names else "", colour)

    def hides_zero(self) -> bool:
        opacity = dict(zip(self._codes, map(float, self._column(gdal.GFU_Alpha))))
        return opacity.get(0) == 0 and any(opacity.values())

    def _codes_of_rows(self, file: RasterFile, band: int) -> list[int]:
        """The column meant for them; else the one that lists the most codes that the band holds."""
        if codes := _as_codes(self._column(gdal.GFU_MinMax)):
            return codes
        if (lowest := self._table.GetColOfUsage(gdal.GFU_Min)) >= 0:
            is_range = self._cells[lowest] != self._cells[self._table.GetColOfUsage(gdal.GFU_Max)]
            return [] if is_range else _as_codes(self._cells[lowest])
        held = np.unique(file.overview(band, _OVERVIEW_SIDE))
        colours = [self._column(usage) for usage in _CHANNELS]
        columns = [_as_codes(cells) for cells in self._cells if cells not in colours]
        # Of equals the last wins, since a table may begin with an ID. Row numbers come last.
        return max(
            [*reversed(columns), list(range(len(self._cells[0])))],
            key=lambda codes: int(np.isin(held[held != 0], codes).sum()),
        )

    def _column(self, usage: int) -> list[str]:
        """The cells of the column that is marked for a use, or else of the likeliest that fits."""
        fitting = [one for one in range(len(self._cells)) if self._fits(one, usage)]
        marked = [one for one in fitting if self._table.GetUsageOfCol(one) == usage]
        titled = [
            one
            for title in _TITLES[usage]
            for one in fitting
            if re.fullmatch(title, tidy(self._table.GetNameOfCol(one)), re.IGNORECASE)
        ]
        return next((self._cells[one] for one in marked + titled), [])

    def _fits(self, column: int, usage: int) -> bool:
        is_text = self._table.GetTypeOfCol(column) == gdal.GFT_String
        if usage == gdal.GFU_MinMax:
            return bool(_as_codes(self._cells[column]))
        if usage == gdal.GFU_Name:
            are_colours = all(cell.startswith("#") for cell in self._cells[column])
            return bool(is_text and not are_colours and not _as_codes(self._cells[column]))
        return not is_text


def _as_codes(cells: list[str]) -> list[int]:
    """The cells as class codes; empty unless they are distinct whole numbers."""
    codes = [code for code in map(whole_number, cells) if code is not None]
    return codes if len(set(codes)) == len(cells) else []
