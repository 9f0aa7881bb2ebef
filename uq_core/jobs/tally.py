"""A run's totals, and the lines of the log that tell them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ..arrays import Array
from ..model import Model
from ..stats.divergence import FEWEST_DRAWS
from ..stats.novelty import NOVEL
from ..stats.summary import CONFIDENT
from ..stats.validation import confusion_matrix
from ..styles import short_number

_RARE_SHARE = 0.001
_WEAK_MATCH = 0.25


class Tally:
    """Counts over all valid pixels. `measures` names what `add` needs."""

    def __init__(self, model: Model, novelty: bool = False) -> None:
        self._model = model
        self.measures = ["mean", "std"] if model.quantity else ["category", "confidence", "kl"]
        self.measures += ["base_category", "base_confidence"] if model.has_added else []
        self.measures += ["novelty"] if novelty else []
        self.valid = 0
        #: Pixels by category without the added source (rows) and with it (columns).
        self.transitions = np.zeros((model.predictor.categories,) * 2, np.int64)
        self.confident = np.zeros(len(self.transitions), np.int64)
        self._totals: dict[str, float] = defaultdict(float)

    def add(self, measures: Mapping[str, Array]) -> None:
        self.valid += len(measures[self.measures[0]])
        totals = {name: measures[name] for name in {"mean", "std", "kl"} & set(self.measures)}
        if "novelty" in self.measures:
            totals["novel"] = measures["novelty"] > NOVEL
        if "base_confidence" in self.measures:
            totals["base_confident"] = measures["base_confidence"] >= CONFIDENT
        for name, values in totals.items():
            self._totals[name] += float(values.sum(dtype=np.float64))
        if "category" in self.measures:
            count, category = len(self.confident), measures["category"]
            before = measures.get("base_category", category)
            self.transitions += confusion_matrix(before, category, None, count)
            self.confident += np.bincount(
                category[measures["confidence"] >= CONFIDENT], None, count
            )

    def mean(self, name: str) -> float:
        """Of "mean", "std" or "kl"; or the share that is "novel" or "base_confident"."""
        return self._totals[name] / max(1, self.valid)

    @property
    def confident_share(self) -> float:
        return int(self.confident.sum()) / max(1, self.valid)

    @property
    def changed_share(self) -> float:
        return (self.valid - int(self.transitions.trace())) / max(1, self.valid)

    def numbers(self) -> dict[str, float]:
        numbers: dict[str, float] = {"VALID_PIXELS": self.valid}
        if not self._model.quantity:
            numbers |= {"CONFIDENT_SHARE": self.confident_share, "MEAN_KL": self.mean("kl")}
        if "novelty" in self.measures:
            numbers["NOVEL_SHARE"] = self.mean("novel")
        return numbers

    def caveats(self) -> Iterator[str]:
        """What a reader of the numbers should know."""
        model = self._model
        if model.quantity:
            return
        names, counts = np.array(model.legend.names), self.transitions.sum(axis=0)
        if (rare := counts < _RARE_SHARE * self.valid).any():
            yield f"Hardly on this map (under {_RARE_SHARE:.1%}): {', '.join(names[rare])}."
        if not model.has_added:
            return
        kept = self.transitions.diagonal()
        unmatched = ~rare & (kept < _WEAK_MATCH * (counts + self.transitions.sum(axis=1) - kept))
        if unmatched.any() and not model.is_supervised:
            yield (
                f"The image alone has no real counterpart of {', '.join(names[unmatched])}: there, "
                "“without” means the nearest match, and nearly all counts as changed."
            )
        if model.predictor.ensemble.size < FEWEST_DRAWS:
            yield f"With fewer than {FEWEST_DRAWS} {model.members}, KL is largely chance."

    def findings(self) -> Iterator[str]:
        model = self._model
        if model.quantity:
            yield (
                f"“{model.quantity.name}” averages {short_number(self.mean('mean'))}; a pixel's "
                f"standard deviation averages {short_number(self.mean('std'))}."
            )
            return
        share = percent(self.confident_share)
        confident = f"Confident (probability {CONFIDENT} or more): {share} of the area"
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
            yield f"With no added source, KL shows how far the {model.members} disagree ({kl})."


def percent(share: float) -> str:
    """Whole per cents, but never rounded to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
