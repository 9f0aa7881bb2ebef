"""A band of any raster as a map: edited, sieved, mosaicked or another tool's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.declared import declared_classes
from ..model.subject import LARGEST_CODE, LEGEND_QUANTILES, Legend, Quantity, Subject
from ..raster.files import CacheLimit, RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.sampling import Reservoir
from ..raster.windows import Block, Window, working_windows
from ..runtime.progress import Progress
from ..stats.measures import Measures
from .runner import Reading
from .totals import Census, Checksum, Totals

MOST_CLASSES = 1000

# Codes within this span are looked up in a table, which is faster than searching.
_TABLE_SPAN = 2**16
_SPAN_PIXELS = 20_000


class NoClassMap(PixelUQError):
    """The raster holds something other than class codes."""


class StoredBand:
    """The source of one measure, its subject's `answer`. Here that is a value in its true unit."""

    def __init__(
        self, file: RasterFile, band: int, progress: Progress, subject: Subject | None = None
    ) -> None:
        """`subject` is that of the model that wrote it, if one did."""
        self.file, self.band, self.bounds = file, band, file.grid.bounds
        self._cache = CacheLimit([file])
        self.subject = self._find_subject(subject, progress)

    def windows(self) -> list[Window]:
        return working_windows(self.bounds, 1, self.file.is_tall())

    def read(self, window: Window, _names: Sequence[str] = ()) -> Reading:
        block = self._block(window)
        return Reading(block, block.values, [partial(_answers, self.subject, block.values[0])])

    def image(self, window: Window) -> Array:
        """(height, width) answers, and NaN for nodata."""
        block, _, [task] = self.read(window)
        return block.image(task()[self.subject.answer] * np.float32(1), np.nan)

    def _block(self, window: Window) -> Block:
        with self._cache.reading(window):
            image = self.file.image(self.band, window)
        valid = self._is_valid(image)
        return Block(window, valid, self._decoded(image.ravel() if valid.all() else image[valid]))

    def _blocks(self, progress: Progress) -> Iterator[Block]:
        """The blocks that hold a valid pixel. A raster with none is refused."""
        is_empty = True
        for block in map(self._block, progress.through(self.windows())):
            if block.count:
                is_empty = False
                yield block
        require(not is_empty, f"“{self.file.label}” has no valid pixel.")

    def _is_valid(self, image: Array) -> Array:
        return np.isfinite(image)

    def _decoded(self, values: Array) -> Array:
        return self.file.true_values(self.band, values)[None]

    def _find_subject(self, known: Subject | None, progress: Progress) -> Subject:
        """The known quantity, or else one with the range and spread that a pass finds."""
        if known:
            return known
        usual, windows = Reservoir(_SPAN_PIXELS, 0), []
        for block in self._blocks(progress.begin("Reading the map")):
            values = block.values[0].astype(float)
            usual.offer(block.pixel_index(self.bounds.width), values=values)
            windows.append((block.count, values.mean(), values.var(), values.min(), values.max()))
        counts, means, variances, lows, highs = np.transpose(windows)
        variances += np.square(means - np.average(means, weights=counts))
        deviation = float(np.sqrt(np.average(variances, weights=counts)))
        name = self.file.description(self.band) or self.file.label
        start, end = np.quantile(usual.contents()["values"], LEGEND_QUANTILES).tolist()
        low, high = float(lows.min()), float(highs.max())
        return Quantity(name, low, high, deviation, spans=(("mean", start, end),))


class ClassBand(StoredBand):
    """A band of class codes. Its answers are indices into a legend whose codes rise.

    Attributes:
        names: of every code that the raster, its layer or its model names.
    """

    def _find_subject(self, known: Subject | None, progress: Progress) -> Subject:
        """The legend, by a pass that also takes `census` and `checksum`. It has all known codes."""
        own = known.as_legend() if known else None
        self.declared = declared_classes(self.file, self.band)
        areas, self.checksum = PixelAreas(self.file.grid), Checksum()
        totals, none = Totals(2 * LARGEST_CODE + 1), np.zeros(len(own.codes) if own else 0)
        if own:
            totals.add_sums([np.array(own.codes) + LARGEST_CODE], {"pixels": none, "area": none})
        for block in self._blocks(progress):
            self.checksum.add(block, block.values[0])
            totals.add([block.values[0] + LARGEST_CODE], areas.of_block(block))
            if len(totals.cells()[0][0]) > MOST_CLASSES:
                raise NoClassMap(
                    f"“{self.file.label}” has over {MOST_CLASSES:,} values, so it is no class map."
                )
        [keys], sums = totals.cells()
        self.census = Census(sums["pixels"][:, None], sums["area"][:, None])
        self.names = (own.names_by_code if own else {}) | self.declared.names
        colours = (dict(zip(own.codes, own.colours)) if own else {}) | self.declared.colours
        codes = (keys - LARGEST_CODE).tolist()
        names = {code: self.names.get(code, f"Class {code}") for code in codes}
        return Legend.of(names, colours, not own or own.named or tuple(names.values()) != own.names)

    def _is_valid(self, image: Array) -> Array:
        valid = np.isfinite(image)
        for code in self.declared.unlabelled:
            valid &= image != code
        return valid

    def _decoded(self, values: Array) -> Array:
        codes = values.clip(-LARGEST_CODE, LARGEST_CODE).astype(np.int64)
        if (codes != values).any():
            raise NoClassMap(f"“{self.file.label}” holds measurements, not class codes.")
        return codes[None]


def _answers(subject: Subject, values: Array) -> Measures:
    if subject.continuous:
        return {subject.answer: values}
    codes = np.array(subject.as_legend().codes)
    if codes[-1] - codes[0] < min(_TABLE_SPAN, len(values)):
        table = np.searchsorted(codes, np.arange(codes[0], codes[-1] + 1)).astype(np.int16)
        return {subject.answer: table[values - codes[0]]}
    return {subject.answer: np.searchsorted(codes, values).astype(np.int16)}
