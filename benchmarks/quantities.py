"""Regression on real scenes: CRPS beside rivals, coverage, and the intervals of a total.

Run as `python -m benchmarks.quantities`; `--help` lists the options.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal

import uq_core
from uq_core.arrays import Array
from uq_core.mapping.features import FeatureReader
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress
from uq_core.stats.ensemble import all_draws
from uq_core.stats.predictive import Bounds, Predictive
from uq_core.tables import Table

DATA = Path(__file__).resolve().parents[2] / "shared/data"
#: The image and the target. The defaults were chosen on the first five.
SCENES = {
    "town": ("labelled/flair_town/image.tif", "labelled/flair_town/height.tif"),
    "village": ("pairs/village/rgb_50cm.tif", "pairs/village/ndsm_50cm.tif"),
    "canopy": tuple(f"quantities/kootenay_canopy_height/{one}.tif" for one in ("image", "target")),
    "cover": tuple(f"quantities/storm_lake_tree_cover/{one}.tif" for one in ("image", "target")),
    "park": ("pairs/autzen/ortho_1ft.tif", "pairs/autzen/ndsm_3ft.tif"),
    "yard": ("labelled/flair_yard/image.tif", "labelled/flair_yard/height.tif"),
    "suburb": ("pairs/suburb/optical.tif", "pairs/suburb/lidar_height.tif"),
    "lake": ("labelled/flair_lake/image.tif", "labelled/flair_lake/height.tif"),
    "coast": tuple(f"scenes/landsat7_olinda/{one}.tif" for one in ("L7_ETMs", "olinda_dem_utm25s")),
}
PLOTS, TESTED, SAMPLE = 600, 4000, 200
LEVELS = (0.5, 0.9, 0.95)
_EARLIER = (
    "import sys, uq_core; image, plots, mean, std = sys.argv[1:]; "
    "uq_core.regress(image, uq_core.read_shapes(plots, 'value'), {'MEAN': mean, 'STD': std})"
)


class Scene(NamedTuple):
    """An image on its target's grid, and the (height, width) target with NaN for nodata."""

    image: Path
    bands: Array
    truth: Array
    transform: tuple[float, ...]

    def places(self, pixels: Array) -> Array:
        rows, columns = np.divmod(pixels, self.truth.shape[1])
        west, across, _, north, _, down = self.transform
        return np.column_stack([west + across * (columns + 0.5), north + down * (rows + 0.5)])


def read(path: Path) -> Array:
    return gdal.Open(str(path)).ReadAsArray()


def scene_of(name: str, folder: Path) -> Scene:
    image, target = (gdal.Open(str(DATA / one)) for one in SCENES[name])
    transform, width, height = target.GetGeoTransform(), target.RasterXSize, target.RasterYSize
    west, across, _, north, _, down = transform
    box = west, north + down * height, west + across * width, north
    path, options = folder / f"{name}.tif", {"resampleAlg": "average"}
    gdal.Warp(str(path), image, outputBounds=box, width=width, height=height, **options)
    valid = target.GetRasterBand(1).GetMaskBand().ReadAsArray() > 0
    with open_scene(uq_core.Inputs(path), Progress()) as scene:
        valid &= scene.read(scene.bounds).valid
    return Scene(path, read(path), np.where(valid, target.ReadAsArray(), np.nan), transform)


def forest_crps(bands: Array, values: Array, tested: Array, truth: Array) -> float:
    """A quantile regression forest (Meinshausen 2006), on the pixels' own bands."""
    from sklearn.ensemble import RandomForestRegressor

    order = np.argsort(values)
    bands, values = bands[:, order].T, values[order]
    forest = RandomForestRegressor(100, min_samples_leaf=5, max_features=0.5, random_state=0)
    weights = np.zeros((len(truth), len(values)), np.float32)
    for own, theirs in zip(forest.fit(bands, values).apply(bands).T, forest.apply(tested.T).T):
        leaves = own == np.arange(own.max() + 1)[:, None]
        weights += (leaves / np.maximum(leaves.sum(axis=1, keepdims=True), 1))[theirs] / 100
    below = weights.cumsum(axis=1)[:, :-1]
    spread = (below * (1 - below)) @ np.diff(values)
    return float(np.mean((weights * np.abs(values - truth[:, None])).sum(axis=1) - spread))


