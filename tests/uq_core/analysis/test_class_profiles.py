import numpy as np
import pytest
from osgeo import gdal
from support import files
from support.scenes import QUICK

import uq_core
from uq_core.analysis import class_profiles as class_profiles
from uq_core.raster.spec import Raster
from uq_core.results.finding import ResultScene
from uq_core.results.result import Result


def class_profiles_of(path):
    return class_profiles.class_profiles_of(Result(Raster(str(path)))).by_code


def test_a_small_scene_is_described_exactly(town):
    mapped, bands = files.read(town["CATEGORY"]), [*town.colours, town.heights]
    for code, class_profile in class_profiles_of(town["CATEGORY"]).items():
        own = mapped == code
        assert class_profile.share == pytest.approx(own.sum() / (mapped.size - 1))
        expected = [np.percentile(band[own], [25, 50, 75]) for band in bands]
        np.testing.assert_allclose(class_profile.quartiles.T, expected, rtol=1e-6)
        assert len(set(class_profile.places)) >= 2
        assert all(own[row, column] for column, row in class_profile.places)
        column, row = class_profile.places[0]
        assert own[row - 3 : row + 4, column - 3 : column + 4].mean() > 0.9


def test_an_edited_map_counts_as_edited_and_may_lack_a_category(own_town):
    dataset = gdal.Open(own_town["CATEGORY"], gdal.GA_Update)
    mapped = dataset.ReadAsArray()
    dataset.GetRasterBand(1).WriteArray(np.where(mapped == 3, 2, mapped))
    del dataset
    found = class_profiles_of(own_town["CATEGORY"])
    assert found[2].share == pytest.approx(np.count_nonzero(mapped >= 2) / np.count_nonzero(mapped))
    assert (found[3].share, found[3].places) == (0, ())
    assert np.isnan(found[3].quartiles).all()


def test_a_large_scene_is_sampled_and_its_rare_category_found(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    truth = np.where(np.arange(1100) < 330, 40.0, 120.0) * np.ones((900, 1))
    truth[700:760, 900:1000] = 220
    image = files.write(
        tmp_path / "i.tif", (truth + random.normal(0, 3, (2, 900, 1100))).astype("u1")
    )
    uq_core.classify(uq_core.Inputs(image), {"CATEGORY": tmp_path / "c.tif"}, QUICK)
    areas, read = [], ResultScene.read
    monkeypatch.setattr(
        ResultScene, "read", lambda self, window: areas.append(window.area) or read(self, window)
    )
    found = class_profiles_of(tmp_path / "c.tif")
    assert sum(areas) < truth.size / 10
    for code, value in enumerate((40, 120, 220), 1):
        assert found[code].share == pytest.approx(np.mean(truth == value), rel=0.02)
        np.testing.assert_allclose(found[code].quartiles[1], value, atol=1.5)
        assert {truth[row, column] for column, row in found[code].places} == {value}
