"""Decides for each source whether pixels that lack some of its bands are kept."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import random_stream
from ..parameters.gaps import COSTLY_SHARE, Gaps
from ..runtime.progress import Progress
from .sources import SourceReader
from .windows import TILE, Readable, Window

_MOST_TILES, _FEWEST_TILES = 32, 4
_PLAINLY_COSTLY = 4 * COSTLY_SHARE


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
