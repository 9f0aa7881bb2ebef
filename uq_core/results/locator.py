"""What a result raster knows besides its model: what it is, and where it came from."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from ..mapping.totals import Census
from ..raster.spec import Overrides
from ..raster.windows import TILE, Block, Window
from .codec import Format, Record, with_defaults
from .links import Link

_SMALLEST_CELL = 4
_MOST_CELLS = 16_384
# Per pixel, in standard deviations: above rounding in GDAL, far below any change that matters.
_TOLERANCE = 2e-5
# Sums are kept modulo this many tolerances. Whole, they would be a blurred copy of the source.
_PERIOD = 4096


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A coarse checksum of the pixels that a run saw, to tell when a source has changed since.

    For each source and square cell of the grid, it has a weighted sum of the pixels' features.
    """

    cell: int
    sums: Array  # (sources, rows of cells, columns of cells)

    def __post_init__(self) -> None:
        require(self.cell >= 1, "The fingerprint has no cells.")
        require_shape("fingerprints", self.sums, None, None, None)

    @classmethod
    def blank(cls, bounds: Window, sources: int) -> Fingerprint:
        """Cells never straddle a window, since their side divides a tile's."""
        cell = _SMALLEST_CELL
        while cell < TILE and bounds.area > _MOST_CELLS * cell**2:
            cell *= 2
        shape = math.ceil(bounds.height / cell), math.ceil(bounds.width / cell)
        return cls(cell, np.zeros((sources, *shape), np.float32))

    def fits(self, bounds: Window, sources: int) -> bool:
        blank = self.blank(bounds, sources)
        return (blank.cell, blank.sums.shape) == (self.cell, self.sums.shape)

    def cells_around(self, window: Window) -> Window:
        """The smallest window of whole cells that holds this one."""
        rows, columns = self._cells(window)
        cells = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        return Window(*(self.cell * one for one in cells))

    def occupied_cells(self, source: int, count: int) -> list[Window]:
        """A few cells with valid pixels, spread over the grid."""
        cells = np.argwhere(self.sums[source]) * self.cell
        chosen = np.unique((np.arange(count) + 0.5) * len(cells) // count).astype(int)
        return [
            Window(column, row, self.cell, self.cell)
            for row, column in cells[chosen[: len(cells)]].tolist()
        ]

    def record(self, source: int, block: Block, features: Array) -> None:
        self.sums[source][self._cells(block.window)] = self._sums(block, features)

    def matches(self, source: int, block: Block, features: Array) -> bool:
        """Whether one source's features are as recorded, in a block of whole cells."""
        change = self.sums[source][self._cells(block.window)] - self._sums(block, features)
        return bool(np.abs((change + _PERIOD / 2) % _PERIOD - _PERIOD / 2).max() <= 1)

    def _cells(self, window: Window) -> tuple[slice, slice]:
        column, row, width, height = window
        rows = slice(row // self.cell, math.ceil((row + height) / self.cell))
        return rows, slice(column // self.cell, math.ceil((column + width) / self.cell))

    def _sums(self, block: Block, features: Array) -> Array:
        if np.isnan(features.sum()):  # a sensor's gap in late fusion
            features = np.nan_to_num(features)
        # Weights that differ between bands and places, so that swaps and shifts show too.
        image = block.image(np.sqrt(np.arange(len(features)) + 1.0) @ features, 0)
        for axis in (1, 0):
            steps = np.arange(image.shape[axis])
            weights = np.expand_dims(1 + steps % self.cell / self.cell, 1 - axis)
            image = np.add.reduceat(image * weights, steps[:: self.cell], axis)
        return image / (_TOLERANCE * self.cell**2) % _PERIOD


@dataclass(frozen=True, eq=False)
class Locator:
    """Stored in each result raster, beside the model.

    Attributes:
        run: the same for all rasters of one model on one scene.
        output: which output this raster is, such as ENTROPY.
        sources: the files of each source.
        model_digest: the SHA-256 of the model's text.
        checksum: of a class map's codes as they were written, which tells an edit.
        census: of the run's map, or of this one if it is a class map. Format 1 has neither.
    """

    run: str
    output: str
    sources: tuple[tuple[Link, ...], ...]
    fingerprint: Fingerprint
    model_digest: str
    checksum: str = ""
    census: Census | None = None

    def __post_init__(self) -> None:
        require(self.sources and all(self.sources), "A source has no files.")


# Any change here makes a new format version. Models and locators share their versions.
_RECORDS = (
    Record(Locator, "run output sources fingerprint model_digest checksum census"),
    Record(Census, "pixels area"),
    Record(Fingerprint, "cell sums"),
    Record(Link, "name bands alpha overrides path before after options layer"),
    Record(Overrides, "crs nodata_ranges ignore_nodata"),
)
LOCATOR_FORMAT = Format("locator", Locator, _RECORDS, dict.fromkeys(range(1, 5), with_defaults))
