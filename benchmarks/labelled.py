"""The supervised methods beside scikit-learn's random forest, on real labelled scenes.

Run as `python -m benchmarks.labelled`. Name some of `dense`, `methods` and `polygons` for a part.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal
from sklearn.ensemble import RandomForestClassifier

import uq_core
from uq_core.arrays import Array
from uq_core.labels.layers import open_labels
from uq_core.parameters.settings import LabelledNeighbours, Learning, Method
from uq_core.raster.scene import open_scene
from uq_core.raster.spec import Shapes
from uq_core.runtime.progress import Progress

from .measure import data, print_table
from .scenes import NOT_TUNED_ON, LabelledScene, labelled_scenes, map_scores, patches, random_points

LABELS = {"Five 7 x 7 patches a class": patches, "300 random points": random_points}
SEEDS = range(100, 110)
SEEDS_OF_METHODS = SEEDS[:2]
DRAWN = {"amazon_landsat5": "*_B?.TIF", "amazon_sentinel2": "sen2_stack.tif"}
FOLDS = 3


class Mapped(NamedTuple):
    """Each pixel's class and its probability, and the accuracy that the job itself gave."""

    chosen: Array
    confidence: Array
    held_out_accuracy: float = np.nan


Classifier = Callable[[uq_core.Inputs, Shapes, int], Mapped]


def ours(learning: Learning, inputs: uq_core.Inputs, training: Shapes, seed: int) -> Mapped:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "probabilities.tif"))
        outcome = uq_core.supervised_classify(
            inputs, training, {"PROBABILITIES": path}, replace(learning, seed=seed)
        )
        probabilities = gdal.Open(path).ReadAsArray()
    chosen = np.array(outcome.model.legend.codes)[probabilities.argmax(axis=0)]
    accuracy = outcome.get("HELD_OUT_ACCURACY", np.nan)
    return Mapped(chosen, probabilities.max(axis=0), accuracy)


def forest(inputs: uq_core.Inputs, training: Shapes, seed: int) -> Mapped:
    """At its defaults, on the same bands and pixels."""
    with open_scene(inputs, Progress()) as scene:
        block = scene.read(scene.bounds)
    labels = burnt(inputs, training)[block.valid]
    trees = RandomForestClassifier(random_state=seed)
    trees.fit(block.values[:, labels > 0].T, labels[labels > 0])
    probabilities = trees.predict_proba(block.values.T)
    mapped = Mapped(np.zeros(block.valid.shape, int), np.full(block.valid.shape, np.nan))
    mapped.chosen[block.valid] = trees.classes_[probabilities.argmax(axis=1)]
    mapped.confidence[block.valid] = probabilities.max(axis=1)
    return mapped


def burnt(inputs: uq_core.Inputs, shapes: Shapes) -> Array:
    """The shapes' class codes on the image's grid, and 0 elsewhere."""
    with open_scene(inputs, Progress()) as scene:
        found = open_labels([shapes], scene, False, Progress()).read(scene.bounds)
    codes = np.zeros(scene.bounds.shape, int)
    codes.flat[found.places] = found.values
    return codes


def scores_of(
    classifier: Classifier,
    scene: LabelledScene,
    labels: Callable[[LabelledScene, int], Shapes],
    seeds: Sequence[int],
) -> Array:
    """The `MapScores` and the held-out accuracy as means, and the worst errors when sure."""
    maps = (classifier(scene.inputs, labels(scene, seed), seed) for seed in seeds)
    scores = [(*map_scores(scene.truth, *one[:2]), one.held_out_accuracy) for one in maps]
    known = np.ma.masked_invalid(scores)
    return np.append(known.mean(axis=0).filled(np.nan), known.max(axis=0).filled(np.nan)[2])


