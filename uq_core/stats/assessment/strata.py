"""Cuts a map into strata by class and doubt, and shares a sample's points among them.

Shapes: K classes, L levels of doubt, H strata.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...parameters.using import CONFIDENT
from .estimates import margin

#: Levels run from the most doubtful. Each has √2 times less doubt than the one before.
LEVELS = 40
#: The first level whose pixels are confident.
FIRST_CONFIDENT = 7

# Shares of a class, from its most doubtful pixels on. A small sample affords fewer cuts.
_CUTS = ((0.1, 0.25, 0.5), (0.25,), ())
_POINTS_PER_STRATUM = 15
# What a map misses of a rare class, such as change, lies in the most doubtful sliver of the class
# that covers nearly all of it.
_DOMINANT_SHARE, _BUFFER_CUT = 0.75, 0.02
# Of the map, to be cut at all; and of its class, to be a stratum.
_LEAST_CLASS_SHARE = 0.05
_LEAST_STRATUM_SHARE = 0.04
# Even the surest part of a map has errors, and the few points there weigh much.
_LEAST_VARIANCE = 0.02
_FEWEST_POINTS = 5
# A rare class needs points for its own accuracy: this much of an even share.
_LEAST_EVEN_SHARE = 0.2


def doubt_levels(confidence: Array, confident: Array) -> Array:
    """(n,) levels. A novel pixel, which is never confident, lies just below the confident ones."""
    doubt = np.maximum(1 - confidence, np.float32(1e-9)) / np.float32(1 - CONFIDENT)
    levels = (FIRST_CONFIDENT - 2 * np.log2(doubt)).astype(np.int8)
    return np.where(
        confident, levels.clip(FIRST_CONFIDENT, LEVELS - 1), levels.clip(0, FIRST_CONFIDENT - 1)
    )


@dataclass(frozen=True, eq=False)
class Plan:
    """A sample's design.

    Attributes:
        strata: (K, L) the stratum of each class and level; -1 for a class that the map lacks.
        classes, pixels, area, points: (H,) of each stratum.
    """

    strata: Array
    classes: Array
    pixels: Array
    area: Array
    points: Array


def plans_by_doubt(pixels: Array, area: Array) -> list[Plan]:
    """Each design for these (K, L) pixels and area, from the most cuts to none, without points."""
    return [_cut(pixels, area, cuts) for cuts in _CUTS]


def even_plan(pixels: Array, area: Array, count: int) -> Plan:
    """A design with as many points in each class."""
    plan = _cut(pixels, area, ())
    return replace(plan, points=fair_shares(plan.pixels, count))


def efficient_plan(pixels: Array, area: Array, count: int) -> Plan:
    """A design by Neyman's allocation. With one level of doubt, that is by area alone."""
    for plan in plans_by_doubt(pixels, area):
        if count >= _POINTS_PER_STRATUM * len(plan.classes):
            break
    doubts = _doubts(pixels.shape[1])
    # The chance that two draws of a pixel's class differ, if its doubt goes to few rivals.
    impurities = 1 - (1 - doubts) ** 2 - doubts * np.minimum(doubts, 1 - doubts)
    variances = _totals(plan.strata, pixels * impurities) / plan.pixels
    parts = np.bincount(plan.classes)
    least = np.maximum(
        _FEWEST_POINTS, _LEAST_EVEN_SHARE * count / np.count_nonzero(parts) / parts[plan.classes]
    )
    least = fair_shares(np.minimum(least.astype(int), plan.pixels), count)
    claims = np.maximum(plan.area, 1e-12) * np.sqrt(variances + _LEAST_VARIANCE)
    return replace(plan, points=in_proportion(claims, least, plan.pixels, count))


def stated_accuracies(plan: Plan, pixels: Array) -> Array:
    """(H,) how often each stratum is right if the probabilities are, from the (K, L) pixels."""
    return 1 - _totals(plan.strata, pixels * _doubts(pixels.shape[1])) / plan.pixels


def expected_margin(plan: Plan, accuracies: Array | float) -> float:
    """The reach of the overall accuracy's 95% interval, if the strata are this accurate."""
    weights = plan.area / plan.area.sum() / plan.points
    variance = np.sum(weights**2 * plan.points * accuracies * (1 - accuracies))
    return margin(variance, np.repeat(weights, plan.points))


def _doubts(levels: int) -> Array:
    """(L,) one less the confidence, in the middle of each level."""
    return (1 - CONFIDENT) * 2 ** ((FIRST_CONFIDENT - 0.5 - np.arange(levels)) / 2)


def _cut(pixels: Array, area: Array, cuts: tuple[float, ...]) -> Plan:
    """The strata that these shares of each large class make, as yet without points."""
    is_large = area.sum(axis=1) > _LEAST_CLASS_SHARE * area.sum()
    strata = np.full(pixels.shape, -1)
    classes: list[int] = []
    for one in np.flatnonzero(pixels.any(axis=1)).tolist():
        has_buffer = cuts and area[one].sum() > _DOMINANT_SHARE * area.sum()
        own_cuts = (_BUFFER_CUT, *cuts) if has_buffer else cuts
        starts = _starts(pixels[one], own_cuts) if is_large[one] else []
        strata[one] = len(classes) + np.searchsorted(starts, np.arange(pixels.shape[1]), "right")
        classes += [one] * (len(starts) + 1)
    sizes = _totals(strata, pixels).astype(np.int64)
    return Plan(strata, np.array(classes, int), sizes, _totals(strata, area), np.zeros_like(sizes))


def _starts(pixels: Array, cuts: tuple[float, ...]) -> list[int]:
    """The levels at which a class's further strata begin."""
    before = (np.cumsum(pixels) - pixels) / pixels.sum()
    starts, last = [], 0.0
    for cut in cuts:
        least = min(_LEAST_STRATUM_SHARE, cut / 2)
        possible = np.flatnonzero(np.minimum(before - last, 1 - before) >= least)
        if len(possible):
            starts.append(int(possible[np.abs(before[possible] - cut).argmin()]))
            last = before[starts[-1]]
    return starts


def _totals(strata: Array, amounts: Array) -> Array:
    return np.bincount(strata[strata >= 0], amounts[strata >= 0])


def in_proportion(claims: Array, least: Array, most: Array, total: int) -> Array:
    """Whole shares within their limits: each further point goes to the strongest claim."""
    shares = least.copy()
    for _ in range(min(total, most.sum()) - least.sum()):
        shares[np.argmax(np.where(shares < most, claims / (shares + 0.5), -1))] += 1
    return shares


def fair_shares(available: Array, total: int) -> Array:
    """Split a total as evenly as what each has available allows."""
    shares = np.zeros(len(available), int)
    for done, index in enumerate(np.argsort(available, kind="stable")):
        shares[index] = min(available[index], (total - shares.sum()) // (len(available) - done))
    return shares


def proportional_shares(available: Array, total: int) -> Array:
    """Split a total in proportion, once each has a tenth of an even share or all that it has."""
    least = np.minimum(available, max(1, total // (10 * len(available))))
    rate = (total - least.sum()) / available.sum() if total < available.sum() else 1.0
    return np.maximum(least, (rate * available).astype(int))
