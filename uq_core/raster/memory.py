"""A scene held in numpy arrays. Needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import require
from .inputs import MOST_BANDS, Source
from .windows import Block, Window, working_windows


class ArrayScene:
    """Sources of shape (bands, height, width) or (height, width). NaN or masked is nodata."""

    def __init__(self, sources: Sequence[ArrayLike]) -> None:
        arrays = [np.ma.asarray(source) for source in sources]
        require(
            all(
                array.ndim in (2, 3) and array.size and array.dtype.kind in "biuf"
                for array in arrays
            ),
            "Give each source as real numbers of shape (bands, height, width) or (height, width).",
        )
        self._sources = [array.reshape(-1, *array.shape[-2:]) for array in arrays]
        shapes = [source.shape[1:] for source in self._sources]
        require(
            len(set(shapes)) == 1,
            f"The sources must have one height and width, not {', '.join(map(str, shapes))}. "
            "Bands go on the first axis.",
        )
        require(
            sum(map(len, self._sources)) <= MOST_BANDS,
            f"The limit is {MOST_BANDS:,} bands. Bands go on the first axis.",
        )
        self.bounds = Window(0, 0, shapes[0][1], shapes[0][0])
        names = ["image", *(f"added source {number}" for number in range(1, len(arrays)))]
        self.sources = tuple(
            Source(name, tuple(f"{name} band {n + 1}" for n in range(len(one))), ("",) * len(one))
            for name, one in zip(names, self._sources)
        )

    def windows(self) -> list[Window]:
        return working_windows(self.bounds, sum(map(len, self._sources)))

    def read(self, window: Window) -> Block:
        rows, columns = window.slices_in(self.bounds)
        sources = [
            np.ma.filled(source[:, rows, columns].astype(np.float64), np.nan)
            for source in self._sources
        ]
        return Block.of(window, np.ones(window.shape, bool), sources)
