"""Finds the files that a result was made from, and checks them against it as they are read."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..mapping.runner import ModelSource
from ..raster.grid import Grid
from ..raster.inputs import MOST_BANDS, is_cut_out
from ..raster.opening import split_path
from ..raster.placement import Placement
from ..raster.scene import Mask, Scene
from ..raster.sources import Part, SourceReader
from ..raster.spec import Raster, RasterLike, as_raster, as_rasters
from ..raster.windows import Block, Window
from ..stats.predictor import Predictor, features_by_source
from .links import Link, layer_key
from .remembered import recall, remember
from .result import Result

_MOST_FOLDERS = 16
_PROBED_CELLS = 3


@dataclass(frozen=True)
class Whereabouts:
    """Where to look for a result's sources, besides its relative paths and where they last lay.

    Attributes:
        located: rasters that the user says are its sources, under any name.
        layers: other rasters at hand, which are tried if their id or file name fits.
    """

    located: Sequence[RasterLike] = ()
    layers: Sequence[Raster] = ()

    def __post_init__(self) -> None:
        for name in ("located", "layers"):
            object.__setattr__(self, name, as_rasters(name, getattr(self, name)))


class SourceLost(PixelUQError):
    """A source is missing or has changed. Locating the original mends both."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class ResultScene(Scene):
    """A result's sources, valid where the result is."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result, self.model, self.grid = result, result.model, result.grid
        self.file = self.open(result.raster)
        self.masks.append(lambda window: np.isfinite(self.file.read([1], window)[0]))
        self.sensors = [
            (sensor.sources, [coverage.read])
            for sensor, coverage in zip(self.model.predictor.sensors, self.model.coverage)
        ]
        self.is_cut_out = is_cut_out(self.model.settings)

    def reads_as_before(self, index: int, reader: SourceReader, cells: list[Window]) -> bool:
        for cell in cells:
            window = cell.within(self.bounds)
            wanted = self.wanted_of(index, window)
            block = Block.of(window, wanted, [reader.peek(window)], [reader.source.needed])
            features = self.model.predictor.scalings[index].transform(block.values)
            if block.presence[0].missing or not self.result.locator.fingerprint.matches(
                index, block, features
            ):
                return False
        return True

    def changed(self, index: int) -> SourceLost:
        name = self.model.sources[index].name
        return SourceLost(
            f"“{name}” has changed since “{self.result.label}” was made from it. "
            "Locate the original, or run the algorithm again.",
            self.result.locator.sources[index][0].name,
        )


class ResultSource(ModelSource):
    """A result's model on its sources, which are checked against it as they are read."""

    def __init__(self, scene: ResultScene, predictor: Predictor | None = None) -> None:
        """Another predictor, such as one with named classes, must have the same scalings."""
        super().__init__(scene, predictor or scene.model.predictor)
        self.scene, self.result, self.model = scene, scene.result, scene.model

    def scaled_of(self, window: Window) -> tuple[Block, Array]:
        fingerprint = self.result.locator.fingerprint
        block, features = super().scaled_of(fingerprint.cells_around(window).within(self.bounds))
        for index, presence in enumerate(block.presence):
            if presence.missing:
                raise self.scene.changed(index)
        for index, own in enumerate(features_by_source(self.predictor.scalings, features)):
            if not fingerprint.matches(index, block, own):
                raise self.scene.changed(index)
        return block.cropped(window), block.inside(window, features)


def source_of(scene: Scene, predictor: Predictor) -> ModelSource:
    """Checked as it is read, if the scene is a result's."""
    if isinstance(scene, ResultScene):
        return ResultSource(scene, predictor)
    return ModelSource(scene, predictor)


def open_sources(
    result: Result, whereabouts: Whereabouts, near: Window | None = None
) -> ResultScene:
    """Files are recognised by their values in a few cells, or in those around `near`."""
    scene, fingerprint = ResultScene(result), result.locator.fingerprint
    cells = (
        [fingerprint.cells_around(near)] if near else fingerprint.occupied_cells(0, _PROBED_CELLS)
    )
    search = _Search(scene, whereabouts, cells)
    try:
        for index in range(len(result.locator.sources)):
            scene.readers.append(search.find(index))
    except BaseException:
        scene.close()
        raise
    remember(result.locator.run, scene.readers)
    return scene


def likely_files(result: Result) -> Iterator[str]:
    """The paths of its tiles, and where their sources may lie. None is opened."""
    for tile, _ in result.tiles:
        yield tile.raster.path
        for index, links in enumerate(tile.locator.sources):
            near = (link.near(tile.folder) for link in links)
            yield from (one.path for one in itertools.chain(*near, *recall(tile.locator, index)))


class _Shelf:
    """Rasters, looked up by what a link knows of one."""

    def __init__(self, rasters: Iterable[Raster]) -> None:
        self._by_layer: dict[str, list[Raster]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Raster]] = defaultdict(list)
        self.folders: set[Path] = set()
        for raster in rasters:
            _, file, after = split_path(raster.path)
            self._by_layer[layer_key(raster)] += [raster] if raster.layer_id else []
            self._by_name[Path(file).name if file else raster.label, after].append(raster)
            self.folders |= {Path(file).parent} if file else set()

    def namesakes(self, link: Link) -> Iterator[Raster]:
        rasters = self._by_layer[link.layer] + self._by_name[link.name, link.after]
        return map(link.read_as_before, rasters)


