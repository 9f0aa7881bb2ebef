"""Change between two dates, on scenes whose truth is known."""

from __future__ import annotations

import numpy as np
import pytest
from scipy import linalg, ndimage
from support import files, samples

import uq_core
from uq_core import Inputs, PixelUQError
from uq_core.stats.features import change as features

SIDE = 96
STREAM = np.random.default_rng(0)
GROUND = 1000 + 2000 * ndimage.gaussian_filter(STREAM.normal(size=(4, SIDE, SIDE)), (0, 3, 3))
#: 1 is stable; 2 and 3 change in opposite directions.
TRUTH = np.ones((SIDE, SIDE), int)
TRUTH[10:30, 10:35], TRUTH[60:75, 50:80] = 2, 3
SHIFT = np.array([500, 300, -200, -600])[:, None, None] * np.array([0, 0, 1, -1])[TRUTH]


def noisy(values, deviation=25, seed=1):
    return np.float32(values + np.random.default_rng(seed).normal(0, deviation, values.shape))


BEFORE, AFTER = noisy(GROUND), noisy(GROUND + SHIFT, seed=2)


def changed(folder, before, after):
    paths = [files.write(folder / f"{n}.tif", one) for n, one in enumerate((before, after))]
    outcome = uq_core.change(*paths, {"CATEGORY": folder / "change.tif"}, replicates=10)
    return files.read(outcome["CATEGORY"]) == 2


def f1(found, truth):
    return 2 * np.sum(found & truth) / (found.sum() + truth.sum())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("change")
    dates = [files.write(folder / f"{n}.tif", one) for n, one in (("a", BEFORE), ("b", AFTER))]
    outputs = {name: folder / f"{name}.tif" for name in ("CATEGORY", "STD", "MAGNITUDE")}
    return dates, uq_core.change(*dates, {**outputs, "REPORT": folder / "report.html"})


def test_without_reweighting_the_differences_are_those_of_canonical_correlation(monkeypatch):
    monkeypatch.setattr(features, "_REWEIGHTINGS", 0)
    monkeypatch.setattr(features, "_RIDGE", 0)
    monkeypatch.setattr(features, "_LEAST_RIDGE", 0)
    pixels = np.random.default_rng(0).normal(size=(5, 5)) @ STREAM.normal(size=(5, 4000))
    pixels += np.random.default_rng(1).normal(size=pixels.shape)
    axes, _ = features.reweighted_mad(pixels, 2)
    centred = pixels - pixels.mean(axis=1, keepdims=True)
    expected = np.cos(linalg.subspace_angles(centred[:2].T, centred[2:].T))
    found = [np.corrcoef(-axis[:2] @ centred[:2], axis[2:] @ centred[2:])[0, 1] for axis in axes]
    assert sorted(found) == pytest.approx(sorted(expected), abs=0.001)


def test_change_is_found_whatever_the_gain_offset_order_or_sensor(run, tmp_path):
    found = files.read(run[1]["CATEGORY"]) == 2
    assert f1(found, TRUTH > 1) > 0.97
    gains = np.float32([0.001, 2, 30, 0.5])[:, None, None]
    assert np.mean(changed(tmp_path, gains * AFTER + 7, BEFORE) != found) < 0.001
    other_sensor = np.stack([AFTER[0] + AFTER[1], AFTER[2] - AFTER[0], AFTER[3]])
    assert f1(changed(tmp_path, BEFORE, other_sensor), TRUTH > 1) > 0.95


def speckled(power, seed, looks=4):
    return np.float32(power * np.random.default_rng(seed).gamma(looks, 1 / looks, power.shape))


POWER = 0.05 * np.exp((GROUND[:1] - 1000) / 300)
# From smooth on the left to rough on the right.
TEXTURED = GROUND + STREAM.normal(size=(SIDE, SIDE)) * np.geomspace(2, 200, SIDE)
MANY_BANDS = np.tensordot(STREAM.normal(size=(40, 4)) * [1, 0.3, 0.1, 0.03], GROUND, 1)
NO_CHANGE = {
    "less sharp": (noisy(TEXTURED, 5), noisy(ndimage.uniform_filter(TEXTURED, (1, 3, 3)), 5, 2)),
    "many bands": (noisy(MANY_BANDS, 2), noisy(1.2 * MANY_BANDS, 10, seed=2)),
    "the same": (BEFORE, BEFORE),
    "noise": (BEFORE, noisy(GROUND, seed=2)),
    "smooth noise": (BEFORE, ndimage.gaussian_filter(noisy(0 * GROUND, 200), (0, 1, 1)) + BEFORE),
    "one band": (BEFORE[0], noisy(GROUND, 60, seed=2)[0]),
    "speckle": (speckled(POWER, 1, 1), speckled(POWER, 2, 1)),
    "amplitude": (speckled(POWER, 1) ** 0.5, speckled(POWER, 2) ** 0.5),
}


@pytest.mark.parametrize("kind", NO_CHANGE)
def test_noise_is_no_change(tmp_path, kind):
    assert changed(tmp_path, *NO_CHANGE[kind]).mean() < 0.005


@pytest.mark.parametrize("unit", [np.sqrt, np.log10, np.abs])
def test_a_flood_shows_through_speckle_in_any_unit(tmp_path, unit):
    flooded = np.where(TRUTH > 1, POWER / 8, POWER)
    assert (
        f1(changed(tmp_path, unit(speckled(POWER, 1)), unit(speckled(flooded, 2))), TRUTH > 1)
        > 0.88
    )


