"""A result, opened again: one raster that carries its model, or a VRT of one model's tiles."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..labels.declared import declared_classes
from ..mapping.outputs import Output, outputs_of
from ..mapping.totals import Census
from ..model.model import APPLIED, Model
from ..model.subject import Legend, Subject
from ..raster.errors import attempt
from ..raster.files import RasterFile
from ..raster.grid import Grid, needs_reprojection
from ..raster.spec import Overrides, Raster
from ..raster.windows import Window
from ..raster.writer import DOMAIN
from ..runtime.staging import MODEL_SIDECAR
from .codec import decode_array, digest
from .locator import LOCATOR_FORMAT
from .model_format import MODEL_FORMAT, read_model_text

# A VRT with one of these computes its values, so its tiles' names may not fit them.
_COMPUTED = re.compile("<(LUT|ScaleRatio|ScaleOffset|Exponent|PixelFunctionType|Kernel)>")
_MOST_NESTED = 4
# Of a pixel. Coordinates are rounded as a VRT is written.
_MOST_SHIFT = 0.01


class NotAResult(PixelUQError):
    """The raster carries no model."""


class PlainTiles(NotAResult):
    """Tiles whose legends agree, but that differ in model or do not lie on the VRT's grid."""

    def __init__(self, message: str, legend: Legend | None) -> None:
        super().__init__(message)
        self.legend = legend


class UnlikeTiles(PixelUQError):
    """Tiles in which one code means different things."""


class Tile(NamedTuple):
    """A result, and where it lies on the grid of a mosaic."""

    result: Result
    window: Window

    def has_values_at(self, pixels: Array) -> Array:
        """(n,) for (n, 2) columns and rows of the mosaic."""
        own = pixels - self.window[:2]
        found = ((own >= 0) & (own < self.window[2:])).all(axis=1)
        if found.any():
            with closing(RasterFile(self.result.raster)) as file:
                places = (Window(column, row, 1, 1) for column, row in own[found].tolist())
                found[found] = [np.isfinite(file.read([1], place)).all() for place in places]
        return found


class Result:
    """Holds no file open."""

    _tiles: list[Tile] | None = None

    def __init__(self, raster: Raster) -> None:
        self.raster = replace(raster, overrides=Overrides())
        self.label = raster.label
        with closing(RasterFile(self.raster)) as file:
            self.grid, self._metadata = file.grid, file.dataset.GetMetadata(DOMAIN) or {}
        if "LOCATOR" not in self._metadata:
            raise NotAResult(
                f"“{self.label}” is not a PixelUQ result, or is a copy that lost its model "
                "(Save As, Translate and Warp drop it). Choose a raster that PixelUQ wrote."
            )
        self.locator = LOCATOR_FORMAT.loads(self._metadata["LOCATOR"], self.label)
        require(
            self.locator.fingerprint.fits(self.grid.bounds, len(self.locator.sources)),
            f"“{self.label}” has been cut or resampled since PixelUQ wrote it. Use the original.",
        )

    @property
    def tiles(self) -> list[Tile]:
        """Itself, unless it is a mosaic. Kept, the list would hold its model in a cycle."""
        return self._tiles or [Tile(self, self.grid.bounds)]

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return Path(os.path.abspath(self.raster.path)).parent

    @lazy
    def model(self) -> Model:
        model = MODEL_FORMAT.loads(text := self._model_text(), self.label)
        bands = [
            sum(len(link.bands) for link in links[: len(links) - source.mask_files])
            for links, source in zip(self.locator.sources, model.sources)
        ]
        require(
            digest(text) == self.locator.model_digest
            and len(self.locator.sources) == len(model.sources)
            and bands == [len(source.bands) for source in model.sources],
            f"The model found for “{self.label}” is not the one that made it. Run it again.",
        )
        return model

    @property
    def label_hashes(self) -> Array | None:
        """Format 2's hashes of its labels. They stay out of the model, so none is passed on."""
        if self.model.label_sets:
            hashes = json.loads(self._model_text())["content"].get("label_marks")
            with suppress(PixelUQError, TypeError, ValueError, LookupError):
                return decode_array(hashes)
        return None

    @property
    def output(self) -> Output:
        """Which of its model's rasters this is."""
        offered = outputs_of(self.model)
        require(self.locator.output in offered, f"“{self.label}” is no output of its own model.")
        return offered[self.locator.output]

    def current_legend(self, raster: Raster) -> Legend:
        """The legend, with the names and colours that a class map's layer, `raster`, has now."""
        legend = self.model.legend
        if not self.output.is_class_map:
            return legend
        with closing(RasterFile(raster)) as file:
            declared = declared_classes(file)
        names = tuple(map(declared.names.get, legend.codes, legend.names))
        colours = tuple(map(declared.colours.get, legend.codes, legend.colours))
        return replace(legend, names=names, colours=colours)

    def _model_text(self) -> str | bytes:
        text, beside = self._metadata.get("MODEL"), Path(self.raster.path + MODEL_SIDECAR)
        require(
            text or beside.is_file(),
            f"“{self.label}” needs its model file “{beside.name}” beside it. Copy both together. "
            "If that was withheld, the raster is a plain map, to measure, sample and assess.",
        )
        return text or read_model_text(beside)


