"""Brings results that were classified apart onto the first one's grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.grid import Grid
from ..raster.inputs import MOST_BANDS
from ..raster.placement import Placement
from ..raster.scene import Mask, Scene
from ..raster.sources import SourceReader
from ..raster.windows import Window
from .sources import ResultScene


def fill_with_sensors(scene: Scene, results: Sequence[ResultScene]) -> None:
    """Give an empty scene all their sources. Each sensor keeps to its own result's pixels."""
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
