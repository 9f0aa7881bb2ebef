"""Do the probabilities of a named map come true? On every densely labelled scene.

Name `naming` or `transfers` for a part.
"""

from __future__ import annotations

import sys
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
from uq_core.raster.spec import Shapes

from .measure import print_table
from .scenes import (
    NOT_TUNED_ON,
    LabelledScene,
    MapScores,
    labelled_scene,
    labelled_scenes,
    map_scores,
    patches,
    random_points,
)

SEEDS, SEEDS_OF_POLYGONS = range(100, 104), range(100, 110)
# Half of `flair_lake` is one class, which can name nothing.
HALVED = ("flair_yard", "flair_town", "slovenia", "flood_spain")
_HEADER = ("Accuracy", "Calibration error", "Wrong at 0.9", "Area at 0.9", "Worst wrong at 0.9")


def classified(inputs: Inputs, scene: LabelledScene, path: Path, **settings: Any) -> Path:
    outputs = {"CATEGORY": path, "PROBABILITIES": path.with_suffix(".p.tif")}
    uq_core.classify(inputs, outputs, Settings(len(scene.codes) + 4, **settings))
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
    worst = np.nanmax([0, *(one.wrong_when_sure for one in scores)])
    return [f"{one:.3f}" for one in (*np.nanmean(scores, axis=0), worst)]


def naming() -> None:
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
                named(joint, scene, patches(scene, seed)) for seed in SEEDS_OF_POLYGONS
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


def half(scene: LabelledScene, side: int, folder: Path) -> LabelledScene:
    """The western (0) or eastern (1) one."""
    height, width = scene.truth.shape[0], scene.truth.shape[1] // 2
    paths = [folder / f"{scene.name}_{side}_{one}.tif" for one in ("image", "added")]
    for path, raster in zip(paths, scene.inputs.rasters):
        gdal.Translate(str(path), str(raster.path), srcWin=[side * width, 0, width, height])
    truth = scene.truth[:, side * width : (side + 1) * width]
    return LabelledScene(f"{scene.name}, {'WE'[side]}", Inputs(paths[0], added=paths[1]), truth)


def transfer(home: LabelledScene, away: LabelledScene, folder: Path) -> list[float]:
    """The shift; then accuracy and errors when sure, as applied, named locally, and corrected."""
    result = classified(home.inputs, home, folder / "home.tif", replicates=8)
    outputs, sources = {"MODEL": folder / "m.json"}, uq_core.Whereabouts(home.inputs.rasters)
    model = uq_core.name_classes(result, outputs, (), random_points(home, 1), sources).model
    applied, unnamed = folder / "applied.tif", folder / "unnamed.tif"
    uq_core.apply(model, away.inputs, {"PROBABILITIES": applied})
    uq_core.apply(result, away.inputs, {"CATEGORY": unnamed})
    probabilities = gdal.Open(str(applied)).ReadAsArray()
    chosen = probabilities.argmax(axis=0)[np.isfinite(probabilities[0])]
    samples = [random_points(away, seed, 50) for seed in SEEDS[:3]]
    scores = [[scored(away, np.array(model.legend.codes), probabilities)]] + [
        [named(one, away, sample) for sample in samples] for one in (unnamed, applied)
    ]
    shift = model.shift_to(np.bincount(chosen, minlength=len(probabilities)))
    return [shift, *np.ravel([np.nanmean(one, axis=0)[[0, 2]] for one in scores])]


def transfers() -> None:
    """Named on one half of a scene, applied to the other, and corrected there by 50 points."""
    found = {}
    with tempfile.TemporaryDirectory() as name:
        for scene in map(labelled_scene, HALVED):
            halves = [half(scene, side, Path(name)) for side in (0, 1)]
            for home, away in (halves, halves[::-1]):
                found[away.name] = transfer(home, away, Path(name))
    found["mean"] = np.mean(list(found.values()), axis=0)
    ways = ("Applied", "50 points alone", "Corrected")
    header = [f"{way}: {one}" for way in ways for one in ("accuracy", "wrong at 0.9")]
    rows = [[title, *(f"{one:.3f}" for one in row)] for title, row in found.items()]
    print_table(("Applied to", "Shift", *header), rows)


if __name__ == "__main__":
    for part in (naming, transfers):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
