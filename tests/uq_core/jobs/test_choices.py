"""Choosing a number of categories, and weighing sources."""

import numpy as np
import pytest
from osgeo import gdal
from sklearn.mixture import GaussianMixture
from support import blobs, files

import uq_core
from uq_core import Inputs, Settings


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_true_number_of_categories_is_recovered(count, tmp_path):
    angles = 2 * np.pi * np.arange(count) / count
    means = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + 0.6 * count)
    pixels, _ = blobs(np.random.default_rng(count), means, 2500)
    image = files.write(tmp_path / "a.tif", pixels.reshape(2, 50, 50))
    outcome = uq_core.choose_categories(
        image, {"REPORT": tmp_path / "r.html"}, 7, Settings(replicates=10)
    )
    assert (outcome["RECOMMENDED"], outcome["CLARITY"]) == (count, "clear")
    standard = (pixels.T - pixels.mean(axis=1)) / pixels.std(axis=1)
    reference = GaussianMixture(count, reg_covar=1e-4, tol=1e-6, n_init=3, random_state=0).fit(
        standard
    )
    assert outcome["TABLE"].records()[count - 2]["bic"] == pytest.approx(
        reference.bic(standard), abs=1
    )
    assert f"<b>{count}</b> categories" in (tmp_path / "r.html").read_text("utf-8")


def test_a_real_scene_gets_a_usable_number_and_no_false_clarity(data):
    outcome = uq_core.choose_categories(
        data / "pairs/suburb/optical.tif", None, 8, Settings(replicates=10)
    )
    assert 3 <= outcome["RECOMMENDED"] <= 7
    assert outcome["CLARITY"] != "clear"


def test_without_a_reference_there_is_change_but_no_rank(town, tmp_path):
    outcome = uq_core.rank_sources(
        town.inputs, {"REPORT": tmp_path / "r.html"}, settings=Settings(3, 40)
    )
    [row] = outcome["TABLE"].records()
    assert row["confident"] == pytest.approx(town.outcome["CONFIDENT_SHARE"])
    assert row["mean_kl"] == pytest.approx(town.outcome["MEAN_KL"], abs=1e-4)
    assert row["shuffled_confident"] < row["confident"]
    assert not {"rank", "gain"} & row.keys()
    assert "change, not worth" in (tmp_path / "r.html").read_text("utf-8")


def test_real_lidar_beats_shuffled_lidar_and_noise(data, tmp_path):
    lidar, random = data / "pairs/suburb/lidar_height.tif", np.random.default_rng(0)
    grid = {"transform": gdal.Open(str(lidar)).GetGeoTransform(), "epsg": 2154}
    noise = files.write(tmp_path / "noise.tif", random.normal(size=(100, 100)), **grid)
    shuffled = files.write(
        tmp_path / "shuffled.tif",
        random.permutation(files.read(lidar).ravel()).reshape(100, 100),
        **grid,
    )
    inputs = Inputs(data / "pairs/suburb/optical.tif", added=[noise, lidar, shuffled])
    reference = data / "pairs/suburb_raw/lidar_class_50cm.tif"
    best, *others = uq_core.rank_sources(
        inputs, {"REPORT": tmp_path / "r.html"}, reference, Settings(replicates=20)
    )["TABLE"].records()
    assert (best["rank"], best["source"]) == (1, "lidar_height.tif")
    assert best["gain_low"] > max(0, best["shuffled_gain"], *(row["gain"] for row in others))
