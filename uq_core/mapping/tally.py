"""A run's totals, and the lines of the log that tell them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..model.subject import Legend, Quantity, Subject
from ..parameters.using import CONFIDENT
from ..stats.assessment.validation import confusion_matrix
from ..stats.divergence import FEWEST_DRAWS
from ..wording import percent, short_number
from .source import Measures

_RARE_SHARE = 0.001
_WEAK_MATCH = 0.25


class Tally(ABC):
    """Counts over all valid pixels. `measures` names what `add` needs."""

    def __init__(self, model: Model, measures: list[str], novelty: bool) -> None:
        self._model = model
        self.measures = [*measures, "novel"] if novelty else measures
        self.valid = 0
        self._totals: dict[str, float] = defaultdict(float)

    def add(self, measures: Measures) -> None:
        self.valid += len(measures[self.measures[0]])
        if "novel" in self.measures:
            self._total(novel=measures["novel"])

    def mean(self, name: str) -> float:
        """Of "mean", "std" or "kl"; or the share that is "novel" or "base_confident"."""
        return self._totals[name] / max(1, self.valid)

    def numbers(self) -> dict[str, float]:
        novel = {"NOVEL_SHARE": self.mean("novel")} if "novel" in self.measures else {}
        return {"VALID_PIXELS": self.valid, **novel}

    @abstractmethod
    def findings(self) -> Iterator[str]: ...

    def caveats(self) -> Iterator[str]:
        """What a reader of the numbers should know."""
        yield from ()

    def _total(self, **amounts: Array) -> None:
        for name, values in amounts.items():
            self._totals[name] += float(values.sum(dtype=np.float64))


class QuantityTally(Tally):
    def __init__(self, model: Model, novelty: bool) -> None:
        super().__init__(model, ["mean", "std"], novelty)

    def add(self, measures: Measures) -> None:
        super().add(measures)
        self._total(mean=measures["mean"], std=measures["std"])

    def findings(self) -> Iterator[str]:
        yield (
            f"“{self._model.subject.noun}” averages {short_number(self.mean('mean'))}; a pixel's "
            f"standard deviation averages {short_number(self.mean('std'))}."
        )


class ClassTally(Tally):
    def __init__(self, model: Model, novelty: bool) -> None:
        without = ["base_category", "base_confident"] if model.has_added else []
        super().__init__(model, ["category", "confident", "kl", *without], novelty)
        #: Pixels by category without the added source (rows) and with it (columns).
        self.transitions = np.zeros((model.predictor.categories,) * 2, np.int64)
        self.confident = np.zeros(len(self.transitions), np.int64)

    def add(self, measures: Measures) -> None:
        super().add(measures)
        self._total(kl=measures["kl"])
        if self._model.has_added:
            self._total(base_confident=measures["base_confident"])
        count, category = len(self.confident), measures["category"]
        before = measures.get("base_category", category)
        self.transitions += confusion_matrix(before, category, None, count)
        self.confident += np.bincount(category[measures["confident"]], None, count)

    @property
    def confident_share(self) -> float:
        return int(self.confident.sum()) / max(1, self.valid)

    @property
    def changed_share(self) -> float:
        return (self.valid - int(self.transitions.trace())) / max(1, self.valid)

    def numbers(self) -> dict[str, float]:
        own = {"CONFIDENT_SHARE": self.confident_share, "MEAN_KL": self.mean("kl")}
        return super().numbers() | own

    def caveats(self) -> Iterator[str]:
        model = self._model
        names, counts = np.array(model.legend.names), self.transitions.sum(axis=0)
        if (rare := counts < _RARE_SHARE * self.valid).any():
            yield f"Hardly on this map (under {_RARE_SHARE:.1%}): {', '.join(names[rare])}."
        if not model.has_added:
            return
        kept = self.transitions.diagonal()
        unmatched = ~rare & (kept < _WEAK_MATCH * (counts + self.transitions.sum(axis=1) - kept))
        if unmatched.any() and not model.saw_labels:
            yield (
                f"The image alone has no real counterpart of {', '.join(names[unmatched])}: there, "
                "“without” means the nearest match, and nearly all counts as changed."
            )
        if model.predictor.ensemble.size < FEWEST_DRAWS:
            yield f"With fewer than {FEWEST_DRAWS} {model.members}, KL is largely chance."

    def findings(self) -> Iterator[str]:
        model = self._model
        share = percent(self.confident_share)
        agreeing = "" if model.saw_labels else f"the {model.members} agree on a "
        confident = f"Confident ({agreeing}probability of {CONFIDENT} or more): {share} of the area"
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


def tally_of(model: Model, novelty: bool = False) -> Tally:
    return _KINDS[type(model.subject)](model, novelty)


_KINDS: dict[type[Subject], Callable[[Model, bool], Tally]] = {
    Legend: ClassTally,
    Quantity: QuantityTally,
}
