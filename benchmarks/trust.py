"""Do the probabilities of a named map come true? On every densely labelled scene."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

import uq_core
from uq_core import Inputs, Settings
from uq_core.arrays import Array
from uq_core.raster.vector.spec import Shapes

from .measure import print_table
from .scenes import (
    NOT_TUNED_ON,
    LabelledScene,
    MapScores,
    labelled_scenes,
    map_scores,
    patches,
    random_points,
)

SEEDS = range(10, 13)
_HEADER = ("Accuracy", "Calibration error", "Wrong at 0.9", "Area at 0.9")


def classified(inputs: Inputs, scene: LabelledScene, path: Path) -> Path:
    outputs = {"CATEGORY": path, "PROBABILITIES": path.with_suffix(".p.tif")}
    uq_core.classify(inputs, outputs, Settings(len(scene.codes) + 4))
    return path


def named(result: Path, scene: LabelledScene, reference: Shapes, **options: Any) -> MapScores:
    path = result.with_suffix(".named.tif")
    sources = uq_core.Whereabouts(scene.inputs.rasters)
    outcome = uq_core.name_classes(
        result, {"PROBABILITIES": path}, (), reference, sources, **options
    )
    return scored(scene, np.array(outcome.model.legend.codes), gdal.Open(str(path)).ReadAsArray())


def by_vote(result: Path, scene: LabelledScene, seed: int) -> MapScores:
    """One name for each category, by the vote of the same 300 points, as release 0.1 gave."""
    probabilities = gdal.Open(str(result.with_suffix(".p.tif"))).ReadAsArray()
    chosen = np.random.default_rng(seed).choice(np.flatnonzero(scene.truth), 300, replace=False)
    at_points = np.nan_to_num(probabilities.reshape(len(probabilities), -1)[:, chosen])
    names = (at_points @ (scene.truth.ravel()[chosen, None] == scene.codes)).argmax(axis=1)
    return scored(
        scene,
        scene.codes,
        np.stack([probabilities[names == one].sum(axis=0) for one in range(len(scene.codes))]),
    )


def scored(scene: LabelledScene, codes: Array, probabilities: Array) -> MapScores:
    return map_scores(
        scene.truth, codes[np.nan_to_num(probabilities).argmax(axis=0)], probabilities.max(axis=0)
    )


def cells(scores: Sequence[MapScores]) -> list[str]:
    return [f"{one:.3f}" for one in np.nanmean(scores, axis=0)]


def main() -> None:
    found: dict[str, dict[str, list[MapScores]]] = defaultdict(dict)
    with tempfile.TemporaryDirectory() as name:
        for scene in labelled_scenes():
            title = scene.name + (" (not tuned on)" if scene.name in NOT_TUNED_ON else "")
            joint = classified(scene.inputs, scene, Path(name, "joint.tif"))
            samples = [random_points(scene, seed) for seed in SEEDS]
            found["300 points, one name each"][title] = [
                by_vote(joint, scene, seed) for seed in SEEDS
            ]
            found["300 points"][title] = [named(joint, scene, one) for one in samples]
            found["Five patches a class"][title] = [
                named(joint, scene, patches(scene, seed)) for seed in SEEDS
            ]
            if scene.inputs.added:
                image = classified(replace(scene.inputs, added=()), scene, Path(name, "image.tif"))
                added = classified(Inputs(scene.inputs.added[0]), scene, Path(name, "added.tif"))
                found["Pairs, joint mixture"][title] = found["300 points"][title]
                found["Pairs, late fusion"][title] = [
                    named(image, scene, one, more_results=[added]) for one in samples
                ]
    for labels, scenes in found.items():
        rows = [[title, *cells(scores)] for title, scores in scenes.items()]
        means = [MapScores(*np.nanmean(scores, axis=0)) for scores in scenes.values()]
        print_table((labels, *_HEADER), [*rows, ["mean", *cells(means)]])


if __name__ == "__main__":
    main()
