"""Evidence for a number of categories, and the choice among such numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..draws import Members, entropy
from . import em, gaussian
from .alignment import stability
from .ensemble import MixtureEnsemble

_REFINED_REPLICATES = 3
_STABILITY_PIXELS = 5000
# Kass and Raftery (1995) call a larger difference in BIC very strong evidence.
_DECISIVE_BIC = 10
_ENOUGH_OF_THE_FALL = 0.7
_STABLE = 0.8
_NEAR_TIE = 0.03


class CountEvidence(NamedTuple):
    categories: int
    log_likelihood: float  # per pixel
    bic: float
    icl: float
    stability: float


class Recommendation(NamedTuple):
    categories: int
    clarity: str  # "clear", "fair" or "weak"
    reason: str


def weigh(
    ensemble: MixtureEnsemble, log_likelihoods: Array, sample: Array, floor: Array
) -> CountEvidence:
    """The criteria of the best mixture on a (D, n) sample, and the ensemble's stability."""
    count, categories = sample.shape[1], ensemble.outputs
    likeliest = np.argsort(-log_likelihoods)[:_REFINED_REPLICATES]
    copies = np.stack([sample] * len(likeliest))
    fits = em.fit(copies, ensemble.moments[likeliest], floor, component=ensemble.component)
    best = fits.log_likelihood.argmax()
    mixture = MixtureEnsemble(gaussian.proper(fits.moments[[best]], floor)[0], ensemble.freedom)
    likelihood = float(fits.log_likelihood[best])
    parameters = categories * gaussian.term_count(len(floor)) - 1
    bic = parameters * math.log(count) - 2 * count * likelihood
    confusion = entropy(Members(mixture).probabilities(sample)).sum(dtype=np.float64)
    steadiness = stability(Members(ensemble), sample[:, :_STABILITY_PIXELS]).mean()
    return CountEvidence(categories, likelihood, bic, bic + 2 * float(confusion), float(steadiness))


def recommend(evidence: Sequence[CountEvidence]) -> Recommendation:
    """BIC's minimum if it has one. Real scenes are no mixtures of Gaussians, so theirs falls on."""
    lowest = min(one.bic for one in evidence)
    best = next(one for one in evidence if one.bic < lowest + _DECISIVE_BIC)
    if best is not evidence[-1]:
        steady = best.stability >= _STABLE
        return Recommendation(
            best.categories,
            "clear" if steady else "weak",
            f"More than {best.categories} categories do not lower BIC, and the replicates "
            f"{'agree' if steady else 'disagree'} on these (stability {best.stability:.2f}).",
        )
    highest = max(one.bic for one in evidence)
    enough = highest - _ENOUGH_OF_THE_FALL * (highest - lowest)
    candidates = [one for one in evidence if one.bic <= enough]
    steadiest = max(one.stability for one in candidates)
    best, *rivals = [one for one in candidates if one.stability >= steadiest - _NEAR_TIE]
    tie = f" {' and '.join(str(one.categories) for one in rivals)} would do about as well."
    return Recommendation(
        best.categories,
        "fair" if best.stability >= _STABLE and not rivals else "weak",
        f"BIC is still falling at {evidence[-1].categories} categories, as on most real scenes, "
        f"so no number is the true one. Of those that achieve {_ENOUGH_OF_THE_FALL:.0%} of its "
        f"fall, {best.categories} is the fewest on which the replicates agree about as well as "
        f"on any (stability {best.stability:.2f})." + (tie if rivals else ""),
    )
