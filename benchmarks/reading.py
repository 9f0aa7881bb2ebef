"""One pass over a source, in each layout. A run makes two, the second while the workers compute."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path

from osgeo import gdal

from uq_core import Inputs
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress

from .measure import print_table, sentinel_scene, timed

SIDE = 4096


def one_pass(inputs: Inputs) -> None:
    with open_scene(inputs, Progress()) as scene:
        for window in scene.windows():
            scene.read(window)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiled = sentinel_scene(folder / "tiled.tif", SIDE, ["TILED=YES", "COMPRESS=DEFLATE"])
        striped = sentinel_scene(folder / "striped.tif", SIDE, ["COMPRESS=DEFLATE"])
        jp2, coarse, other = (str(folder / one) for one in ("a.jp2", "coarse.tif", "other.tif"))
        gdal.Translate(
            jp2, tiled, format="JP2OpenJPEG", creationOptions=["REVERSIBLE=YES", "QUALITY=100"]
        )
        gdal.Translate(coarse, tiled, bandList=[1], width=SIDE // 2, height=SIDE // 2)
        gdal.Warp(other, coarse, dstSRS="EPSG:4326")
        cases = {
            "tiled GeoTIFF, 4 bands": Inputs(tiled),
            "striped GeoTIFF, 4 bands": Inputs(striped),
            "JPEG 2000, 4 bands": Inputs(jp2),
            "tiled, and a band at half the resolution": Inputs(tiled, added=coarse),
            "tiled, and a band in another CRS": Inputs(tiled, added=other),
        }
        rows = [
            (title, f"{timed(partial(one_pass, inputs))[0] / SIDE**2 * 1e6:.3f} s")
            for title, inputs in cases.items()
        ]
        print_table(("Source", "Per megapixel"), rows)


if __name__ == "__main__":
    main()
