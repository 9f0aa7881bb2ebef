"""Fitting and prediction, beside a loop over scikit-learn's GaussianMixture."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from uq_core import Inputs, Runtime, Settings
from uq_core.fitting.pool import ScaledPool, prepare
from uq_core.fitting.replicates import fit_replicates
from uq_core.mapping.runner import ModelSource, run_windows
from uq_core.mapping.shortcut import with_shortcut
from uq_core.model.model import Model
from uq_core.model.subject import Legend
from uq_core.raster.memory import ArrayScene
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress
from uq_core.stats.mixtures.em import MAX_STEPS, TOLERANCE
from uq_core.stats.novelty import fit_novelty
from uq_core.stats.predictor import Predictor, by_source

from .measure import data, print_table, timed

BASELINE_REPLICATES = 30


def training_of(inputs: Inputs) -> ScaledPool:
    with Runtime().start() as progress, open_scene(inputs, Progress()) as scene:
        return prepare(scene, scene.sources, 8, 0, progress)


def baseline_fit(pixels: Any) -> list[GaussianMixture]:
    """One start each, with our tolerance and floor."""
    random = np.random.default_rng(0)
    options = {"tol": TOLERANCE, "reg_covar": 1e-4, "max_iter": MAX_STEPS}
    return [
        GaussianMixture(5, random_state=seed, **options).fit(
            random.choice(pixels, min(10_000, len(pixels)))
        )
        for seed in range(BASELINE_REPLICATES)
    ]


def baseline_predict(mixtures: list[GaussianMixture], pixels: Any) -> None:
    """The running sums from which the four layers follow."""
    total, squares, entropies = 0.0, 0.0, 0.0
    for mixture in mixtures:
        probabilities = mixture.predict_proba(pixels)
        total += probabilities
        squares += np.square(probabilities)
        entropies -= xlogy(probabilities, probabilities).sum(axis=1)


def on_threads(count: int, job: Any) -> Any:
    with Runtime(workers=count).start() as progress:
        return job(progress)


def enlarged(training: ScaledPool) -> ArrayScene:
    """Four megapixels drawn from the scene's, with a little noise so that none repeats."""
    random, values = np.random.default_rng(0), training.sample.values.astype(np.float32)
    drawn = values[:, random.integers(values.shape[1], size=(2048, 2048))]
    drawn += (
        0.01 * values.std(axis=1)[:, None, None] * random.standard_normal(drawn.shape, np.float32)
    )
    return ArrayScene(by_source([one.bands for one in training.scalings], drawn))


def mapping(model: Model, scene: ArrayScene, progress: Progress) -> None:
    """All four layers, with the choice of coresets included."""
    model = with_shortcut(model, ModelSource(scene, model.predictor), False, progress)
    names = "category", "entropy", "std", "kl"
    for _ in run_windows(ModelSource(scene, model.predictor), names, progress):
        pass


def compare(name: str, inputs: Inputs) -> list[list[str]]:
    training, settings = training_of(inputs), Settings()
    features, pixels = training.features, training.features.T.astype(np.float64)
    with threadpool_limits(1):
        their_fit, mixtures = timed(lambda: baseline_fit(pixels), 2)
        their_predict, _ = timed(lambda: baseline_predict(mixtures, pixels), 2)
    (fit, (ensemble, reference, log_likelihoods)), (fit_on_two, _) = (
        timed(partial(on_threads, count, partial(fit_replicates, training, settings)), 2)
        for count in (1, 2)
    )
    predictor = Predictor(training.scalings, ensemble, fit_novelty(ensemble, features))
    scene = enlarged(training)
    model = Model(scene.sources, predictor, Legend.of_categories(5), "replicates")
    (predict, _), (predict_on_two, _) = (
        timed(partial(on_threads, count, partial(mapping, model, scene)), 2) for count in (1, 2)
    )
    likelihoods = (
        np.mean([one.score(reference.pixels.T) for one in mixtures]),
        log_likelihoods.mean(),
    )
    fits = 1e3 * their_fit / len(mixtures), 1e3 * fit / ensemble.size
    predictions = (
        1e9 * their_predict / len(mixtures) / len(pixels),
        1e9 * predict / ensemble.size / scene.bounds.area,
    )
    return [
        [
            f"fit, {name}",
            f"{fits[0]:.0f} ms",
            f"{fits[1]:.1f} ms",
            f"{fits[0] / fits[1]:.1f}",
            f"{fit / fit_on_two:.2f}",
            "{:.3f}, {:.3f}".format(*likelihoods),
        ],
        [
            f"map, {name}",
            f"{predictions[0]:.0f} ns",
            f"{predictions[1]:.1f} ns",
            f"{predictions[0] / predictions[1]:.1f}",
            f"{predict / predict_on_two:.2f}",
            "",
        ],
    ]


def main() -> None:
    suburb = Inputs(data("pairs/suburb/optical.tif"), added=data("pairs/suburb/lidar_height.tif"))
    amazon = Inputs(data("labelled/amazon_sentinel2/sen2_stack.tif"))
    print_table(
        (
            "One core",
            "scikit-learn",
            "PixelUQ",
            "Ratio",
            "Two cores against one",
            "Mean log-likelihood: theirs, ours",
        ),
        [*compare("4 bands", suburb), *compare("12 bands", amazon)],
    )


if __name__ == "__main__":
    main()
