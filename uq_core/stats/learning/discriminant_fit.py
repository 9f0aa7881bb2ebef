"""Fits a few Student-t distributions to each class.

Shapes: D features, J parts of a class, S members, n examples.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.workers import checkpoint
from ..products import product
from .discriminants import DEGREES_OF_FREEDOM, MOST_PARTS, Discriminants
from .examples import Examples

_PIXELS_PER_PART = 30
_EM_STEPS = 10
# A part's scatter is drawn this far towards its class's, to reach the polygons that were not drawn.
_SHARE_OF_CLASS = 0.25
_LEAST_MASS = 1e-6
_FARTHEST = 8  # in deviations from the centre of the class
_USUAL_GAIN, _FEW_FEATURES = 0.7, 5


class Student(NamedTuple):
    centre: Array  # (D,)
    scatter: Array  # (D, D)


def fit_discriminants(examples: Examples, kept: Array, floor: Array, draws: Array) -> Discriminants:
    """The log-densities, up to one constant, of the classes of the (n,) kept examples.

    Args:
        floor: (D,) the least variance of a feature within a class.
        draws: (S, groups) how much each member makes of each group; 1 on average.
    """
    features, groups = examples.features.astype(np.float64), examples.group_numbers
    # A group's pixels are near copies, so it counts by the root of their number.
    weights = 1 / np.sqrt(np.bincount(groups)[groups])
    classes = [np.flatnonzero(kept & (examples.strata == k)) for k in range(len(examples.absent))]
    # A class with no examples gets the distribution of all, and is ruled out by its prior.
    classes = [own if len(own) else np.flatnonzero(kept) for own in classes]
    wholes = [fit_student(features[:, own], weights[own], floor) for own in classes]
    pooled = np.mean([whole.scatter for whole in wholes], axis=0)
    parted = [
        [own[part] for part in _parts(features[:, own], whole)]
        for own, whole in zip(classes, wholes)
    ]
    # Where a class has fewer parts than another, the rest have no mass.
    shape, dimensions = (len(classes), max(map(len, parted))), len(features)
    whiteners = np.empty((*shape, dimensions, dimensions + 1), np.float32)
    heights, masses = np.empty(shape), np.zeros((*shape, len(draws)), np.float32)
    for k, (own, whole, parts) in enumerate(zip(classes, wholes, parted)):
        borrowed = _borrowed(len(own), dimensions)
        of_class = (1 - borrowed) * whole.scatter + borrowed * pooled
        for j, part in enumerate(parts):
            centre, scatter = fit_student(features[:, part], weights[part], floor)
            share = max(_SHARE_OF_CLASS, _borrowed(len(part), dimensions))
            scatter = of_class if len(parts) == 1 else (1 - share) * scatter + share * of_class
            whiteners[k, j:], heights[k, j:] = _whitener(Student(centre, scatter + np.diag(floor)))
            masses[k, j] = draws @ np.bincount(groups[part], weights[part], draws.shape[1])
        masses[k] /= weights[own].sum()
    masses = np.maximum(masses.swapaxes(1, 2), np.float32(_LEAST_MASS))
    return Discriminants(whiteners, heights, masses, np.zeros(len(classes)))


def usual_gain(features: int) -> float:
    """The more features, the more a density overstates its evidence."""
    return _USUAL_GAIN * min(1, math.sqrt(_FEW_FEATURES / features))


def fit_student(features: Array, weights: Array, floor: Array) -> Student:
    """By a few steps of EM, after which a hot pixel among the (D, n) features counts for little."""
    trust = np.ones(len(weights))
    for _ in range(_EM_STEPS):
        checkpoint()
        shares = weights * trust / (weights @ trust)
        centre = features @ shares
        centred = features - centre[:, None]
        scatter = product(centred * shares, centred.T)
        squares = (centred * product(np.linalg.inv(scatter + np.diag(floor)), centred)).sum(axis=0)
        trust = 1 / (DEGREES_OF_FREEDOM + squares)
    return Student(centre, scatter)


def _borrowed(pixels: int, dimensions: int) -> float:
    """How far to trust a wider scatter. Unless this falls fast, a narrow class is blurred."""
    return dimensions**2 / (dimensions**2 + pixels**2)


def _parts(features: Array, whole: Student) -> list[Array]:
    """The examples' numbers in each cluster of k-means, started along the class's longest axis."""
    from scipy.cluster.vq import kmeans, vq

    count = int(np.clip(features.shape[1] // _PIXELS_PER_PART, 1, MOST_PARTS))
    # A hot pixel would take a cluster for itself.
    reach = _FARTHEST * np.sqrt(np.diag(whole.scatter))
    features = np.clip(features.T, whole.centre - reach, whole.centre + reach).T
    along = np.argsort(np.linalg.eigh(whole.scatter)[1][:, -1] @ features, kind="stable")
    starts = np.array([np.median(features[:, one], axis=1) for one in np.array_split(along, count)])
    # Given a single number, kmeans would take it for the number of clusters.
    centres = kmeans(features.T, starts, thresh=1e-3)[0] if count > 1 else starts
    nearest = vq(features.T, centres)[0]
    return [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]


def _whitener(student: Student) -> tuple[Array, float]:
    """(D, D + 1), and the log-density at the centre."""
    root = np.linalg.cholesky(DEGREES_OF_FREEDOM * student.scatter)
    inverse = np.linalg.inv(root)
    return np.column_stack([inverse, -inverse @ student.centre]), -np.log(np.diag(root)).sum()
