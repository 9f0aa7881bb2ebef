"""The settings of a bootstrap fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..errors import as_tuple, require
from . import Choice, Parameter, check_fields, declare, like, recorded
from .limits import MOST_CATEGORIES, MOST_REPLICATES
from .mapping import EXACT, NEIGHBOURS, Neighbours

SEED = Parameter(
    "SEED",
    0,
    "Random seed",
    "The same seed gives the same result, on any number of threads.",
    (0, 2**31 - 1),
)
COMPONENTS = Parameter(
    "COMPONENTS",
    8,
    "Principal components",
    "How many to keep of a source with more than 16 bands.",
    (1, 32),
)
SAMPLE_SIZE = Parameter(
    "SAMPLE_SIZE",
    10_000,
    "Pixels per replicate",
    "The spread between replicates is that of a model fitted on this many pixels.",
    (10, 1_000_000),
)
CHANGE_REPLICATES = Parameter(
    "REPLICATES",
    100,
    "Replicates",
    "Without labels: how many thresholds of change to fit, each to its own resample.",
    (2, MOST_REPLICATES),
)
MAX_CATEGORIES = Parameter(
    "MAX_CATEGORIES",
    10,
    "Most categories to try",
    "Every number from 2 to this one is tried.",
    (3, MOST_CATEGORIES),
)


class Resampling(Choice):
    PIXELS = 0, "Pixels"
    BLOCKS = 1, "Spatial blocks"
    NOISE = 2, "Measurement noise"
    POSTERIOR = 3, "Posterior (MCMC)"


class Mixture(Choice):
    GAUSSIAN = 0, "Gaussian"
    DIRICHLET = 1, "Dirichlet process"
    STUDENT = 2, "Student-t"


@dataclass(frozen=True)
class Settings:
    """Each field is the parameter of `pixeluq:classify` with that name in capitals."""

    categories: int = declare(
        5,
        "Categories",
        "How many kinds of pixel to tell apart (K).",
        (2, MOST_CATEGORIES),
    )
    replicates: int = declare(
        200,
        "Replicates",
        "How many mixtures to fit, each to its own resample (S). More give smoother violins.",
        (2, MOST_REPLICATES),
    )
    sample_size: int = like(SAMPLE_SIZE)
    starts: int = declare(
        12,
        "Starts per replicate",
        "With fewer, the spread also measures the optimiser's luck.",
        (1, 50),
    )
    components: int = like(COMPONENTS)
    seed: int = like(SEED)
    resampling: Resampling = declare(
        Resampling.PIXELS,
        "Resampling",
        "What varies between replicates. Blocks allow for neighbours being alike, and give a wider "
        "spread. The posterior is the Bayesian answer for one fixed sample, and takes longer.",
    )
    block_size: int = declare(
        0,
        "Side of a spatial block, in pixels",
        "Make it larger than a typical patch. 0 gives about 64 blocks.",
        (0, 1_000_000),
    )
    noise: Sequence[float] = declare(
        (),
        "Measurement noise of each band",
        "Standard deviations in the bands' own units, the image's first and then the added "
        "sources', such as 2,2,2,0.15. One value serves for all.",
    )
    mixture: Mixture = declare(
        Mixture.GAUSSIAN,
        "Mixture",
        "Student-t categories have long tails, so that odd pixels bend them less. A Dirichlet "
        "process takes Categories as an upper bound; it needs scikit-learn, and is much slower.",
    )
    neighbours: Neighbours = like(NEIGHBOURS)
    exact: bool = like(EXACT)

    def __post_init__(self) -> None:
        check_fields(self)
        noise = as_tuple("noise", self.noise, Real, "numbers")
        object.__setattr__(self, "noise", tuple(map(float, noise)))
        require(
            self.resampling != Resampling.NOISE
            or (any(self.noise) and all(0 <= value < np.inf for value in self.noise)),
            "Resampling by measurement noise needs NOISE: each band's standard deviation, "
            "in the band's own unit, none negative and not all 0.",
        )
        require(
            (self.mixture, self.resampling) != (Mixture.DIRICHLET, Resampling.POSTERIOR),
            "The Dirichlet process is fitted by a variational method, which has no chain to run. "
            "Choose another MIXTURE or another RESAMPLING.",
        )
        for name, given, resampling in (
            ("NOISE", self.noise, Resampling.NOISE),
            ("BLOCK_SIZE", self.block_size, Resampling.BLOCKS),
        ):
            require(
                not given or self.resampling == resampling,
                f"{name} has no effect unless RESAMPLING is {resampling.label} "
                f"({resampling.value}). Choose that, or leave {name} out.",
            )


#: The fields of `Settings` that play no part in a job that fits mixtures but maps nothing.
FOR_MAPPING = ("neighbours", "exact")


def recorded_fit(settings: Settings, *also_unused: str) -> list[tuple[str, str]]:
    """As `recorded`, for a job that fits mixtures but maps nothing."""
    unused = (*map(str.upper, FOR_MAPPING), *also_unused)
    return [(name, value) for name, value in recorded(settings) if name not in unused]


# Jobs that fit many ensembles take fewer replicates of each.
CHOOSING = Settings(replicates=30)
RANKING = Settings(replicates=100)
