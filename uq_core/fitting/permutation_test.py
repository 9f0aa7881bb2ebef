"""Tries a source beside a control: itself, with its pixels shuffled."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, Stream, random_stream
from ..errors import require
from ..labels.pixels import LabelledPixels
from ..mapping.runner import run_pixels
from ..parameters.settings import Settings
from ..runtime.progress import Progress
from ..stats.assessment.scores import mean_with_interval
from ..stats.calibration.labels import ClassLabels
from ..stats.calibration.pool_fit import MEMBERS_OF_A_FOLD, Categories, calibrate_categories
from ..stats.ensemble import Ensemble
from ..stats.predictor import Predictor, features_by_source
from .calibration import class_labels
from .mixtures import novelty_of
from .pool import ScaledPool
from .replicates import fit_replicates

MEASURED_PIXELS = 50_000
_CHANGE = ("changed", "confident", "mean_kl")
_WORTH = ("agreement", "gain", "gain_low", "gain_high")


class PermutationTest:
    """Fits the image alone once, and then compares each added source with that."""

    def __init__(
        self, pool: ScaledPool, known: LabelledPixels | None, settings: Settings, progress: Progress
    ) -> None:
        self.pool, self.known, self.settings = pool, known, settings
        image = pool.of_sources(0)
        self._base = fit_replicates(image, settings, progress, " of the image alone")

    def weigh(self, index: int, name: str, progress: Progress) -> dict[str, Any]:
        pair = self.pool.of_sources(0, index)
        parts = features_by_source(self.pool.scalings, self.known.features) if self.known else []
        labelled = np.concatenate([parts[0], parts[index]]) if parts else None
        real, control = progress.split(1, 1)
        found = self._try(pair, labelled, f" with “{name}”", real)

        stream, split = (
            random_stream(self.settings.seed, Stream.PERMUTATIONS),
            pair.scalings[0].features,
        )
        shuffled = pair.shuffled(stream)
        if labelled is not None:
            anywhere = stream.integers(len(shuffled.kept), size=labelled.shape[1])
            labelled[split:] = shuffled.features[split:, anywhere]
        chance = self._try(shuffled, labelled, f" with “{name}” shuffled", control)
        kept = [name for name in (*_CHANGE, *_WORTH) if name in chance]
        return {**found, **{f"shuffled_{name}": chance[name] for name in kept}}

    def _try(
        self, pair: ScaledPool, labelled: Array | None, which: str, progress: Progress
    ) -> dict[str, float]:
        fitting, levelling, mapping, scoring = progress.split(8, 0.5, 2, 1)
        replicates = fit_replicates(pair, self.settings, fitting, which)
        ensemble, base = replicates.mixtures, self._base.matched_to(replicates)
        pixels = pair.features[:, pair.probe(MEASURED_PIXELS)]
        novelty = novelty_of(pair, ensemble, levelling)
        predictor = Predictor(pair.scalings, ensemble, novelty, base)
        needed = ("category", "base_category", "confident", "base_confident", "kl")
        found = run_pixels(predictor, needed, pixels, mapping)
        scores = {
            "changed": np.mean(found["category"] != found["base_category"]),
            "confident": np.mean(found["confident"]),
            "confident_without": np.mean(found["base_confident"]),
            "mean_kl": found["kl"].mean(),
        }
        if self.known and labelled is not None:
            labels = class_labels(replace(self.known, features=labelled), pair.floor)
            scores |= scoring.call(_worth, ensemble, base, labels, self.settings.seed)
        return {name: float(value) for name, value in scores.items()}


def _worth(pair: Ensemble, image: Ensemble, labels: ClassLabels, seed: int) -> dict[str, float]:
    """How many more held-out labels a naming gets right with the source than without it."""
    hits = []
    for ensemble in (pair, image):
        own = labels.of_features(slice(ensemble.features))
        pools = calibrate_categories([Categories(ensemble.members(slice(MEMBERS_OF_A_FOLD)))], own)
        require(
            pools.fold_models,
            "The reference has too few features to hold any out. Give several for each class.",
        )
        tested, found = pools.out_of_fold(own.features)
        hits.append(1.0 * (found == own.classes[tested]))
    gain = mean_with_interval(hits[0] - hits[1], own.weights[tested], own.groups[tested], seed)
    agreement = float(np.average(hits[0], weights=own.weights[tested]))
    return {**dict(zip(_WORTH, (agreement, *gain))), "agreement_without": agreement - gain[0]}
