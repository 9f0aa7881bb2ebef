"""The settings of a bootstrap fit, and their limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ..errors import require, require_between
from .gaussian import term_count

MOST_CATEGORIES = 64
MOST_REPLICATES = 10_000
MOST_FEATURES = 64
MOST_PARAMETERS = 4_000_000
MOST_SAMPLE_TERMS = 50_000_000

LIMITS = {
    "categories": (2, MOST_CATEGORIES),
    "replicates": (2, MOST_REPLICATES),
    "sample_size": (10, 1_000_000),
    "starts": (1, 50),
    "components": (1, 32),
    "seed": (0, 2**31 - 1),
    "resampling": (0, 2),
    "block_size": (0, 1_000_000),
    "mixture": (0, 1),
}

RESAMPLINGS = ("Pixels", "Spatial blocks", "Measurement noise")
BY_PIXEL, BY_BLOCK, BY_NOISE = range(3)
MIXTURES = ("Gaussian", "Dirichlet process")
GAUSSIAN, DIRICHLET = range(2)

#: How review points are picked, and how many at most.
STRATEGIES = ("Most uncertain places", "Stratified random sample")
MOST_UNCERTAIN, STRATIFIED = range(2)
MOST_POINTS = 10_000


@dataclass(frozen=True)
class Settings:
    """Each field is the parameter of `pixeluq:classify` with that name in capitals."""

    categories: int = 5
    replicates: int = 200
    sample_size: int = 10_000
    starts: int = 4
    components: int = 8
    seed: int = 0
    resampling: int = BY_PIXEL
    block_size: int = 0
    noise: Sequence[float] = ()
    mixture: int = GAUSSIAN

    def __post_init__(self) -> None:
        require_within_limits(self)
        object.__setattr__(self, "noise", tuple(map(float, np.atleast_1d(self.noise))))
        require(
            self.resampling != BY_NOISE
            or (any(self.noise) and all(0 <= value < np.inf for value in self.noise)),
            "Resampling by measurement noise needs NOISE: each band's standard deviation, "
            "in the band's own unit, none negative and not all 0.",
        )

    def require_affordable(self, features: int) -> None:
        """Refuse a job whose model or working memory would pass the stated limits."""
        require_feature_limit(features)
        terms = term_count(features)
        require(
            self.replicates * self.categories * terms <= MOST_PARAMETERS,
            f"The model would be too large to store: with {features} bands and {self.categories} "
            f"categories, REPLICATES can be at most "
            f"{MOST_PARAMETERS // (self.categories * terms):,}.",
        )
        require(
            self.sample_size * terms <= MOST_SAMPLE_TERMS,
            f"With {features} bands, SAMPLE_SIZE can be at most {MOST_SAMPLE_TERMS // terms:,}.",
        )


def require_within_limits(settings: object) -> None:
    for name, (lowest, highest) in LIMITS.items():
        value = getattr(settings, name, lowest)
        require(isinstance(value, Integral), f"{name.upper()} must be a whole number.")
        require_between(name.upper(), value, lowest, highest)


def require_feature_limit(features: int) -> None:
    require(
        features <= MOST_FEATURES,
        f"The sources give {features} bands to fit together; the limit is {MOST_FEATURES}. "
        "Use fewer sources, or stack them so that they are reduced to principal components.",
    )


# Jobs that fit many ensembles take fewer replicates of each.
CHOOSING = Settings(replicates=30)
RANKING = Settings(replicates=100)
