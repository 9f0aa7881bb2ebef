"""The advanced options of classify beside the default, and how well categories can be named."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import uq_core
from uq_core import Settings

from .measure import data, print_table, timed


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
        "Dirichlet process, at most 8, S = 20": Settings(8, 20, mixture=1),
    }.items():
        seconds, outcome = timed(partial(uq_core.classify, inputs, paths, settings))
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
        ("Suburb with lidar", "Categories", "Mean STD", "Confident", "NMI without, with", "Time"),
        rows,
    )


def naming(folder: Path) -> None:
    amazon = Path(data("labelled/amazon_sentinel2"))
    whereabouts = uq_core.Whereabouts([amazon / "sen2_stack.tif"])
    uq_core.classify(amazon / "sen2_stack.tif", {"CATEGORY": folder / "k8.tif"}, Settings(8))
    reference = uq_core.read_shapes(amazon / "training.gpkg", "class")
    named = uq_core.name_classes(
        folder / "k8.tif", {}, reference=reference, whereabouts=whereabouts
    )
    print(
        f"Amazon, K = 8, named: {named['AGREEMENT']:.2%} right; polygons held out, "
        f"{named['HELD_OUT_AGREEMENT']:.2%}."
    )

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
        naming(Path(name))


if __name__ == "__main__":
    main()
