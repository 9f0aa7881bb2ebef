"""All of a job's sources and masks on one grid, read window by window."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array, random_stream
from ..errors import require
from ..parameters.lists import Range, value_ranges
from ..parameters.settings import COSTLY_SHARE, Gaps
from ..runtime.progress import Progress
from .date_masks import with_date_masks
from .declared import bands_set_aside, require_image
from .decoded import Spool
from .files import CacheLimit, RasterFile
from .fill.find import Purpose, find_fill
from .grid import Grid
from .inputs import MOST_BANDS, Inputs, Source, is_cut_out
from .placement import Placement, by_nearest
from .quality import QualityMask, quality_bands
from .shapes import PlacedShapes, rectangle
from .sources import Part, SourceReader, bands_of, describe
from .spec import RasterLike, as_raster
from .valid_mask import Coverage, packed_tiles
from .windows import TILE, Block, Presence, Window, working_windows

#: Says which pixels of a window to analyse.
Mask = Callable[[Window], Array]
#: Vets each source's bands, and may reorder them.
Arrange = Callable[[list[list[Part]]], list[list[Part]]]

# What gaps cost a large scene is judged by a fixed random few of its tiles.
_MOST_TILES, _FEWEST_TILES, _PLAINLY_COSTLY = 32, 4, 4 * COSTLY_SHARE


class Scene(ExitStack):
    """Owns its open files: use it in a `with` block, from one thread at a time."""

    grid: Grid

    def __init__(self, inputs: Inputs | None = None) -> None:
        super().__init__()
        #: What it was opened from, unless that was a result.
        self.inputs = inputs
        self.detects_fill = inputs is None or inputs.detect_fill
        self.is_cut_out = inputs is not None and is_cut_out(inputs.described())
        self.readers: list[SourceReader] = []
        self.masks: list[Mask] = []
        #: In a fusion, how many of the readers each sensor has, and its own masks.
        self.sensors: list[tuple[int, list[Mask]]] = []
        #: The readers in which a first look found pixels that lack some bands.
        self.gappy: set[int] = set()
        #: What was guessed about undeclared fill, in sentences.
        self.fill_notes: list[str] = []
        self._files: dict[RasterLike, RasterFile] = {}
        self._spool, self._is_cropped = self.enter_context(closing(Spool())), False
        self.cache = CacheLimit(self._files.values())

    def open(self, raster: RasterLike) -> RasterFile:
        raster = as_raster(raster)
        if raster not in self._files:
            self._files[raster] = self.enter_context(closing(RasterFile(raster, self._spool)))
            self._focus(self._files[raster])
        return self._files[raster]

    def _focus(self, file: RasterFile) -> None:
        """Has a remote raster judged by the area to analyse alone, so that no more is fetched."""
        if self._is_cropped and file.is_remote():
            needed = Placement(file.grid, self.grid, file.label).footprint(self.bounds)
            file.focus = needed if needed.area else file.focus

    def crop(self, inputs: Inputs) -> None:
        """Take the image's grid, cut down to MASK and EXTENT."""
        image = self.open(inputs.image)
        areas = [inputs.mask] if inputs.mask is not None else []
        areas += [rectangle(*inputs.extent)] if inputs.extent else []
        window = image.grid.bounds
        for placed in (PlacedShapes(shapes, image.grid) for shapes in areas):
            require(2 in placed.dimensions, f"“{placed.name}” has no polygons to analyse within.")
            window = window.within(placed.bounds)
            require(
                window.area,
                f"“{placed.name}” leaves no pixel of “{image.label}” to analyse. Check that it "
                "covers the same place, and that its CRS is right.",
            )
        # Without a geotransform a cut-out could not be laid on its source again.
        self.grid = image.grid.crop(window) if image.grid.transform else image.grid
        self.masks = [PlacedShapes(shapes, self.grid).covered for shapes in areas]
        self._is_cropped = bool(areas)
        self._focus(image)

    def uncropped(self) -> Scene:
        """The scene without MASK and EXTENT. It shares this one's files, and closes with it."""
        if self.inputs is None or not self._is_cropped:
            return self
        whole = copy.copy(self)
        whole.is_cut_out = False
        whole.crop(replace(self.inputs, mask=None, extent=None))
        whole.masks += _quality_masks(whole, self.inputs)
        whole.readers = [SourceReader(one.parts, one.source, whole.grid) for one in self.readers]
        return whole

    def note_fill(self, progress: Progress, text: str) -> None:
        """Warns once, and keeps the text for the report."""
        if text not in self.fill_notes:
            self.fill_notes.append(text)
            progress.warn(text)

    @property
    def bounds(self) -> Window:
        return self.grid.bounds

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(reader.source for reader in self.readers)

    @property
    def file_paths(self) -> list[str]:
        """The files that GDAL lists for its rasters, such as a VRT's tiles."""
        return [path for file in self._files.values() for path in file.paths()]

    def windows(self) -> list[Window]:
        bands = sum(len(source.bands) for source in self.sources)
        return working_windows(self.bounds, bands, self.readers[0].parts[0].file.is_tall())

    def read(self, window: Window) -> Block:
        with self.cache.reading(window):
            wanted = self._wanted(self.masks, window)
            if not wanted.any():
                nothing = np.empty((sum(len(source.bands) for source in self.sources), 0))
                return Block(window, wanted, nothing, [Presence(*[wanted] * 3)] * len(self.readers))
            sources = [reader.read(window) for reader in self.readers]
            sensors = [(count, self._wanted(masks, window)) for count, masks in self.sensors]
        return Block.of(window, wanted, sources, [one.needed for one in self.sources], sensors)

    def _wanted(self, masks: Sequence[Mask], window: Window) -> Array:
        """The masks speak only of what lies within the bounds."""
        wanted, inside = np.ones(window.shape, bool), window.within(self.bounds)
        for mask in masks:
            wanted[inside.slices_in(window)] &= mask(inside)
        return wanted

    def wanted_of(self, source: int, window: Window) -> Array:
        """(height, width) where one of the readers is to be used."""
        own = [masks for count, masks in self.sensors for _ in range(count)]
        return self._wanted([*self.masks, *(own[source] if own else ())], window)

    def coverage(self, progress: Progress) -> tuple[Coverage, ...]:
        """Where each sensor has pixels. It takes a pass over the scene."""
        ends = np.cumsum([0, *(count for count, _ in self.sensors)])
        tiles: list[dict[Window, str]] = [{} for _ in self.sensors]
        for window in progress.through(self.windows()):
            usable = [one.usable for one in self.read(window).presence]
            for own, start, stop in zip(tiles, ends, ends[1:]):
                own |= packed_tiles(window, np.logical_and.reduce(usable[start:stop]))
        return tuple(Coverage.of(self.bounds, own) for own in tiles)

    def settle_gaps(self, choices: Sequence[Gaps], progress: Progress) -> None:
        """Have each source's gaps bridged or not."""
        for index, (reader, choice) in enumerate(zip(self.readers, choices)):
            if choice is Gaps.IF_COSTLY and index in self.gappy:
                self.readers[index] = reader.reading(replace(reader.source, gaps=int(Gaps.BRIDGE)))
                if self._are_gaps_costly(index, progress):
                    continue
            self.readers[index] = reader.reading(replace(reader.source, gaps=int(choice)))

    def _are_gaps_costly(self, index: int, progress: Progress) -> bool:
        tiles, gappy, usable = self.bounds.tiles(TILE, TILE), 0, list[int]()
        for number in random_stream(0).permutation(len(tiles)).tolist():
            progress.advance(0)
            presence = self.read(tiles[number]).presence[index]
            if presence.usable.any():
                usable.append(int(np.count_nonzero(presence.usable)))
                gappy += int(np.count_nonzero(presence.usable & ~presence.complete))
            is_plain = len(usable) >= _FEWEST_TILES and gappy > _PLAINLY_COSTLY * sum(usable)
            if is_plain or len(usable) == _MOST_TILES:
                break
        return gappy > COSTLY_SHARE * sum(usable)

    def categorical(self, raster: RasterLike, band: int = 1) -> Mask:
        """A reader of one band's stored values on this grid, by nearest neighbour."""
        file = self.open(raster)
        return by_nearest(partial(file.image, band), file.grid, self.grid, file.label)