class _Search:
    """Tries sets of files, likeliest first, until one holds the values that the run saw.

    A file is opened only when its turn comes, so the usual search opens each source once.
    """

    def __init__(self, scene: ResultScene, whereabouts: Whereabouts, cells: list[Window]) -> None:
        self._scene, self._cells, self._result = scene, cells, scene.result
        self._folder = scene.result.folder
        self._located = [as_raster(raster) for raster in whereabouts.located]
        self._located_shelf, self._layers = _Shelf(self._located), _Shelf(whereabouts.layers)

    def find(self, index: int) -> SourceReader:
        scene, links = self._scene, self._result.locator.sources[index]
        tried = set()
        for parts in self._combinations(index, links):
            files = tuple(part.file for part in parts)
            if len(parts) == len(links) and files not in tried:
                tried.add(files)
                with suppress(PixelUQError):
                    reader = SourceReader(parts, scene.model.sources[index], scene.grid)
                    if scene.reads_as_before(index, reader, self._cells):
                        return reader
        for link, known in zip(links, self._known_parts(index, links)):
            if not known:
                given = ", and no file given holds the same values" if self._located else ""
                raise SourceLost(
                    f"“{link.name}”, a source of “{self._result.label}”, cannot be found{given}. "
                    "Add it to the project, or say where it is.",
                    link.name,
                )
        raise scene.changed(index)

    def _combinations(self, index: int, links: Sequence[Link]) -> Iterator[Sequence[Part]]:
        """A part for each link, or too few where a file will not serve."""
        yield from zip(*(self._parts(link, self._namesakes(link)) for link in links))
        for earlier in recall(self._result.locator, index):
            yield self._in_order(links, earlier)
        # Files under new names are given in their old order: those that are lost, or all.
        known = self._known_parts(index, links)
        lost = [link for link, own in zip(links, known) if not own]
        claimed = {one.path for link in links for one in self._located_shelf.namesakes(link)}
        strangers = [raster for raster in self._located if raster.path not in claimed]
        for start in range(len(strangers) - len(lost) + 1):
            given = iter(self._in_order(lost, strangers[start:]))
            yield list(filter(None, (own[0] if own else next(given, None) for own in known)))
        for start in range(len(self._located) - len(links) + 1):
            yield self._in_order(links, self._located[start:])

    def _namesakes(self, link: Link) -> Iterator[Raster]:
        yield from self._located_shelf.namesakes(link)
        yield from self._layers.namesakes(link)
        yield from link.near(self._folder)
        # Whoever locates one band file has located its siblings.
        for folder in sorted(self._located_shelf.folders)[:_MOST_FOLDERS]:
            yield from link.near(folder)

    def _known_parts(self, index: int, links: Sequence[Link]) -> list[list[Part]]:
        """For each link, the files that have its name or have served for it."""
        copies = recall(self._result.locator, index)
        return [
            list(self._parts(link, [*self._namesakes(link), *map(link.read_as_before, earlier)]))
            for link, *earlier in zip(links, *copies)
        ]

    def _in_order(self, links: Sequence[Link], rasters: Sequence[Raster]) -> list[Part]:
        return [
            part
            for link, raster in zip(links, rasters)
            for part in self._parts(link, [link.read_as_before(raster)])
        ]

    def _parts(self, link: Link, rasters: Iterable[Raster]) -> Iterator[Part]:
        """Those rasters that open and have the link's bands, each file once."""
        seen = set()
        for raster in rasters:
            if raster.path in seen:
                continue
            seen.add(raster.path)
            try:
                file = self._scene.open(raster)
                file.require_bands(link.bands)
            except PixelUQError:
                continue
            yield Part(file, link.bands, tuple(band for band in link.alpha if band <= file.count))


def fill_with_sensors(scene: Scene, results: Sequence[ResultScene]) -> None:
    """Give an empty scene the sources of results that were made apart, on the first one's grid.

    Each sensor keeps to its own result's pixels.
    """
    scene.grid, runs = results[0].grid, [one.result.locator.run for one in results]
    for own in results:
        label = own.result.label
        require(
            runs.count(own.result.locator.run) == 1,
            f"“{label}” is given twice, or with another raster of its run. Give each run once.",
        )
        mapped = scene.categorical(own.result.raster)
        for reader in own.readers:
            parts = [replace(part, file=scene.open(part.file.raster)) for part in reader.parts]
            scene.readers.append(SourceReader(parts, reader.source, scene.grid))
        for count, masks in own.sensors or [(len(own.readers), [])]:
            placed = [_placed(mask, own.grid, scene.grid, label) for mask in masks]
            scene.sensors.append((count, [partial(_is_mapped, mapped), *placed]))
    require(
        sum(len(source.bands) for source in scene.sources) <= MOST_BANDS,
        f"The results have more than {MOST_BANDS:,} bands together. Give fewer MORE_RESULTS.",
    )


def _is_mapped(read: Mask, window: Window) -> Array:
    return np.isfinite(read(window))


def _placed(mask: Mask, native: Grid, target: Grid, label: str) -> Mask:
    placement = Placement(native, target, label, categorical=True)
    return lambda window: (
        placement.read(lambda own: mask(own)[None].astype(float), 1, window)[0] == 1
    )
