"""From categories to classes within each draw, for one sensor or several.

A category is shared among the classes: P(class | x) is the sum over k of P(class | k) P(k | x).
Sensors that were classified apart are fused by multiplying what each says beyond the prior.

Shapes: C classes, K categories, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, lazy, require_shape
from ..errors import require
from .draws import softmax
from .ensemble import BLAS_MARGIN, Ensemble
from .products import product, steady_rows

LEAST_POWER = 0.05


@dataclass(frozen=True, eq=False)
class Witness:
    """One sensor's ensemble, its (S, C, K) tables of P(class | category), and how far it counts."""

    ensemble: Ensemble
    tables: Array
    power: float = 1.0

    def __post_init__(self) -> None:
        require_shape("naming tables", self.tables, self.ensemble.size, None, self.ensemble.outputs)
        require(
            self.tables.min() > 0 and self.tables.max() <= 1 and LEAST_POWER <= self.power <= 1,
            "A naming table is out of range.",
        )


@dataclass(frozen=True, eq=False)
class NamedEnsemble(Ensemble):
    """The witnesses' features lie end to end. Where one's are NaN, the others answer.

    Attributes:
        prior: (C,) each class's share of the scene.
        sharpness: the inverse of a last temperature.
    """

    witnesses: tuple[Witness, ...]
    prior: Array
    sharpness: float = 1.0

    margin = BLAS_MARGIN

    def __post_init__(self) -> None:
        require_shape("class shares", self.prior, None)
        require(
            {one.tables.shape[:2] for one in self.witnesses} == {(self.size, self.outputs)}
            and self.prior.min() > 1e-9
            and 0 < self.sharpness <= 10,
            "The sensors do not fit each other.",
        )

    @property
    def holds_training_data(self) -> bool:  # type: ignore[override]
        return any(one.ensemble.holds_training_data for one in self.witnesses)

    @property
    def size(self) -> int:
        return self.witnesses[0].ensemble.size

    @property
    def features(self) -> int:
        return sum(one.ensemble.features for one in self.witnesses)

    @property
    def outputs(self) -> int:
        return len(self.prior)

    @property
    def chunk_width(self) -> int:
        return min(super().chunk_width, *(one.ensemble.chunk_width for one in self.witnesses))

    def members(self, chosen: slice | Array) -> NamedEnsemble:
        witnesses = (
            Witness(one.ensemble.members(chosen), one.tables[chosen], one.power)
            for one in self.witnesses
        )
        return replace(self, witnesses=tuple(witnesses))

    @lazy
    def _ratios(self) -> list[Array]:
        ratios = (one.tables / self.prior[:, None] for one in self.witnesses)
        return [steady_rows(one.astype(np.float32)) for one in ratios]

    def evidence(self, pixels: Array) -> tuple[list[Array], Array]:
        """Each witness's (C, S, n) log-odds against the prior, and (witnesses, n) who is there."""
        parts = np.split(pixels, np.cumsum([one.ensemble.features for one in self.witnesses])[:-1])
        present, found = np.isfinite([part[0] for part in parts]), []
        for witness, ratios, part, here in zip(self.witnesses, self._ratios, parts, present):
            categories = softmax(
                witness.ensemble.draw(part if here.all() else np.where(here, part, 0))
            )
            odds = np.empty((ratios.shape[1], *categories.shape[1:]), np.float32)
            product(ratios, categories.swapaxes(0, 1), out=odds.swapaxes(0, 1))
            odds = odds[: self.outputs]
            found.append(np.log(odds, out=odds))
        return found, present

    def draw(self, pixels: Array) -> Array:
        powers = np.array([one.power for one in self.witnesses])
        return fused(*self.evidence(pixels), self.prior, powers, self.sharpness)


def fused(
    evidence: Sequence[Array], present: Array, prior: Array, powers: Array, sharpness: float
) -> Array:
    """(C, S, n) scores. Overwrites the evidence."""
    powers = np.where(present, powers[:, None], 0)
    # Those that are there count for at least one whole witness, or the prior would answer.
    powers = (sharpness * powers / np.clip(powers.sum(axis=0), LEAST_POWER, 1)).astype(np.float32)
    scores = evidence[0]
    scores *= powers[0]
    for more, power in zip(evidence[1:], powers[1:]):
        more *= power
        scores += more
    scores += (sharpness * np.log(prior)).astype(np.float32)[:, None, None]
    return scores