def open_scene(inputs: Inputs, progress: Progress, arrange: Arrange | None = None) -> Scene:
    """Open the inputs and settle how to read them."""
    scene, later = Scene(inputs), inputs.second_date
    try:
        scene.crop(inputs)
        given = _choose_bands(scene, inputs)
        for index, parts in enumerate(arrange(given) if arrange else given):
            purpose, nodata = Purpose.IMAGE, (index and later and later.nodata) or inputs.nodata
            if index and not later:
                purpose, nodata = Purpose.ADDED, inputs.added_nodata
            typed = value_ranges(nodata, "NODATA" if purpose is Purpose.IMAGE else "ADDED_NODATA")
            scene.readers.append(read_source(scene, parts, progress, purpose, typed))
        if inputs.date_masks and not later:
            masks = _date_masks(scene, inputs)
            scene.readers[0] = with_date_masks(scene.readers[0], given[0], masks, inputs, progress)
            scene.gappy.add(0)
        qualities = _quality_masks(scene, inputs)
        scene.masks += qualities
        # Between two dates, what one of them lacks cannot be told from change.
        scene.settle_gaps([Gaps.LEAVE_OUT if later else Gaps(inputs.gaps)] * len(given), progress)
        for quality in qualities:
            quality.uncounted, quality.progress = set(scene.windows()), progress
        scene.cache.release()
    except BaseException:
        scene.close()
        raise
    return scene


