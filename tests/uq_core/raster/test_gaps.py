"""Pixels that lack some bands are bridged, and say so."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import Log, files

import uq_core
from harness.synthetic import write_season
from uq_core import Inputs, PixelUQError, Settings
from uq_core.analysis.series import bridged_values, lines_of
from uq_core.stats.features.gaps import Bridge, fit_bridge

QUICK = Settings(3, 4)
ROWS, COLUMNS = np.indices((48, 60))
TRUTH = 1 + (ROWS // 8 + COLUMNS // 10) % 3
DATES, EACH = 6, 2
RANDOM = np.random.default_rng(0)
CLEAR = np.moveaxis(RANDOM.normal(3000, 400, (4, DATES * EACH))[TRUTH], -1, 0)
CLEAR = np.rint(CLEAR + RANDOM.normal(0, 300, CLEAR.shape)).astype("f4")
CLOUDS = np.kron(RANDOM.random((DATES, 12, 15)) < 0.5, np.ones((4, 4))) > 0
CLOUDY = np.where(np.repeat(CLOUDS, EACH, axis=0), np.nan, CLEAR)
SEEN = np.isfinite(CLOUDY).mean(axis=0)
HALF_SIZE = (files.WEST, 20, 0, files.NORTH, 0, -20)


def mapped(job, folder, names=("CATEGORY", "ENTROPY", "OBSERVED")):
    outcome = job({name: folder / f"{name}.tif" for name in names})
    return outcome, {name: files.read(outcome[name]) for name in names}


def classified(inputs, folder, log=None):
    runtime = (log or Log()).runtime
    return mapped(lambda outputs: uq_core.classify(inputs, outputs, QUICK, runtime), folder)


def points(count=300):
    rows, columns = np.divmod(RANDOM.choice(TRUTH.size, count, replace=False), 60)
    return files.shapes(map(files.point, columns, rows), TRUTH[rows, columns].tolist())


def test_a_gap_gets_the_gaussian_conditional_mean():
    bridge = Bridge(RANDOM.normal(size=9), RANDOM.normal(size=(9, 3)), RANDOM.uniform(0.1, 1, 9))
    covariance = bridge.loadings @ bridge.loadings.T + np.diag(bridge.noise)
    bands = np.where(RANDOM.random((9, 50)) < 0.4, np.nan, RANDOM.normal(size=(9, 50)))
    filled = bands.copy()
    bridge.fill(filled, np.ones(50, bool))
    for given, found in zip(bands.T, filled.T):
        seen = np.isfinite(given)
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], (given - bridge.mean)[seen])
        np.testing.assert_allclose(found, bridge.mean + covariance[:, seen] @ weights, atol=1e-9)


def test_the_factors_are_learnt_with_no_complete_pixel():
    true = RANDOM.normal(size=(30, 3)) @ RANDOM.normal(size=(3, 800)) / 3**0.5
    gaps = RANDOM.random(true.shape) < 0.5
    bands = np.where(gaps, np.nan, true + RANDOM.normal(0, 0.1, true.shape))
    fit_bridge(bands).fill(bands, np.ones(800, bool))
    assert (bands - true)[gaps].std() < 0.15


def test_the_bridge_of_a_clear_scene_puts_no_pixel_between_two_covers():
    """Three covers on a bend, where the best straight line is wrong for each."""
    random = np.random.default_rng(0)
    true = np.array([[-1.2, 0, 1.2], [0.7, -1.4, 0.7]])[:, np.arange(900) % 3]
    bands = true + random.normal(0, 0.1, true.shape)
    bridge = fit_bridge(bands)
    bands[1] = np.nan
    bridge.fill(bands, np.ones(900, bool))
    assert np.abs(bands - true)[1].max() < 0.3


def test_arrays_are_bridged_as_files_are(tmp_path):
    image = CLOUDY.copy()
    image[0] = np.nan
    outcome, found = classified(files.write(tmp_path / "a.tif", image), tmp_path)
    arrays = uq_core.classify_arrays(image, None, QUICK, outputs=list(found))
    assert arrays["VALID_PIXELS"] == outcome["VALID_PIXELS"] == np.count_nonzero(SEEN)
    for name, values in found.items():
        np.testing.assert_allclose(arrays[name][SEEN > 0], values[SEEN > 0], atol=1e-3)


@pytest.mark.parametrize(("rows", "gaps", "lost"), [(2, 0, 2), (3, 0, 0), (3, 1, 3), (2, 2, 0)])
def test_arrays_follow_gaps(rows, gaps, lost):
    image = np.ma.masked_array(CLEAR, (rows > ROWS) & (np.arange(len(CLEAR)) == 3)[:, None, None])
    found = uq_core.classify_arrays(image, None, QUICK, gaps=gaps)
    assert found["VALID_PIXELS"] == TRUTH.size - 60 * lost


def test_a_cover_that_always_lacks_half_of_its_bands_keeps_its_category():
    truth = np.where((COLUMNS >= 30) & (ROWS < 15), 2, ROWS // 12 % 2)
    means = np.array([[10, 20, 30, 40], [30, 25, 10, 15], [50, 5, 40, 10]])
    image = np.moveaxis(means[truth], -1, 0) + np.random.default_rng(1).normal(100, 2, (4, 48, 60))
    image[2:, :, 30:] = np.nan
    found = uq_core.classify_arrays(image, settings=Settings(3, 12, 3000))["CATEGORY"]
    assert len(set(zip(truth.ravel(), found.ravel()))) == len(np.unique(found)) == 3


def test_a_cloudy_stack_is_mapped_wherever_it_was_seen(tmp_path):
    log, path = Log(), files.write(tmp_path / "a.tif", CLOUDY)
    outcome, found = classified(path, tmp_path, log)
    np.testing.assert_array_equal(found["CATEGORY"] > 0, SEEN > 0)
    np.testing.assert_allclose(found["OBSERVED"][SEEN > 0], SEEN[SEEN > 0], atol=1e-4)
    assert found["ENTROPY"][SEEN == 1 / DATES].mean() > 2 * found["ENTROPY"][SEEN > 0.6].mean()
    assert "are bridged in" in log.text
    row, column = np.argwhere(SEEN == 0.5)[0]
    pixel = uq_core.inspect(outcome["ENTROPY"], column, row)
    assert pixel.measures["entropy"] == pytest.approx(found["ENTROPY"][row, column], abs=1e-3)
    estimates = bridged_values(pixel.model, pixel.values)
    np.testing.assert_array_equal(np.isnan(estimates), np.isfinite(CLOUDY[:, row, column]))
    assert np.nanmax(abs(estimates - CLEAR[:, row, column])) < 1500


def test_the_reports_photo_of_a_cloudy_stack_shows_the_ground_under_the_clouds(tmp_path):
    def photo(name, bands):
        report = tmp_path / f"{name}.html"
        uq_core.classify(files.write(tmp_path / f"{name}.tif", bands), {"REPORT": report}, QUICK)
        png = re.search('base64,([^"]*)" alt="The image', report.read_text("utf-8"))[1]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA"))[SEEN > 0]

    clear, cloudy = photo("clear", CLEAR), photo("cloudy", CLOUDY)
    assert (cloudy[:, 3] == 255).all()
    assert np.corrcoef(clear[:, :3].ravel(), cloudy[:, :3].ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    ("rows", "gaps", "valid"), [(2, 0, 46), (3, 0, 48), (2, 2, 48), (9, 1, 39)]
)
def test_gaps_are_bridged_by_default_when_they_cost_over_5_percent(rows, gaps, valid, tmp_path):
    image = CLEAR.copy()
    image[3, :rows] = np.nan
    block, _ = files.read_scene(Inputs(files.write(tmp_path / "a.tif", image), gaps=gaps))
    assert block.count == valid * 60


def test_a_scene_without_gaps_gives_the_same_rasters(tmp_path):
    path = files.write(tmp_path / "a.tif", CLEAR)
    first, second = (classified(Inputs(path, gaps=gaps), tmp_path)[1] for gaps in (1, 2))
    for name, values in first.items():
        np.testing.assert_array_equal(values, second[name])


def test_date_masks_equal_nodata_and_a_wholly_cloudy_date_is_named(tmp_path):
    clouds, log = CLOUDS.copy(), Log()
    clouds[2] = True
    flagged = np.repeat(clouds, EACH, axis=0)
    names = [f"2023-0{date + 1}-15 B{band}" for date in range(DATES) for band in (4, 8)]
    nodata = files.write(tmp_path / "a.tif", np.where(flagged, np.nan, CLEAR), names=names)
    expected = classified(nodata, tmp_path)[1]
    image = files.write(tmp_path / "b.tif", np.where(flagged, 9000, CLEAR), names=names)
    flags = np.uint8(np.where(clouds, 8, 4))[:, ::2, ::2]
    masks = [files.write(tmp_path / f"q{n}.tif", flags[n : n + 3], HALF_SIZE) for n in (0, 3)]
    for rule in ({"mask_values": "3,8-10"}, {"mask_bits": "3"}):
        outcome, found = classified(Inputs(image, date_masks=masks, **rule), tmp_path, log)
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values)
    assert "“2023-03-15 B4”, “2023-03-15 B8” are empty or cloudy" in log.warnings[0]
    pixel = uq_core.inspect(outcome["ENTROPY"], 30, 20)
    np.testing.assert_array_equal(np.isnan(pixel.values), flagged[:, 20, 30])
    lines = lines_of(pixel.model.sources)
    assert [(one.name, one.ticks[-1]) for one in lines] == [(f"B{n}", "2023-06-15") for n in (4, 8)]
    with pytest.raises(PixelUQError, match="12 bands do not divide evenly among the 9"):
        files.read_scene(Inputs(image, date_masks=[*masks, masks[0]], mask_values="8"))


def gaps_with(image, masks, **more):
    block, _ = files.read_scene(Inputs(image, date_masks=masks, mask_values="1", gaps=2, **more))
    return np.isnan(block.image(block.values, np.nan))


def test_dates_in_names_pair_bands_with_their_masks_in_any_order(tmp_path):
    names = [f"2023-0{date + 1}-15 B{band}" for band in (4, 8) for date in range(DATES)]
    image = files.write(tmp_path / "a.tif", CLEAR, names=names)
    masks = [
        files.write(tmp_path / f"T33_20230{date + 1}15T100031_SCL.tif", np.uint8(CLOUDS[date]))
        for date in range(DATES)
    ]
    np.testing.assert_array_equal(gaps_with(image, masks[::-1]), [*CLOUDS, *CLOUDS])
    np.testing.assert_array_equal(gaps_with(image, masks, bands=[2, 3, 8]), CLOUDS[[1, 2, 1]])
    with pytest.raises(PixelUQError, match="no quality band for 2023-05-15, 2023-06-15"):
        gaps_with(image, masks[:4])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["T33_20230715T100031_B04", "T33_20230315T100029_B08"], "T33 2023-03-15 to 2023-07-15"),
        (["S2A_L2A_2023.03.15", "S2B_L2A_2023.07.15"], "L2A 2023-03-15 to 2023-07-15"),
        (["20230315", "20230715"], "2023-03-15 to 2023-07-15"),
        (["T33_20230315_B04", "T33_20230315_B08"], "T33_20230315_B04.tif"),
    ],
)
def test_a_season_of_files_is_named_after_its_dates(names, expected, tmp_path):
    first, second = (files.write(tmp_path / f"{one}.tif", band) for one, band in zip(names, CLEAR))
    outcome, _ = classified(Inputs(first, [second]), tmp_path)
    assert outcome.model.sources[0].name == expected
    assert uq_core.inspect(outcome["CATEGORY"], 0, 0).values == tuple(CLEAR[:2, 0, 0])


def test_chosen_bands_keep_the_masks_of_their_dates(tmp_path):
    image = files.write(tmp_path / "a.tif", CLEAR)
    masks = [files.write(tmp_path / "q.tif", np.uint8(CLOUDS))]
    for bands in ([3, 4, 5, 6], [1, 3, 5, 7, 9, 11]):
        dates = (np.array(bands) - 1) // EACH
        np.testing.assert_array_equal(gaps_with(image, masks, bands=bands), CLOUDS[dates])
    with pytest.raises(PixelUQError, match="for all of “a.tif”, or for BANDS alone"):
        gaps_with(image, masks, bands=[1, 2, 3, 4, 5, 6])


def test_the_client_is_told_of_gaps_and_of_cloudy_dates(tmp_path):
    stack = np.concatenate([CLOUDY, np.full_like(CLOUDY[:EACH], np.nan)])
    report = tmp_path / "a.html"
    uq_core.classify(files.write(tmp_path / "a.tif", stack), {"REPORT": report}, QUICK)
    left_out = report.read_text(encoding="utf-8").partition("What was left out")[2]
    assert "Gaps in “a.tif”" in left_out and "wholly cloudy: 2 of 14 bands" in left_out


def test_a_band_file_on_another_grid_keeps_its_gaps_to_itself(tmp_path):
    coarse = files.write(tmp_path / "b.tif", CLOUDY[:, ::2, ::2], HALF_SIZE)
    block, _ = files.read_scene(Inputs(files.write(tmp_path / "a.tif", CLEAR[0]), coarse))
    np.testing.assert_array_equal(np.isnan(block.image(block.values, 0)[1:]), np.isnan(CLOUDY))


def test_a_model_of_a_clear_stack_stays_calibrated_on_a_cloudy_one(tmp_path):
    clear, cloudy = files.write(tmp_path / "a.tif", CLEAR), files.write(tmp_path / "b.tif", CLOUDY)
    model = uq_core.supervised_classify(clear, points(), {}, uq_core.Learning(neighbours=0)).model
    outcome, found = mapped(
        lambda outputs: uq_core.apply(model, cloudy, outputs), tmp_path, ("CATEGORY", "DIAGNOSTICS")
    )
    assert outcome["NOVEL_SHARE"] < 0.005
    for part in ((SEEN > 0) & (SEEN < 0.4), SEEN >= 0.4):
        right = (found["CATEGORY"] == TRUTH)[part].mean()
        assert found["DIAGNOSTICS"][0][part].mean() == pytest.approx(right, abs=0.05)
    log, strict = Log(), replace(model.sources[0], gaps=1)
    left = uq_core.apply(replace(model, sources=(strict,)), cloudy, {}, log.runtime)
    assert left["VALID_PIXELS"] == np.count_nonzero(SEEN == 1)
    assert f"Pixels used: {left['VALID_PIXELS']} of 2,880" in log.text
    assert "Have GAPS bridge them" in log.warnings[0]


def test_labels_from_clear_ground_also_teach_under_the_clouds(tmp_path):
    """The first date tells the classes apart at once, and the others only faintly."""
    random = np.random.default_rng(1)
    image = random.normal(3000, 100, (4, *TRUTH.shape)) + 150 * (TRUTH == 2)
    image[0] += 2000 * TRUTH
    image[1] += 300 * (TRUTH == 3)
    image[0, 24:] = np.nan
    rows, columns = np.divmod(random.choice(24 * 60, 200, replace=False), 60)
    labels = files.shapes(map(files.point, columns, rows), TRUTH[rows, columns].tolist())
    path, learning = files.write(tmp_path / "a.tif", image), uq_core.Learning(neighbours=0)
    found = mapped(
        lambda outputs: uq_core.supervised_classify(path, labels, outputs, learning),
        tmp_path,
        ("CATEGORY",),
    )[1]
    centres = 3000 + np.array([[0, 0, 0], [150, 150, 150], [300, 0, 0]])[..., None, None]
    best = 1 + np.square(image[1:, 24:] - centres).sum(axis=1).argmin(axis=0)  # Bayes' rule
    assert (found["CATEGORY"] == TRUTH)[24:].mean() > (best == TRUTH[24:]).mean() - 0.06


@pytest.mark.parametrize("value", [0, -9999, 65535])
def test_applied_to_a_date_that_is_all_undeclared_fill_it_is_a_gap(value, tmp_path):
    model = classified(files.write(tmp_path / "a.tif", CLEAR), tmp_path)[0].model

    def applied(fill, gaps):
        image = CLEAR.copy()
        image[2:4] = fill
        inputs = Inputs(files.write(tmp_path / "b.tif", image), gaps=gaps)
        return mapped(lambda outputs: uq_core.apply(model, inputs, outputs), tmp_path)[1]

    found = applied(value, 2)
    np.testing.assert_allclose(found["OBSERVED"], 1 - 1 / DATES, atol=1e-4)
    for name, values in applied(np.nan, 2).items():
        np.testing.assert_array_equal(found[name], values)
    with pytest.raises(PixelUQError, match="GAPS can bridge a cloudy date"):
        applied(value, 0)


@pytest.mark.parametrize("rows", [20, 0.5])
def test_applied_to_a_tile_without_trees_their_height_of_0_is_data(rows, tmp_path):
    image = CLEAR.copy()
    image[-1] *= (rows > ROWS + COLUMNS / 60) / 200
    model = classified(files.write(tmp_path / "a.tif", image), tmp_path)[0].model
    image[-1] = 0
    outcome = uq_core.apply(model, files.write(tmp_path / "b.tif", image), {})
    assert outcome["VALID_PIXELS"] == TRUTH.size


def test_a_quantity_is_less_sure_where_less_was_seen(tmp_path):
    target = files.write(tmp_path / "t.tif", CLEAR.mean(axis=0))
    learning = uq_core.Learning(sample_size=400)
    clear, cloudy = files.write(tmp_path / "a.tif", CLEAR), files.write(tmp_path / "b.tif", CLOUDY)
    model = uq_core.regress(clear, target, {}, learning, context=0).model
    found = mapped(
        lambda outputs: uq_core.apply(model, cloudy, outputs), tmp_path, ("MEAN", "STD")
    )[1]
    errors = abs(found["MEAN"] - CLEAR.mean(axis=0)) / found["STD"]
    assert 0.8 < np.mean(errors[(SEEN > 0) & (SEEN < 0.6)] < 1.96) < 0.999


def test_a_pixels_estimates_do_not_depend_on_the_pixels_beside_it(tmp_path):
    """Or a result would take its own source, read in other windows, for a changed one."""
    season, _ = write_season(tmp_path)
    outcome = uq_core.classify(season, {"STD": tmp_path / "std.tif"}, Settings(3, 4, 500))
    values = files.read(season).reshape(len(outcome.model.band_names), -1)[:, ::7]
    [scaling] = outcome.model.predictor.scalings
    apart = np.hstack([scaling.standardise(one) for one in np.array_split(values, 900, axis=1)])
    np.testing.assert_allclose(apart, scaling.standardise(values), rtol=0, atol=1e-9)


@pytest.mark.parametrize("in_fields", [True, False], ids=["fields", "scattered"])
def test_the_pixels_around_a_few_labels_teach_where_they_share_their_class(in_fields, tmp_path):
    random = np.random.default_rng(2)
    truth = (ROWS // 16 + COLUMNS // 20) % 6 if in_fields else random.integers(6, size=ROWS.shape)
    image = np.moveaxis(random.normal(3000, 200, (6, len(CLEAR)))[truth], -1, 0)
    image += random.normal(0, 300 if in_fields else 100, image.shape)
    path = files.write(tmp_path / "a.tif", np.where(np.isnan(CLOUDY), np.nan, image))
    rows, columns = np.divmod(random.choice(truth.size, 90, replace=False), 60)
    labels = files.shapes(map(files.point, columns, rows), (1 + truth[rows, columns]).tolist())
    log = Log()
    uq_core.supervised_classify(path, labels, {}, uq_core.Learning(), log.runtime)
    assert any("and those around them" in stage for stage in log.stages)
    assert ("The pixels around the labels teach too" in log.text) == in_fields
