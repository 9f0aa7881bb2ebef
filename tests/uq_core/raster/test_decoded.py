"""JPEG 2000 is decoded once, and reads as GeoTIFF does."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from osgeo import gdal
from support import files

import uq_core
from uq_core.raster import decoded
from uq_core.raster.files import RasterFile

pytestmark = pytest.mark.skipif(not gdal.GetDriverByName("JP2OpenJPEG"), reason="No JPEG 2000.")


@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.parametrize("stacked", [False, True], ids=["band files", "a VRT"])
def test_a_run_decodes_each_block_once_if_the_disk_has_room(
    stacked, has_room, tmp_path, monkeypatch
):
    random = np.random.default_rng(0)
    values = random.integers(1, 900, (2, 40, 1100), "u2") + np.uint16(np.arange(1100) // 550 * 4e4)
    plain = files.write(tmp_path / "plain.tif", values)
    lossless = ["REVERSIBLE=YES", "QUALITY=100", "BLOCKXSIZE=256", "BLOCKYSIZE=256"]
    bands = [str(tmp_path / f"B{band}.jp2") for band in (1, 2)]
    for band, path in enumerate(bands, 1):
        gdal.Translate(path, str(plain), bandList=[band], creationOptions=lossless)
    if stacked:
        gdal.BuildVRT(str(tmp_path / "stack.vrt"), bands, separate=True).FlushCache()
        bands = [tmp_path / "stack.vrt"]

    decodings, decode = Counter(), RasterFile._decode

    def counted(file, numbers, window):
        decodings[file.label] += len(numbers) * window.area
        return decode(file, numbers, window)

    monkeypatch.setattr(RasterFile, "_decode", counted)
    monkeypatch.setattr(decoded, "_BYTES_IN_MEMORY", 50_000)
    if not has_room:
        monkeypatch.setattr(decoded.shutil, "disk_usage", lambda _: SimpleNamespace(free=90_000))
    settings, outputs = uq_core.Settings(2, 4, 500), {"ENTROPY": tmp_path / "entropy.tif"}
    uq_core.classify(uq_core.Inputs(bands[0], bands[1:]), outputs, settings)
    assert (sum(decodings.values()) == values.size) == has_room
    found, _ = files.read_scene(uq_core.Inputs(bands[0], bands[1:]))
    np.testing.assert_array_equal(found.values, values.reshape(2, -1))
