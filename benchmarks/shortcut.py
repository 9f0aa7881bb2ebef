"""How near the weighted replicates come to all of them, on real scenes."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal

import uq_core
from uq_core import Inputs, Settings
from uq_core.arrays import Array
from uq_core.mapping.shortcut import PIXEL_ERROR

from .measure import data, print_table
from .scenes import labelled_scene


def row(title: str, inputs: Inputs, neighbours: int, folder: Path) -> list[str]:
    names = "CATEGORY", "PROBABILITIES", "ENTROPY", "STD", "KL"
    paths = {name: folder / f"{name}.tif" for name in names}

    def written() -> list[Array]:
        return [gdal.Open(str(path)).ReadAsArray() for path in paths.values()]

    model = uq_core.classify(inputs, paths, Settings(neighbours=neighbours)).model
    category, *found = written()
    uq_core.apply(model, inputs, paths, exact=True)
    true_category, *exact = written()
    valid = category > 0
    shares, entropy, std, kl = (np.abs(one - other)[..., valid] for one, other in zip(found, exact))
    return [
        title,
        f"{np.mean([own[0].ensemble.size for own in model.predictor.regions]):.0f}",
        f"{np.mean((category == true_category)[valid]):.2%}",
        f"{np.mean(np.maximum(shares.max(axis=0), std) <= PIXEL_ERROR):.3%}",
        f"{std.max():.2f}",
        *(f"{errors.mean():.4f}" for errors in (entropy, std, kl)),
    ]


def main() -> None:
    first, *more = (data(f"scenes/sentinel2_l2a_bands/B0{band}.tif") for band in (2, 3, 4, 8))
    scenes = [
        ("Sentinel-2, 4 bands", Inputs(first, more), 0),
        ("Landsat 7, 6 bands", Inputs(data("scenes/landsat7_olinda/L7_ETMs.tif")), 0),
        ("`flair_yard`, 4 bands and height", labelled_scene("flair_yard").inputs, 0),
        ("`flair_town`, the same", labelled_scene("flair_town").inputs, 0),
        ("`flood_spain`, 13 bands and radar", labelled_scene("flood_spain").inputs, 0),
        ("`autzen`, a photo", Inputs(data("pairs/autzen/ortho_1ft.tif")), 0),
        ("`flair_lake`, wide neighbours", Inputs(data("labelled/flair_lake/image.tif")), 2),
    ]
    header = (
        *("Scene", "Replicates of 200", "Same category", f"Within {PIXEL_ERROR}", "Worst std"),
        *("Mean error of entropy", "of std", "of KL"),
    )
    with tempfile.TemporaryDirectory() as name:
        print_table(header, (row(*scene, Path(name)) for scene in scenes))


if __name__ == "__main__":
    main()
