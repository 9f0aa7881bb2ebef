"""A result's sources: found again, and checked as they are read."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError
from ..mapping.outputs import Role
from ..mapping.source import ModelSource
from ..raster.given import Raster, RasterLike, as_raster
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader
from ..raster.windows import Block, Window
from ..stats.predictor import Predictor, features_by_source
from .links import Link, split_path
from .result import Result

_MOST_COMBINATIONS = 64
_PROBED_CELLS = 3
# Another machine may round probabilities this close the other way.
_TIE = 0.02


class SourceLost(PixelUQError):
    """A source is missing or has changed. Locating the original mends both."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Whereabouts:
    """Where to look for a result's sources, besides the relative paths that it holds.

    Attributes:
        located: rasters that the user says are its sources, under any name.
        layers: other rasters at hand, which are tried if their id or file name fits.
    """

    located: Sequence[RasterLike] = ()
    layers: Sequence[Raster] = ()


class ResultScene(Scene):
    """A result's sources, valid where the result is."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result, self.model, self.grid = result, result.model, result.grid
        self.file = self.open(result.raster)
        self.masks.append(lambda window: np.isfinite(self.file.read([1], window)[0]))

    def reads_as_before(self, index: int, reader: SourceReader, cells: list[Window]) -> bool:
        for cell in cells:
            window = cell.within(self.bounds)
            block = Block.of(window, self.masks[0](window), [reader.peek(window)])
            features = self.model.predictor.scalings[index].transform(block.values)
            if any(block.missing) or not self.result.locator.fingerprint.matches(
                index, block, features
            ):
                return False
        return True

    def count_edits(self, block: Block, probabilities: Array) -> int:
        """In how many of a block's pixels a stored map is not the likeliest category."""
        if self.result.output.role not in (Role.MAP, Role.TRUSTED_MAP):
            return 0
        stored = self.file.read([1], block.window)[0][block.valid]
        of_stored = np.where(stored == np.array(self.model.legend.codes)[:, None], probabilities, 0)
        return int(np.count_nonzero(of_stored.sum(axis=0) < probabilities.max(axis=0) - _TIE))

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

    def features_of(self, window: Window) -> tuple[Block, Array]:
        fingerprint = self.result.locator.fingerprint
        block, features = super().features_of(fingerprint.cells_around(window).within(self.bounds))
        for index, missing in enumerate(block.missing):
            if missing:
                raise self.scene.changed(index)
        for index, own in enumerate(features_by_source(self.predictor.scalings, features)):
            if not fingerprint.matches(index, block, own):
                raise self.scene.changed(index)
        return block.cropped(window), features[:, block.inside(window)]


def open_sources(
    result: Result, whereabouts: Whereabouts, near: Window | None = None
) -> ResultScene:
    """Files are recognised by their values in a few cells, or in those around `near`."""
    scene, fingerprint = ResultScene(result), result.locator.fingerprint
    cells = (
        [fingerprint.cells_around(near)] if near else fingerprint.occupied_cells(0, _PROBED_CELLS)
    )
    try:
        for index in range(len(result.locator.sources)):
            scene.readers.append(_find_source(scene, index, whereabouts, cells))
    except BaseException:
        scene.close()
        raise
    return scene


def _find_source(
    scene: ResultScene, index: int, whereabouts: Whereabouts, cells: list[Window]
) -> SourceReader:
    """The first combination of files that still holds the values that the run saw."""
    result = scene.result
    links = result.locator.sources[index]
    folder = Path(os.path.abspath(result.raster.path)).parent
    located = [as_raster(raster) for raster in whereabouts.located]
    named = [
        list(_parts(scene, link, _namesakes(link, folder, located, whereabouts.layers)))
        for link in links
    ]
    # Band files under new names are most likely given in their old order.
    strangers = [
        list(_parts(scene, link, map(link.read_as_before, located[start:] + located[:start])))
        for start, link in enumerate(links)
    ]
    choices = [own + others for own, others in zip(named, strangers)]
    combinations = itertools.chain(zip(*strangers), zip(*named), itertools.product(*choices))
    for parts in itertools.islice(combinations, _MOST_COMBINATIONS + len(located)):
        try:
            reader = SourceReader(parts, scene.model.sources[index], scene.grid)
            if scene.reads_as_before(index, reader, cells):
                return reader
        except PixelUQError:
            continue
    for link, own in zip(links, named):
        if not own:
            tried = ", and no file given holds the same values" if located else ""
            raise SourceLost(
                f"“{link.name}”, a source of “{result.label}”, cannot be found{tried}. "
                "Add it to the project, or say where it is.",
                link.name,
            )
    raise scene.changed(index)


def _namesakes(
    link: Link, folder: Path, located: Sequence[Raster], layers: Sequence[Raster]
) -> Iterator[Raster]:
    yield from link.candidates(folder, [*located, *layers])
    # Whoever locates one band file has located its siblings.
    for raster in located:
        _, file, _ = split_path(raster.path)
        if file:
            yield from link.candidates(Path(file).parent, ())


def _parts(scene: Scene, link: Link, rasters: Iterator[Raster]) -> Iterator[Part]:
    """Those rasters that open and have the link's bands, each file once."""
    seen = set()
    for raster in rasters:
        if raster.path in seen:
            continue
        seen.add(raster.path)
        try:
            file = scene.open(raster)
            file.require_measurements(link.bands)
        except PixelUQError:
            continue
        yield Part(file, link.bands, tuple(band for band in link.alpha if band <= file.count))
