"""The advanced options of classify beside the default, and what novelty finds."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
from osgeo import gdal
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import uq_core
from uq_core import Settings
from uq_core.stats.novelty import NOVEL

from .measure import data, print_table
from .scenes import labelled_scenes


def read(path: object) -> np.ndarray:
    dataset = gdal.Open(str(path))
    return dataset.ReadAsArray()


def options(folder: Path) -> None:
    inputs = uq_core.Inputs(
        data("pairs/suburb/optical.tif"), added=data("pairs/suburb/lidar_height.tif")
    )
    nearest = ((np.arange(250) + 0.5) * 0.4).astype(int)
    labels = read(data("pairs/suburb_raw/lidar_class_50cm.tif"))[np.ix_(nearest, nearest)].ravel()
    paths = {name: folder / f"{name}.tif" for name in ("CATEGORY", "STD", "BASE_CATEGORY")}
    rows = []
    for title, settings in {
        "default": Settings(),
        "spatial blocks": Settings(resampling=1),
        "measurement noise (2, 2, 2, 0.1)": Settings(resampling=2, noise=(2, 2, 2, 0.1)),
        "posterior": Settings(resampling=3),
        "Student-t": Settings(mixture=2),
        "Dirichlet process, at most 8, S = 20": Settings(8, 20, mixture=1),
    }.items():
        start = time.process_time()
        outcome = uq_core.classify(inputs, paths, settings)
        seconds = time.process_time() - start
        scores = [
            normalized_mutual_info_score(labels, read(paths[name]).ravel())
            for name in ("BASE_CATEGORY", "CATEGORY")
        ]
        count, std = len(outcome.model.legend.codes), read(paths["STD"]).mean()
        rows.append(
            (
                title,
                count,
                f"{std:.3f}",
                f"{outcome['CONFIDENT_SHARE']:.0%}",
                "{:.2f}, {:.2f}".format(*scores),
                f"{seconds:.0f} s",
            )
        )
    print_table(
        (
            "Suburb with lidar",
            "Categories",
            "Mean STD",
            "Confident",
            "NMI without, with",
            "CPU time",
        ),
        rows,
    )


def tails(folder: Path) -> None:
    """Each category takes its commonest class. Does entropy find the pixels that are then wrong?"""
    paths, rows = {name: folder / f"{name}.tif" for name in ("CATEGORY", "ENTROPY")}, []
    for scene in labelled_scenes():
        accuracies, aurocs, novel = [], [], []
        for mixture in (0, 2):
            settings = Settings(len(scene.codes) + 4, 20, mixture=mixture)
            uq_core.classify(scene.inputs, {**paths, "DIAGNOSTICS": folder / "d.tif"}, settings)
            category, entropy = (read(path) for path in paths.values())
            known = (scene.truth > 0) & (category > 0)
            counts = np.zeros((settings.categories + 1, scene.codes.max() + 1))
            np.add.at(counts, (category[known], scene.truth[known]), 1)
            wrong = counts.argmax(axis=1)[category[known]] != scene.truth[known]
            accuracies.append(1 - wrong.mean())
            aurocs.append(roc_auc_score(wrong, entropy[known]))
            novel.append(np.mean(read(folder / "d.tif")[3][category > 0] > NOVEL))
        scores = [f"{one:.3f}" for one in (*accuracies, *aurocs)]
        rows.append((scene.name, *scores, f"{novel[0]:.1%}", f"{novel[1]:.1%}"))
    columns = [
        f"{one}, {kind}" for one in ("Right", "AUROC", "Novel") for kind in ("Gaussian", "t")
    ]
    print_table(("Scene", *columns), rows)


def unseen_cover(folder: Path) -> None:
    amazon = Path(data("labelled/amazon_sentinel2"))
    whereabouts = uq_core.Whereabouts([amazon / "sen2_stack.tif"])
    reference = uq_core.read_shapes(amazon / "training.gpkg", "class")
    labels = read(amazon / "labels.tif")
    dry = uq_core.Shapes(
        reference.geometries,
        reference.crs,
        tuple(None if one == "water" else one for one in reference.values),
    )
    uq_core.supervised_classify(amazon / "sen2_stack.tif", dry, {"DIAGNOSTICS": folder / "d.tif"})
    uq_core.trusted_map(folder / "d.tif", {"OUTPUT": folder / "t.tif"}, whereabouts=whereabouts)
    score = roc_auc_score(labels[labels > 0] == 4, read(folder / "d.tif")[3][labels > 0])
    print(
        f"Water left out of training: novelty AUROC {score:.3f}; trustedmap keeps "
        f"{np.mean(read(folder / 't.tif')[labels == 4] > 0):.1%} of it."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        options(Path(name))
        tails(Path(name))
        unseen_cover(Path(name))


if __name__ == "__main__":
    main()