def _cells(values: Sequence[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def dense() -> None:
    """The default method, scene by scene."""
    scenes, default = list(labelled_scenes()), partial(ours, Learning())
    is_tuned = np.array([scene.name not in NOT_TUNED_ON for scene in scenes])
    for title, labels in LABELS.items():
        table = np.array(
            [
                [
                    *scores_of(forest, one, labels, SEEDS)[:2],
                    *scores_of(default, one, labels, SEEDS),
                ]
                for one in scenes
            ]
        )
        rows = [(scene.name, *_cells(row)) for scene, row in zip(scenes, table)]
        rows.append(("Mean", *_cells(table.mean(axis=0))))
        rows.append(("Mean of those not tuned on", *_cells(table[~is_tuned].mean(axis=0))))
        of_ours = (
            "Accuracy",
            "Calibration error",
            "Wrong at 0.9",
            "Area at 0.9",
            "Held-out accuracy",
            "Worst wrong at 0.9",
        )
        print_table((title, "Forest's accuracy", "Forest's calibration error", *of_ours), rows)


def methods() -> None:
    """Every method, as a mean over the scenes."""
    classifiers: dict[str, Classifier] = {"Random forest": forest}
    classifiers.update({method.label: partial(ours, Learning(method)) for method in Method})
    alone = Learning(neighbours=LabelledNeighbours.NONE)
    classifiers["Deep ensemble without neighbours"] = partial(ours, alone)
    scenes = list(labelled_scenes())
    for title, labels in LABELS.items():
        tables = {
            name: np.array([scores_of(one, scene, labels, SEEDS_OF_METHODS) for scene in scenes])
            for name, one in classifiers.items()
        }
        of_forest = tables["Random forest"][:, 0]
        rows = [
            (
                name,
                *_cells(np.nanmean(table[:, :4], axis=0)),
                f"{min(table[:, 0] - of_forest):+.3f}",
            )
            for name, table in tables.items()
        ]
        measures = "Accuracy", "Calibration error", "Wrong at 0.9", "Area at 0.9"
        print_table((title, *measures, "Least lead over the forest"), rows)


def polygons() -> None:
    """Polygons that an analyst drew, each scored by a whole job that never saw it."""
    rows = []
    for name, pattern in DRAWN.items():
        folder = Path(data(f"labelled/{name}"))
        image, *more = sorted(folder.glob(pattern))
        inputs, shapes = (
            uq_core.Inputs(image, more),
            uq_core.read_shapes(folder / "training.gpkg", "class"),
        )
        codes = np.unique(shapes.values, return_inverse=True)[1] + 1
        shapes = Shapes(shapes.geometries, shapes.crs, tuple(codes.tolist()))
        for title, classifier in (
            ("Random forest", forest),
            ("PixelUQ", partial(ours, Learning())),
        ):
            scores = [cross_validated(classifier, inputs, shapes, seed) for seed in SEEDS]
            rows.append((name, title, *_cells(np.mean(scores, axis=0))))
    print_table(("Scene", "Method", "Accuracy", "Calibration error", "Held-out accuracy"), rows)


def cross_validated(
    classifier: Classifier, inputs: uq_core.Inputs, shapes: Shapes, seed: int
) -> tuple[float, float, float]:
    """Each class's polygons are shuffled and dealt round the folds."""
    order = np.lexsort((np.random.default_rng(seed).random(len(shapes.values)), shapes.values))
    folds, tested, claims = order.argsort() % FOLDS, [], []
    for fold in range(FOLDS):
        mapped = classifier(inputs, _some(shapes, folds != fold), seed)
        tested.append((burnt(inputs, _some(shapes, folds == fold)), *mapped[:2]))
        claims.append(mapped.held_out_accuracy)
    scores = map_scores(*map(np.stack, zip(*tested)))
    return scores.accuracy, scores.calibration_error, float(np.mean(claims))


def _some(shapes: Shapes, kept: Array) -> Shapes:
    geometries, values = zip(*compress(zip(shapes.geometries, shapes.values), kept))
    return replace(shapes, geometries=geometries, values=values)


if __name__ == "__main__":
    for part in (dense, methods, polygons):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
