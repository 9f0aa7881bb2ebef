"""Learns P(class | category), anew for every member of an ensemble.

Each member weighs the labelled groups at random (the Bayesian bootstrap), and draws its own
pseudo-counts. So a category with few labels shows as spread between the members.

Shapes: C classes, K categories, S members, n labelled pixels.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Stream, random_stream, spans
from ..draws import Members
from ..ensemble import Ensemble
from ..mixtures.ensemble import MixtureEnsemble
from ..products import product
from .labels import ClassLabels

_DRAWS_AT_ONCE = 8_000_000
_EM_STEPS = 4
_PRIOR_STEPS = 50
# Before any label: of one category among the classes, and of one class among the categories.
_PSEUDO_POINTS = 0.5
_PSEUDO_AREAS = 0.2
# With this many chosen places to a class, even shares count as much as those that the scene shows.
_EVEN_SHARES = 1.5
_LEAST_SHARE = 1e-4


class _Weighted(NamedTuple):
    """The labelled pixels as some members see and weigh them."""

    probabilities: Array  # (K, S, n)
    classes: Array  # (n,)
    weights: Array  # (S, n), in labels
    chances: Array  # (S, C, K) uniform numbers, for the pseudo-counts


def fit_tables(
    ensemble: Ensemble, earlier: Array, labels: ClassLabels, used: Array
) -> tuple[Array, Array]:
    """(S, C, K) tables and the classes' (C,) shares of the scene, from the (n,) used pixels.

    Args:
        earlier: (C, K) as how many labels of each class an earlier naming of a category counts.
    """
    groups, found = labels.groups[used], []
    # Only mixtures know how much of the fitted scene each category takes.
    scene = ensemble.weights if isinstance(ensemble, MixtureEnsemble) else np.ones(ensemble.outputs)
    at_once = max(1, _DRAWS_AT_ONCE // (ensemble.outputs * max(1, len(groups))))
    for part in spans(ensemble.size, at_once):
        # The same for every sensor and fold, as if each member had labels of its own.
        streams = [
            random_stream(0, Stream.NAMING_WEIGHTS, one) for one in range(part.start, part.stop)
        ]
        bootstrap = np.array([one.exponential(size=labels.group_count)[groups] for one in streams])
        weighted = _Weighted(
            Members(ensemble.members(part)).probabilities(labels.features[:, used]),
            labels.classes[used],
            (bootstrap * labels.counts[used]).astype(np.float32),
            np.array([one.random((labels.count, ensemble.outputs)) for one in streams]),
        )
        if labels.is_chosen:
            evenness = _EVEN_SHARES * len(np.unique(labels.classes)) / labels.group_count
            found.append(_of_chosen(weighted, earlier, scene / scene.sum(), evenness))
        else:
            found.append(_of_sample(weighted, earlier))
    tables, priors = zip(*found)
    prior = np.average(priors, axis=0, weights=list(map(len, tables)))
    return np.concatenate(tables).astype(np.float32), prior


def _of_sample(weighted: _Weighted, earlier: Array) -> tuple[Array, Array]:
    """By EM, from labels whose classes are as common as in the scene."""
    probabilities, classes, weights, chances = weighted
    count = chances.shape[1]
    prior = np.bincount(classes, weights.mean(axis=0), count) + 1 / count
    prior /= prior.sum()
    mean = probabilities.mean(axis=1)
    # A category without labels may be a class that they missed, so it favours no common one.
    towards_prior = np.minimum(mean.sum(axis=1), 1) / 2
    expected = _PSEUDO_POINTS * (towards_prior * prior[:, None] + (1 - towards_prior) / count)
    pseudo = _pseudo_counts(expected + earlier, chances)
    # Weights settle the shares within a category. How sure those are is for its count of labels.
    usual = np.einsum("kn,n->k", mean, weights.mean(axis=0)) / (mean.sum(axis=1) + 1e-30)
    weights = weights / np.einsum("k,kn->n", usual, mean)
    tables = np.ones_like(pseudo)
    parts = [
        (probabilities[..., own], weights[:, own])
        for own in (classes == one for one in range(count))
    ]
    for _ in range(_EM_STEPS):
        for index, (of_class, its_weights) in enumerate(parts):
            likelihoods = np.einsum("ksn,sk->sn", of_class, tables[:, index].astype(np.float32))
            tables[:, index] *= np.einsum("ksn,sn->sk", of_class, its_weights / likelihoods)
        tables = _by_category(tables + pseudo)
    return tables, prior


def _of_chosen(
    weighted: _Weighted, earlier: Array, scene: Array, evenness: float
) -> tuple[Array, Array]:
    """Chosen places show which categories a class takes, and the scene how common those are."""
    probabilities, classes, weights, chances = weighted
    count = chances.shape[1]
    of_class = (classes[:, None] == np.arange(count)).astype(np.float32)
    given_class = np.moveaxis(product(probabilities * weights, of_class), 0, -1).astype(np.float64)
    expected = _PSEUDO_AREAS * (scene + 1 / len(scene)) / 2 + earlier
    given_class += _pseudo_counts(expected, chances)
    given_class /= given_class.sum(axis=2, keepdims=True)
    priors = np.full((len(given_class), count), 1 / count)
    for _ in range(_PRIOR_STEPS):
        tables = _by_category(priors[..., None] * given_class)
        priors = (tables @ scene + evenness / count) / (1 + evenness)
    return tables, priors.mean(axis=0)


def _pseudo_counts(means: Array, chances: Array) -> Array:
    from scipy.special import gammaincinv

    return gammaincinv(means, chances) + 1e-9


def _by_category(counts: Array) -> Array:
    tables = np.maximum(counts / counts.sum(axis=1, keepdims=True), _LEAST_SHARE)
    return tables / tables.sum(axis=1, keepdims=True)
