"""Learns how each category is shared among the classes, anew for every member.

Each member weighs the labelled groups at random (the Bayesian bootstrap), and draws its own
pseudo-counts. So a category with few labels shows as spread between the members.

Shapes: C classes, K categories, S members, n labelled pixels.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .products import product

_EM_STEPS = 4
_PRIOR_STEPS = 50
# Before any label: of one category among the classes, and of one class among the categories.
_PSEUDO_POINTS = 0.5
_PSEUDO_AREAS = 0.2
# How firmly the classes' shares of the scene are held to be equal, against the scene's weight of 1.
_EVEN_SHARES = 0.5
_LEAST_SHARE = 1e-4


class Seen(NamedTuple):
    """Labelled pixels as one ensemble sees them."""

    probabilities: Array  # (K, S, n)
    classes: Array  # (n,)
    weights: Array  # (S, n), in independent labels


def tables_of_sample(seen: Seen, count: int, chances: Array) -> tuple[Array, Array]:
    """(S, C, K) tables and the (C,) prior, from labels whose classes are as common as in the scene.

    `chances` are (S, C, K) uniform numbers.
    """
    prior = np.bincount(seen.classes, seen.weights.mean(axis=0), count) + 1 / count
    prior /= prior.sum()
    pseudo = _pseudo_counts(_PSEUDO_POINTS * (prior[:, None] + 1 / count) / 2, chances)
    # Weights settle the shares within a category. How sure those are is for its count of labels.
    mean = seen.probabilities.mean(axis=1)
    usual = np.einsum("kn,n->k", mean, seen.weights.mean(axis=0)) / (mean.sum(axis=1) + 1e-30)
    seen = seen._replace(weights=seen.weights / np.einsum("k,kn->n", usual, mean))
    tables = np.ones_like(pseudo)
    parts = [
        (seen.probabilities[..., own], seen.weights[:, own])
        for own in (seen.classes == one for one in range(count))
    ]
    for _ in range(_EM_STEPS):
        for index, (probabilities, weights) in enumerate(parts):
            likelihoods = np.einsum(
                "ksn,sk->sn", probabilities, tables[:, index].astype(np.float32)
            )
            tables[:, index] *= np.einsum("ksn,sn->sk", probabilities, weights / likelihoods)
        tables = _by_category(tables + pseudo)
    return tables, prior


def tables_of_areas(seen: Seen, count: int, chances: Array, scene: Array) -> tuple[Array, Array]:
    """The same from drawn areas, whose sizes say nothing. `scene` is the (K,) categories' shares.

    The areas show what each class looks like, and the scene how common those looks are.
    """
    of_class = (seen.classes[:, None] == np.arange(count)).astype(np.float32)
    looks = np.moveaxis(product(seen.probabilities * seen.weights, of_class), 0, -1).astype(
        np.float64
    )
    looks += _pseudo_counts(_PSEUDO_AREAS * (scene + 1 / len(scene)) / 2, chances)
    looks /= looks.sum(axis=2, keepdims=True)
    priors = np.full((len(looks), count), 1 / count)
    for _ in range(_PRIOR_STEPS):
        tables = _by_category(priors[..., None] * looks)
        priors = (tables @ scene + _EVEN_SHARES / count) / (1 + _EVEN_SHARES)
    return tables, priors.mean(axis=0)


def _pseudo_counts(means: Array, chances: Array) -> Array:
    from scipy.special import gammaincinv

    return gammaincinv(means, chances) + 1e-9


def _by_category(counts: Array) -> Array:
    tables = np.maximum(counts / counts.sum(axis=1, keepdims=True), _LEAST_SHARE)
    return tables / tables.sum(axis=1, keepdims=True)
