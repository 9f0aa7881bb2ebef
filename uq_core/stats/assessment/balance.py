"""Tests whether weighted points are spread over a map as a random sample of it would be.

Shapes: n points, K classes, L levels of doubt, B blocks along each side of the map.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .estimates import Design
from .groups import linked

#: The log-likelihood ratio that the worst of all rectangles reaches in about one sound sample of
#: 500. An empty rectangle reaches it when so many points were due there.
SCAN_LIMIT = 13.0

# Points cannot stand for ground on which they are this many times too sparse.
_MOST_FACTOR = 5
_IMPLAUSIBLE, _DOUBTFUL = 0.005, 0.1
_LIKE_NUMBERS, _INFLATED, _FEWEST_INFLATED = 0.85, 3, 10
# A class is scanned by itself from this share of the map up.
_LARGE_CLASS = 0.1
# Less of the map than this, wrongly weighed, is not worth a refusal.
_LEAST_MISWEIGHED = 0.01
_LARGE_GAP = 0.1
_RAKING_STEPS = 10
# Of the mean spacing. Two in five random points have a neighbour so near, and nearly all in plots.
_PLOT_REACH, _SHARE_IN_PLOTS, _FEWEST_PLOTS = 0.4, 0.85, 15


class Imbalance(NamedTuple):
    """A rectangle of blocks, within or outside which the points have less than their share.

    Attributes:
        evidence: the log-likelihood ratio.
        of_class: the class within which that is so; -1 for the whole map.
        corners: (2, 2) the column and row at which it starts, and those at which it stops.
        due, found: the sparse ground's share of the area, and of the weight.
        sparse, dense: (n,) which of that class's points lie on that ground, and which do not.
    """

    evidence: float
    of_class: int
    corners: Array
    is_within: bool
    due: float
    found: float
    sparse: Array
    dense: Array

    @property
    def is_too_sparse(self) -> bool:
        return self.due > _MOST_FACTOR * self.found


def is_proportional(counts: Array, shares: Array, level: float = _IMPLAUSIBLE) -> bool:
    """Whether a simple random sample could have these counts in cells of these shares."""
    from scipy.special import chdtrc

    expected = counts.sum() * shares / shares.sum()
    # Pearson's statistic has a long tail from cells with next to no points due.
    misfit = np.sum(np.square(counts - expected) / np.maximum(expected, 3))
    return bool(chdtrc(max(np.count_nonzero(shares) - 1, 1), misfit) >= level)


def is_picked_by_class(labels: Array, cells: Array, sizes: Array) -> bool:
    """Whether (n,) labels in (n,) cells of these sizes were collected class by class.

    Random points on part of a scene miss its mix too, so a class must also be much inflated,
    unless the classes have the like numbers that people aim for.
    """
    counts, in_cells = np.bincount(labels), np.bincount(cells, None, len(sizes))
    if np.mean(counts >= _LIKE_NUMBERS * counts.max()) > 2 / 3:
        return not is_proportional(in_cells, sizes, _DOUBTFUL)
    due = np.bincount(labels, sizes[cells] / in_cells[cells]) / sizes[in_cells > 0].sum()
    is_inflated = counts > np.maximum(_INFLATED * due * len(labels), _FEWEST_INFLATED)
    return bool(is_inflated.any()) and not is_proportional(in_cells, sizes)


def worst_imbalance(area: Array, classes: Array, blocks: Array, design: Design) -> Imbalance:
    """Kulldorff's spatial scan, over the whole map and within each large class.

    Args:
        area: (K, B, B) of each class in each block.
        classes, blocks: (n,) and (n, 2) columns and rows of blocks. Off the map, the class is -1.
    """
    from scipy.special import rel_entr

    side, shares = area.shape[1], area.sum(axis=(1, 2)) / area.sum()
    first, last = np.triu_indices(side + 1, 1)

    def in_rectangles(cells: Array) -> Array:
        totals = np.pad(cells.reshape(side, side).cumsum(axis=0).cumsum(axis=1), (1, 0))
        strips = totals[last] - totals[first]
        return strips[:, last] - strips[:, first]

    found, cells = [], blocks[:, 1] * side + blocks[:, 0]
    least_step = _typical_weight(design, classes >= 0)
    for group in (-1, *np.intersect1d(np.flatnonzero(shares >= _LARGE_CLASS), classes).tolist()):
        own = classes >= 0 if group < 0 else classes == group
        ground = area.sum(axis=0) if group < 0 else area[group]
        weights = np.where(own, design.weights, 0) / design.weights[own].sum()
        due = in_rectangles(ground / ground.sum()).clip(1e-9, 1 - 1e-9)
        held = in_rectangles(np.bincount(cells, weights, side**2)).clip(0, 1)
        step = max(least_step, _typical_weight(design, own)) / design.weights[own].sum()
        # A few heavy points side by side are little evidence, however much they weigh.
        heaviness = in_rectangles(np.bincount(cells, weights**2, side**2)) / np.maximum(held, due)
        steps = np.where(held > due, np.maximum(step, heaviness), step)
        evidence = (rel_entr(held, due) + rel_entr(1 - held, 1 - due)) / steps
        evidence[np.abs(held - due) * (1 if group < 0 else shares[group]) < _LEAST_MISWEIGHED] = 0
        worst = np.unravel_index(evidence.argmax(), evidence.shape)
        corners = np.array([first[[*worst]], last[[*worst]]])[:, ::-1]
        sparse = ((blocks >= corners[0]) & (blocks < corners[1])).all(axis=1)
        owed, had = float(due[worst]), float(held[worst])
        if not (is_within := had <= owed):
            sparse, owed, had = ~sparse, 1 - owed, 1 - had
        where = group, corners, is_within
        found.append(Imbalance(evidence[worst], *where, owed, had, own & sparse, own & ~sparse))
    return max(found, key=lambda one: one.evidence)


def share_uncovered(ground: Array, blocks: Array, weights: Array) -> float:
    """The share of the ground on which points are far too sparse, beyond chance; else 0.

    Args:
        ground, blocks: the (m, 2) blocks of evenly spread pixels, and the (n, 2) of the points.
    """
    side = max(ground.max(initial=0), blocks.max()) + 1
    area = np.bincount(ground @ (1, side), None, side**2).reshape(1, side, side)
    classes = np.where(area[0, blocks[:, 1], blocks[:, 0]] > 0, 0, -1)
    if classes.max() < 0:
        return 0.0
    worst = worst_imbalance(area, classes, blocks, Design(np.zeros(len(blocks), int), weights))
    is_large = worst.evidence >= SCAN_LIMIT and worst.due > _LARGE_GAP
    return worst.due if is_large and worst.is_too_sparse else 0.0


def raked(design: Design, part: Array, rest: Array, share: float) -> Design:
    """The design with this share of their weight on `part`, and each stratum's total unchanged."""
    weights, totals = design.weights, np.bincount(design.strata, design.weights)
    for _ in range(_RAKING_STEPS):
        odds = weights[part].sum() / weights[rest].sum()
        weights = np.where(part, weights * share / (1 - share) / odds, weights)
        weights *= totals[design.strata] / np.bincount(design.strata, weights)[design.strata]
    return replace(design, weights=weights)


