"""Whole runs of qgis_process, on all cores."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from osgeo import gdal
from threadpoolctl import threadpool_limits

from uq_core import Inputs

from .engine import BASELINE_REPLICATES, baseline_fit, baseline_predict, training_of
from .measure import Cost, classify, data, print_table, qgis_process, timed
from .steadiness import SCENES

PAPERS_SCENES = "suburb", "village", "autzen", "flair_lake", "flair_town", "flair_yard"


def papers_stack(path: Path, name: str) -> None:
    """A scene as 100 x 100 pixels of colour and height."""
    place, image, added = SCENES[name]
    size = {"width": 100, "height": 100, "resampleAlg": "average", "outputType": gdal.GDT_Float32}
    stack = gdal.Translate(str(path), data(f"{place}/{image}"), bandList=[1, 2, 3, 1], **size)
    height = gdal.Translate("", data(f"{place}/{added}"), format="MEM", **size)
    stack.GetRasterBand(4).WriteArray(height.ReadAsArray())


def papers_job(folder: Path, name: str) -> tuple[float, Cost]:
    """K = 5, S = 1000: scikit-learn's seconds if shared perfectly between two cores, and ours."""
    papers_stack(folder / "stack.tif", name)
    pixels = training_of(Inputs(folder / "stack.tif")).features.T.astype(float)
    with threadpool_limits(1):
        seconds, _ = timed(lambda: baseline_predict(baseline_fit(pixels), pixels))
    ours = classify(folder, folder / "stack.tif", "REPLICATES=1000")
    return seconds * 1000 / BASELINE_REPLICATES / 2, ours


def papers_jobs(folder: Path) -> Iterator[list[str]]:
    ratios = []
    for name in PAPERS_SCENES:
        theirs, ours = papers_job(folder, name)
        ratios.append(theirs / ours.seconds)
        yield [name, f"{theirs:.0f} s", f"{ours.seconds:.1f} s", f"{ratios[-1]:.1f}"]
    yield ["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        idle = [qgis_process(folder, "help", "pixeluq:classify") for _ in range(2)][-1]
        print_table(("The paper's job", "scikit-learn", "PixelUQ", "Ratio"), papers_jobs(folder))
        rows = [["idle qgis_process", f"{idle.seconds:.1f} s", f"{idle.megabytes:.0f} MB"]]
        photo, height = (
            gdal.Translate(str(folder / one), data(f"pairs/suburb/{one}")).GetDescription()
            for one in ("optical.tif", "lidar_height.tif")
        )
        for title, *parameters in (
            ("suburb, 250 × 250 × 3",),
            ("the same with lidar added", f"ADDED={height}"),
        ):
            cost = classify(folder, photo, *parameters)
            rows.append([title, f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"])
        print_table(("Run", "Time", "Peak memory"), rows)


if __name__ == "__main__":
    main()
