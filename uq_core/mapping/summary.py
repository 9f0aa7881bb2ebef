"""A run's totals, and the lines of the log that tell them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import cast

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..model.subject import Quantity
from ..parameters.using import CONFIDENT
from ..stats.divergence import FEWEST_DRAWS
from ..wording import percent
from .runner import Measures
from .totals import Totals

_RARE_SHARE = 0.001
_WEAK_MATCH = 0.25


class RunSummary(ABC):
    """Totals over all valid pixels, each weighed by its true area. `add` needs `measures`."""

    def __init__(self, model: Model, unit: str, averaged: list[str], novelty: bool) -> None:
        self._model, self.unit = model, unit
        self._sums = dict.fromkeys([*averaged, "novel"] if novelty else averaged, 0.0)
        self.measures = list(self._sums)
        self.valid, self.area = 0, 0.0

    def add(self, measures: Measures, area: Array) -> None:
        self.valid += len(area)
        self.area += float(area.sum())
        for name in self._sums:
            self._sums[name] += float(area @ measures[name])

    def mean(self, name: str) -> float:
        """Of "mean", "std" or "kl"; or the share that is "novel" or "base_confident"."""
        # Without the noise of summing, by which a whole would fall short of 1.
        return float(f"{self._sums.get(name, 0) / (self.area or 1):.12g}")

    def numbers(self) -> dict[str, float]:
        novel = {"NOVEL_SHARE": self.mean("novel")} if "novel" in self.measures else {}
        return {"VALID_PIXELS": self.valid, **novel}

    @abstractmethod
    def lines(self) -> Iterator[str]: ...

    def caveats(self) -> Iterator[str]:
        """What a reader of the numbers should know."""
        yield from ()


class QuantitySummary(RunSummary):
    def __init__(self, model: Model, unit: str, novelty: bool) -> None:
        super().__init__(model, unit, ["mean", "std"], novelty)

    def lines(self) -> Iterator[str]:
        quantity = cast(Quantity, self._model.subject)
        yield (
            f"“{quantity.noun}” averages {quantity.written(self.mean('mean'))}; a pixel's "
            f"standard deviation averages {quantity.written(self.mean('std'))}. For a total with "
            "an interval, assess the map with a random sample of plots."
        )


class ClassSummary(RunSummary):
    def __init__(self, model: Model, unit: str, novelty: bool) -> None:
        super().__init__(
            model, unit, ["kl", "base_confident"] if model.has_added else ["kl"], novelty
        )
        self._keys = "base_category" if model.has_added else "category", "category", "confident"
        self.measures += self._keys
        self._totals = Totals(model.predictor.categories, model.predictor.categories, 2)

    def add(self, measures: Measures, area: Array) -> None:
        super().add(measures, area)
        self._totals.add([measures[name] for name in self._keys], area)

    @property
    def transitions(self) -> Array:
        """The area by category without the added source (rows) and with it (columns)."""
        return self._totals["area"].sum(axis=2)

    @property
    def class_pixels(self) -> Array:
        return self._totals["pixels"].sum(axis=(0, 2))

    @property
    def class_area(self) -> Array:
        return self.transitions.sum(axis=0)

    @property
    def confident_area(self) -> Array:
        """Of each class."""
        return self._totals["area"][..., 1].sum(axis=0)

    @property
    def confident_share(self) -> float:
        return float(self.confident_area.sum() / (self.class_area.sum() or 1))

    @property
    def changed_share(self) -> float:
        moved = self.transitions - np.diag(self.transitions.diagonal())
        return float(moved.sum() / (self.area or 1))

    def numbers(self) -> dict[str, float]:
        own = {"CONFIDENT_SHARE": self.confident_share, "MEAN_KL": self.mean("kl")}
        return super().numbers() | own

    def caveats(self) -> Iterator[str]:
        model = self._model
        names, areas = np.array(model.legend.names), self.class_area
        if (rare := areas < _RARE_SHARE * self.area).any():
            yield f"Hardly on this map (under {_RARE_SHARE:.1%}): {', '.join(names[rare])}."
        if not model.has_added:
            return
        kept = self.transitions.diagonal()
        unmatched = ~rare & (kept < _WEAK_MATCH * (areas + self.transitions.sum(axis=1) - kept))
        if unmatched.any() and not model.saw_labels:
            yield (
                f"The image alone has no real counterpart of {', '.join(names[unmatched])}: there, "
                "“without” means the nearest match, and nearly all counts as changed."
            )
        if model.predictor.ensemble.size < FEWEST_DRAWS:
            yield f"With fewer than {FEWEST_DRAWS} {model.members}, KL is largely chance."

    def lines(self) -> Iterator[str]:
        model = self._model
        share = percent(self.confident_share)
        agreeing = "" if model.saw_labels else f"the {model.members} agree on a "
        confident = f"Confident ({agreeing}probability of {CONFIDENT} or more): {share} of the area"
        if model.caveat:
            confident = f"An unchecked probability of {CONFIDENT} or more: {share} of the area"
        kl = f"mean {self.mean('kl'):.2f} nats"
        if model.has_added:
            added = f"“{model.added_names}”"
            yield f"{confident}; without {added}, {percent(self.mean('base_confident'))}."
            yield (
                f"{added} changed the {model.legend.noun} of {percent(self.changed_share)} of the "
                f"area. KL shows where ({kl}); it measures change, not worth."
            )
        else:
            yield f"{confident}."
            if model.predictor.ensemble.size > 1:
                yield f"With no added source, KL shows how far the {model.members} disagree ({kl})."
        if not model.saw_labels:
            yield "That is agreement, not accuracy, which only labels can tell."


def summary_of(model: Model, unit: str, novelty: bool = False) -> RunSummary:
    """`unit` is that of the areas that will be added; `novelty` asks for the novel share."""
    return (QuantitySummary if model.subject.continuous else ClassSummary)(model, unit, novelty)