class Mosaic(Result):
    """A VRT of tiles, with the first one's model and output. Where they overlap, the last shows."""

    def __init__(self, raster: Raster, grid: Grid, tiles: list[Tile]) -> None:
        first = tiles[0].result
        self.raster, self.label = replace(raster, overrides=Overrides()), raster.label
        self.grid, self._tiles = grid, tiles
        self._metadata, self.model = first._metadata, first.model
        if any(tile.result.model.is_applied for tile in tiles):
            self.model = replace(first.model, unchecked=APPLIED)
        locators, census = [tile.result.locator for tile in tiles], None
        # Only a class map's codes can show that the sum of the tiles' censuses is the whole's.
        each = [(one.census.pixels, one.census.area) for one in locators if one.census]
        if len(each) == len(tiles) and first.output.is_class_map:
            census = Census(*(np.sum(part, axis=0) for part in zip(*each)))
        run = digest(" ".join(one.run for one in locators))[:16]
        self.locator = replace(first.locator, run=run, checksum="", census=census)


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
    if len({_identity(result.model) for result in results}) > 1:
        cause, subject = "were made by different models", _common_subject(label, results)
    elif None in places:
        cause, subject = "are resampled in it", first.model.subject
    else:
        return Mosaic(raster, grid, [Tile(*one) for one in zip(results, filter(None, places))])
    raise PlainTiles(
        f"The tiles of “{label}” {cause}, so it is a plain map, with no confidence.",
        subject if isinstance(subject, Legend) and first.output.is_class_map else None,
    )


def write_mosaic(path: str, tiles: Sequence[Raster]) -> None:
    """A VRT of results. GDAL would leave out a tile that does not fit, so that is refused."""
    first, *others = map(Result, tiles)
    for other in others:
        require(
            _place_of(other.grid, first.grid),
            f"“{other.label}” and “{first.label}” differ in CRS, pixel size or alignment, so they "
            "make no one map. Bring the images to one grid, and apply the model to those.",
        )
    sources = [tile.path for tile in tiles]
    problem = f"“{os.path.basename(path)}” cannot be written."
    mosaic = attempt(problem, lambda: gdal.BuildVRT(path, sources), opening=True)
    attempt(problem, mosaic.FlushCache)


def _results_in(file: RasterFile, depth: int = 0) -> Iterator[Result]:
    """The files of a VRT in the order in which they are drawn. NotAResult if one is none."""
    if not file.is_virtual or depth > _MOST_NESTED:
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
    """Where a tile lies on a grid; None unless its pixels are the grid's."""
    if not (tile.affine and grid.affine) or needs_reprojection(tile.crs, grid.crs):
        return None
    corners = tile.bounds.lattice(2)
    shifts = grid.to_pixel(tile.to_map(corners)) - corners
    column, row = np.rint(shifts[0]).astype(int).tolist()
    is_aligned = np.allclose(shifts, (column, row), 0, _MOST_SHIFT)
    return tile.bounds.moved(column, row) if is_aligned else None


def _identity(model: Model) -> str:
    """A hash that is equal for a fit and for every scene that it was applied to."""
    fit = model.predictor.ensemble, model.predictor.classes, model.subject
    return MODEL_FORMAT.digest_of(fit)


def _common_subject(label: str, results: list[Result]) -> Subject:
    """One legend for the named classes of several models, or their one quantity."""
    first, names, colours = results[0].model.subject, dict[int, str](), dict[int, str]()
    for result in results:
        subject = result.model.subject
        agree = subject.noun == first.noun
        if isinstance(subject, Legend):
            names = subject.names_by_code | names
            colours = dict(zip(subject.codes, subject.colours)) | colours
            is_same = subject.names_by_code.items() <= names.items()
            agree = subject.named and is_same and len(set(names.values())) == len(names)
        if not agree:
            raise UnlikeTiles(
                f"The tiles of “{label}” were made by different models, and the values of "
                f"“{result.label}” do not mean what the others' do. Fit one model, and map every "
                "tile with Apply a model to another image."
            )
    return Legend.of(names, colours) if names else first