def test_single_pixels_and_thin_lines_survive_in_optical_images(tmp_path):
    truth = np.zeros((SIDE, SIDE), bool)
    truth[5::20, 5::20] = truth[50, 20:70] = True
    after = noisy(GROUND + 500 * truth * np.array([1, 1, -1, 1])[:, None, None], seed=2)
    assert f1(changed(tmp_path, BEFORE, after), truth) > 0.95


def test_what_either_date_lacks_is_nodata_and_no_change_around_it(tmp_path):
    before, after = BEFORE.copy(), noisy(GROUND, seed=2)
    clouds = np.zeros((2, SIDE, SIDE), np.uint16)
    clouds[0, :20, :20], clouds[1, 40:60, 40:60] = 9, 8
    before[:, clouds[0] > 0] = after[:, clouds[1] > 0] = 9000
    after[:, :, -10:] = 0  # an undeclared collar
    masks = [files.write(tmp_path / f"mask{n}.tif", one) for n, one in enumerate(clouds)]
    outcome = uq_core.change(
        Inputs(files.write(tmp_path / "a.tif", before), mask_raster=masks[0], mask_values="9"),
        Inputs(
            files.write(tmp_path / "b.tif", np.uint16(after)), mask_raster=masks[1], mask_bits="3"
        ),
        {"CATEGORY": tmp_path / "change.tif"},
        replicates=10,
    )
    lacking = clouds.any(axis=0) | (after[0] == 0)
    np.testing.assert_array_equal(files.read(outcome["CATEGORY"]), np.where(lacking, 0, 1))


def test_dates_of_different_places_are_refused(run, tmp_path):
    far = files.write(tmp_path / "far.tif", AFTER, transform=(0, 10, 0, 0, 0, -10))
    with pytest.raises(PixelUQError, match="does not overlap"):
        uq_core.change(run[0][0], far, {"CATEGORY": tmp_path / "change.tif"})


def test_labels_of_any_classes_are_learnt(run, tmp_path):
    rows, columns = np.random.default_rng(0).integers(SIDE, size=(2, 300))
    names = np.array(["", "stable", "cleared", "regrown"])[TRUTH]
    training = samples.points(rows, columns, names[rows, columns].tolist())
    outputs = {name: tmp_path / f"{name}.tif" for name in ("CATEGORY", "MAGNITUDE")}
    outcome = uq_core.change(*run[0], outputs, training=training)
    mapped = np.array(["", *outcome.model.legend.names])[files.read(outcome["CATEGORY"])]
    assert min(f1(mapped == name, names == name) for name in np.unique(names)) > 0.93
    np.testing.assert_allclose(
        *(files.read(one["MAGNITUDE"]) for one in (outcome, run[1])), atol=0.01
    )


def test_the_inspector_apply_naming_and_the_report_follow(run, tmp_path):
    (before, after), outcome = run
    magnitudes = files.read(outcome["MAGNITUDE"])
    for column, row in ((0, 0), (10, 10), (40, 40)):
        pixel = uq_core.inspect(outcome["STD"], column, row)
        assert pixel.measures["magnitude"] == pytest.approx(magnitudes[row, column], abs=0.001)

    again = {"MAGNITUDE": tmp_path / "again.tif"}
    applied = uq_core.apply(outcome["CATEGORY"], Inputs(before, after=after), again)
    np.testing.assert_array_equal(files.read(applied["MAGNITUDE"]), magnitudes)
    assert applied["NOVEL_SHARE"] < 0.01
    with pytest.raises(PixelUQError, match="second date as AFTER"):
        uq_core.apply(outcome["CATEGORY"], before, again)

    rows, columns = np.random.default_rng(0).integers(SIDE, size=(2, 300))
    reference = samples.points(rows, columns, np.minimum(TRUTH, 2)[rows, columns].tolist())
    named = uq_core.name_classes(outcome["STD"], {"CATEGORY": tmp_path / "n.tif"}, (), reference)
    assert f1(files.read(named["CATEGORY"]) == 2, TRUTH > 1) > 0.95

    with open(outcome["REPORT"], encoding="utf-8") as page:
        text = page.read()
    assert all(words in text for words in ("Before: ", "After: ", "Hectares", "No change"))
    assert text.count(" (before)</td>") == text.count(" (after)</td>") > 0


@pytest.mark.parametrize("reads_past_its_edge", [True, False], ids=["now", "an earlier release"])
def test_an_extent_is_a_piece_of_the_whole_map(reads_past_its_edge, run, tmp_path, monkeypatch):
    (before, after), outcome = run
    extent = files.WEST + 200, files.NORTH - 700, files.WEST + 600, files.NORTH - 200
    inputs, piece = Inputs(before, after=after, extent=extent), tmp_path / "piece.tif"
    entropy, named = tmp_path / "entropy.tif", tmp_path / "named.tif"
    with monkeypatch.context() as patch:
        if not reads_past_its_edge:
            patch.setattr(Inputs, "_reads_past_extent", False)
        uq_core.apply(outcome["CATEGORY"], inputs, {"MAGNITUDE": piece, "ENTROPY": entropy})
    found, whole = files.read(piece), files.read(outcome["MAGNITUDE"])[20:70, 20:60]
    assert np.allclose(found, whole, atol=0.001) == reads_past_its_edge
    column = int(np.abs(found - whole)[0].argmax())
    magnitude = uq_core.inspect(piece, column, 0).measures["magnitude"]
    assert magnitude == pytest.approx(found[0, column], abs=0.001)
    uq_core.name_classes(piece, {"ENTROPY": named}, "kept, cleared")
    np.testing.assert_allclose(files.read(named), files.read(entropy), atol=0.001)
