"""The supervised job, files to files: beside a random forest in memory, and method by method."""

from __future__ import annotations

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from sklearn.ensemble import RandomForestClassifier

import uq_core
from uq_core.parameters.settings import Method

from .measure import data, print_table, qgis_process, timed
from .scenes import labelled_scene, patch_pixels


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


def town(folder: Path, repeats: int = 2) -> tuple[str, str]:
    """A scene whose classes overlap, repeated with noise, and five patches of each class."""
    real = labelled_scene("flair_town")
    image = np.tile(
        gdal.Open(real.inputs.image).ReadAsArray().astype(np.uint16), (repeats, repeats)
    )
    image = 8 * image + np.random.default_rng(0).integers(8, size=image.shape, dtype=np.uint16)
    labels = np.zeros_like(image[:1])
    for code, rows, columns in patch_pixels(real, 0):
        labels[0, rows, columns] = code
    return write(folder / "town.tif", image), write(folder / "patches.tif", labels, 0)


def method_times(folder: Path, outputs: dict[str, Path]) -> None:
    """Processor seconds on one worker. Mapping includes the choice of the coresets."""
    scenes = {"Amazon, 10,000 pixels": scene(folder, 1000, [1, 2, 3, 7])[:2]}
    scenes["Town, 30 patches"] = town(folder)
    runtime, model, rows = uq_core.Runtime(workers=1), folder / "model.json", []
    for name, (image, training) in scenes.items():
        for method in list(Method)[:3]:
            started = time.process_time()
            uq_core.supervised_classify(
                image, training, {**outputs, "MODEL": model}, uq_core.Learning(method), runtime
            )
            between = time.process_time()
            predictor = uq_core.apply(model, image, outputs, runtime=runtime).model.predictor
            seconds = between - started, time.process_time() - between
            mapped = round(predictor.draws_per_pixel / predictor.ensemble.outputs)
            draws = f"{mapped} of {predictor.ensemble.size}"
            rows.append((name, method.label, draws, *(f"{one:.1f} s" for one in seconds)))
    print_table(("A megapixel of 4 bands", "Method", "Draws mapped", "Whole job", "Mapping"), rows)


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
        method_times(folder, outputs)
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
