"""Finds the files that a result was made from, and checks them against it as they are read."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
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
from ..raster.placement import by_nearest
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
        self.scene, self.result = scene, scene.result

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
    """Opens a result's sources. They are known by their values in a few cells, or at `near`."""
    with ExitStack() as on_failure:
        scene = on_failure.enter_context(ResultScene(result))
        search = _Search(scene, whereabouts, near)
        scene.readers.extend(map(search.find, range(len(result.locator.sources))))
        on_failure.pop_all()
    remember(result.locator.run, scene.readers)
    return scene


def likely_files(result: Result) -> Iterator[str]:
    """The paths of its tiles, and where their sources may lie. None is opened."""
    for tile, _ in result.tiles:
        yield tile.raster.path
        for index, links in enumerate(tile.locator.sources):
            near = (link.near(tile.folder) for link in links)
            yield from (one.path for one in itertools.chain(*near, *recall(tile.locator, index)))


def _shelved(rasters: Iterable[Raster]) -> dict[object, list[Raster]]:
    """The rasters by the two things that a link knows of one: its layer, and its name."""
    shelf = defaultdict[object, list[Raster]](list)
    for raster in rasters:
        _, file, after = split_path(raster.path)
        shelf[layer_key(raster) or None].append(raster)
        shelf[Path(file).name if file else raster.label, after].append(raster)
    return shelf


class _Search:
    """Tries sets of files, likeliest first, until one holds the values that the run saw.

    A file is opened only when its turn comes, so the usual search opens each source once.
    """

    def __init__(self, scene: ResultScene, whereabouts: Whereabouts, near: Window | None) -> None:
        self._scene, self._result, seen = scene, scene.result, scene.result.locator.fingerprint
        self._cells = [seen.cells_around(near)] if near else seen.occupied_cells(0, _PROBED_CELLS)
        self._located = [as_raster(raster) for raster in whereabouts.located]
        self._shelves = _shelved(self._located), _shelved(whereabouts.layers)
        # Whoever locates one band file has located its siblings.
        files = filter(None, (split_path(raster.path)[1] for raster in self._located))
        folders = sorted({Path(file).parent for file in files})[:_MOST_FOLDERS]
        self._folders = [scene.result.folder, *folders]

    def find(self, index: int) -> SourceReader:
        scene, links, tried = self._scene, self._result.locator.sources[index], set()
        for parts in self._combinations(index, links):
            files = tuple(part.file for part in parts)
            if len(parts) == len(links) and files not in tried:
                tried.add(files)
                with suppress(PixelUQError):
                    reader = SourceReader(parts, scene.model.sources[index], scene.grid)
                    if all(self._is_as_before(index, reader, cell) for cell in self._cells):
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

    def _is_as_before(self, index: int, reader: SourceReader, cell: Window) -> bool:
        window, fingerprint = cell.within(self._scene.bounds), self._result.locator.fingerprint
        wanted = self._scene.wanted_of(index, window)
        block = Block.of(window, wanted, [reader.peek(window)], [reader.source.needed])
        features = self._result.model.predictor.scalings[index].transform(block.values)
        return not block.presence[0].missing and fingerprint.matches(index, block, features)

    def _combinations(self, index: int, links: Sequence[Link]) -> Iterator[Sequence[Part]]:
        """A part for each link, or too few where a file will not serve."""
        yield from zip(*(self._parts(link, self._namesakes(link)) for link in links))
        for earlier in recall(self._result.locator, index):
            yield self._in_order(links, earlier)
        # Files under new names are given in their old order: those that are lost, or all.
        known = self._known_parts(index, links)
        lost = [link for link, own in zip(links, known) if not own]
        keys = (key for link in links for key in (link.layer, (link.name, link.after)))
        claimed = {raster.path for key in keys for raster in self._shelves[0][key]}
        strangers = [raster for raster in self._located if raster.path not in claimed]
        for start in range(len(strangers) - len(lost) + 1):
            given = iter(self._in_order(lost, strangers[start:]))
            yield list(filter(None, (own[0] if own else next(given, None) for own in known)))
        for start in range(len(self._located) - len(links) + 1):
            yield self._in_order(links, self._located[start:])

    def _namesakes(self, link: Link) -> Iterator[Raster]:
        for shelf in self._shelves:
            yield from shelf[link.layer] + shelf[link.name, link.after]
        for folder in self._folders:
            yield from link.near(folder)

    def _known_parts(self, index: int, links: Sequence[Link]) -> list[list[Part]]:
        """For each link, the files that have its name or have served for it."""
        copies = zip(links, *recall(self._result.locator, index))
        return [list(self._parts(link, [*self._namesakes(link), *old])) for link, *old in copies]

    def _in_order(self, links: Sequence[Link], rasters: Sequence[Raster]) -> list[Part]:
        return [part for link, one in zip(links, rasters) for part in self._parts(link, [one])]

    def _parts(self, link: Link, rasters: Iterable[Raster]) -> Iterator[Part]:
        """Those rasters that open and have the link's bands, each file once."""
        seen = set()
        for raster in rasters:
            if raster.path not in seen:
                seen.add(raster.path)
                with suppress(PixelUQError):
                    file = self._scene.open(link.read_as_before(raster))
                    file.require_bands(link.bands)
                    alpha = tuple(band for band in link.alpha if band <= file.count)
                    yield Part(file, link.bands, alpha)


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
    read = by_nearest(lambda window: mask(window).astype(np.float32), native, target, label)
    return lambda window: read(window) == 1
