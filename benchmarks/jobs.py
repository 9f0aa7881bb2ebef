"""Whole runs of qgis_process, on all cores."""

from __future__ import annotations

import tempfile
from pathlib import Path

from osgeo import gdal
from threadpoolctl import threadpool_limits

from uq_core import Inputs

from .engine import BASELINE_REPLICATES, baseline_fit, baseline_predict, training_of
from .measure import classify, data, print_table, qgis_process, timed


def papers_job(folder: Path) -> list[str]:
    """100 x 100 pixels of colour and height, K = 5, S = 1000."""
    photo = gdal.Translate(
        str(folder / "photo.tif"),
        data("pairs/suburb/optical.tif"),
        width=100,
        height=100,
        resampleAlg="average",
    )
    stack = gdal.Translate(
        str(folder / "stack.tif"), photo, bandList=[1, 2, 3, 1], outputType=gdal.GDT_Float32
    )
    height = gdal.Open(data("pairs/suburb/lidar_height.tif"))
    stack.GetRasterBand(4).WriteArray(height.ReadAsArray())
    del stack
    pixels = training_of(Inputs(folder / "stack.tif")).features.T.astype(float)
    with threadpool_limits(1):
        seconds, _ = timed(lambda: baseline_predict(baseline_fit(pixels), pixels))
    halved = seconds * 1000 / BASELINE_REPLICATES / 2
    ours = classify(folder, folder / "stack.tif", "REPLICATES=1000")
    return [
        "the paper's job",
        f"{ours.seconds:.1f} s",
        f"{ours.megabytes:.0f} MB",
        f"{halved / ours.seconds:.1f} times as fast as the baseline halved ({halved:.0f} s)",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        idle = [qgis_process(folder, "help", "pixeluq:classify") for _ in range(2)][-1]
        rows = [
            ["idle qgis_process", f"{idle.seconds:.1f} s", f"{idle.megabytes:.0f} MB", ""],
            papers_job(folder),
        ]
        photo, height = (
            gdal.Translate(str(folder / one), data(f"pairs/suburb/{one}")).GetDescription()
            for one in ("optical.tif", "lidar_height.tif")
        )
        for title, *parameters in (
            ("suburb, 250 × 250 × 3",),
            ("the same with lidar added", f"ADDED={height}"),
        ):
            cost = classify(folder, photo, *parameters)
            rows.append([title, f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB", ""])
        print_table(("Run", "Time", "Peak memory", ""), rows)


if __name__ == "__main__":
    main()
