"""More doubt for pixels that had more gaps than those that a model learnt from.

A model is calibrated for the gaps of its training pixels. Beyond those, its scores are divided by
a temperature, and a quantity's deviations are multiplied by it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.gaps import LEAST_OBSERVED
from .scaling import Scaling

# In nats, for a pixel that lacks everything. An estimate may fall between two real covers.
_NOVELTY_ALLOWANCE = 24.0
_RATES = np.geomspace(0.01, 30, 25)
# The clearer pixel's own answer is no truth, so matching it overstates what the gaps cost.
_SHRINKAGE = 0.6
_LEAST_PROBABILITY = 1e-5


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

    @property
    def novelty_allowance(self) -> Array:
        return _NOVELTY_ALLOWANCE * self.bridged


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
            self.usual >= 0 and 0 <= (self.rate or 0) <= _RATES[-1], "The softening is not valid."
        )

    def temperatures(self, bridged: Array) -> Array:
        rate = self.rate or 0
        squares = (1 + rate * gap_odds(bridged)) / (1 + rate * self.usual)
        return np.sqrt(np.maximum(squares, 1), dtype=np.float32)


def fit_rate(before: dict[str, Array], after: dict[str, Array]) -> float:
    """The rate at which pixels given further gaps best predict their own earlier answers.

    Both hold "bridged", and "probabilities" or else "mean" and "std". It takes no labels.
    """
    loss = _class_loss(before, after) if "probabilities" in before else _value_loss(before, after)
    odds = gap_odds(before["bridged"]), gap_odds(after["bridged"])
    losses = [loss(np.sqrt((1 + rate * odds[1]) / (1 + rate * odds[0]))) for rate in _RATES]
    return _SHRINKAGE * float(_RATES[np.argmin(losses)])


def _class_loss(before: dict[str, Array], after: dict[str, Array]) -> Callable[[Array], float]:
    logarithms = np.log(np.maximum(after["probabilities"], _LEAST_PROBABILITY))

    def cross_entropy(temperatures: Array) -> float:
        scores = logarithms / temperatures
        scores -= np.log(np.exp(scores).sum(axis=0))
        return -float((before["probabilities"] * scores).sum())

    return cross_entropy


def _value_loss(before: dict[str, Array], after: dict[str, Array]) -> Callable[[Array], float]:
    squares = np.square(before["std"]) + np.square(before["mean"] - after["mean"])
    # On a floor, a deviation may be next to nothing.
    least = np.square(after["std"]).mean() / 100
    ratios = (squares + least) / (np.square(after["std"]) + least)
    return lambda temperatures: float((ratios / temperatures**2 + 2 * np.log(temperatures)).sum())
