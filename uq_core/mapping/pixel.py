"""One pixel's draws, and what they mean in plain words."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..model.subject import Legend, Quantity, Subject
from ..parameters.using import CONFIDENT
from ..raster.windows import Block, Window
from ..stats.measures import Measures
from ..stats.novelty import NOVEL
from ..stats.predictive import Predictive
from ..tables import Table
from ..wording import rounded, short_number
from .runner import MeasureSource

#: From this standard deviation up, the members disagree.
UNSTABLE = 0.15
#: From this KL up, an added source has changed a pixel even if its category stays.
CHANGED = 1.0
# A quantity's standard deviation, as a share of what it is compared with.
_WIDE, _SLIGHT = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Pixel(ABC):
    """All that a model says of one pixel.

    Attributes:
        draws: (K, S) probabilities or, in regression, (2, S) means and variances.
        without: the same from the image alone, if there is an added source.
        measures: of these draws, whatever shortcut the rasters took. Categories count from 0.
        values: each band's, if known.
        restyled: names and colours that stand in for the model's own.
    """

    model: Model
    column: int
    row: int
    draws: Array
    without: Array | None
    measures: dict[str, float]
    values: tuple[float, ...] = ()
    restyled: Legend | None = None

    def verdict(self) -> str:
        """A sentence whose first words name the case, and a caveat if there is one."""
        what = "bounds" if self.subject.continuous else "probabilities"
        return f"{self._case()}." + (f" The {what} are unchecked." if self.model.caveat else "")

    @abstractmethod
    def _case(self) -> str: ...

    @property
    def subject(self) -> Subject:
        return self.restyled or self.model.subject

    def table(self) -> Table:
        """One row for each draw."""
        names = list(self.subject.draw_names)
        draws = self.draws
        if self.without is not None:
            names += [f"{name} without {self.model.added_names}" for name in names]
            draws = np.concatenate([draws, self.without])
        # Two classes may have been given one label.
        names = [
            name if names.count(name) == 1 and name != "draw" else f"{name} [{number}]"
            for number, name in enumerate(names, 1)
        ]
        rows = [(index, *row) for index, row in enumerate(draws.T.tolist(), 1)]
        return Table({"draw": int, **dict.fromkeys(names, float)}, rows)

    def _fitted(self) -> str:
        return "the training pixels" if self.model.is_supervised else "the rest of the scene"


class ClassPixel(Pixel):
    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    def name(self, measure: str = "category") -> str:
        return self.legend.names[int(self.measures[measure])]

    def _case(self) -> str:
        is_swayed = self.measures.get("own_category") not in (None, self.measures["category"])
        own = f"; its neighbours changed it from “{self.name('own_category')}”" if is_swayed else ""
        return self._state() + own + self._change()

    def _state(self) -> str:
        members, name = self.model.members, self.name()
        share = self.measures["confidence"]
        # Rounding must not make a pixel read as confident.
        confidence = f"{share if share >= CONFIDENT else min(share, CONFIDENT - 0.01):.0%}"
        if self.measures.get("novelty", 0) > NOVEL:
            return f"Unlike {self._fitted()}: “{name}” is only the nearest {self.legend.noun}"
        if "std" not in self.measures:
            case = "Sure" if share >= CONFIDENT else "Mixed"
            return f"{case}: the imported probability of “{name}” is {confidence}"
        if self.measures["std"] >= UNSTABLE:
            low, high = np.quantile(self.draws[int(self.measures["category"])], [0.01, 0.99])
            return f"Unstable: the {members} disagree, giving “{name}” from {low:.0%} to {high:.0%}"
        if share < CONFIDENT:
            means = self.draws.mean(axis=1)
            means[int(self.measures["category"])] = -1
            return (
                f"Steadily mixed: the {members} agree on only {confidence} for “{name}”, and next "
                f"{means.max():.0%} for “{self.legend.names[means.argmax()]}”"
            )
        return f"Settled: the {members} agree on “{name}” ({confidence})"

    def _change(self) -> str:
        if self.without is None:
            return ""
        if self.values and np.isnan(self.values[: len(self.model.sources[0].bands)]).all():
            return f"; “{self.model.sources[0].name}” has no data here"
        changed = f"; changed by “{self.model.added_names}”, without which"
        if self.measures["base_category"] != self.measures["category"]:
            before = f"{self.measures['base_confidence']:.0%}"
            return f"{changed} it was “{self.name('base_category')}” ({before})"
        if self.measures["kl"] >= CHANGED:
            return f"{changed} that probability was {self.measures['base_confidence']:.0%}"
        return ""


@dataclass(frozen=True, eq=False)
class QuantityPixel(Pixel):
    """`predictive` is the whole distribution, of which `draws` has each member's moments."""

    predictive: Predictive | None = None

    @property
    def quantity(self) -> Quantity:
        return cast(Quantity, self.subject)

    def _case(self) -> str:
        quantity, level = self.quantity, self.model.asked_in_words["interval"]
        # Bare ground reads as 0, and not as 7.48e-06.
        decimals = 3 - math.floor(math.log10(quantity.deviation))
        mean, std, low, high = (
            round(self.measures[name], decimals) + 0.0 for name in ("mean", "std", "low", "high")
        )
        value = f"{' ± '.join(rounded((mean, std), std))} {quantity.unit}".rstrip()
        between = f"{level} between {short_number(low)} and {quantity.written(high)}"
        if self.measures["novelty"] > NOVEL:
            return f"Unlike {self._fitted()}: {value} is an extrapolation"
        if std > _SLIGHT * quantity.deviation and (
            self.measures["epistemic"] > self.measures["aleatoric"]
        ):
            return (
                f"Unstable: {value} ({between}), mostly because the {self.model.members} disagree, "
                "which more training data like this pixel would mend"
            )
        if self._is_wide(mean, std):
            return f"Uncertain: {value} ({between}), mostly scatter that the bands cannot explain"
        return f"Steady: {value} ({between})"

    def _is_wide(self, mean: float, std: float) -> bool:
        """Whether the std is large beside the training values' spread, or an amount's mean."""
        quantity = self.quantity
        is_amount = quantity.low >= 0 or self.model.predictor.bounds.floor is not None
        scale = min(quantity.deviation, abs(mean)) if is_amount else quantity.deviation
        return std > max(_WIDE * scale, _SLIGHT * quantity.deviation)


def pixel_at(model: Model, source: MeasureSource, column: int, row: int) -> Pixel:
    """A valid pixel of the model's source, through the code that makes the rasters."""
    block, _, [task] = source.read(Window(column, row, 1, 1), measures_of_a_pixel(model))
    return measured_pixel(model, column, row, task(), block)


def measures_of_a_pixel(model: Model) -> list[str]:
    own = ["own_category"] if model.predictor.smoothing else []
    own += ["components"] if model.subject.continuous else []
    return [*model.pixel_measures, *own, "draws", *(["base_draws"] if model.has_added else [])]


def measured_pixel(model: Model, column: int, row: int, found: Measures, block: Block) -> Pixel:
    """A `Pixel`, from at least `measures_of_a_pixel` and a block of that one pixel."""
    own = {name: found[name][..., 0] for name in measures_of_a_pixel(model)}
    measures = {name: one.item() for name, one in own.items() if not one.ndim}
    values = tuple(block.values[:, 0].tolist())
    common = model, column, row, own["draws"], own.get("base_draws"), measures, values
    if model.subject.continuous:
        predictive = model.predictor.predictive(found["components"])
        return QuantityPixel(*common, predictive=predictive)
    return ClassPixel(*common)
