"""A source's gaps: whether they are worth bridging, and those that DATE_MASKS makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import random_stream
from ..errors import require
from ..parameters.settings import COSTLY_SHARE, Gaps
from ..runtime.progress import Progress
from ..wording import DATE, listed
from .files import RasterFile
from .grid import Grid
from .inputs import DateMasks, Fill, Inputs
from .quality import flags_to_mask, quality_bands
from .sources import Part, SourceReader
from .spec import Raster, as_raster
from .windows import TILE, Readable, Window

_MOST_TILES, _FEWEST_TILES = 32, 4
_PLAINLY_COSTLY = 4 * COSTLY_SHARE
_Band = tuple[RasterFile, int]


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
        bands, masks = _bands_of(image), _bands_of(self._masks)
        named = _by_name(bands, masks)
        self._how = "by the dates in their names" if named else "in order"
        self._dates = named or _in_order(bands, len(masks), inputs.bands)

    def masking(self, reader: SourceReader, grid: Grid, progress: Progress) -> SourceReader:
        """The image's reader with these masks. The bands of a wholly cloudy date are empty."""
        bands = _bands_of(reader.parts)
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
        progress.info(
            f"DATE_MASKS: {len(self._dates)} bands are dealt to {len(set(self._dates.values()))} "
            f"of {len(_bands_of(self._masks))} quality bands, {self._how}."
        )
        return reader.reading(replace(source, fill=fill))


def _bands_of(parts: Sequence[Part]) -> list[_Band]:
    return [(part.file, band) for part in parts for band in part.bands]


def _day(file: RasterFile, band: int) -> str:
    found = DATE.search(f"{file.description(band)} {file.label}")
    return "-".join(found.groups()) if found else ""


def _by_name(bands: list[_Band], masks: list[_Band]) -> dict[_Band, int]:
    """Each band's quality band, or nothing if the names do not tell the dates apart."""
    days = {band: _day(*band) for band in bands}
    places = {_day(*mask): place for place, mask in enumerate(masks)}
    shared = places.keys() & days.values()
    if "" in (*days.values(), *places) or len(places) < len(masks) or len(shared) < 2:
        return {}
    lacking = sorted(set(days.values()) - shared)
    require(not lacking, f"DATE_MASKS has no quality band for {listed(lacking)}.")
    return {band: places[day] for band, day in days.items()}


def _in_order(bands: list[_Band], count: int, chosen: Sequence[int]) -> dict[_Band, int]:
    """The quality bands may speak of the bands that BANDS chose, or of their whole file."""
    file, stacks = bands[0][0], [bands]
    if chosen and list(chosen) == sorted(chosen):
        whole = [(file, band) for band in range(1, file.count + 1)]
        stacks.append(whole + [band for band in bands if band not in whole])
    dealings = [
        {band: stack.index(band) * count // len(stack) for band in bands}
        for stack in stacks
        if len(stack) % count == 0
    ]
    require(
        dealings,
        f"The image's {len(bands)} bands do not divide evenly among the {count} quality "
        "bands of DATE_MASKS. Give one for each date, and the same bands of every date.",
    )
    require(
        dealings[0] == dealings[-1],
        f"The {count} quality bands of DATE_MASKS could be for all of “{file.label}”, or for "
        "BANDS alone. Save the dates that you want as a file, with Rearrange Bands.",
    )
    return dealings[0]
