"""How near the weighted replicates come to all of them, on real scenes."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal

import uq_core
from uq_core import Inputs
from uq_core.arrays import Array

from .measure import data, print_table
from .scenes import labelled_scene


def row(title: str, inputs: Inputs, folder: Path) -> list[str]:
    paths = {name: folder / f"{name}.tif" for name in ("CATEGORY", "ENTROPY", "STD", "KL")}

    def written() -> list[Array]:
        return [gdal.Open(str(path)).ReadAsArray() for path in paths.values()]

    model = uq_core.classify(inputs, paths).model
    category, *found = written()
    uq_core.apply(model, inputs, paths, exact=True)
    true_category, *exact = written()
    return [
        title,
        f"{np.mean([one.members.ensemble.size for one in model.predictor.regions]):.0f}",
        f"{np.mean((category == true_category)[category > 0]):.2%}",
        *(f"{np.nanmean(np.abs(ours - theirs)):.4f}" for ours, theirs in zip(found, exact)),
    ]


def main() -> None:
    first, *more = (data(f"scenes/sentinel2_l2a_bands/B0{band}.tif") for band in (2, 3, 4, 8))
    scenes = {
        "Sentinel-2, 4 bands": Inputs(first, more),
        "Landsat 7, 6 bands": Inputs(data("scenes/landsat7_olinda/L7_ETMs.tif")),
        "`flair_yard`, 4 bands and height": labelled_scene("flair_yard").inputs,
        "`flood_spain`, 13 bands and radar": labelled_scene("flood_spain").inputs,
    }
    header = "Scene", "Replicates of 200", "Same category", "Error of entropy", "of std", "of KL"
    with tempfile.TemporaryDirectory() as name:
        print_table(header, [row(title, one, Path(name)) for title, one in scenes.items()])


if __name__ == "__main__":
    main()
