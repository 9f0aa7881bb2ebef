"""Other tools' probabilities, as they store them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import entropy as shannon
from support import files

import uq_core
from uq_core import PixelUQError, import_probabilities

LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL", "PROBABILITIES", "DIAGNOSTICS")


def draws(count=1, classes=4):
    return np.moveaxis(np.random.default_rng(0).dirichlet([0.3] * classes, (count, 30, 40)), -1, 1)


def imported(path, folder, **options):
    outcome = import_probabilities(
        path, {name: folder / f"{name}.tif" for name in LAYERS}, **options
    )
    return outcome, {name: files.read(outcome[name]) for name in LAYERS if name in outcome}


@pytest.mark.parametrize(
    ("scale", "dtype", "fill", "nodata"),
    [
        (1, "f4", -1, -1),
        (1, "f4", -9999, None),
        (10_000, "u2", 65535, 65533),
        (1000, "u2", 0, 0),
        (1000, "u2", 0, None),
        (100, "u1", 255, None),
        (255, "u1", 0, None),
        (255, "u1", 255, None),
    ],
)
def test_any_scale_and_fill_gives_the_same_map(scale, dtype, fill, nodata, tmp_path):
    [true] = draws()
    stored = (true * scale if scale == 1 else np.rint(true * scale)).astype(dtype)
    stored[:, :4] = fill
    _, found = imported(files.write(tmp_path / "p.tif", stored, nodata=nodata), tmp_path)
    assert set(found) == {"CATEGORY", "ENTROPY", "PROBABILITIES", "DIAGNOSTICS"}
    assert not found["CATEGORY"][:4].any()
    np.testing.assert_array_equal(found["CATEGORY"][4:], 1 + stored.argmax(axis=0)[4:])
    np.testing.assert_allclose(
        found["PROBABILITIES"][:, 4:], true[:, 4:], atol=1e-4 if scale == 1 else 2 / scale
    )


def test_several_rasters_are_an_ensemble_whose_bands_are_matched_by_name(tmp_path):
    true, names = draws(3), np.array(["water", "forest", "crop", "=town"])
    orders = ([0, 1, 2, 3], [3, 2, 1, 0], [1, 0, 2, 3])
    first, *more = (
        files.write(
            tmp_path / f"{index}.tif", np.float32(one[order] * scale), names=names[order].tolist()
        )
        for index, (one, order, scale) in enumerate(zip(true, orders, (1, 100, 1)))
    )
    outcome, found = imported(first, tmp_path, more_draws=more)
    mean = true.mean(axis=0)
    assert outcome.model.legend.names == tuple(names)
    np.testing.assert_allclose(found["ENTROPY"], shannon(mean), atol=1e-4)
    np.testing.assert_allclose(
        found["STD"],
        np.take_along_axis(true.std(axis=0), mean.argmax(axis=0)[None], 0)[0],
        atol=1e-4,
    )
    np.testing.assert_allclose(
        uq_core.inspect(outcome["STD"], 7, 9).draws, true[:, :, 9, 7].T, atol=1e-5
    )


def test_it_works_with_the_other_tools(tmp_path):
    [true] = draws()
    path = files.write(tmp_path / "p.tif", np.float32(true))
    outcome, _ = imported(path, tmp_path, names="land, land, water, ice")
    assert outcome.model.legend.names == ("land", "water", "ice")
    assert "imported probability of" in uq_core.inspect(outcome["CATEGORY"], 3, 3).verdict()
    kept = uq_core.trusted_map(outcome["CATEGORY"], {"OUTPUT": tmp_path / "t.tif"})["TRUSTED_SHARE"]
    assert kept == pytest.approx(np.mean(np.max([true[0] + true[1], *true[2:]], axis=0) >= 0.9))
    uq_core.overlay(outcome["CATEGORY"], outcome["ENTROPY"], {"OUTPUT": tmp_path / "o.tif"})
    for strategy in (0, 1):
        assert len(uq_core.review_points(outcome["CATEGORY"], 15, strategy)["OUTPUT"].rows) == 15
    report = import_probabilities(path, {"REPORT": tmp_path / "r.html"}, neighbours=2)["REPORT"]
    assert "Class 4" in Path(report).read_text("utf-8")


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (100 * draws()[0].max(axis=0), "has one band"),
        (draws()[0, :2], "holds no probabilities"),
        (np.log(draws()[0] + 1e-9), "holds no probabilities"),
        (np.zeros((3, 9, 9)), "no valid pixel"),
    ],
    ids=["confidence alone", "a class is missing", "logarithms", "blank"],
)
def test_anything_else_is_refused(image, message, tmp_path):
    with pytest.raises(PixelUQError, match=message):
        imported(files.write(tmp_path / "p.tif", np.float32(image)), tmp_path)


@pytest.mark.parametrize(("name", "valid"), [("sits_probs", 2500), ("enmapbox_fractions", 71_158)])
def test_the_public_files(name, valid, data, tmp_path):
    path = data / f"probabilities/{name}.tif"
    outcome, found = imported(path, tmp_path)
    mapped = found["CATEGORY"] > 0
    assert outcome["VALID_PIXELS"] == mapped.sum() == valid
    assert np.mean(found["CATEGORY"][mapped] == 1 + files.read(path).argmax(axis=0)[mapped]) > 0.999


@pytest.mark.parametrize("varying", [(1, 1), (0.8, 1), (1, 1.9)], ids=["plain", "median", "smooth"])
@pytest.mark.parametrize("extra", ["none", "named label", "label first"])
def test_sums_may_vary_and_a_label_band_is_no_class(extra, varying, tmp_path):
    [true] = draws()
    stored = np.minimum(1, true * np.random.default_rng(1).uniform(*varying, true.shape[1:]))
    label = stored.argmax(axis=0)
    bands = {"none": stored, "named label": [*stored, label], "label first": [label + 1, *stored]}
    names = [*"abcd", "label"] if extra == "named label" else []
    path = files.write(tmp_path / "p.tif", np.float32(bands[extra]), names=names)
    found = imported(path, tmp_path)[1]["PROBABILITIES"]
    np.testing.assert_allclose(found, stored / stored.sum(axis=0), atol=1e-4)


@pytest.mark.parametrize(("scale", "dtype"), [(1, "f4"), (100, "u1"), (10_000, "u2")])
def test_one_band_is_a_class_against_the_rest(scale, dtype, tmp_path):
    crop = draws(classes=2)[0, 0]
    stored = (crop if scale == 1 else np.rint(scale * crop)).astype(dtype)
    outcome, found = imported(files.write(tmp_path / "p.tif", stored), tmp_path, names="crop")
    assert outcome.model.legend.names == ("crop", "not crop")
    np.testing.assert_allclose(found["PROBABILITIES"], [crop, 1 - crop], atol=0.0051)
    assert uq_core.inspect(outcome["CATEGORY"], 3, 3).draws.shape[0] == 2


def test_bands_chooses_among_others_and_an_image_is_refused(tmp_path):
    [true] = draws()
    image = np.random.default_rng(0).uniform(60, 120, true.shape[1:]) + 9 * true[:3]
    with pytest.raises(PixelUQError, match="choose those with BANDS"):
        imported(files.write(tmp_path / "i.tif", np.uint8(image)), tmp_path)
    path = files.write(tmp_path / "p.tif", np.float32([*image, *true]))
    found = imported(path, tmp_path, bands=[4, 5, 6, 7])[1]["PROBABILITIES"]
    np.testing.assert_allclose(found, true, atol=1e-4)


def test_a_single_trees_zeros_and_ones_keep_every_band(tmp_path):
    classes = np.digitize(np.indices((20, 100))[1], [45, 50])
    path = files.write(tmp_path / "p.tif", np.eye(3, dtype="f4")[:, classes])
    outcome = import_probabilities(path, {"CATEGORY": tmp_path / "c.tif"})
    np.testing.assert_array_equal(files.read(outcome["CATEGORY"]), classes + 1)
