"""The supervised methods beside a random forest, with whole polygons held out.

Run as `python -m benchmarks.labelled`.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from uq_core.arrays import Array
from uq_core.fitting.methods import draw_count, fit_learner
from uq_core.parameters.learning import Learning, Method
from uq_core.runtime.workers import Runtime
from uq_core.stats.draws import Voters, entropy
from uq_core.stats.learning.examples import Examples
from uq_core.stats.scaling import fit_scaling

DATA = Path(__file__).resolve().parents[2] / "shared/data/labelled"
SCENES = {
    "amazon_landsat5": "*_B?.TIF",
    "amazon_sentinel2": "sen2_stack.tif",
    "indian_pines": "aviris_200band.tif",
}
WATER = 3
FOLDS = 3
SEEDS = range(5)
BINS = 15
# A forest gives some true classes a probability of exactly 0.
LEAST_PROBABILITY = 1e-3


class Scene(NamedTuple):
    """The labelled pixels of a scene."""

    bands: Array
    features: Array
    classes: Array
    polygons: Array


#: (scene, which pixels train, seed) -> (K, other pixels) probabilities
Classifier = Callable[[Scene, Array, int], Array]


def read_scene(name: str, components: int = Learning().components) -> Scene:
    folder = DATA / name
    labels = gdal.Open(str(folder / "labels.tif")).ReadAsArray()
    files = sorted(folder.glob(SCENES[name]))
    stacks = [gdal.Open(str(file)).ReadAsArray().reshape(-1, labels.size) for file in files]
    bands = np.concatenate(stacks).astype(np.float64)
    scaling = fit_scaling(bands, tuple(range(len(bands))), components)
    polygons = _polygons(folder) if (folder / "training.gpkg").exists() else _fields(labels)
    known = labels.ravel() > 0
    classes = labels.ravel()[known].astype(int) - 1
    return Scene(
        bands[:, known], scaling.transform(bands[:, known]), classes, polygons.ravel()[known]
    )


def _polygons(folder: Path) -> Array:
    canvas = gdal.Translate("", str(folder / "labels.tif"), format="MEM", outputType=gdal.GDT_Int32)
    vectors = gdal.OpenEx(str(folder / "training.gpkg"))
    canvas.GetRasterBand(1).Fill(0)
    query = f'SELECT *, fid + 0 AS polygon FROM "{vectors.GetLayer().GetName()}"'
    gdal.Rasterize(canvas, vectors, SQLStatement=query, attribute="polygon")
    return canvas.ReadAsArray()


def _fields(labels: Array) -> Array:
    fields = np.zeros(labels.shape, int)
    for label in np.unique(labels[labels > 0]):
        parts, _ = ndimage.label(labels == label)
        fields[parts > 0] = parts[parts > 0] + fields.max()
    return fields


def polygon_folds(scene: Scene, seed: int) -> Array:
    """(n,) each pixel's fold. Every class's polygons are shuffled and dealt round the folds."""
    _, first, polygon = np.unique(scene.polygons, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), scene.classes[first]))
    return (order.argsort() % FOLDS)[polygon]


def forest(scene: Scene, training: Array, seed: int) -> Array:
    model = RandomForestClassifier(200, n_jobs=-1, random_state=seed)
    model.fit(scene.bands[:, training].T, scene.classes[training])
    probabilities = np.zeros((scene.classes.max() + 1, np.count_nonzero(~training)))
    probabilities[model.classes_] = model.predict_proba(scene.bands[:, ~training].T).T
    return probabilities


def learner(method: int, scene: Scene, training: Array, seed: int) -> Array:
    learning = Learning(method, seed=seed)
    examples = Examples(
        scene.features[:, training],
        scene.classes[training],
        scene.polygons[training],
        int(scene.classes.max()) + 1,
    )
    with Runtime().start() as (workers, progress):
        ensemble = fit_learner(examples, learning, draw_count(learning, False), workers, progress)
        return Voters(ensemble).spread(scene.features[:, ~training]).mean


def cross_validate(classifier: Classifier, scene: Scene, seed: int) -> tuple[float, float, float]:
    """Accuracy, NLL and expected calibration error over all held-out pixels."""
    folds = polygon_folds(scene, seed)
    probabilities = np.empty((scene.classes.max() + 1, len(folds)))
    for fold in range(FOLDS):
        probabilities[:, folds == fold] = classifier(scene, folds != fold, seed)
    right = probabilities.argmax(axis=0) == scene.classes
    of_truth = probabilities[scene.classes, np.arange(len(folds))]
    confidence = probabilities.max(axis=0)
    gaps = np.bincount(np.minimum(confidence * BINS, BINS - 1).astype(int), confidence - right)
    nll = -np.log(np.maximum(of_truth, LEAST_PROBABILITY)).mean()
    return right.mean(), nll, np.abs(gaps).sum() / len(folds)


def water_auroc(classifier: Classifier, scene: Scene, seed: int) -> float:
    """How well entropy tells water, never trained on, from held-out polygons of known classes."""
    folds, water = polygon_folds(scene, seed), scene.classes == WATER
    scores = []
    for fold in range(FOLDS):
        training = (folds != fold) & ~water
        scores.append(roc_auc_score(water[~training], entropy(classifier(scene, training, seed))))
    return float(np.mean(scores))


def main() -> None:
    if not DATA.is_dir():
        print("Skipped: the labelled scenes are not in shared/data/labelled beside the repository.")
        return
    gdal.UseExceptions()
    classifiers: dict[str, Classifier] = {"Random forest": forest}
    classifiers.update({method.label: partial(learner, method) for method in Method})
    scenes = {name: read_scene(name) for name in SCENES}

    print("| Scene | Method | Accuracy (range) | NLL | Calibration error | Seconds a fold |")
    print("|---|---|---|---|---|---|")
    for name, scene in scenes.items():
        for method, classifier in classifiers.items():
            started = time.perf_counter()
            scores = np.array([cross_validate(classifier, scene, seed) for seed in SEEDS])
            seconds = (time.perf_counter() - started) / (FOLDS * len(SEEDS))
            accuracy, nll, error = scores.mean(axis=0)
            print(
                f"| {name} | {method} | {accuracy:.3f} ({scores[:, 0].min():.3f} to "
                f"{scores[:, 0].max():.3f}) | {nll:.3f} | {error:.3f} | {seconds:.1f} |",
                flush=True,
            )

    print("\n| Method | AUROC of entropy for unseen water (range) |\n|---|---|")
    for method, classifier in classifiers.items():
        aurocs = [water_auroc(classifier, scenes["amazon_sentinel2"], seed) for seed in SEEDS]
        print(f"| {method} | {np.mean(aurocs):.2f} ({min(aurocs):.2f} to {max(aurocs):.2f}) |")


if __name__ == "__main__":
    main()
