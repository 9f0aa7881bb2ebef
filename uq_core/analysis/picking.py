"""Picks the most uncertain places as the windows pass: patches, spaced and spread over the map."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from ..arrays import Array
from ..errors import require
from ..mapping.runner import Mapped
from ..model.subject import Subject
from ..results.open_map import Map, ModelMap
from ..runtime.progress import Progress
from ..stats.measures import Measures
from .points import described_at

# A place keeps this far from nodata and the map's edge.
_MARGIN = 2
_CELLS_PER_POINT = 50
_FEWEST_CELLS = 10_000


def uncertain_places(
    used: Map, count: int, spacing: float, progress: Progress
) -> tuple[Array, Measures]:
    """(n, 2) columns and rows, the most doubtful first, and their measures."""
    require(
        used.knows_doubt,
        f"“{used.label}” is a plain class map, which does not say where it is uncertain. Choose a "
        "raster that PixelUQ wrote, or set STRATEGY to a random sample.",
    )
    searching, spreading, describing = progress.split(8, 1, 1)
    most_cells = max(_FEWEST_CELLS, _CELLS_PER_POINT * count)
    cell = math.ceil(math.sqrt(used.grid.bounds.area / most_cells))
    names, parts, valid = (used.subject.answer, used.subject.doubt), [], 0
    for mapped in cast(ModelMap, used).measured(names, searching.begin("Searching"), _MARGIN):
        parts.append(_candidates(used.subject, mapped, cell))
        valid += int(mapped.block.valid[mapped.core.slices_in(mapped.block.window)].sum())
    columns, rows, strata, scores = map(np.concatenate, zip(*parts))
    require(len(scores), f"“{used.label}” has no valid pixel that is away from its edges.")
    order = np.lexsort((columns, rows, -scores))
    spreading.advance(0)
    # A cell that a window's edge cuts has a candidate on either side.
    cells = _cells(strata, rows // cell, columns // cell)
    order = order[np.sort(np.unique(cells[order], return_index=True)[1])]
    pixels = np.column_stack([columns, rows])[order]
    spacing = spacing or max(1, math.sqrt(valid / count) / 3)
    spreading.advance(0)
    chosen = _spaced(pixels, strata[order], scores[order], spacing)
    pixels = pixels[[best for _, best in zip(spreading.through(range(count)), chosen)]]
    _, found = described_at(used, pixels, describing)
    if confident := np.sum(found.get("confident", 0)):
        progress.info(
            f"{confident:,} of the points are confident: the map has too few doubtful patches "
            "in some category, as edges do not count. The most doubtful come first."
        )
    return pixels, found


def _spaced(pixels: Array, strata: Array, scores: Array, spacing: float) -> Iterator[int]:
    """Picks from candidates in falling order of score. Each pick lowers its stratum's claim."""
    from scipy.spatial import cKDTree

    tree = cKDTree(pixels, balanced_tree=False, compact_nodes=False)
    too_near, taken = np.zeros(len(pixels), bool), np.zeros(strata.max() + 1, int)

    def claims(stratum: int) -> Iterator[tuple[float, int]]:
        for one in np.flatnonzero(strata == stratum):
            if not too_near[one]:
                yield -scores[one] / (1 + int(taken[stratum])), one

    for _, best in heapq.merge(*map(claims, np.unique(strata))):
        if not too_near[best]:
            taken[strata[best]] += 1
            too_near[tree.query_ball_point(pixels[best], spacing * (1 - 1e-9))] = True
            yield best


def _candidates(subject: Subject, mapped: Mapped, cell: int) -> tuple[Array, ...]:
    """The column, row, stratum and score of each stratum's best pixel in each cell of a window."""
    block, _, measures, _ = mapped
    # Whoever corrected a pixel has reviewed it.
    doubt = np.where(measures["edited"], 0, np.maximum(measures[subject.doubt], 0))
    # A line of mixed pixels runs along every boundary, and teaches nothing. A patch does.
    patches = _lowest_of_nine(block.image(doubt, -1))
    inland = _lowest_of_nine(patches) >= 0
    scores = patches[1:-1, 1:-1][inland]
    inner = slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN)
    strata = block.image(subject.strata(measures[subject.answer]), 0)[inner]
    top, left = block.window.row + _MARGIN, block.window.column + _MARGIN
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
    return columns + left, rows + top, strata[rows, columns], scores[best]


def _cells(strata: Array, down: Array, across: Array) -> Array:
    """One number for each stratum in each cell."""
    width, height = across.max(initial=0) + 1, down.max(initial=0) + 1
    return strata * (height * width) + (down * width + across)


def _lowest_of_nine(image: Array) -> Array:
    """The minimum of each 3 × 3 pixels, in an image one pixel smaller on every side."""
    image = np.minimum(np.minimum(image[:-2], image[2:]), image[1:-1])
    return np.minimum(np.minimum(image[:, :-2], image[:, 2:]), image[:, 1:-1])
