"""Draws mixtures from their posterior, by a Gibbs sampler with one chain for each replicate.

A chain seldom crosses from one optimum to a rival, so each sets out from the optimum that its own
starts found, and gives its last state. The priors are conjugate and weigh about one pixel.

Shapes: B chains on N pixels each, K components, D features, F terms.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from . import em, gaussian
from .bootstrap import Family
from .samples import Samples

# A chain forgets its start as fast as EM converges. Where that is by 2% a step, these many leave
# 2% of the variance unexplored.
SWEEPS = 100
# The prior of a mean is centred on the scene's, and weighs this many pixels.
_MEAN_PRIOR = 1e-3


@dataclass(frozen=True)
class Posterior(Family):
    cost: int = 4

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        modes = em.fit(pixels, starts, floor, component=self.component)
        samples, moments = Samples(pixels, floor, np.float32, self.component), modes.moments
        for _ in range(SWEEPS):
            moments = _draw_mixtures(*_assign(samples, moments, stream), floor, stream)
        return modes._replace(moments=gaussian.proper(moments, floor)[0])


def _assign(samples: Samples, moments: Array, stream: np.random.Generator) -> tuple[Array, Array]:
    """Draw each pixel's component. Gives their (B, K) sizes and (B, K, F) sums of terms."""
    sizes, sums = np.empty(moments.shape[:2]), np.empty(moments.shape)
    for part, odds, _, products in samples.scored(
        *gaussian.proper(moments[:, None], samples.floor)
    ):
        for component in range(1, odds.shape[2]):
            odds[:, :, component] += odds[:, :, component - 1]
        total = odds[:, :, -1:]
        reached = odds >= total * (1 - stream.random(total.shape, np.float32))
        reached[:, :, 1:] &= ~reached[:, :, :-1]
        chosen = np.multiply(reached, samples.counts[part], out=odds)
        sizes[part] = chosen.sum(axis=3)[:, 0]
        weights = samples.component.latent_weights(chosen, products, len(samples.floor), stream)
        sums[part] = samples.sums(weights, part)[:, 0]
    return sizes, sums


def _draw_mixtures(sizes: Array, sums: Array, floor: Array, stream: np.random.Generator) -> Array:
    """(B, K, F) moments, from the Dirichlet and normal-inverse-Wishart posteriors."""
    features = len(floor)
    sums[..., 0] += _MEAN_PRIOR
    totals, centres, covariances = gaussian.from_moments(sums)
    spread = gaussian.square_roots(covariances * totals[..., None, None] + np.diag(floor))

    # Bartlett's decomposition of a Wishart matrix. The prior's D + 2 degrees give it a mean.
    bartlett = np.triu(stream.standard_normal(covariances.shape), 1)
    degrees = sizes[..., None] + features + 2 - np.arange(features)
    bartlett += np.sqrt(stream.chisquare(degrees))[..., None] * np.eye(features)
    roots = spread @ np.linalg.inv(bartlett)

    shifts = (roots @ stream.standard_normal((*centres.shape, 1)))[..., 0]
    weights = stream.standard_gamma(sizes + 1)
    return gaussian.to_moments(
        weights / weights.sum(axis=1, keepdims=True),
        centres + shifts / np.sqrt(totals)[..., None],
        roots @ roots.swapaxes(-1, -2),
    )
