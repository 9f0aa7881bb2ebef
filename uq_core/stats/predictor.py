"""Everything needed to turn band values into draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.limits import MOST_CATEGORIES, MOST_REPLICATES
from .draws import Voters
from .ensemble import Ensemble
from .novelty import Novelty
from .scaling import Scaling


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted method.

    Attributes:
        scalings: one per source, the image first.
        ensemble: fitted on all sources.
        base: fitted on the image alone, with matching categories; None without an added source.
        classes: the class that each category is merged into, if any are.
        continuous: whether the draws are means and variances, and not categories' scores.
    """

    scalings: tuple[Scaling, ...]
    ensemble: Ensemble
    novelty: Novelty
    base: Optional[Ensemble] = None
    classes: Optional[tuple[int, ...]] = None
    continuous: bool = False

    def __post_init__(self) -> None:
        features = sum(scaling.features for scaling in self.scalings)
        require(
            features == self.ensemble.features == self.novelty.density.features,
            "The ensemble does not fit the bands.",
        )
        require(
            self.ensemble.outputs <= MOST_CATEGORIES and self.ensemble.size <= MOST_REPLICATES,
            "The ensemble is larger than the limits.",
        )
        require(
            not self.continuous
            or (self.ensemble.outputs, self.base, self.classes) == (2, None, None),
            "The ensemble is no regression.",
        )
        if self.base is not None:
            require(
                (self.base.features, self.base.outputs, self.base.size)
                == (self.scalings[0].features, self.ensemble.outputs, self.ensemble.size),
                "The two ensembles do not fit each other.",
            )
        if self.classes is not None:
            require(
                len(self.classes) == self.ensemble.outputs
                and set(self.classes) == set(range(len(set(self.classes)))),
                "The classes do not fit the categories.",
            )

    @property
    def categories(self) -> int:
        return self.voters.categories

    @property
    def voters(self) -> Voters:
        return Voters(self.ensemble, self.classes)

    @property
    def base_voters(self) -> Voters:
        return Voters(self.base or self.ensemble, self.classes)

    def transform(self, values: Array) -> Array:
        return transform(self.scalings, values)

    def base_features(self, features: Array) -> Array:
        return features[: self.base_voters.ensemble.features]


def by_source(band_counts: Sequence[int], values: Array) -> list[Array]:
    """Split (all bands, n) values into each source's."""
    return np.split(values, np.cumsum(band_counts)[:-1])


def features_by_source(scalings: Sequence[Scaling], features: Array) -> list[Array]:
    """Split (D, n) features into each source's."""
    return by_source([scaling.features for scaling in scalings], features)


def transform(scalings: Sequence[Scaling], values: Array) -> Array:
    """(all bands, n) values -> (D, n) features."""
    parts = by_source([scaling.bands for scaling in scalings], values)
    return np.concatenate([scaling.transform(part) for scaling, part in zip(scalings, parts)])
