"""The parameters of a regression, and of its outputs."""

from __future__ import annotations

from dataclasses import dataclass

from . import Choice, Parameter, check_fields, like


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
