"""A VRT of results: one result if a single model made all its tiles."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from ..errors import PixelUQError
from ..mapping.census import Census, is_class_map
from ..model.subject import Legend, Subject
from ..raster.files import RasterFile
from ..raster.grid import Grid, needs_reprojection
from ..raster.spec import Overrides, Raster
from ..raster.windows import Window
from .codec import digest
from .formats.model import MODEL_FORMAT
from .result import NotAResult, Result, Tile

# A VRT with one of these computes its values, so its tiles' names may not fit them.
_COMPUTED = re.compile("<(LUT|ScaleRatio|ScaleOffset|Exponent|PixelFunctionType|Kernel)>")
_MOST_NESTED = 4
# Of a pixel. Coordinates are rounded as a VRT is written.
_MOST_SHIFT = 0.01


class PlainTiles(NotAResult):
    """Tiles whose legends agree, but that differ in model or do not lie on the VRT's grid."""

    def __init__(self, message: str, legend: Legend | None) -> None:
        super().__init__(message)
        self.legend = legend


class UnlikeTiles(PixelUQError):
    """Tiles in which one code means different things."""


class Mosaic(Result):
    """Its model and output are those of its first tile. Where tiles overlap, the last one shows."""

    def __init__(self, raster: Raster, grid: Grid, tiles: list[Tile]) -> None:
        first = tiles[0].result
        self.raster, self.label = replace(raster, overrides=Overrides()), raster.label
        self.grid, self._tiles = grid, tiles
        self._metadata, self.model = first._metadata, first.model
        run = digest(" ".join(tile.result.locator.run for tile in tiles))[:16]
        self.locator = replace(first.locator, run=run, checksum="", census=self._census())

    @property
    def tiles(self) -> list[Tile]:
        return self._tiles

    def _census(self) -> Census | None:
        """The sum of the tiles'. Only a class map's codes can show that it is the whole's."""
        each = [census for tile in self.tiles if (census := tile.result.locator.census)]
        if len(each) < len(self.tiles) or not is_class_map(self.tiles[0].result.output):
            return None
        pixels, area = zip(*((one.pixels, one.area) for one in each))
        return Census(np.sum(pixels, axis=0), np.sum(area, axis=0))


def open_result(raster: Raster) -> Result:
    """A result, or a `Mosaic` of results."""
    try:
        return Result(raster)
    except NotAResult:
        with closing(RasterFile(raster)) as file:
            grid, bands, results = file.grid, file.count, list(_results_in(file))
        if not results or bands != len(results[0].output.bands(results[0].model)):
            raise
    label, first = raster.label, results[0]
    for other in results:
        if other.locator.output != first.locator.output:
            raise UnlikeTiles(
                f"“{label}” joins different outputs: “{first.label}” and “{other.label}”. Build a "
                "VRT of each output by itself."
            )
    places = [_place_of(result.grid, grid) for result in results]
    if len({_identity(result) for result in results}) > 1:
        cause = "were made by different models"
        subject = _common_subject(label, results)
    elif None in places:
        cause, subject = "are resampled in it", first.model.subject
    else:
        return Mosaic(raster, grid, [Tile(*one) for one in zip(results, filter(None, places))])
    raise PlainTiles(
        f"The tiles of “{label}” {cause}, so it is a plain map, with no confidence.",
        subject if isinstance(subject, Legend) and is_class_map(first.output) else None,
    )


def _results_in(file: RasterFile, depth: int = 0) -> Iterator[Result]:
    """The files of a VRT in the order in which they are drawn. NotAResult if one is none."""
    if file.dataset.GetDriver().ShortName != "VRT" or depth > _MOST_NESTED:
        return
    if _COMPUTED.search("".join(file.dataset.GetMetadata("xml:VRT") or ())):
        raise NotAResult(f"“{file.label}” is not a PixelUQ result: it computes its values.")
    own, *others = map(os.fsdecode, file.dataset.GetFileList() or [""])
    for path in others:
        if path.startswith(f"{own}."):  # its overviews and statistics
            continue
        if not os.path.isfile(path):
            raise NotAResult(f"“{file.label}” is not a PixelUQ result: it has a tile that is none.")
        if path.lower().endswith(".vrt"):
            with closing(RasterFile(Raster(path))) as inner:
                yield from _results_in(inner, depth + 1)
        else:
            yield Result(Raster(path))


def _place_of(tile: Grid, grid: Grid) -> Window | None:
    """None unless its pixels are the grid's."""
    if not (tile.affine and grid.affine) or needs_reprojection(tile.crs, grid.crs):
        return None
    corners = tile.bounds.lattice(2)
    shifts = grid.to_pixel(tile.to_map(corners)) - corners
    column, row = np.rint(shifts[0]).astype(int).tolist()
    is_aligned = np.allclose(shifts, (column, row), 0, _MOST_SHIFT)
    return tile.bounds.moved(column, row) if is_aligned else None


def _identity(result: Result) -> str:
    """The same for a fit and for every scene that it was applied to."""
    model = result.model
    return MODEL_FORMAT.digest_of(
        (model.predictor.ensemble, model.predictor.classes, model.subject)
    )


def _common_subject(label: str, results: list[Result]) -> Subject:
    """One legend for the named classes of several models, or their one quantity."""
    first = results[0]
    entries: dict[int, tuple[str, str]] = {}
    for result in results:
        subject = result.model.subject
        if isinstance(subject, Legend):
            for code, name, colour in zip(subject.codes, subject.names, subject.colours):
                entries.setdefault(code, (name, colour))
            names = [name for name, _ in entries.values()]
            agree = subject.named and len(set(names)) == len(names)
            agree &= subject.names == tuple(entries[code][0] for code in subject.codes)
        else:
            agree = subject.noun == first.model.subject.noun
        if not agree:
            raise UnlikeTiles(
                f"The tiles of “{label}” were made by different models, and the values of "
                f"“{result.label}” do not mean what the others' do. Fit one model, and map every "
                "tile with Apply a model to another image."
            )
    if not entries:
        return first.model.subject
    labels, colours = zip(*entries.values())
    return Legend(tuple(entries), labels, colours, named=True)
