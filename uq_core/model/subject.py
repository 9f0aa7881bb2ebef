"""What a model maps: classes, or a quantity. Ask it, rather than which of the two it is.

Either has these attributes:
    continuous: whether draws are of a quantity, and not probabilities.
    measures: those that have one value for each pixel, and are worth telling.
    answer, doubt: the measure that is the map, and the one that says how doubtful a pixel is.
    scale: the size of its measures.
    strata_count: of its classes, or of the ranges that `strata` cuts a quantity into.
    noun, draw_names: what to call a pixel's value, and each number of a draw.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Union

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..raster.spec import Encoding
from ..wording import short_number
from .palette import colours_for, palette, to_rgb

#: A quantity's legend spans these quantiles of its values.
LEGEND_QUANTILES = (0.02, 0.98)
LARGEST_CODE = 2**31 - 2


@dataclass(frozen=True)
class Quantity:
    """A continuous target: its name, and the range and deviation of its training values.

    Attributes:
        spans: (measure, low, high) of the predictions on the fitted scene, for the legends.
    """

    continuous, strata_count = True, 5
    measures = ("mean", "std", "low", "high", "above", "aleatoric", "epistemic", "novelty")
    answer, doubt, draw_names = "mean", "std", ("mean", "variance")

    name: str
    low: float
    high: float
    deviation: float
    unit: str = ""
    spans: tuple[tuple[str, float, float], ...] = ()

    def __post_init__(self) -> None:
        require(
            -1e18 < self.low < self.high < 1e18 and 0 < self.deviation < 1e18,
            f"The values of “{self.name}” must vary, and lie within ±1e18.",
        )

    @property
    def scale(self) -> float:
        return self.deviation

    @property
    def noun(self) -> str:
        return self.name

    def written(self, value: float) -> str:
        return f"{short_number(value)} {self.unit}".rstrip()

    def span(self, measure: str) -> tuple[float, float]:
        """A legend's range: that of the predictions or, if they are flat, the training values'."""
        for name, low, high in self.spans:
            if name == measure and -1e18 < low < high < 1e18:
                return low, high
        return (0, self.deviation) if measure == "std" else (self.low, self.high)

    def as_legend(self) -> Legend:
        raise PixelUQError("This is a regression, which has no classes. Give a classification.")

    def strata(self, answers: Array) -> Array:
        return np.digitize(answers, np.linspace(*self.span("mean"), self.strata_count + 1)[1:-1])


@dataclass(frozen=True)
class Legend:
    """Each category's value in the raster, its name and its colour.

    `named` tells classes, which are named things, from categories, which are clusters.
    """

    continuous = False
    measures = ("category", "confidence", "entropy", "std", "kl", "novelty", "magnitude")
    answer, doubt, scale = "category", "entropy", 1.0

    codes: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[str, ...]
    named: bool = False

    def __post_init__(self) -> None:
        require(
            len(set(self.codes)) == len(self.codes) == len(self.names) == len(self.colours) > 0
            and all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in self.colours),
            "The legend is not valid.",
        )
        require(
            max(map(abs, self.codes)) <= LARGEST_CODE,
            f"Class codes must lie within ±{LARGEST_CODE:,}.",
        )

    @classmethod
    def of(cls, names: Mapping[int, str], colours: Mapping[int, str], named: bool = True) -> Legend:
        """A legend from names by code. A class with no colour gets a usual one for its name."""
        own = [colours.get(code, "") for code in names]
        return cls(tuple(names), tuple(names.values()), colours_for([*names.values()], own), named)

    @classmethod
    def of_categories(cls, count: int) -> Legend:
        codes = tuple(range(1, count + 1))
        return cls(codes, tuple(f"Category {code}" for code in codes), palette(count))

    @property
    def names_by_code(self) -> dict[int, str]:
        return dict(zip(self.codes, self.names))

    @property
    def noun(self) -> str:
        return "class" if self.named else "category"

    @property
    def draw_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def strata_count(self) -> int:
        return len(self.codes)

    def as_legend(self) -> Legend:
        return self

    def strata(self, answers: Array) -> Array:
        return answers.astype(int)

    @property
    def encoding(self) -> Encoding:
        """The smallest type that holds the codes, and a nodata value that is none of them."""
        colours = dict(zip(self.codes, map(tuple, to_rgb(self.colours).tolist())))
        for dtype in ("uint8", "uint16"):
            top = int(np.iinfo(dtype).max)
            free = [value for value in (0, top) if value not in self.codes]
            if free and min(self.codes) >= 0 and max(self.codes) <= top:
                return Encoding(dtype, free[0], colours)
        return Encoding("int32", LARGEST_CODE + 1, colours)


Subject = Union[Legend, Quantity]
