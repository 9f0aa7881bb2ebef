"""The settings of a supervised fit, of classes or of a quantity."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

from ..errors import require
from . import Choice, Parameter, check_fields, declare, like
from .limits import MOST_DRAWS
from .mapping import EXACT, LABELLED_NEIGHBOURS, LabelledNeighbours
from .mixtures import COMPONENTS, SAMPLE_SIZE, SEED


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


_OF_ONE_METHOD = {"kernel": Method.GAUSSIAN_PROCESS, "adversarial": Method.DEEP_ENSEMBLE}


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
    components: int = like(
        COMPONENTS,
        default=32,
        help="The most to keep of a source with more than 16 bands. With few labels of classes, "
        "fewer are kept if the held-out labels gain by that.",
    )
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
        for name, method in _OF_ONE_METHOD.items():
            require(
                self.method is method or getattr(self, name) == getattr(Learning, name),
                f"{name.upper()} has an effect only with METHOD {method:d}, {method.label}. "
                f"Choose that method, or leave {name.upper()} at its default.",
            )


# The parameters of a regression, and of its outputs.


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