def _typical_weight(design: Design, chosen: Array) -> float:
    """A unit's typical weight. The total weight over it is Kish's effective number of units."""
    weights = design.by_unit(np.where(chosen, design.weights, 0))
    return float(weights @ weights / weights.sum())


def rank_shift(area: Array, classes: Array, levels: Array, design: Design) -> tuple[float, float]:
    """How much higher the points' levels rank in their classes than the map's do, and its z-score.

    Args:
        area: (K, L) of each class at each level.
    """
    shares = area / np.maximum(area.sum(axis=1, keepdims=True), 1e-300)
    ranks = shares.cumsum(axis=1) - shares / 2 - 0.5
    deviations = np.sqrt((shares * ranks**2).sum(axis=1))
    weights = np.where(classes >= 0, design.weights, 0)
    shift = weights @ ranks[classes, levels]
    error = np.linalg.norm(design.by_unit(weights * deviations[classes]))
    return float(shift / weights.sum()), float(shift / error) if error else 0.0


def plots_of(places: Array, spacings: Array) -> Array:
    """(n,) a number for each cluster of distinct (n, 2) places, if nearly all lie in clusters.

    Args:
        spacings: (n,) how far apart the points would be around each, were they on a square grid.
    """
    from scipy.spatial import cKDTree

    alone = np.arange(len(places))
    if len(places) < 2 * _FEWEST_PLOTS:
        return alone
    # Enough neighbours to chain up a plot, without listing every pair.
    distances, neighbours = cKDTree(places).query(places, 9)
    is_near = distances <= _PLOT_REACH * spacings[:, None]
    if is_near[:, 1].mean() < _SHARE_IN_PLOTS:
        return alone
    plots = linked(len(places), np.nonzero(is_near)[0], neighbours[is_near])
    # A few large clusters are no plots, but points that keep to part of the map.
    is_plots = len(places) ** 2 >= _FEWEST_PLOTS * np.square(np.bincount(plots)).sum()
    return plots if is_plots else alone
