"""Two-phase sampling of replicates: fit many, and keep a stratified few.

The share of the replicates that reach each rival optimum is itself a random number, and with 200
it moves the layers from seed to seed. The few have their shares from the many, at no cost to
the model's size or to mapping.

Shapes: D features, K categories, S replicates, n probe pixels, R axes.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ..draws import Members
from .ensemble import MixtureEnsemble

# How far two seeds may differ on average: in the share of categories, and in 1 - r of the std.
_CHANGED_CATEGORIES = 0.015
_DECORRELATION = 0.015
# A std that varies less than this is one colour on the map.
_LEAST_VARIANCE = 1e-6
_TRIALS = 12


def shortfall(aligned: MixtureEnsemble, probe: Array, stream: np.random.Generator) -> float:
    """How many times as many replicates would make the layers steady on the (D, n) probe.

    Another seed is imitated by the Bayesian bootstrap of these replicates.
    """
    weights = stream.dirichlet(np.ones(aligned.size), _TRIALS)
    trials = [Members(aligned, weights=one).summary(probe, aleatoric=False) for one in weights]
    pairs = np.triu_indices(_TRIALS, 1)
    categories = np.array([trial.category for trial in trials])
    changed = np.mean(categories[pairs[0]] != categories[pairs[1]])
    deviations = np.array([trial.std for trial in trials])
    noise = deviations.var(axis=0, ddof=1).mean()
    decorrelation = noise / max(deviations.var(), _LEAST_VARIANCE)
    return float(max((changed / _CHANGED_CATEGORIES) ** 2, decorrelation / _DECORRELATION))


def thinned(footprints: Array, step: int) -> Array:
    """Every `step`th replicate, once like (S, K, R) aligned footprints stand side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    tree = linkage(footprints.reshape(len(footprints), -1), "ward")
    return np.sort(leaves_list(tree)[step // 2 :: step])
