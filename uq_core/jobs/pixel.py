"""One pixel's draws, and what they mean in plain words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..model import Model
from ..stats.ensemble import all_draws
from ..stats.novelty import NOVEL
from ..stats.summary import CONFIDENT, measure
from ..styles import Legend, short_number
from ..tables import Table

#: From this standard deviation up, the members disagree.
UNSTABLE = 0.15
#: From this KL up, an added source has changed a pixel even if its category stays.
CHANGED = 1.0

_CLASSIFICATION = ("category", "confidence", "entropy", "std", "kl", "novelty")
_WITHOUT = ("base_category", "base_confidence", "base_entropy", "base_std")
_REGRESSION = ("mean", "std", "aleatoric", "epistemic", "novelty")


def pixel_measures(model: Model) -> tuple[str, ...]:
    """The measures that have one value for each pixel, and are worth telling."""
    if model.quantity:
        return _REGRESSION
    return _CLASSIFICATION + (_WITHOUT if model.has_added else ())


@dataclass(frozen=True, eq=False)
class Pixel:
    """All that a model says of one pixel.

    Attributes:
        draws: (K, S) probabilities or, in regression, (2, S) means and variances.
        without: the same from the image alone, if there is an added source.
        measures: as the rasters hold them, but categories count from 0.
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

    @classmethod
    def of(cls, model: Model, column: int, row: int, features: Array) -> Pixel:
        """From its (D, 1) features, through the code that makes the rasters."""
        predictor, without = model.predictor, None
        if model.quantity:
            draws = all_draws(predictor.ensemble, features)
        else:
            draws = predictor.voters.probabilities(features)
        if model.has_added:
            without = predictor.base_voters.probabilities(predictor.base_features(features))[..., 0]
        found = measure(predictor, pixel_measures(model), features)
        measures = {name: value.item() for name, value in found.items()}
        return cls(model, column, row, draws[..., 0], without, measures)

    @property
    def legend(self) -> Legend:
        return self.restyled or self.model.legend

    def name(self, measure: str = "category") -> str:
        return self.legend.names[int(self.measures[measure])]

    def verdict(self) -> str:
        """One sentence, whose first words name the case."""
        if self.model.quantity:
            return self._regression_verdict()
        return f"{self._state()}{self._change()}."

    def table(self) -> Table:
        """One row for each draw."""
        names = ["mean", "variance"] if self.model.quantity else list(self.legend.names)
        draws = self.draws
        if self.without is not None:
            names += [f"{name} without {self.model.added_names}" for name in names]
            draws = np.concatenate([draws, self.without])
        # Two classes may have been given one label.
        names = [
            name if names.count(name) == 1 and name != "draw" else f"{name} [{place}]"
            for place, name in enumerate(names, 1)
        ]
        rows = [(index, *row) for index, row in enumerate(draws.T.tolist(), 1)]
        return Table({"draw": int, **dict.fromkeys(names, float)}, rows)

    def _state(self) -> str:
        members, name = self.model.members, self.name()
        confidence = f"{self.measures['confidence']:.0%}"
        if self.measures["novelty"] > NOVEL:
            return f"Unlike {self._fitted()}: “{name}” is only the nearest {self.legend.noun}"
        if self.measures["std"] >= UNSTABLE:
            low, high = np.quantile(self.draws[int(self.measures["category"])], [0.01, 0.99])
            return f"Unstable: the {members} disagree, giving “{name}” from {low:.0%} to {high:.0%}"
        if self.measures["confidence"] < CONFIDENT:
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
        changed = f"; changed by “{self.model.added_names}”, without which"
        if self.measures["base_category"] != self.measures["category"]:
            before = f"{self.measures['base_confidence']:.0%}"
            return f"{changed} it was “{self.name('base_category')}” ({before})"
        if self.measures["kl"] >= CHANGED:
            return f"{changed} that probability was {self.measures['base_confidence']:.0%}"
        return ""

    def _fitted(self) -> str:
        return "the training pixels" if self.model.is_supervised else "the rest of the scene"

    def _regression_verdict(self) -> str:
        value = " ± ".join(short_number(self.measures[name]) for name in ("mean", "std"))
        if self.measures["novelty"] > NOVEL:
            return f"Unlike {self._fitted()}: {value} is an extrapolation."
        if self.measures["epistemic"] > self.measures["aleatoric"]:
            return (
                f"Unstable: {value}, mostly because the {self.model.members} disagree, which more "
                "training data like this pixel would mend."
            )
        return f"Steady: {value}, mostly scatter that these bands cannot explain."
