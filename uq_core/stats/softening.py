"""More doubt for pixels that had more gaps than those that a model learnt from.

A model is calibrated for the gaps of its training pixels. Beyond those, its scores are divided by
a temperature, and a quantity's deviations are multiplied by it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.settings import LEAST_OBSERVED
from .features.scaling import Scaling

#: In nats, for a pixel that lacks everything. An estimate may fall between two real covers.
NOVELTY_ALLOWANCE = 24.0
_RATES = np.geomspace(0.02, 30, 24)
# A pixel's earlier answer shares some of its errors, so matching it understates what gaps cost.
_UNDERSTATED = 2.0
# A lower rate is drawn halfway to this, in logarithms: on real scenes, low ones were too low.
_USUAL_RATE = 0.75
_MOST_ODDS = 3.0
_HIGHEST_RATE = 1e4
_LEAST_PROBABILITY = 1e-6


class Seen(NamedTuple):
    """How much of n pixels had a value.

    Attributes:
        observed: (n,) the share of all bands.
        bridged: (n,) the share of used bands that were estimated, in the source that lacks most.
    """

    observed: Array
    bridged: Array

    @classmethod
    def of(cls, scalings: Sequence[Scaling], values: Array) -> Seen:
        """From (all bands, n) values."""
        gaps, start = np.isnan(values), 0
        bridged = np.zeros(values.shape[1], np.float32)
        for scaling in scalings:
            own, start = gaps[start : start + scaling.bands], start + scaling.bands
            if scaling.bridge and own.any():
                counts = own[list(scaling.used)].sum(axis=0, dtype=np.uint16)
                is_absent = own.all(axis=0)  # as a sensor of a fusion may be
                bridged = np.maximum(bridged, ~is_absent * counts / np.float32(len(scaling.used)))
        return cls(1 - gaps.sum(axis=0, dtype=np.uint16) / np.float32(len(gaps)), bridged)

    def take(self, chosen: Array | slice) -> Seen:
        return Seen(self.observed[chosen], self.bridged[chosen])


def gap_odds(bridged: Array) -> Array:
    """Estimated bands for each one that was seen."""
    return bridged / np.maximum(1 - bridged, LEAST_OBSERVED)


@dataclass(frozen=True)
class Softening:
    """A temperature whose square grows in step with a pixel's `gap_odds`.

    Attributes:
        usual: the mean odds of the training pixels.
        rate: how fast it grows; None until a scene with gaps has been mapped.
    """

    usual: float = 0.0
    rate: float | None = None

    def __post_init__(self) -> None:
        require(
            self.usual >= 0 and 0 <= (self.rate or 0) <= _HIGHEST_RATE,
            "The softening is not valid.",
        )

    def temperatures(self, bridged: Array) -> Array:
        rate = self.rate or 0
        squares = (1 + rate * gap_odds(bridged)) / (1 + rate * self.usual)
        return np.sqrt(np.maximum(squares, 1), dtype=np.float32)


def fit_rate(before: dict[str, Array], after: dict[str, Array], usual: float) -> float:
    """The rate at which pixels given further gaps best predict their earlier answers.

    Both hold "bridged", and "probabilities" or else "mean" and "std". It takes no labels.
    """
    if "probabilities" not in before:
        # Beyond these odds next to nothing is left to lose, and the moves no longer grow.
        kept = gap_odds(after["bridged"]) <= _MOST_ODDS
        added = (gap_odds(after["bridged"]) - gap_odds(before["bridged"]))[kept]
        moves = np.square(after["mean"] - before["mean"])[kept].sum()
        # The growth of the temperature's square, which is rate / (1 + rate * usual).
        slope = float(moves / np.square(after["std"]).mean() / max(added.sum(), 1))
        return min(slope / max(1 - slope * usual, 1 / _HIGHEST_RATE), _HIGHEST_RATE)
    # A pixel that gained no gap would match its answer best with no softening at all.
    kept = after["bridged"] > before["bridged"]
    logarithms = np.log(np.maximum(after["probabilities"][:, kept], _LEAST_PROBABILITY))

    def cross_entropy(rate: float) -> float:
        scores = logarithms / Softening(usual, rate).temperatures(after["bridged"][kept])
        scores -= np.log(np.exp(scores).sum(axis=0))
        return -float((before["probabilities"][:, kept] * scores).sum())

    rate = _UNDERSTATED * float(min(_RATES, key=cross_entropy))
    return max(rate, math.sqrt(rate * _USUAL_RATE))
