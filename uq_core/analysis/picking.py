"""Picks the most uncertain places as the windows pass: patches, spaced and spread over the map."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..arrays import Array, joined
from ..mapping.runner import Mapped
from ..model.subject import Subject
from ..raster.windows import Window
from ..runtime.progress import Progress

#: A place keeps this far from nodata and the map's edge. Windows need it as their halo.
MARGIN = 2

_CELLS_PER_POINT = 50
_FEWEST_CELLS = 10_000
_POINTS_BETWEEN_REPORTS = 100


def most_uncertain(
    subject: Subject,
    windows: Iterable[Mapped],
    bounds: Window,
    count: int,
    spacing: float,
    progress: Progress,
) -> Array:
    """(n, 2) columns and rows. A stratum's claim to the next point falls with those it has."""
    cell = math.ceil(math.sqrt(bounds.area / max(_FEWEST_CELLS, _CELLS_PER_POINT * count)))
    found, valid = [], 0
    for mapped in windows:
        found.append(_candidates(subject, mapped, cell))
        valid += int(mapped.block.valid[mapped.core.slices_in(mapped.block.window)].sum())
    places = joined(found)
    # A cell that a window's edge cuts has a candidate on either side.
    order = np.lexsort((places["columns"], places["rows"], -places["scores"]))
    progress.advance(0)
    cells = _cells(places["strata"], places["rows"] // cell, places["columns"] // cell)
    order = order[np.sort(np.unique(cells[order], return_index=True)[1])]
    pixels = np.column_stack([places["columns"][order], places["rows"][order]])
    spacing = spacing or max(1, math.sqrt(valid / count) / 3)
    chosen = _spaced(
        pixels, places["strata"][order], places["scores"][order], count, spacing, progress
    )
    return pixels[chosen]


def _spaced(
    pixels: Array, strata: Array, scores: Array, count: int, spacing: float, progress: Progress
) -> list[int]:
    """From candidates in falling order of score."""
    from scipy.spatial import cKDTree

    if not len(pixels):
        return []
    progress.advance(0)
    tree = cKDTree(pixels, balanced_tree=False, compact_nodes=False)
    too_near = np.zeros(len(pixels), bool)
    queues: dict[int, Iterator[int]] = {
        stratum: iter(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata).tolist()
    }
    taken = dict.fromkeys(queues, 0)
    claims: list[tuple[float, int, int]] = []

    def claim(stratum: int) -> None:
        best = next((one for one in queues[stratum] if not too_near[one]), None)
        if best is not None:
            heapq.heappush(claims, (-scores[best] / (1 + taken[stratum]), best, stratum))

    for stratum in queues:
        claim(stratum)
    chosen: list[int] = []
    while claims and len(chosen) < count:
        _, best, stratum = heapq.heappop(claims)
        if not too_near[best]:
            chosen.append(best)
            taken[stratum] += 1
            too_near[tree.query_ball_point(pixels[best], spacing * (1 - 1e-9))] = True
            if not len(chosen) % _POINTS_BETWEEN_REPORTS:
                progress.advance(len(chosen) / count)
        claim(stratum)
    return chosen


def _candidates(subject: Subject, mapped: Mapped, cell: int) -> dict[str, Array]:
    """Each stratum's best pixel in each cell of a window."""
    block, _, measures, _ = mapped
    # Whoever corrected a pixel has reviewed it.
    doubt = np.where(measures["edited"], 0, np.maximum(measures[subject.doubt], 0))
    # A line of mixed pixels runs along every boundary, and teaches nothing. A patch does.
    patches = _lowest_of_nine(block.image(doubt, -1))
    inland = _lowest_of_nine(patches) >= 0
    scores = patches[1:-1, 1:-1][inland]
    inner = slice(MARGIN, -MARGIN), slice(MARGIN, -MARGIN)
    strata = block.image(subject.strata(measures[subject.answer]), 0)[inner]
    top, left = block.window.row + MARGIN, block.window.column + MARGIN
    height, width = inland.shape
    down = (np.arange(height) + top % cell) // cell
    across = (np.arange(width) + left % cell) // cell
    cells = _cells(strata, down[:, None], across)[inland]
    highest = np.full(cells.max(initial=0) + 1, -1, scores.dtype)
    np.maximum.at(highest, cells, scores)
    tied = np.flatnonzero(scores == highest[cells])
    first = np.full(len(highest), len(scores))
    np.minimum.at(first, cells[tied], tied)
    best = first[highest >= 0]
    rows, columns = np.divmod(np.flatnonzero(inland)[best], max(1, width))
    return {
        "columns": columns + left,
        "rows": rows + top,
        "strata": strata[rows, columns],
        "scores": scores[best],
    }


def _cells(strata: Array, down: Array, across: Array) -> Array:
    """One number for each stratum in each cell."""
    width, height = across.max(initial=0) + 1, down.max(initial=0) + 1
    return strata * (height * width) + (down * width + across)


def _lowest_of_nine(image: Array) -> Array:
    """Of each 3 × 3 pixels, so one pixel smaller on every side."""
    image = np.minimum(np.minimum(image[:-2], image[2:]), image[1:-1])
    return np.minimum(np.minimum(image[:, :-2], image[:, 2:]), image[:, 1:-1])
