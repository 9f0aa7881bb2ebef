"""The check of samples: how often `assess` holds the truth or refuses, however points were drawn.

Run as `python -m benchmarks.samples [REPEATS [FOLDER]]`. Maps in the folder are used again.
"""

from __future__ import annotations

import struct
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

import uq_core
from uq_core.arrays import Array

from .scenes import LabelledScene, labelled_scenes, random_points

POINTS = 300
REPEATS = 30
# Larger scenes are thinned to this side, so that thousands of assessments take minutes.
SIDE = 256
RUNTIME = uq_core.Runtime(workers=1)
Case = tuple[str, uq_core.Shapes]


def write(path: Path, values: Array, nodata: float) -> str:
    bands = values.reshape(-1, *values.shape[-2:])
    kind = gdal.GDT_Float32 if bands.dtype.kind == "f" else gdal.GDT_Byte
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), *bands.shape[::-1], kind)
    dataset.SetGeoTransform((500_000, 10, 0, 5_000_000, 0, -10))
    dataset.SetProjection("EPSG:32631")
    for number, band in enumerate(bands, 1):
        dataset.GetRasterBand(number).WriteArray(band)
        dataset.GetRasterBand(number).SetNoDataValue(nodata)
    dataset.FlushCache()
    return str(path)


class World:
    """A scene's truth, its supervised map as a result, and plain maps that are made from that."""

    def __init__(self, scene: LabelledScene, folder: Path) -> None:
        self._folder, self._name = folder, scene.name
        learnt = self._path("learnt")
        if not learnt.exists():
            labels = random_points(scene, 0)
            uq_core.supervised_classify(
                scene.inputs, labels, {"PROBABILITIES": learnt}, runtime=RUNTIME
            )
        step = max(1, len(scene.truth) // SIDE)
        thinned = np.s_[..., ::step, ::step]
        probabilities = gdal.Open(str(learnt)).ReadAsArray()[thinned].astype(np.float32)
        codes = np.unique(np.array(random_points(scene, 0).values))
        truth = scene.truth[thinned]
        known = np.isin(truth, codes) & np.isfinite(probabilities[0])
        self.truth = np.where(known, np.searchsorted(codes, truth) + 1, 0)
        given = write(self._path("given"), np.where(known, probabilities, -1), -1)
        self.result = str(self._path("result"))
        uq_core.import_probabilities(given, {"CATEGORY": self.result}, runtime=RUNTIME)
        self.mapped = gdal.Open(self.result).ReadAsArray()
        self.maps = {self.result: self.mapped}
        self.plain = self.add("plain", self.mapped)
        # Wrong where the first map had a cloud, which covered a fifth of it in many pieces.
        noise = np.random.default_rng(0).normal(size=truth.shape)
        cloud = ndimage.gaussian_filter(noise, len(truth) / 40)
        june, august = cloud > np.quantile(cloud, 0.8), cloud < np.quantile(cloud, 0.2)
        wrong = np.where(june & known, self.mapped % len(codes) + 1, self.mapped)
        self.june = self.add("june", np.where(june, 0, self.mapped))
        self.august = self.add("august", np.where(august, 0, wrong))
        self.another = self.add("another", np.where(known, self.truth, 0))

    def add(self, name: str, codes: Array) -> str:
        path = write(self._path(name), codes.astype(np.uint8), 0)
        self.maps[path] = codes
        return path

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._name}_{name}.tif"

    def points(
        self, places: Array, labels: Array | None = None, **more: Sequence[object]
    ) -> uq_core.Shapes:
        """At (n, 2) rows and columns, labelled with the truth unless labels are given."""
        labels = self.truth[tuple(places.T)] if labels is None else labels
        wkb = (
            struct.pack("<BIdd", 1, 1, 500_005 + 10 * column, 4_999_995 - 10 * row)
            for row, column in places.tolist()
        )
        columns = tuple((name, tuple(cells)) for name, cells in more.items())
        return uq_core.Shapes(tuple(wkb), "", tuple(labels.tolist()), "s", "label", columns=columns)

    def drawn(
        self, path: str, count: int, strategy: int, seed: int
    ) -> tuple[Array, dict[str, Array]]:
        """Review points' rows and columns, and their design."""
        table = uq_core.review_points(path, count, strategy, seed=seed, runtime=RUNTIME)["OUTPUT"]
        cells = dict(zip(table.columns, map(np.array, zip(*table.rows))))
        places = np.column_stack([(5e6 - cells["y"]) // 10, (cells["x"] - 5e5) // 10]).astype(int)
        return places, {name: cells[name] for name in ("stratum", "stratum_ha")}


def cases(world: World, seed: int) -> Iterator[tuple[str, Case]]:
    """Each situation's name, map and sample. The sound ones are called so."""
    stream, valid = np.random.default_rng(seed), np.argwhere(world.truth > 0)
    ours, design = world.drawn(world.result, POINTS, 2, seed)
    few, few_design = world.drawn(world.result, POINTS // 3, 2, seed + 1000)
    by_class, _ = world.drawn(world.plain, POINTS, 1, seed)
    simple, truth = stream.permutation(valid)[:POINTS], world.truth[tuple(ours.T)]
    yield "sound: review points", (world.result, world.points(ours, **design))
    yield "sound: 100 review points", (world.result, world.points(few, **few_design))
    yield "sound: simple random", (world.result, world.points(simple))
    yield "sound: by class, on a plain map", (world.plain, world.points(by_class))

    def partly(kept: Array, otherwise: object = None) -> Case:
        labels = np.where(kept, truth.astype(object), otherwise)
        return world.result, world.points(ours, labels, **design)

    yield "sound: a tenth marked -1", partly(stream.random(len(ours)) > 0.1, -1)
    angle = stream.uniform(0, 2 * np.pi)
    direction = np.array([np.sin(angle), np.cos(angle)])
    along = (ours @ direction)[:, None] < np.quantile(valid @ direction, [0.5, 0.85])
    yield "labelled on one half", partly(along[:, 0])
    yield "labelled on 85%", partly(along[:, 1])
    yield (
        "one half labelled a third as often",
        partly(along[:, 0] | (stream.random(len(ours)) < 1 / 3)),
    )
    corner = valid[np.argsort(valid @ direction)[: len(valid) // 4]]
    yield "all in a corner", (world.plain, world.points(stream.permutation(corner)[:POINTS]))
    june, june_design = world.drawn(world.june, POINTS, 2, seed)
    yield "ground that was under clouds", (world.august, world.points(june, **june_design))
    yield "design lost", (world.result, world.points(ours))
    yield "design lost, 100 points", (world.result, world.points(few))
    yield "design lost, on a plain map", (world.plain, world.points(ours))
    prefixed = {f"pl_{name}": cells for name, cells in design.items()}
    yield "design with a prefix", (world.plain, world.points(ours, **prefixed))
    offsets = np.argwhere(np.ones((3, 3))) - 1
    plots = (simple[:60, None] + offsets).reshape(-1, 2).clip(0, np.array(world.truth.shape) - 1)
    yield "60 plots of 9 points, with no ID", (world.plain, world.points(plots))
    other, _ = world.drawn(world.another, POINTS, 1, seed)
    shown = world.points(other, old_map=world.truth[tuple(other.T)].tolist())
    yield "stratified by another map", (world.plain, shown)


def held(world: World, case: Case) -> Array | None:
    """Whether the intervals of the overall accuracy and of each area hold; None if refused."""
    path, sample = case
    try:
        found = uq_core.assess(path, sample, runtime=RUNTIME)
    except uq_core.PixelUQError:
        return None
    on_map = world.maps[path] > 0
    truth, rows = world.truth[on_map], found["TABLE"].records()
    accuracy, total = np.mean(world.maps[path][on_map] == truth), sum(r["mapped_ha"] for r in rows)
    areas = [
        row["low_ha"] - 1e-3 <= total * np.mean(truth == row["category"]) <= row["high_ha"] + 1e-3
        for row in rows
    ]
    return np.array(
        [found["OVERALL_ACCURACY_LOW"] <= accuracy <= found["OVERALL_ACCURACY_HIGH"], *areas]
    )


def main(repeats: int, folder: Path) -> None:
    gdal.UseExceptions()
    found: dict[str, dict[str, list[Array | None]]] = defaultdict(lambda: defaultdict(list))
    for scene in labelled_scenes():
        world = World(scene, folder)
        for seed in range(repeats):
            for name, case in cases(world, seed):
                found[name][scene.name].append(held(world, case))

    def mean(runs: list[Array | None], of: Callable[[Array], float]) -> float:
        return float(np.mean([1 if one is None else of(one) for one in runs]))

    print("| Sample | Refused | Accuracy holds, or refused | Areas do | All, on the worst scene |")
    print("|---" * 5 + "|")
    for name, scenes in found.items():
        runs = [one for own in scenes.values() for one in own]
        worst, scene_name = min((mean(own, np.mean), key) for key, own in scenes.items())
        print(
            f"| {name} | {mean(runs, lambda _: 0):.1%} | {mean(runs, lambda one: one[0]):.1%} "
            f"| {mean(runs, lambda one: one[1:].mean()):.1%} | {worst:.0%} (`{scene_name}`) |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        count = int(sys.argv[1]) if sys.argv[1:] else REPEATS
        main(count, Path(sys.argv[2] if sys.argv[2:] else temporary))
