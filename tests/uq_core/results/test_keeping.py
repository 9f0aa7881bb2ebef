import os
import shutil

import numpy as np
import pytest
from osgeo import gdal
from support import ROOT, files
from support.scenes import quick

import uq_core
from uq_core.raster.spec import Raster
from uq_core.results.keeping import keep_run
from uq_core.results.result import Result


@pytest.fixture
def forget(monkeypatch, tmp_path):
    """Become another user, who remembers no source."""
    return lambda: monkeypatch.setenv("PIXELUQ_STATE", str(tmp_path / "another user"))


def test_a_kept_run_finds_its_sources_from_its_new_folder(own_town, tmp_path, forget):
    draws = uq_core.inspect(own_town["CATEGORY"], 41, 30).draws
    names = {own_town["CATEGORY"]: "Run 1: map?", own_town["REPORT"]: "report"}
    kept = keep_run(names, tmp_path / "kept")
    assert sorted(os.listdir(tmp_path / "kept")) == [
        "report.html",
        "run_1_map.qml",
        "run_1_map.tif",
    ]
    np.testing.assert_array_equal(
        *map(files.read, (own_town["CATEGORY"], kept[own_town["CATEGORY"]]))
    )
    forget()
    np.testing.assert_array_equal(uq_core.inspect(kept[own_town["CATEGORY"]], 41, 30).draws, draws)


def test_a_temporary_source_comes_along_even_as_a_vrt_of_others(own_town, tmp_path, forget):
    stack = str(own_town.folder / "stack.vrt")
    gdal.BuildVRT(stack, [own_town.photo]).FlushCache()
    quick(stack, own_town.folder)
    names = {str(own_town.folder / f"out_{name}.tif"): name for name in ("category", "entropy")}
    draws = uq_core.inspect(next(iter(names)), 41, 30).draws
    kept = keep_run(names, tmp_path / "kept", is_temporary=lambda _path: True)
    assert kept.keys() == {*names, stack}
    shutil.rmtree(own_town.folder)
    forget()
    for path in names:
        np.testing.assert_array_equal(uq_core.inspect(kept[path], 41, 30).draws, draws)


def test_a_model_beside_a_released_result_comes_along(tmp_path):
    released = shutil.copytree(ROOT / "tests/released/format-1", tmp_path / "released")
    [kept] = keep_run({str(released / "process.tif"): "p"}, tmp_path / "kept").values()
    assert Result(Raster(kept)).model.is_supervised


def test_nothing_is_replaced_and_a_lost_source_does_not_stop_it(own_town, tmp_path):
    folder = tmp_path / "kept"
    folder.mkdir()
    (folder / "map.tif").write_text("mine")
    (folder / "map_2.qml").write_text("mine")
    os.remove(own_town.photo)
    keep_run({own_town["CATEGORY"]: "map", own_town["ENTROPY"]: "map"}, folder)
    assert {(folder / name).read_text() for name in ("map.tif", "map_2.qml")} == {"mine"}
    assert sorted(path.name for path in folder.glob("map_*.tif")) == ["map_3.tif", "map_4.tif"]


def test_a_failure_leaves_nothing(own_town, tmp_path):
    names = {own_town["CATEGORY"]: "map", str(tmp_path / "gone.html"): "report"}
    with pytest.raises(uq_core.PixelUQError, match="report.html"):
        keep_run(names, tmp_path / "kept")
    assert not list((tmp_path / "kept").glob("*"))
