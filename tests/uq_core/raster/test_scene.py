"""A scene's area, and what reading it costs."""

import subprocess
import sys

import numpy as np
import pytest
from osgeo import gdal
from support import ROOT, files
from support.scenes import town_arrays

from uq_core import Inputs, Settings, classify
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress

PHOTO, HEIGHT, _ = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)


def test_the_uncropped_scene_keeps_its_fill_and_quality_mask_but_not_its_area(tmp_path):
    collar, cloud = ROWS + COLUMNS < 24, ROWS == 30
    inputs = Inputs(
        files.write(tmp_path / "a.tif", PHOTO * ~collar),
        mask=files.shapes([files.box(30, 20, 20, 20)]),
        mask_raster=files.write(tmp_path / "q.tif", np.uint8(cloud)),
        mask_values="1",
    )
    with open_scene(inputs, Progress()) as scene:
        assert scene.read(scene.bounds).count == 19 * 20
        whole = scene.uncropped()
        block = whole.read(whole.bounds)
    np.testing.assert_array_equal(block.valid, ~collar & ~cloud)
    np.testing.assert_array_equal(block.values, PHOTO[:, block.valid])


@pytest.mark.parametrize(
    ("dtype", "read_as"), [("u1", "f4"), ("i2", "f4"), ("f4", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_values_are_float32_only_where_that_is_exact(dtype, read_as, tmp_path):
    stored = (PHOTO + (2**25 if read_as == "f8" else 0) * np.ones(1)).astype(dtype)
    values = files.read_scene(files.write(tmp_path / "a.tif", stored))[0].values
    assert values.dtype == read_as
    np.testing.assert_array_equal(values, stored.reshape(3, -1))


def test_a_small_scale_on_a_large_offset_keeps_its_digits(tmp_path):
    def scale(dataset):
        dataset.GetRasterBand(1).SetScale(1e-5)
        dataset.GetRasterBand(1).SetOffset(1000)

    block, _ = files.read_scene(files.write(tmp_path / "a.tif", PHOTO[0], edit=scale))
    np.testing.assert_array_equal(block.values[0], PHOTO[0].ravel() * 1e-5 + 1000)


@pytest.mark.parametrize("shape", [(1, 50_000), (50_000, 1)])
def test_a_strip_is_read_whole_in_few_windows(shape, tmp_path):
    strip = np.arange(50_000, dtype="f4").reshape(shape)
    with open_scene(Inputs(files.write(tmp_path / "a.tif", strip)), Progress()) as scene:
        blocks = [scene.read(window) for window in scene.windows()]
    assert len(blocks) == 4
    np.testing.assert_array_equal(np.hstack([one.values[0] for one in blocks]), strip.ravel())


def test_a_small_extent_of_a_remote_raster_fetches_little_more(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The fourth band is tagged as alpha, which takes a look at it to disprove.
    image = np.random.default_rng(0).integers(20, 250, (4, 1536, 1536), np.uint8)
    options = ["BLOCKSIZE=128", "COMPRESS=NONE", "OVERVIEWS=NONE"]
    plain = files.write(tmp_path / "plain.tif", image)
    cog = files.translate(tmp_path / "cog.tif", plain, format="COG", creationOptions=options)
    extent = files.WEST + 7000, files.NORTH - 7600, files.WEST + 7600, files.NORTH - 7000
    command = [sys.executable, ROOT / "tests/support/counting_server.py", cog]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = f"/vsicurl/http://127.0.0.1:{int(server.stdout.readline())}/cog.tif"
            outputs = {"CATEGORY": tmp_path / "c.tif"}
            outcome = classify(Inputs(url, extent=extent), outputs, Settings(2, 2))
        finally:
            server.kill()
        fetched = sum(map(int, server.stdout))
    assert outcome["VALID_PIXELS"] == 60 * 60
    tile = 4 * 128**2
    assert tile <= fetched < 3 * tile


@pytest.mark.parametrize("make_vrt", [gdal.Translate, gdal.Warp])
def test_blocks_read_through_a_vrt_leave_the_cache_as_a_file_s_do(make_vrt, tmp_path, monkeypatch):
    monkeypatch.setattr("uq_core.raster.files._CACHE_BYTES", 2**18)
    stored = np.random.default_rng(0).integers(1, 3000, (4, 3072, 256), np.uint16)
    path = str(tmp_path / "a.vrt")
    make_vrt(path, files.write(tmp_path / "a.tif", stored), format="VRT").FlushCache()
    before, held = gdal.GetCacheUsed(), []
    with open_scene(Inputs(path), Progress()) as scene:
        for window in scene.bounds.tiles(256, 256):
            values = scene.read(window).values.reshape(4, *window.shape)
            np.testing.assert_array_equal(values, stored[:, window.row : window.row + 256])
            held.append(gdal.GetCacheUsed() - before)
    assert max(held) < stored.nbytes / 3
