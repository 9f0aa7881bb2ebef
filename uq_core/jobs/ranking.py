"""Was a sensor worth it? Each added source beside a control: itself, with its pixels shuffled.

Noise changes a map too, and can even make it more confident. Only labels show worth.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array, random_stream
from ..errors import require
from ..progress import Progress
from ..raster.inputs import Inputs, RasterLike, Shapes
from ..staging import Destinations
from ..stats import validation
from ..stats.groups import NEVER_HELD_OUT
from ..stats.novelty import fit_novelty
from ..stats.predictor import Predictor, features_by_source
from ..stats.settings import RANKING, Settings
from ..stats.summary import CONFIDENT
from ..tables import Table
from ..workers import Runtime, Workers
from .examples import Labelled, read_labelled
from .fitting import fit_ensemble, number_categories, recorded, require_enough_pixels
from .job import running
from .outputs import Outcome
from .runner import measuring, run_pixels
from .tally import percent
from .training import Training, most_features, prepare

# The interval resamples the labels, not the fit, which moves agreement too.
_LEAST_GAIN = 0.01
_MEASURED_PIXELS = 50_000
_SHUFFLE_STREAM = 5
_CHANGE = ("changed", "confident", "mean_kl")
_WORTH = ("agreement", "gain", "gain_low", "gain_high")


def rank_sources(
    inputs: Inputs,
    outputs: Destinations | None = None,
    reference: Shapes | RasterLike | None = None,
    settings: Settings = RANKING,
    runtime: Runtime = Runtime(),
) -> Outcome:
    """TABLE: a row for each added source, ranked if there is a reference; REPORT if wanted."""
    require(inputs.added or inputs.added_bands, "Give at least one ADDED source to weigh.")
    with running(runtime, outputs or {}, others=["REPORT"]) as job:
        scene = job.open_scene(inputs)
        image, *added = scene.sources
        labels = None if reference is None else job.open_labels(reference, scene)
        settings.require_affordable(
            max(most_features([image, one], settings.components) for one in added)
        )
        reading, labelling, alone, *steps = job.progress.split(1, 0.5, 2, *[5] * len(added))
        training = prepare(
            scene, scene.sources, settings.components, settings.seed, job.workers, reading
        )
        known = None
        if labels:
            known = read_labelled(
                scene, labels, training.scalings, _MEASURED_PIXELS, settings.seed, labelling
            )
        usable = [index for index, one in enumerate(training.scalings) if index and one.features]
        widest = max(usable, key=lambda index: training.scalings[index].features)
        require_enough_pixels(training.of_sources(0, widest), settings, image.name, job.progress)
        trial = _Trial(training, known, settings, job.workers, alone)
        rows = [
            {
                "source": scene.sources[index].name,
                **trial.weigh(index, scene.sources[index].name, steps[index - 1]),
            }
            for index in usable
        ]
        table = _table(rows, ranked=known is not None)
        findings = [_finding(row) for row in table.records()]
        if known is None:
            findings.append("Without a REFERENCE this is change, not worth, so nothing is ranked.")
        for line in findings:
            job.progress.info(line)
        if "REPORT" in job.staging.targets:
            from .report.choices import sources_page

            used = [*inputs.described(), *recorded(settings)]
            used += labels.described("REFERENCE", "REFERENCE_RASTER") if labels else []
            page = sources_page(image.name, table, findings, used)
            job.staging.write_text(job.staging.targets["REPORT"], page)
        job.progress.advance(1)
        return Outcome({**job.staging.commit(), "TABLE": table})


class _Trial:
    """The image alone, against which each source is tried."""

    def __init__(
        self,
        training: Training,
        known: Labelled | None,
        settings: Settings,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self.training, self.known, self.settings, self.workers = training, known, settings, workers
        self._folds = np.empty(0)
        if self.known:
            self._folds = validation.folds_of(
                self.known.groups, self.known.targets, self.settings.seed
            )
            require(
                (self._folds != NEVER_HELD_OUT).any(),
                "The reference has too few features to hold any out. Give several for each class.",
            )
        image = training.of_sources(0)
        self._base = fit_ensemble(image, settings, workers, progress, " of the image alone")

    def weigh(self, index: int, name: str, progress: Progress) -> dict[str, Any]:
        pair = self.training.of_sources(0, index)
        labelled = None
        if self.known:
            parts = features_by_source(self.training.scalings, self.known.features)
            labelled = np.concatenate([parts[0], parts[index]])
        real, control = progress.split(1, 1)
        found = self._try(pair, labelled, f" with “{name}”", real)

        stream, split = random_stream(self.settings.seed, _SHUFFLE_STREAM), self._base.features
        shuffled = pair.features.copy()
        shuffled[split:] = stream.permutation(shuffled[split:].T).T
        if labelled is not None:
            labelled[split:] = shuffled[
                split:, stream.integers(shuffled.shape[1], size=labelled.shape[1])
            ]
        chance = self._try(
            replace(pair, features=shuffled), labelled, f" with “{name}” shuffled", control
        )
        kept = [name for name in (*_CHANGE, *_WORTH) if name in chance]
        return {**found, **{f"shuffled_{name}": chance[name] for name in kept}}

    def _try(
        self, pair: Training, labelled: Array | None, which: str, progress: Progress
    ) -> dict[str, float]:
        workers = self.workers
        fitting, numbering, mapping, scoring = progress.split(8, 0.5, 2, 1)
        ensemble = fit_ensemble(pair, self.settings, workers, fitting, which)
        ensemble, base, _ = number_categories(pair, ensemble, self._base, workers, numbering)
        pixels = pair.features[:, pair.probe(_MEASURED_PIXELS)]
        novelty = workers.call(partial(fit_novelty, ensemble, pixels[:, :1000]), numbering)
        predictor = Predictor(pair.scalings, ensemble, novelty, base)
        task = measuring(
            predictor, ("category", "base_category", "confidence", "base_confidence", "kl")
        )
        found = run_pixels(pixels, predictor, task, workers, mapping)
        scores = {
            "changed": np.mean(found["category"] != found["base_category"]),
            "confident": np.mean(found["confidence"] >= CONFIDENT),
            "confident_without": np.mean(found["base_confidence"] >= CONFIDENT),
            "mean_kl": found["kl"].mean(),
        }
        if self.known and labelled is not None:
            task = measuring(predictor, ("probabilities", "base_probabilities"))
            scores |= self._worth(
                self.known, run_pixels(labelled, predictor, task, workers, scoring)
            )
        return {name: float(value) for name, value in scores.items()}

    def _worth(self, known: Labelled, found: dict[str, Array]) -> dict[str, float]:
        tested = self._folds != NEVER_HELD_OUT
        after, before = (
            validation.held_out_hits(one, known.targets, known.weights, self._folds)[tested].astype(
                float
            )
            for one in (found["probabilities"], found["base_probabilities"])
        )
        weights, groups = known.weights[tested], known.groups[tested]
        gain = validation.mean_with_interval(after - before, weights, groups, self.settings.seed)
        agreement = float(np.average(after, weights=weights))
        return {**dict(zip(_WORTH, (agreement, *gain))), "agreement_without": agreement - gain[0]}


def _table(rows: list[dict[str, Any]], ranked: bool) -> Table:
    if ranked:
        rows.sort(key=lambda row: -row["gain"])
        rows = [{"rank": rank, **row} for rank, row in enumerate(rows, 1)]
    return Table(
        {name: type(value) for name, value in rows[0].items()},
        [tuple(row.values()) for row in rows],
    )


def _finding(row: dict[str, Any]) -> str:
    text = (
        f"“{row['source']}” changed {percent(row['changed'])} of the map "
        f"({percent(row['shuffled_changed'])} when shuffled)."
    )
    if "gain" not in row:
        return text
    if row["gain_low"] > max(0, row["shuffled_gain"]) + _LEAST_GAIN:
        verdict = "That is a real gain."
    else:
        verdict = "That is a loss." if row["gain_high"] < 0 else "That does not show a real gain."
    return (
        f"{row['rank']}. {text} Held-out agreement went from {row['agreement_without']:.1%} to "
        f"{row['agreement']:.1%}: {100 * row['gain']:+.1f} points (95% interval "
        f"{100 * row['gain_low']:+.1f} to {100 * row['gain_high']:+.1f}; shuffled, "
        f"{100 * row['shuffled_gain']:+.1f}). {verdict}"
    )