def read_source(
    scene: Scene,
    parts: Sequence[Part],
    progress: Progress,
    purpose: Purpose = Purpose.TARGET,
    typed: Sequence[Range] = (),
) -> SourceReader:
    """Bands of any kind on the scene's grid, less their fill. The log is told what that takes."""
    source, tell = describe(parts), partial(scene.note_fill, progress)
    if purpose is Purpose.ADDED and parts[0].file is scene.readers[0].parts[0].file:
        source = replace(source, name=", ".join(source.bands))
    # Placing first refuses a layer of somewhere else before any of it is read.
    reader = SourceReader(parts, source, scene.grid, tell)
    fill, has_gaps = find_fill(parts, typed, scene.detects_fill, purpose, tell, progress)
    require(
        len(fill.empty) < len(source.bands),
        f"“{source.name}” has no valid pixel: all of it is nodata.",
    )
    reader = reader.reading(replace(source, fill=fill))
    for part in (part for part in parts if part.set_aside):
        reason = bands_set_aside(part.file.dataset)[part.set_aside[0]]
        numbers = ", ".join(map(str, part.set_aside))
        progress.info(f"“{part.file.label}”: left out the bands that {reason} ({numbers}).")
    for stack, placement in reader.placed:
        label = ", ".join(dict.fromkeys(f"“{part.file.label}”" for part in stack.parts))
        if placement.by_size:
            progress.warn(f"{label}: no common georeferencing, so joined pixel for pixel.")
        elif placement.resampling:
            progress.info(f"{label}: brought to the image's grid ({placement.resampling}).")
    # One of several grids may miss a corner of the scene.
    corners = scene.bounds.corners() if len(reader.placed) > 1 else []
    if has_gaps or any(np.isnan(reader.read(corner)).any() for corner in corners):
        scene.gappy.add(len(scene.readers))
    return reader


def _choose_bands(scene: Scene, inputs: Inputs) -> list[list[Part]]:
    image = scene.open(inputs.image)
    too_many = f"A run on “{image.label}” would read more than {MOST_BANDS:,} bands. Choose fewer."

    def part(raster: RasterLike, chosen: Sequence[int] = (), less: Sequence[int] = ()) -> Part:
        file = scene.open(raster)
        bands = [int(band) for band in chosen or range(1, file.count + 1) if band not in less]
        require(len(bands) <= MOST_BANDS, too_many)
        reasons = {} if chosen else bands_set_aside(file.dataset)
        aside = tuple(band for band in bands if band in reasons)
        require_image(file, [band for band in bands if band not in aside])
        bands = [band for band in bands if band not in (*aside, *file.alpha_bands)]
        require(bands, f"No band of “{file.label}” is left to use. Check BANDS and ADDED_BANDS.")
        return Part(file, tuple(bands), file.alpha_bands, aside)

    sources = [[part(inputs.image, inputs.bands, inputs.added_bands)]]
    sources[0] += map(part, inputs.more_bands)
    sources += [[part(inputs.image, inputs.added_bands)]] if inputs.added_bands else []
    sources += [[part(raster)] for raster in inputs.added]
    if later := inputs.second_date:
        is_alike = scene.open(later.image).count == image.count
        bands = later.bands or (inputs.bands if is_alike else ())
        sources.append([part(later.image, bands), *map(part, later.more_bands)])
    require(sum(len(bands_of(parts)) for parts in sources) <= MOST_BANDS, too_many)
    return sources


def _date_masks(scene: Scene, inputs: Inputs) -> list[Part]:
    return [Part(file, tuple(quality_bands(file))) for file in map(scene.open, inputs.date_masks)]


def _quality_masks(scene: Scene, inputs: Inputs) -> list[QualityMask]:
    masks = [
        QualityMask(scene.open(date.mask_raster), date.mask_band, date, scene.grid)
        for date in (inputs, inputs.second_date)
        if date and date.mask_raster is not None
    ]
    bands = bands_of(_date_masks(scene, inputs)) if inputs.second_date else []
    require(
        len(bands) in (0, 2), f"DATE_MASKS has {len(bands)} quality bands, and there are 2 dates."
    )
    return masks + [QualityMask(file, band, inputs, scene.grid) for file, band in bands]
