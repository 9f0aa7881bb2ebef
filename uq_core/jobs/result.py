"""A result raster, opened again: its model, and the pixels that it was made from."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Array, lazy
from ..codec import digest
from ..errors import PixelUQError, require
from ..model import MODEL_FORMAT, Model, read_model_text
from ..raster.files import RasterFile
from ..raster.inputs import Overrides, Raster, RasterLike, as_raster
from ..raster.links import Link, split_path
from ..raster.locator import LOCATOR_FORMAT
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader
from ..raster.windows import Block, Window
from ..raster.writer import DOMAIN
from ..staging import MODEL_SIDECAR
from ..stats.predictor import by_source

_MOST_COMBINATIONS = 64
_PROBED_CELLS = 3


class NotAResult(PixelUQError):
    """The raster carries no model."""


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


class Result:
    """Holds no file open."""

    def __init__(self, raster: Raster) -> None:
        self.raster = replace(raster, overrides=Overrides())
        self.label = raster.label
        file = RasterFile(self.raster)
        self.grid = file.grid
        self._metadata = file.dataset.GetMetadata(DOMAIN) or {}
        file.close()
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

    @lazy
    def model(self) -> Model:
        text = self._metadata.get("MODEL") or self._model_beside()
        model = MODEL_FORMAT.loads(text, self.label)
        bands = [sum(len(link.bands) for link in links) for links in self.locator.sources]
        require(
            digest(text) == self.locator.model_digest
            and bands == [len(source.bands) for source in model.sources],
            f"The model found for “{self.label}” is not the one that made it. Run it again.",
        )
        return model

    def open_scene(self, whereabouts: Whereabouts, near: Window | None = None) -> ResultScene:
        """Files are recognised by their values in a few cells, or in the one cell `near`."""
        scene = ResultScene(self)
        cells = [near] if near else self.locator.fingerprint.occupied_cells(0, _PROBED_CELLS)
        try:
            for index in range(len(self.locator.sources)):
                scene.readers.append(_find_source(scene, index, whereabouts, cells))
        except BaseException:
            scene.close()
            raise
        return scene

    def _model_beside(self) -> bytes:
        path = Path(self.raster.path + MODEL_SIDECAR)
        require(
            path.is_file(),
            f"“{self.label}” needs its model file “{path.name}” beside it. Copy both together.",
        )
        return read_model_text(path)


class ResultScene(Scene):
    """A result's sources, valid where the result is, and checked against it as they are read.

    Windows must consist of whole cells of the fingerprint, as working windows do.
    """

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result, self.model, self.grid = result, result.model, result.grid
        self.file = self.open(result.raster)
        self.masks.append(lambda window: np.isfinite(self.file.read([1], window)[0]))

    def read(self, window: Window) -> Block:
        block = super().read(window)
        counts = [len(source.bands) for source in self.model.sources]
        for index, missing in enumerate(block.missing):
            if missing:
                raise self.changed(index)
        for index, values in enumerate(by_source(counts, block.values)):
            if not self._matches(index, block, values):
                raise self.changed(index)
        return block

    def reads_as_before(self, index: int, reader: SourceReader, cells: list[Window]) -> bool:
        for cell in cells:
            window = cell.within(self.bounds)
            block = Block.of(window, self.masks[0](window), [reader.read(window)])
            if any(block.missing) or not self._matches(index, block, block.values):
                return False
        return True

    def changed(self, index: int) -> SourceLost:
        name = self.model.sources[index].name
        return SourceLost(
            f"“{name}” has changed since “{self.result.label}” was made from it. "
            "Locate the original, or run the algorithm again.",
            self.result.locator.sources[index][0].name,
        )

    def _matches(self, index: int, block: Block, values: Array) -> bool:
        features = self.model.predictor.scalings[index].transform(values)
        return self.result.locator.fingerprint.matches(index, block, features)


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
        list(_parts(scene, link, map(link.read_as_before, located[place:] + located[:place])))
        for place, link in enumerate(links)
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
