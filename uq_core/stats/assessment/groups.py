"""Groups labelled pixels and deals them into folds, so that near copies are held out together."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ..mixtures.resampling import square_blocks

#: The fold of pixels that are never held out.
NEVER_HELD_OUT = -1

_MOST_HELD_OUT = 0.9
_BLOCKS_ACROSS = 8
_CLUMPED, _FEWEST_CLUSTERS = 2, 20
_HULL_PIXELS = 2000
# With these shares of a field empty, the rest still touches. Its edge cuts cells, but not pixels.
_EMPTY_PIXELS, _EMPTY_CELLS = 0.3, 0.1


def deal_folds(groups: Array, strata: Array, folds: int, stream: np.random.Generator) -> Array:
    """(n,) the fold in which each pixel is held out, the same throughout a group.

    Each class's groups are dealt round the folds. Where a fold would take nearly all of a class,
    as with one polygon or one that dwarfs the rest, too little is left to learn it from: those
    groups are NEVER_HELD_OUT.
    """
    _, groups = np.unique(groups, return_inverse=True)
    count = groups.max() + 1
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    rarest = np.full(count, len(rarity))
    np.minimum.at(rarest, groups, rarity[strata])
    dealt = np.empty(count, np.int8)
    dealt[np.lexsort((stream.random(count), rarest))] = np.arange(count) % folds
    for stratum in np.unique(strata):
        own = groups[strata == stratum]
        for fold in range(folds):
            if np.mean(dealt[own] == fold) > _MOST_HELD_OUT:
                dealt[own[dealt[own] == fold]] = NEVER_HELD_OUT
    return dealt[groups]


def in_dominant_groups(groups: Array, classes: Array, weights: Array, is_map: bool) -> Array:
    """(n,) the pixels of groups that are too large both to hold out and to leave untested.

    Such as a sea or a background: a score without it would be the other classes' alone.
    """
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    sizes, class_sizes = np.bincount(members, weights), np.bincount(classes, weights)
    # With a polygon or so to each class, no honest score is to be had.
    has_others = len(sizes) > 2 * len(class_sizes)
    is_its_class = sizes > _MOST_HELD_OUT * class_sizes[classes[first]]
    return (has_others & is_its_class & (is_map | (sizes > sizes.sum() / 2)))[members]


def hull_area(pixel_index: Sequence[Array], width: int) -> float:
    """The area, in pixels, of the convex hull of some samples of pixel numbers."""
    from scipy.spatial import ConvexHull

    few = np.concatenate([one[:: 1 + len(one) // _HULL_PIXELS] for one in pixel_index])
    corners = np.stack(np.divmod(few, width), axis=1)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    return float(ConvexHull(corners.reshape(-1, 2)).volume)


def blocks(rows: Array, columns: Array) -> Array:
    box = (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    return square_blocks(rows, columns, max(1, round(np.sqrt(box) / _BLOCKS_ACROSS)))


def clustered(groups: Array, places: Array, mapped: Array, widest: int) -> Array:
    """The groups, joined by square cells if they lie in clumps or along tracks.

    A held-out group should be about as far from the others as the map is from the labels. One
    sounding among its neighbours is easy to predict, and says nothing of the rest of the reef.

    Args:
        places, mapped: (n, 2) and (m, 2) of the labelled pixels, and of some that will be mapped.
    """
    from scipy.spatial import cKDTree

    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    between = np.median(cKDTree(places[first]).query(places[first], 2)[0][:, 1])
    side = min(widest, np.median(cKDTree(places).query(mapped)[0]))
    while side > _CLUMPED * max(1, between):
        cells = np.unique(places[first] // side, axis=0, return_inverse=True)[1].ravel()
        if cells.max() + 1 >= _FEWEST_CLUSTERS:
            return cells[members]
        side /= 1.5
    return groups


def fields(rows: Array, columns: Array, classes: Array, weights: Array) -> Array:
    """Connected patches of one class, whose sampled pixels each stand for `weights` pixels.

    A thinned class is joined on cells large enough to bridge the gaps. That may join two fields
    that nearly touch, which is safer than splitting one.
    """
    groups, count = np.empty(len(rows), int), 0
    for label in np.unique(classes):
        own = classes == label
        missed = 1 - 1 / weights[own].max()
        side = math.ceil(math.sqrt(math.log(_EMPTY_CELLS, missed))) if missed > _EMPTY_PIXELS else 1
        groups[own] = count + _connected(rows[own] // side, columns[own] // side)
        count = groups[own].max() + 1
    return groups


def _connected(rows: Array, columns: Array) -> Array:
    # One spare column, so that a row's end is no neighbour of the next row's start.
    width = columns.max() + 2
    cells, members = np.unique(rows * width + columns, return_inverse=True)
    edges = []
    for step in (1, width - 1, width, width + 1):
        other = np.minimum(np.searchsorted(cells, cells + step), len(cells) - 1)
        touching = np.flatnonzero(cells[other] == cells + step)
        edges.append(np.stack([touching, other[touching]]))
    return linked(len(cells), *np.hstack(edges))[members]


def linked(count: int, first: Array, second: Array) -> Array:
    """(count,) the number of each item's connected component, given pairs of items."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    pairs = coo_matrix((np.ones(len(first)), (first, second)), (count, count))
    components: Array = connected_components(pairs, directed=False)[1]
    return components
