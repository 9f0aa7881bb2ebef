"""A source's gaps: whether they are worth bridging, and those that DATE_MASKS makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import random_stream
from ..errors import require
from ..parameters.mapping import COSTLY_SHARE, Gaps
from ..runtime.progress import Progress
from .files import RasterFile
from .grid import Grid
from .inputs import DateMasks, Fill, Inputs
from .quality import flags_to_mask, quality_bands
from .sources import Part, SourceReader
from .spec import Raster, as_raster
from .windows import TILE, Readable, Window

_MOST_TILES, _FEWEST_TILES = 32, 4
_PLAINLY_COSTLY = 4 * COSTLY_SHARE


def with_gaps(reader: SourceReader, gaps: Gaps) -> SourceReader:
    return reader.reading(replace(reader.source, gaps=int(gaps)))


def are_costly(scene: Readable, index: int, progress: Progress) -> bool:
    """Whether gaps would cost a source, read as if bridged, too many of its pixels.

    A large scene is judged by a fixed random few of its tiles.
    """
    tiles: list[Window] = scene.bounds.tiles(TILE, TILE)
    gappy = present = looked_at = 0
    for number in random_stream(0).permutation(len(tiles)).tolist():
        progress.advance(0)
        presence = scene.read(tiles[number]).presence
        present += int(np.count_nonzero(presence.sources[index]))
        gappy += int(np.count_nonzero(presence.sources[index] & ~presence.complete[index]))
        looked_at += int(presence.sources[index].any())
        is_plain = looked_at >= _FEWEST_TILES and gappy > _PLAINLY_COSTLY * present
        if is_plain or looked_at == _MOST_TILES:
            break
    return gappy > COSTLY_SHARE * present


class DateLayout:
    """Deals an image's bands to the quality bands of DATE_MASKS.

    It takes the bands as they were given, since a model may then reorder them.
    """

    def __init__(
        self, image: Sequence[Part], inputs: Inputs, open_file: Callable[[Raster], RasterFile]
    ) -> None:
        files = [open_file(as_raster(raster)) for raster in inputs.date_masks]
        self._masks = [Part(file, tuple(quality_bands(file)), ()) for file in files]
        self._flags = flags_to_mask(files[0], self._masks[0].bands[0], inputs)
        bands = [(part.file, band) for part in image for band in part.bands]
        self._count = sum(len(part.bands) for part in self._masks)
        require(
            len(bands) % self._count == 0,
            f"The image's {len(bands)} bands do not divide evenly among the {self._count} quality "
            "bands of DATE_MASKS. Give one for each date, and the same bands of every date.",
        )
        self._each = len(bands) // self._count
        self._dates = {band: place // self._each for place, band in enumerate(bands)}

    def masking(self, reader: SourceReader, grid: Grid, progress: Progress) -> SourceReader:
        """The image's reader with these masks. The bands of a wholly cloudy date are empty."""
        bands = [(part.file, band) for part in reader.parts for band in part.bands]
        masks = DateMasks(
            len(self._masks), tuple(self._dates.get(band, -1) for band in bands), *self._flags
        )
        reader = reader.reading(replace(reader.source, date_masks=masks), self._masks)
        source, flags = reader.source, reader.date_masks
        fill = source.fill | Fill(
            empty=tuple(flags.never_clear(grid.bounds, progress) if flags else ())
        )
        require(
            len(fill.empty) < len(bands),
            "DATE_MASKS leaves no clear pixel on any date. Check MASK_VALUES and MASK_BITS.",
        )
        progress.info(f"DATE_MASKS: {self._count} dates, with {self._each} of the bands each.")
        return reader.reading(replace(source, fill=fill))
