"""A log-linear pool of experts: the one calibration of learners, named categories and fusions.

Within each draw, a class's score is its log-prior plus the weighted evidence of every expert.

Shapes: C classes, K categories, E experts, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Optional

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ..draws import softmax
from ..ensemble import Ensemble
from ..learning.losses import softplus
from ..products import product
from .densities import ClassDensities

LEAST_POWER = 0.05
#: The prior of a class that has no labels, and is never predicted.
ABSENT_SHARE = 2e-9

_ABSENT_SCORE = -60.0
_STRANGEST = 80  # in widths; beyond it, the factor falls no further


class Evidence(NamedTuple):
    """An expert's log-odds against the prior: its ensemble's (C, S, n), and its densities'."""

    of_ensemble: Array
    of_densities: Array | None


@dataclass(frozen=True, eq=False)
class Expert:
    """What one classifier of one sensor says of the classes.

    Attributes:
        tables: (S, C, K) of P(class | category). None if the ensemble learnt the classes itself.
        power: its weight beside other experts.
        densities: of the same features. They have S members, or one that serves every draw.
    """

    ensemble: Ensemble
    tables: Optional[Array]
    power: float = 1.0
    densities: Optional[ClassDensities] = None

    def __post_init__(self) -> None:
        require(LEAST_POWER <= self.power <= 1, "A sensor's weight is out of range.")
        if (tables := self.tables) is not None:
            require_shape("naming tables", tables, self.ensemble.size, None, self.ensemble.outputs)
            require(tables.min() > 0 and tables.max() <= 1, "A naming table is out of range.")
        if (densities := self.densities) is not None:
            require(
                (densities.outputs, densities.features) == (self.classes, self.ensemble.features)
                and densities.size in (1, self.ensemble.size),
                "The classes' densities do not fit the sensor.",
            )

    @property
    def classes(self) -> int:
        return self.ensemble.outputs if self.tables is None else int(self.tables.shape[1])

    def members(self, chosen: slice | Array) -> Expert:
        tables, densities = None if self.tables is None else self.tables[chosen], self.densities
        if densities and densities.size > 1:
            densities = densities.members(chosen)
        return Expert(self.ensemble.members(chosen), tables, self.power, densities)

    def evidence(self, pixels: Array, prior: Array) -> Evidence:
        scores = self.ensemble.draw(pixels)
        if self.tables is None:
            scores -= _logarithms(prior)
        else:
            ratios = (self.tables / prior[:, None]).astype(np.float32)
            odds = np.empty((self.classes, *scores.shape[1:]), np.float32)
            product(ratios, softmax(scores).swapaxes(0, 1), out=odds.swapaxes(0, 1))
            scores = np.log(odds, out=odds)
        return Evidence(scores, self.densities.draw(pixels) if self.densities else None)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A factor on the scores, which falls towards 0 where a pixel resembles no class's labels.

    The labels say nothing of such ground, however far it lies from the classes' borders.

    Attributes:
        typical: (E, C) the median score that each class's density gives its own labels.
        midpoint, width: of the fall, on the scale of `resemblance`.
    """

    typical: Array
    midpoint: float = 0.0
    width: float = 1.0

    def __post_init__(self) -> None:
        require_shape("typical densities", self.typical, None, None)
        require(abs(self.midpoint) < 1e9 and 1e-3 <= self.width < 1e9, "No such familiarity.")

    def resemblance(self, evidence: Sequence[Evidence], present: Array) -> Array:
        """(1 or S, n) to the nearest class: 0 is like its typical label, and below is less so."""
        total = np.zeros((1, present.shape[1]), np.float32)
        for (_, densities), typical, here in zip(evidence, self.typical, present):
            if densities is not None:
                nearest = (densities - typical.astype(np.float32)[:, None, None]).max(axis=0)
                total = total + np.where(here, nearest, np.float32(0))
        return total

    def factor(self, evidence: Sequence[Evidence], present: Array) -> Array:
        """1 / (1 + softplus): near 1 above the midpoint, and falling slowly below it."""
        below = (self.midpoint - self.resemblance(evidence, present)) / self.width
        return 1 / (1 + softplus(np.minimum(below, _STRANGEST)))


@dataclass(frozen=True, eq=False)
class CalibratedEnsemble(Ensemble):
    """The experts' features lie end to end. Where one's are NaN, the others answer.

    Attributes:
        prior: (C,) each class's share of the scene.
        sharpness: the inverse of a last temperature.
        density_weight: the densities' share of the evidence of an expert that has them.
    """

    experts: tuple[Expert, ...]
    prior: Array
    sharpness: float = 1.0
    density_weight: float = 0.0
    familiarity: Optional[Familiarity] = None

    def __post_init__(self) -> None:
        require_shape("class shares", self.prior, None)
        require(
            {(one.ensemble.size, one.classes) for one in self.experts}
            == {(self.size, self.outputs)}
            and self.prior.min() > 1e-9
            and 0 < self.sharpness <= 10
            and 0 <= self.density_weight <= 1,
            "The sensors do not fit each other.",
        )
        if self.familiarity:
            typical = self.familiarity.typical
            require_shape("typical densities", typical, len(self.experts), self.outputs)

    @property
    def holds_training_data(self) -> bool:  # type: ignore[override]
        return any(one.ensemble.holds_training_data for one in self.experts)

    @property
    def shape(self) -> tuple[int, int, int]:
        features = sum(one.ensemble.features for one in self.experts)
        return self.experts[0].ensemble.size, features, len(self.prior)

    def members(self, chosen: slice | Array) -> CalibratedEnsemble:
        return replace(self, experts=tuple(one.members(chosen) for one in self.experts))

    def draw(self, pixels: Array) -> Array:
        return self.pooled(*self.evidence(pixels))

    def evidence(self, pixels: Array) -> tuple[list[Evidence], Array]:
        """Each expert's, and (E, n) which of them have the pixel."""
        parts = np.split(pixels, np.cumsum([one.ensemble.features for one in self.experts])[:-1])
        present = np.isfinite([part[0] for part in parts])
        found = [
            expert.evidence(part if here.all() else np.where(here, part, 0), self.prior)
            for expert, part, here in zip(self.experts, parts, present)
        ]
        return found, present

    def pooled(self, evidence: Sequence[Evidence], present: Array) -> Array:
        """(C, S, n) scores. Overwrites the evidence of the ensembles."""
        powers = np.where(present, [[one.power] for one in self.experts], 0).astype(np.float32)
        # Those that are there count for at least one whole expert, or the prior would answer.
        powers /= np.clip(powers.sum(axis=0), LEAST_POWER, 1)
        scale = np.full((1, 1), self.sharpness, np.float32)
        if self.familiarity:
            scale = scale * self.familiarity.factor(evidence, present)
        rest = _logarithms(self.prior)
        for (of_ensemble, of_densities), power in zip(evidence, powers):
            weight = np.float32(0 if of_densities is None else self.density_weight)
            of_ensemble *= scale * ((1 - weight) * power)
            if of_densities is not None:
                rest = rest + of_densities * (weight * power)
        scores = evidence[0].of_ensemble
        for more in evidence[1:]:
            scores += more.of_ensemble
        scores += rest * scale
        # Familiarity flattens the prior over the classes that have labels, and no others.
        scores[self.prior <= ABSENT_SHARE] += _ABSENT_SCORE
        return scores


def _logarithms(prior: Array) -> Array:
    return np.log(prior).astype(np.float32)[:, None, None]
