"""A result's sources, checked against it as they are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..mapping.source import ModelSource
from ..raster.grid import Grid
from ..raster.inputs import MOST_BANDS
from ..raster.placement import Placement
from ..raster.scene import Mask, Scene
from ..raster.sources import SourceReader
from ..raster.windows import Block, Window
from ..stats.predictor import Predictor, features_by_source
from .result import Result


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

    def reads_as_before(self, index: int, reader: SourceReader, cells: list[Window]) -> bool:
        for cell in cells:
            window = cell.within(self.bounds)
            wanted = self.wanted_of(index, window)
            block = Block.of(window, wanted, [reader.peek(window)], [reader.source.needed])
            features = self.model.predictor.scalings[index].transform(block.values)
            if any(block.presence.missing) or not self.result.locator.fingerprint.matches(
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
        for index, missing in enumerate(block.presence.missing):
            if missing:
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
