"""All of a job's sources and masks on one grid, read window by window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require
from ..parameters.lists import Range, value_ranges
from ..parameters.settings import Gaps
from ..runtime.progress import Progress
from .declared import bands_set_aside
from .decoded import Spool
from .files import CACHE_BYTES, RasterFile
from .fill.find import Purpose, find_fill
from .gaps import DateLayout, are_costly, with_gaps
from .grid import Grid
from .inputs import MOST_BANDS, Inputs, Source
from .placement import Placement
from .quality import QualityMask, quality_bands
from .sources import Part, SourceReader, describe
from .spec import Raster, as_raster
from .valid_mask import Coverage, packed_tiles
from .vector.shapes import PlacedShapes, has_polygons, rectangle
from .windows import Block, Presence, SensorArea, Window, working_windows

#: Says which pixels of a window to analyse.
Mask = Callable[[Window], Array]

#: Vets each source's bands, and may reorder them.
Arrange = Callable[[list[list[Part]]], list[list[Part]]]

AnyScene = TypeVar("AnyScene", bound="Scene")


class Scene:
    """Owns its open files: use it in a `with` block, from one thread at a time."""

    grid: Grid

    def __init__(self) -> None:
        self.readers: list[SourceReader] = []
        self.masks: list[Mask] = []
        #: In a fusion, how many of the readers each sensor has, and its own masks.
        self.sensors: list[tuple[int, list[Mask]]] = []
        #: The readers in which a first look found pixels that lack some bands.
        self.gappy: set[int] = set()
        #: What was guessed about undeclared fill, in sentences.
        self.fill_notes: list[str] = []
        #: What it was opened from, unless that was a result.
        self.inputs: Inputs | None = None
        self._files: dict[Raster, RasterFile] = {}
        self._spool = Spool()
        self._cache_limit: int | None = None
        self._row, self._cache_base = 0, gdal.GetCacheUsed()

    def __enter__(self: AnyScene) -> AnyScene:
        return self

    def __exit__(self, *_error: Any) -> None:
        self.close()

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        self._spool.close()

    def open(self, raster: Raster) -> RasterFile:
        if raster not in self._files:
            self._files[raster] = RasterFile(raster, self._spool)
            self._focus(self._files[raster])
        return self._files[raster]

    def _focus(self, file: RasterFile) -> None:
        """Of a remote raster, only the area to analyse is worth fetching to judge it by."""
        if self._is_cropped and file.is_remote():
            needed = Placement(file.grid, self.grid, file.label).footprint(self.bounds)
            file.focus = needed if needed.area else file.focus

    @property
    def _is_cropped(self) -> bool:
        return bool(self.inputs and (self.inputs.mask is not None or self.inputs.extent))

    @property
    def detects_fill(self) -> bool:
        return self.inputs is None or self.inputs.detect_fill

    def note_fill(self, progress: Progress, text: str) -> None:
        """For the log and the report."""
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

    def uncropped(self) -> Scene:
        """The same sources on the image's whole grid, without MASK and EXTENT.

        It shares this scene's files, and is closed with it.
        """
        if self.inputs is None or not self._is_cropped:
            return self
        whole = Scene()
        whole._files, whole._spool, whole.fill_notes = self._files, self._spool, self.fill_notes
        _set_area(whole, replace(self.inputs, mask=None, extent=None))
        _set_quality(whole, self.inputs)
        whole.readers = [SourceReader(one.parts, one.source, whole.grid) for one in self.readers]
        return whole

    def windows(self) -> list[Window]:
        bands = sum(len(source.bands) for source in self.sources)
        return working_windows(self.bounds, bands, self.readers[0].parts[0].file.is_tall())

    def read(self, window: Window) -> Block:
        # Between rows, since the windows of a row share the strips of a striped file.
        if window.row != self._row and gdal.GetCacheUsed() > self._cache_base + CACHE_BYTES:
            self.release_cache()
        self._row, cached = window.row, gdal.GetCacheUsed()
        wanted = _wanted(self.masks, window)
        sensors = [SensorArea(count, _wanted(masks, window)) for count, masks in self.sensors]
        if wanted.any():
            sources = [reader.read(window) for reader in self.readers]
            block = Block.of(window, wanted, sources, [one.needed for one in self.sources], sensors)
        else:
            bands = sum(len(source.bands) for source in self.sources)
            block = Block(
                window, wanted, np.empty((bands, 0)), Presence.nothing(wanted, len(self.readers))
            )
        self._bound_cache(cached)
        return block

    def wanted_of(self, source: int, window: Window) -> Array:
        """(height, width) where one of the readers is to be used."""
        own = [masks for count, masks in self.sensors for _ in range(count)]
        return _wanted([*self.masks, *(own[source] if own else ())], window)

    def coverage(self, progress: Progress) -> tuple[Coverage, ...]:
        """Where each sensor has pixels. It takes a pass over the scene."""
        ends = np.cumsum([0, *(count for count, _ in self.sensors)])
        tiles: list[dict[Window, str]] = [{} for _ in self.sensors]
        for window in progress.through(self.windows()):
            sources = self.read(window).presence.sources
            for own, start, stop in zip(tiles, ends, ends[1:]):
                own |= packed_tiles(window, np.logical_and.reduce(sources[start:stop]))
        return tuple(Coverage.of(self.bounds, own) for own in tiles)

    def settle_gaps(self, choices: Sequence[Gaps], progress: Progress) -> None:
        """Have each source's gaps bridged or not."""
        for index, choice in enumerate(choices):
            reader = self.readers[index]
            if choice is Gaps.IF_COSTLY and index in self.gappy:
                self.readers[index] = with_gaps(reader, Gaps.BRIDGE)
                choice = Gaps.BRIDGE if are_costly(self, index, progress) else choice
            self.readers[index] = with_gaps(reader, choice)

    def _bound_cache(self, before: int) -> None:
        """GDAL would keep blocks up to 5% of the machine's memory, and that setting is global.

        So drop ours now and then, leaving room for what one window of a striped file brings in.
        """
        used = gdal.GetCacheUsed()
        if self._cache_limit is None:
            self._cache_limit = used + max(CACHE_BYTES, (used - before) // 2)
        elif used > self._cache_limit and used > before:
            self.release_cache()

    def release_cache(self) -> None:
        for file in self._files.values():
            file.release_cache()
        self._cache_limit, self._cache_base = None, gdal.GetCacheUsed()

    def categorical(self, raster: Raster, band: int = 1) -> Mask:
        """A reader of one band's stored values on this grid, by nearest neighbour."""
        file = self.open(raster)
        placement = Placement(file.grid, self.grid, file.label, categorical=True)
        return lambda window: placement.read(partial(file.read, [band]), 1, window)[0]


def _wanted(masks: Sequence[Mask], window: Window) -> Array:
    wanted = np.ones(window.shape, bool)
    for mask in masks:
        wanted &= mask(window)
    return wanted


def open_scene(inputs: Inputs, progress: Progress, arrange: Arrange | None = None) -> Scene:
    """Open the inputs and settle how to read them."""
    scene = Scene()
    try:
        _set_area(scene, inputs)
        sources = _choose_bands(scene, inputs)
        is_series = inputs.date_masks and not inputs.second_date
        dates = DateLayout(sources[0], inputs, scene.open) if is_series else None
        sources = arrange(sources) if arrange else sources
        for index, parts in enumerate(sources):
            purpose, nodata, parameter = Purpose.IMAGE, inputs.nodata, "NODATA"
            if index and inputs.second_date:
                nodata = inputs.second_date.nodata or nodata
            elif index:
                purpose, nodata, parameter = Purpose.ADDED, inputs.added_nodata, "ADDED_NODATA"
            given = value_ranges(nodata, parameter)
            scene.readers.append(read_source(scene, parts, progress, purpose, given))
        if dates:
            scene.readers[0] = dates.masking(scene.readers[0], scene.grid, progress)
            scene.gappy.add(0)
        qualities = _set_quality(scene, inputs)
        # Between two dates, what one of them lacks cannot be told from change.
        choice = Gaps.LEAVE_OUT if inputs.second_date else Gaps(inputs.gaps)
        scene.settle_gaps([choice] * len(sources), progress)
        for quality in qualities:
            quality.log_share(scene.windows(), progress)
        scene.release_cache()
    except BaseException:
        scene.close()
        raise
    return scene


def read_source(
    scene: Scene,
    parts: Sequence[Part],
    progress: Progress,
    purpose: Purpose = Purpose.TARGET,
    given: Sequence[Range] = (),
) -> SourceReader:
    """Bands of any kind on the scene's grid, less their fill. The log is told what that takes."""
    # Placing first refuses a layer of somewhere else before any of it is read.
    source = SourceReader(parts, describe(parts), scene.grid).source
    if purpose is Purpose.ADDED and parts[0].file is scene.readers[0].parts[0].file:
        source = replace(source, name=", ".join(source.bands))
    fill, doubts, has_gaps = find_fill(parts, given, scene.detects_fill, progress, purpose)
    if len(fill.empty) == len(source.bands):
        raise PixelUQError(f"“{source.name}” has no valid pixel: all of it is nodata.")
    for doubt in doubts:
        scene.note_fill(progress, doubt)
    tell = partial(scene.note_fill, progress)
    reader = SourceReader(parts, replace(source, fill=fill), scene.grid, tell)
    if purpose is not Purpose.TARGET and (has_gaps or _differ_in_extent(reader, scene.bounds)):
        scene.gappy.add(len(scene.readers))
    for part in parts:
        _log_set_aside(part, progress)
    for stack, placement in reader.placed:
        label = ", ".join(dict.fromkeys(f"“{part.file.label}”" for part in stack.parts))
        if placement.by_size:
            progress.warn(f"{label}: no common georeferencing, so joined pixel for pixel.")
        elif placement.resampling:
            progress.info(f"{label}: brought to the image's grid ({placement.resampling}).")
    return reader


def _differ_in_extent(reader: SourceReader, bounds: Window) -> bool:
    """Whether one of a source's grids misses a corner of the scene."""
    if len(reader.placed) == 1:
        return False
    corners = [
        Window(column, row, 1, 1)
        for column in (0, bounds.width - 1)
        for row in (0, bounds.height - 1)
    ]
    return any(
        np.isnan(placement.read(lambda window: np.ones((1, *window.shape)), 1, corner)).any()
        for _, placement in reader.placed
        for corner in corners
    )


def _log_set_aside(part: Part, progress: Progress) -> None:
    if part.set_aside:
        reason = bands_set_aside(part.file.dataset)[part.set_aside[0]]
        numbers = ", ".join(map(str, part.set_aside))
        progress.info(f"“{part.file.label}”: left out the bands that {reason} ({numbers}).")


def _choose_bands(scene: Scene, inputs: Inputs) -> list[list[Part]]:
    def part(raster: Raster, chosen: Sequence[int] = (), less: Sequence[int] = ()) -> Part:
        file = scene.open(raster)
        bands = [int(band) for band in chosen or range(1, file.count + 1) if band not in less]
        require(len(bands) <= MOST_BANDS, _too_many_bands(file.label))
        unwanted = {} if chosen else bands_set_aside(file.dataset)
        aside = tuple(band for band in bands if band in unwanted)
        bands = [band for band in bands if band not in unwanted]
        file.require_image(bands)
        bands = [band for band in bands if band not in file.alpha_bands]
        require(bands, f"No band of “{file.label}” is left to use. Check BANDS and ADDED_BANDS.")
        return Part(file, tuple(bands), file.alpha_bands, aside)

    image = as_raster(inputs.image)
    sources = [[part(image, inputs.bands, inputs.added_bands)]]
    sources[0] += [part(as_raster(raster)) for raster in inputs.more_bands]
    if inputs.added_bands:
        sources.append([part(image, inputs.added_bands)])
    sources += [[part(as_raster(raster))] for raster in inputs.added]
    if later := inputs.second_date:
        after = as_raster(later.image)
        is_alike = scene.open(after).count == scene.open(image).count
        sources.append([part(after, later.bands or (inputs.bands if is_alike else ()))])
        sources[-1] += [part(as_raster(raster)) for raster in later.more_bands]
    total = sum(len(one.bands) for parts in sources for one in parts)
    require(total <= MOST_BANDS, _too_many_bands(image.label))
    return sources


def _too_many_bands(label: str) -> str:
    return f"A run on “{label}” would read more than {MOST_BANDS:,} bands. Choose fewer."


def _set_area(scene: Scene, inputs: Inputs) -> None:
    """The image's grid, cut down to the mask and the extent."""
    image = scene.open(as_raster(inputs.image))
    areas = [inputs.mask] if inputs.mask is not None else []
    areas += [rectangle(*inputs.extent)] if inputs.extent else []
    window = image.grid.bounds
    for shapes in areas:
        require(has_polygons(shapes), f"“{shapes.name}” has no polygons to analyse within.")
        window = window.within(PlacedShapes(shapes, image.grid).bounds)
        require(
            window.area,
            f"“{shapes.name}” leaves no pixel of “{image.label}” to analyse. Check that it covers "
            "the same place, and that its CRS is right.",
        )
    # Without a geotransform a cut-out could not be laid on its source again.
    scene.grid = image.grid.crop(window) if image.grid.transform else image.grid
    scene.inputs = inputs
    scene._focus(image)
    scene.masks += [PlacedShapes(shapes, scene.grid).covered for shapes in areas]


def _set_quality(scene: Scene, inputs: Inputs) -> list[QualityMask]:
    qualities = [
        QualityMask(scene.open(as_raster(date.mask_raster)), date, scene.grid)
        for date in (inputs, inputs.second_date)
        if date and date.mask_raster is not None
    ]
    if inputs.second_date and inputs.date_masks:
        files = [scene.open(as_raster(raster)) for raster in inputs.date_masks]
        bands = [(file, band) for file in files for band in quality_bands(file)]
        require(
            len(bands) == 2, f"DATE_MASKS has {len(bands)} quality bands, and there are 2 dates."
        )
        qualities += [
            QualityMask(file, replace(inputs, mask_band=band), scene.grid) for file, band in bands
        ]
    scene.masks += qualities
    return qualities