def scores(scene: Scene, seed: int, folder: Path, release: str, method: int) -> Array:
    """CRPS of ours, the release and the forest; ABOVE's error; coverage overall and by thirds."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(np.isfinite(scene.truth)))
    train, test = order[:PLOTS], order[PLOTS : PLOTS + TESTED]
    values, truth = scene.truth.flat[train].astype(float), scene.truth.flat[test].astype(float)
    plots, rows = folder / "plots.csv", np.column_stack([scene.places(train), values])
    np.savetxt(plots, rows, delimiter=",", header="x,y,value", comments="")
    paths = {name: folder / f"{name}.tif" for name in ("MEAN", "ABOVE")}
    limit, training = float(values.mean()), uq_core.read_shapes(plots, "value")
    outcome = uq_core.regress(
        scene.image, training, paths, uq_core.Learning(method), above_value=limit
    )
    predictor = outcome.model.predictor
    with open_scene(uq_core.Inputs(scene.image), Progress()) as opened:
        reader = FeatureReader(opened, predictor.scalings, predictor.steps)
        features = reader.features_at(*np.divmod(test, scene.truth.shape[1]), Progress())
    ours, earlier = predictor.predictive(all_draws(predictor.ensemble, features)), np.nan
    if release:
        old = [folder / f"earlier_{name}.tif" for name in ("mean", "std")]
        command = [sys.executable, "-c", _EARLIER, scene.image, plots, *old]
        subprocess.run(command, cwd=release, check=True)
        mean, std = (read(path).flat[test] for path in old)
        earlier = Predictive.of(np.stack([mean, std**2])[:, None], Bounds()).crps(truth).mean()
    bands = scene.bands.reshape(len(scene.bands), -1)
    forest = np.nan if method else forest_crps(bands[:, train], values, bands[:, test], truth)
    above = read(paths["ABOVE"]).flat[test]
    errors = np.bincount(np.minimum(above * 10, 9).astype(int), above - (truth > limit))
    parts = [slice(None), *np.array_split(np.argsort(ours.moments.mean), 3)]
    covered = [ours.coverage(truth, level)[part].mean() for level in LEVELS for part in parts]
    crps = ours.crps(truth).mean(), earlier, forest
    return np.array([*crps, np.abs(errors).sum() / len(test), *covered])


def total_row(name: str, scene: Scene, folder: Path, repeats: int) -> str:
    """How the 95% interval of the last map's mean does, with random plots and review points."""
    path, truth = folder / "truth_only.tif", scene.truth
    mapped = gdal.Translate(str(path), str(folder / "MEAN.tif"), format="GTiff")
    mapped.GetRasterBand(1).WriteArray(np.where(np.isfinite(truth), mapped.ReadAsArray(), np.nan))
    crs, mapped = mapped.GetProjection(), None
    valid, cells = np.flatnonzero(np.isfinite(truth)), []
    alone = 2 * 1.96 * np.nanstd(truth) / np.sqrt(SAMPLE)
    for is_random in (True, False):
        held, widths = [], []
        for seed in range(repeats):
            if is_random:
                pixels = np.random.default_rng(100 + seed).choice(valid, SAMPLE, replace=False)
                sample = Table({}, [()] * SAMPLE, scene.places(pixels).tolist(), crs)
            else:
                sample = uq_core.review_points(path, SAMPLE, 2, seed=seed)["OUTPUT"]
            try:
                [whole] = uq_core.assess(path, measured(sample, scene))["TABLE"].records()
            except uq_core.PixelUQError:
                continue
            held.append(whole["low"] <= np.nanmean(truth) <= whole["high"])
            widths.append((whole["high"] - whole["low"]) / alone)
        cells += [f"{np.mean(held):.1%}", f"{np.mean(widths):.2f}", str(repeats - len(held))]
    return f"| {name} | {' | '.join(cells)} |"


def measured(sample: Table, scene: Scene) -> Table:
    west, across, _, north, _, down = scene.transform
    columns, rows = ((np.array(sample.points) - (west, north)) // (across, down)).astype(int).T
    values = scene.truth[rows, columns].tolist()
    records = [one | {"reference": value} for one, value in zip(sample.records(), values)]
    cells = [tuple(one.values()) for one in records]
    return Table({**sample.columns, "reference": float}, cells, sample.points, sample.crs)


def main(scenes: list[str], release: str, method: int, draws: int, repeats: int) -> None:
    if not all((DATA / one).exists() for pair in SCENES.values() for one in pair):
        print("Skipped: the scenes are not in shared/data beside the repository.")
        return
    print(
        "| Scene | CRPS | Of 0.2.0's | Of the forest's | Calibration error of ABOVE | "
        "50% interval holds | 90% | 95% |\n|---|---|---|---|---|---|---|---|"
    )
    totals = []
    with tempfile.TemporaryDirectory() as temporary:
        for name in scenes:
            folder = Path(temporary)
            scene = scene_of(name, folder)
            found = np.mean(
                [scores(scene, seed, folder, release, method) for seed in range(draws)], 0
            )
            crps, earlier, forest, error = found[:4]
            covered = [
                f"{whole:.0f} ({', '.join(f'{one:.0f}' for one in thirds)})"
                for whole, *thirds in 100 * found[4:].reshape(len(LEVELS), -1)
            ]
            print(
                f"| {name} | {crps:.3g} | {crps / earlier:.2f} | {crps / forest:.2f} | "
                f"{error:.3f} | {' | '.join(covered)} |",
                flush=True,
            )
            totals += [total_row(name, scene, folder, repeats)] if repeats else []
    print(
        "\n| Scene | Random plots: holds | Width | Refused | Review points: holds | Width | "
        "Refused |\n|---|---|---|---|---|---|---|"
    )
    print("\n".join(totals))


if __name__ == "__main__":
    gdal.UseExceptions()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--release", default="", help="a checkout of 0.2.0, to compare with")
    parser.add_argument("--method", type=int, default=0, help="the number of a METHOD")
    parser.add_argument("--draws", type=int, default=4, help="sets of training plots")
    parser.add_argument("--repeats", type=int, default=100, help="samples for the totals")
    main(**vars(parser.parse_args()))
