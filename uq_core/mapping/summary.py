"""A run's totals, and the lines of the log that tell them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..model.subject import Quantity
from ..parameters.using import CONFIDENT
from ..stats.divergence import FEWEST_DRAWS
from ..stats.measures import Measures
from ..wording import percent
from .outputs import quantised
from .totals import Totals

_RARE_SHARE = 0.001
_WEAK_MATCH = 0.25


class RunSummary:
    """Totals over all valid pixels, each weighed by its true area. `add` needs `measures`."""

    def __init__(self, model: Model, unit: str, novelty: bool = False) -> None:
        """`unit` is that of the areas that will be added; `novelty` asks for the novel share."""
        self._model, self.unit, self.valid, self.area = model, unit, 0, 0.0
        averaged, self._keys = ["kl"], ["category", "category", "confident"]
        if model.subject.continuous:
            averaged, self._keys = ["mean", "std"], []
        elif model.has_added:
            averaged, self._keys[0] = ["kl", "base_confident"], "base_category"
        self._sums = dict.fromkeys([*averaged, "novel"] if novelty else averaged, 0.0)
        self._totals = Totals(model.predictor.categories, model.predictor.categories, 2)
        self.measures = [*self._sums, *self._keys]

    def add(self, measures: Measures, area: Array) -> None:
        self.valid += len(area)
        self.area += float(area.sum())
        if "kl" in self._sums:
            # As it is stored, so that MEAN_KL is the raster's own mean.
            measures = {**measures, "kl": quantised(measures["kl"].copy(), relative=False)}
        for name in self._sums:
            self._sums[name] += float(area @ measures[name])
        if self._keys:
            self._totals.add([measures[name] for name in self._keys], area)

    def mean(self, name: str) -> float:
        """The mean "mean", "std" or "kl"; or the share that is "novel" or "base_confident"."""
        # Without the noise of summing, by which a whole would fall short of 1.
        return float(f"{self._sums.get(name, 0) / (self.area or 1):.12g}")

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
        """(K,) of each class."""
        return self._totals["area"][..., 1].sum(axis=0)

    @property
    def confident_share(self) -> float:
        return float(self.confident_area.sum() / (self.class_area.sum() or 1))

    @property
    def moved(self) -> Array:
        """The transitions, less what stayed."""
        return self.transitions - np.diag(self.transitions.diagonal())

    @property
    def changed_share(self) -> float:
        return float(self.moved.sum() / (self.area or 1))

    def numbers(self) -> dict[str, float]:
        numbers: dict[str, float] = {"VALID_PIXELS": self.valid}
        if "novel" in self._sums:
            numbers["NOVEL_SHARE"] = self.mean("novel")
        if self._keys:
            numbers |= {"CONFIDENT_SHARE": self.confident_share, "MEAN_KL": self.mean("kl")}
        return numbers

    def caveats(self) -> Iterator[str]:
        """What a reader of the numbers should know."""
        if (model := self._model).subject.continuous:
            return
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
        if isinstance(quantity := model.subject, Quantity):
            yield (
                f"“{quantity.noun}” averages {quantity.written(self.mean('mean'))}; a pixel's "
                f"standard deviation averages {quantity.written(self.mean('std'))}. For a total "
                "with an interval, assess the map with a random sample of plots."
            )
            return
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
