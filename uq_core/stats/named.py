"""From categories to classes within each draw, for one sensor or several.

A category is shared among the classes: P(class | x) is the sum over k of P(class | k) P(k | x).
Where the labels show that it helps, a pixel also leans to the class whose labels it resembles.
Sensors that were classified apart are fused by multiplying what each says beyond the prior.

Shapes: C classes, K categories, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Optional

import numpy as np

from ..arrays import Array, lazy, require_shape
from ..errors import require
from .draws import softmax
from .ensemble import Ensemble
from .learning.discriminants import Discriminants
from .products import product

LEAST_POWER = 0.05


@dataclass(frozen=True, eq=False)
class Witness:
    """What one sensor says.

    Attributes:
        tables: (S, C, K) of P(class | category).
        power: how far it counts beside other sensors.
        likeness: the classes' own densities, of one member that serves every draw.
    """

    ensemble: Ensemble
    tables: Array
    power: float = 1.0
    likeness: Optional[Discriminants] = None

    def __post_init__(self) -> None:
        require_shape("naming tables", self.tables, self.ensemble.size, None, self.ensemble.outputs)
        require(
            self.tables.min() > 0 and self.tables.max() <= 1 and LEAST_POWER <= self.power <= 1,
            "A naming table is out of range.",
        )
        if (likeness := self.likeness) is not None:
            require(
                (likeness.outputs, likeness.size, likeness.features)
                == (self.tables.shape[1], 1, self.ensemble.features),
                "The classes' densities do not fit the sensor.",
            )


class Evidence(NamedTuple):
    """A witness's log-odds against the prior: (C, S, n) by category, and (C, 1, n) by looks."""

    shared: Array
    likeness: Array | None


@dataclass(frozen=True, eq=False)
class NamedEnsemble(Ensemble):
    """The witnesses' features lie end to end. Where one's are NaN, the others answer.

    Attributes:
        prior: (C,) each class's share of the scene.
        sharpness: the inverse of a last temperature.
        likeness: its weight in the evidence of a witness that has one.
    """

    witnesses: tuple[Witness, ...]
    prior: Array
    sharpness: float = 1.0
    likeness: float = 0.0

    def __post_init__(self) -> None:
        require_shape("class shares", self.prior, None)
        require(
            {one.tables.shape[:2] for one in self.witnesses} == {(self.size, self.outputs)}
            and self.prior.min() > 1e-9
            and 0 < self.sharpness <= 10
            and 0 <= self.likeness <= 1,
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
            replace(one, ensemble=one.ensemble.members(chosen), tables=one.tables[chosen])
            for one in self.witnesses
        )
        return replace(self, witnesses=tuple(witnesses))

    @lazy
    def _ratios(self) -> list[Array]:
        return [(one.tables / self.prior[:, None]).astype(np.float32) for one in self.witnesses]

    def evidence(self, pixels: Array) -> tuple[list[Evidence], Array]:
        """Each witness's, and (witnesses, n) who is there."""
        parts = np.split(pixels, np.cumsum([one.ensemble.features for one in self.witnesses])[:-1])
        present, found = np.isfinite([part[0] for part in parts]), []
        for witness, ratios, part, here in zip(self.witnesses, self._ratios, parts, present):
            own = part if here.all() else np.where(here, part, 0)
            categories = softmax(witness.ensemble.draw(own))
            odds = np.empty((ratios.shape[1], *categories.shape[1:]), np.float32)
            product(ratios, categories.swapaxes(0, 1), out=odds.swapaxes(0, 1))
            likeness = witness.likeness.draw(own) if witness.likeness else None
            found.append(Evidence(np.log(odds, out=odds), likeness))
        return found, present

    def draw(self, pixels: Array) -> Array:
        return self.fused(*self.evidence(pixels))

    def fused(self, evidence: Sequence[Evidence], present: Array) -> Array:
        """(C, S, n) scores. Overwrites the shared evidence."""
        powers = np.where(present, [[one.power] for one in self.witnesses], 0)
        # Those that are there count for at least one whole witness, or the prior would answer.
        powers = self.sharpness * powers / np.clip(powers.sum(axis=0), LEAST_POWER, 1)
        of_all_draws = (self.sharpness * np.log(self.prior)).astype(np.float32)[:, None, None]
        for (shared, likeness), power in zip(evidence, powers.astype(np.float32)):
            if likeness is None:
                shared *= power
            else:
                shared *= np.float32(1 - self.likeness) * power
                of_all_draws = of_all_draws + likeness * (np.float32(self.likeness) * power)
        scores = evidence[0].shared
        for more in evidence[1:]:
            scores += more.shared
        scores += of_all_draws
        return scores
