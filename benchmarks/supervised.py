"""The default supervised job, files to files, beside a random forest on arrays in memory."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from sklearn.ensemble import RandomForestClassifier

import uq_core

from .measure import data, print_table, qgis_process, timed


def write(path: Path, array: Any, nodata: int | None = None) -> str:
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), *array.shape[:0:-1], len(array), gdal.GDT_UInt16, ["TILED=YES"]
    )
    dataset.SetGeoTransform((0, 10, 0, 0, 0, -10))
    dataset.WriteArray(array)
    if nodata is not None:
        dataset.GetRasterBand(1).SetNoDataValue(nodata)
    return str(path)


def scene(folder: Path, side: int, bands: list[int]) -> tuple[str, str, Any, Any]:
    """The Amazon scene repeated with noise, and 10,000 of its labelled pixels."""
    files = [
        gdal.Open(data(f"labelled/amazon_sentinel2/{name}.tif"))
        for name in ("sen2_stack", "labels")
    ]
    random = np.random.default_rng(0)
    image, labels = (
        np.tile(file.ReadAsArray(), (side // 200, side // 200))[..., :side, :side] for file in files
    )
    image = image[bands] + random.integers(20, size=(len(bands), side, side), dtype=np.uint16)
    labels = labels.astype(np.uint16)
    labels.flat[np.flatnonzero(labels)[10_000:]] = 0
    return (
        write(folder / "image.tif", image),
        write(folder / "labels.tif", labels[None], 0),
        image,
        labels,
    )


def forest(image: Any, labels: Any) -> None:
    trees = RandomForestClassifier(200, n_jobs=-1, random_state=0).fit(
        image[:, labels > 0].T, labels[labels > 0]
    )
    trees.predict_proba(image.reshape(len(image), -1).T)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        outputs = {
            output: folder / f"{output}.tif" for output in ("CATEGORY", "ENTROPY", "STD", "KL")
        }
        for bands in ([1, 2, 3, 7], list(range(12))):
            path, training, image, labels = scene(folder, 1000, bands)
            ours = timed(partial(uq_core.supervised_classify, path, training, outputs), 3)[0]
            rows.append(
                (
                    f"{len(bands)} bands",
                    f"{ours:.1f} s",
                    f"{timed(partial(forest, image, labels), 3)[0]:.1f} s",
                )
            )
        print_table(("A megapixel, 10,000 training pixels", "PixelUQ", "Forest of 200 trees"), rows)
        for side in (1200, 3800):
            path, training, _, _ = scene(folder, side, [1, 2, 3, 7])
            parameters = (
                f"INPUT={path}",
                f"TRAINING_RASTER={training}",
                *(f"{key}={value}" for key, value in outputs.items()),
            )
            cost = qgis_process(folder, "run", "pixeluq:supervisedclassify", "--", *parameters)
            print(
                f"qgis_process, {side**2 / 1e6:.1f} Mpx: {cost.seconds:.1f} s, peak "
                f"{cost.megabytes:.0f} MB."
            )


if __name__ == "__main__":
    main()
