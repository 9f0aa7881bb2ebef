"""A run's totals, and the lines of the log that tell them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ..arrays import Array
from ..model import Model
from ..stats.novelty import NOVEL
from ..stats.summary import CONFIDENT


class Tally:
    """Counts over all valid pixels. `measures` names what `add` needs."""

    def __init__(self, model: Model, novelty: bool = False) -> None:
        self._model = model
        self.measures = ["category", "confidence", "kl"]
        self.measures += ["base_category", "base_confidence"] if model.has_added else []
        self.measures += ["novelty"] if novelty else []
        count = len(model.legend.codes)
        #: Pixels by category without the added source (rows) and with it (columns).
        self.transitions = np.zeros((count, count), np.int64)
        self.confident = np.zeros(count, np.int64)
        self._base_confident = self._novel = 0
        self._kl = 0.0

    def add(self, measures: Mapping[str, Array]) -> None:
        count, category = len(self.confident), measures["category"].astype(np.intp)
        before = measures.get("base_category", category).astype(np.intp)
        self.transitions += np.bincount(before * count + category, None, count**2).reshape(
            count, -1
        )
        self.confident += np.bincount(category[measures["confidence"] >= CONFIDENT], None, count)
        self._kl += float(measures["kl"].sum(dtype=np.float64))
        if "base_confidence" in self.measures:
            self._base_confident += int(np.count_nonzero(measures["base_confidence"] >= CONFIDENT))
        if "novelty" in self.measures:
            self._novel += int(np.count_nonzero(measures["novelty"] > NOVEL))

    @property
    def valid(self) -> int:
        return int(self.transitions.sum())

    @property
    def confident_share(self) -> float:
        return self._share(self.confident.sum())

    @property
    def base_confident_share(self) -> float:
        return self._share(self._base_confident)

    @property
    def changed_share(self) -> float:
        return self._share(self.valid - self.transitions.trace())

    @property
    def novel_share(self) -> float:
        return self._share(self._novel)

    @property
    def mean_kl(self) -> float:
        return self._share(self._kl)

    def numbers(self) -> dict[str, float]:
        numbers = {
            "VALID_PIXELS": self.valid,
            "CONFIDENT_SHARE": self.confident_share,
            "MEAN_KL": self.mean_kl,
        }
        return numbers | ({"NOVEL_SHARE": self.novel_share} if "novelty" in self.measures else {})

    def findings(self) -> Iterator[str]:
        model = self._model
        confident = (
            f"Confident (probability {CONFIDENT} or more): {self.confident_share:.0%} of the area"
        )
        if model.has_added:
            yield f"{confident}; without “{model.added_names}”, {self.base_confident_share:.0%}."
            yield (
                f"“{model.added_names}” changed the {model.legend.noun} of "
                f"{self.changed_share:.0%} of the area. KL shows where (mean {self.mean_kl:.2f} "
                "nats); it measures change, not improvement."
            )
        else:
            yield f"{confident}."
            yield (
                f"With no added source to compare, KL shows how far the {model.method} disagree "
                f"(mean {self.mean_kl:.2f} nats)."
            )

    def _share(self, total: float) -> float:
        return float(total / max(1, self.valid))
