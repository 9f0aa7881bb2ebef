"""The settings of a supervised fit, and their limits."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

from ...errors import require, require_between
from ..settings import require_within_limits

METHODS = ("Deep ensemble", "MC dropout", "Bayes by backprop", "Gaussian process")
DEEP_ENSEMBLE, MC_DROPOUT, BAYES_BY_BACKPROP, GAUSSIAN_PROCESS = range(len(METHODS))
MEMBER_NOUNS = ("networks", "dropout passes", "weight draws", "posterior draws")
DEFAULT_DRAWS = (5, 50, 50, 50)

KERNELS = ("Squared exponential", "Exponential", "Matérn 3/2", "Matérn 5/2", "Cosine")
SQUARED_EXPONENTIAL, EXPONENTIAL, MATERN_3_2, MATERN_5_2, COSINE = range(len(KERNELS))

MOST_DRAWS = 200
FEWEST_COMPARED_DRAWS = 20
MOST_PROCESS_PIXELS = 1000


@dataclass(frozen=True)
class Learning:
    """Each field is the parameter of the supervised algorithms with that name in capitals.

    Attributes:
        method: an index into METHODS.
        kernel: an index into KERNELS, for the Gaussian process.
        draws: S, from 2 to MOST_DRAWS, or 0 for the method's default.
        adversarial: whether the deep ensemble also trains on adversarial examples.
        sample_size: the most training pixels used.
        components: principal components kept of a source with many bands.
    """

    method: int = DEEP_ENSEMBLE
    kernel: int = MATERN_3_2
    draws: int = 0
    adversarial: bool = False
    sample_size: int = 10_000
    components: int = 32
    seed: int = 0

    def __post_init__(self) -> None:
        require_within_limits(self)
        for name in ("method", "kernel", "draws"):
            whole = isinstance(getattr(self, name), Integral)
            require(whole, f"{name.upper()} must be a whole number.")
        require_between("METHOD", self.method, 0, len(METHODS) - 1)
        require_between("KERNEL", self.kernel, 0, len(KERNELS) - 1)
        require(
            self.draws == 0 or 2 <= self.draws <= MOST_DRAWS,
            f"DRAWS must be between 2 and {MOST_DRAWS}, or 0 for the method's default, "
            f"not {self.draws:,}.",
        )

    def draw_count(self, compared: bool) -> int:
        """S. Comparing the draws with and without an added source needs enough for a density."""
        count = int(self.draws) or DEFAULT_DRAWS[self.method]
        return max(count, FEWEST_COMPARED_DRAWS) if compared else count
