"""The settings of a fit, with or without labels, and the limits of a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..errors import as_tuple, require
from . import Choice, Parameter, check_fields, declare, like

MOST_CATEGORIES = 64
MOST_REPLICATES = 10_000
MOST_DRAWS = 200
MOST_FEATURES = 64
MOST_PARAMETERS = 4_000_000
MOST_SAMPLE_TERMS = 50_000_000


def require_feature_limit(features: int) -> None:
    require(
        features <= MOST_FEATURES,
        f"The sources give {features} bands to fit together; the limit is {MOST_FEATURES}. "
        "Use fewer sources, or stack them so that they are reduced to principal components.",
    )


class Neighbours(Choice):
    NONE = 0, "None"
    NEAR = 1, "Near"
    WIDE = 2, "Wide"


class LabelledNeighbours(Choice):
    NONE = 0, "None"
    NEAR = 1, "Near"
    WIDE = 2, "Wide"
    CHOSEN = 3, "Chosen from the labels"


_SMOOTHING = "Lets each pixel lean on those around it, which clears salt and pepper."

NEIGHBOURS = Parameter(
    "NEIGHBOURS", Neighbours.NONE, "Neighbours", f"{_SMOOTHING} None is the paper's method."
)
LABELLED_NEIGHBOURS = Parameter(
    "NEIGHBOURS",
    LabelledNeighbours.CHOSEN,
    "Neighbours",
    f"{_SMOOTHING} By default, as far as labels that were held out bear it out.",
)
EXACT = Parameter(
    "EXACT",
    False,
    "Map with every replicate",
    "Several times slower. Otherwise a few weighted replicates stand for all, once a check has "
    "shown that they give the same maps.",
)


#: By default, gaps are bridged if they would cost more than this share of a source's pixels.
COSTLY_SHARE = 0.05
#: A pixel with less than this share of a source's bands stays nodata.
LEAST_OBSERVED = 0.05


class Gaps(Choice):
    """What becomes of pixels that lack some bands of a source."""

    IF_COSTLY = 0, "Bridge them if they cost over 5%"
    LEAVE_OUT = 1, "Leave such pixels out"
    BRIDGE = 2, "Bridge them"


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
        "How many mixtures to fit, each to its own resample (S). More give smoother violins. "
        "From 200 to 600, further fits are made until the seed hardly matters. Fewer are quicker.",
        (2, MOST_REPLICATES),
    )
    sample_size: int = like(SAMPLE_SIZE)
    starts: int = declare(
        6,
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
        _require_effect(self, "noise", "resampling", Resampling.NOISE)
        _require_effect(self, "block_size", "resampling", Resampling.BLOCKS)


def _require_effect(settings: object, name: str, chooser: str, choice: Choice) -> None:
    """Refuse a field that is not at its default, unless the choice that it serves was made."""
    require(
        getattr(settings, chooser) is choice
        or getattr(settings, name) == getattr(type(settings), name),
        f"{name.upper()} has no effect unless {chooser.upper()} is {choice.label} ({choice:d}). "
        f"Choose that, or leave {name.upper()} at its default.",
    )


#: The fields of `Settings` that play no part in a job that fits mixtures but maps nothing.
FOR_MAPPING = ("neighbours", "exact")


# Jobs that fit many ensembles take fewer replicates of each.
CHOOSING = Settings(replicates=30)
RANKING = Settings(replicates=100)


class Method(Choice):
    DEEP_ENSEMBLE = 0, "Deep ensemble"
    MC_DROPOUT = 1, "MC dropout"
    BAYES_BY_BACKPROP = 2, "Bayes by backprop"
    GAUSSIAN_PROCESS = 3, "Gaussian process"


class Kernel(Choice):
    SQUARED_EXPONENTIAL = 0, "Squared exponential"
    EXPONENTIAL = 1, "Exponential"
    MATERN_3_2 = 2, "Matérn 3/2"
    MATERN_5_2 = 3, "Matérn 5/2"
    COSINE = 4, "Cosine"


@dataclass(frozen=True)
class Learning:
    """Each field is the parameter of the supervised algorithms with that name in capitals."""

    method: Method = declare(
        Method.DEEP_ENSEMBLE,
        "Method",
        "The Gaussian process needs scikit-learn, and suits small training sets.",
    )
    kernel: Kernel = declare(Kernel.MATERN_3_2, "Kernel", "Only for the Gaussian process.")
    draws: int = declare(
        0,
        "Networks or draws",
        "0 takes 5 networks, or 50 draws of another method. KL of an added source takes at least "
        "20.",
        (0, MOST_DRAWS),
    )
    adversarial: bool = declare(
        False,
        "Train on adversarial examples",
        "Only for the deep ensemble: smooths its predictions.",
    )
    sample_size: int = like(
        SAMPLE_SIZE, label="Most training pixels", help="Beyond this, large classes are thinned."
    )
    components: int = like(COMPONENTS, default=32)
    seed: int = like(SEED)
    neighbours: LabelledNeighbours = like(LABELLED_NEIGHBOURS)
    exact: bool = like(EXACT)

    def __post_init__(self) -> None:
        require(
            not isinstance(self.draws, Integral) or self.draws in (0, *range(2, MOST_DRAWS + 1)),
            f"DRAWS must be between 2 and {MOST_DRAWS}, or 0 for the method's default, "
            f"not {self.draws}.",
        )
        check_fields(self)
        _require_effect(self, "kernel", "method", Method.GAUSSIAN_PROCESS)
        _require_effect(self, "adversarial", "method", Method.DEEP_ENSEMBLE)


class Context(Choice):
    NONE = 0, "None"
    SURROUNDINGS = 1, "Surroundings"
    CHOSEN = 2, "Chosen from the labels"


UNIT = Parameter("UNIT", "", "Unit", "Such as m or Mg/ha. Legends, the dock and reports show it.")
CONTEXT = Parameter(
    "CONTEXT",
    Context.CHOSEN,
    "Context",
    "Also learns from the mean and texture of the pixels around each one. By default, if labels "
    "that were held out gain by it.",
)
INTERVAL = Parameter(
    "INTERVAL",
    0.9,
    "Probability between the bounds",
    "The share of measurements that should lie from the lower to the upper bound.",
    (0.01, 0.999),
)
ABOVE_VALUE: Parameter[float | None] = Parameter(
    "ABOVE_VALUE",
    None,
    "Value to exceed",
    "For the map of the probability of more than this, such as 30 for a cover above 30%.",
    (-1e18, 1e18),
)


@dataclass(frozen=True)
class OutputSettings:
    """The parameters that outputs take. They play no part in a fit."""

    interval: float = like(INTERVAL)
    above_value: float | None = like(ABOVE_VALUE)

    def __post_init__(self) -> None:
        check_fields(self)
