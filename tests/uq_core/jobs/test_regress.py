"""A skewed quantity that is often exactly 0, from plots to a total with an interval."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter
from support import Log, files, samples

import uq_core
from uq_core import Learning, PixelUQError
from uq_core.report.figures.pixel import plot_pixel
from uq_core.stats.assessment.estimates import Design, domain_total
from uq_core.stats.assessment.groups import clustered

SIDE = 90
NAMES = "MEAN", "STD", "LOW", "HIGH", "ABOVE"


def plots(truth, count, seed=0):
    chosen = np.random.default_rng(seed).choice(truth.size, count, replace=False)
    rows, columns = np.divmod(chosen, truth.shape[1])
    return samples.points(rows, columns, truth[rows, columns].tolist())


@pytest.fixture(scope="module")
def woods(tmp_path_factory):
    """Two thirds are bare. The bands are noisy, so a pixel's surroundings say more than it does."""
    folder, rng = tmp_path_factory.mktemp("woods"), np.random.default_rng(0)
    vigour = gaussian_filter(rng.normal(size=(SIDE, SIDE)), 3)
    vigour /= vigour.std()
    height = 12 * np.maximum(vigour - 0.4, 0) * rng.lognormal(0, 0.3, vigour.shape)
    image = files.write(folder / "image.tif", vigour + rng.normal(0, 0.7, (2, SIDE, SIDE)))
    paths, log = {name: folder / f"{name}.tif" for name in NAMES}, Log()
    outputs = {**paths, "REPORT": folder / "report.html"}
    outcome = uq_core.regress(
        image, plots(height, 600), outputs, runtime=log.runtime, unit="m", above_value=5
    )
    maps = {name.lower(): files.read(path) for name, path in paths.items()}
    return SimpleNamespace(
        height=height, image=image, paths=outputs, outcome=outcome, log=log.text, **maps
    )


def test_no_bound_is_impossible_and_the_interval_holds_the_trees(woods):
    assert min(woods.mean.min(), woods.low.min()) >= 0
    assert (woods.low <= woods.high).all()
    inside = (woods.low <= woods.height) & (woods.height <= woods.high)
    assert inside[woods.low > 0].mean() == pytest.approx(0.9, abs=0.04)
    assert (woods.high == 0).mean() > 0.3


def test_above_is_a_calibrated_probability(woods):
    bins = np.minimum(woods.above * 10, 9).astype(int).ravel()
    errors = np.bincount(bins, (woods.above - (woods.height > 5)).ravel())
    assert np.abs(errors).sum() / bins.size < 0.04


def test_the_surroundings_are_used_only_where_they_help(woods, tmp_path):
    assert "the surroundings are used" in woods.log
    assert ("CONTEXT", "Chosen from the labels") in woods.outcome.model.settings
    error = np.sqrt(np.square(woods.mean - woods.height).mean())
    assert woods.outcome["HELD_OUT_RMSE"] == pytest.approx(error, rel=0.2)
    alone = uq_core.regress(woods.image, plots(woods.height, 600), {}, context=0)
    assert alone["HELD_OUT_RMSE"] > 1.2 * woods.outcome["HELD_OUT_RMSE"]
    noisy = files.read(woods.image)[0] + np.random.default_rng(1).normal(0, 0.3, (SIDE, SIDE))
    model = uq_core.regress(woods.image, plots(noisy, 300), {"MEAN": tmp_path / "m.tif"}).model
    assert not model.predictor.steps
    assert files.read(tmp_path / "m.tif").min() < -1


def test_apply_repeats_the_maps_and_answers_other_questions(woods, tmp_path):
    paths = {name: tmp_path / f"{name}.tif" for name in ("HIGH", "ABOVE")}
    uq_core.apply(woods.paths["MEAN"], woods.image, paths)
    np.testing.assert_allclose(files.read(paths["HIGH"]), woods.high, atol=0.01)
    np.testing.assert_allclose(files.read(paths["ABOVE"]), woods.above, atol=1e-4)
    outcome = uq_core.apply(woods.paths["MEAN"], woods.image, paths, interval=0.5, above_value=0)
    high, above = map(files.read, paths.values())
    assert (high[woods.high > 0] < woods.high[woods.high > 0]).all()
    np.testing.assert_array_equal(
        (high > 0)[abs(above - 0.25) > 1e-3], above[abs(above - 0.25) > 1e-3] > 0.25
    )
    assert "(50%)" in outcome.layers["HIGH"].title


def test_the_legends_span_the_predictions_in_their_unit(woods):
    low, high = woods.outcome.model.subject.span("mean")
    assert 0.9 < ((low <= woods.mean) & (woods.mean <= high)).mean() < 1
    assert high < woods.height.max() / 2
    assert woods.outcome.layers["LOW"].qml == woods.outcome.layers["HIGH"].qml
    assert (low, high) == (0, round(high)) == woods.outcome.model.subject.span("high")
    assert ' m"' in woods.outcome.layers["STD"].qml
    assert "Probability of more than 5 m" in woods.paths["REPORT"].read_text(encoding="utf-8")


def test_the_report_has_the_settings_that_repeat_the_run(woods):
    page = woods.paths["REPORT"].read_text(encoding="utf-8")
    for name, value in (("UNIT", "m"), ("INTERVAL", "0.9"), ("ABOVE_VALUE", "5")):
        assert f"<td>{name}</td><td>{value}" in page


def test_a_doubtful_pixel_shows_its_spike_and_is_not_called_steady(woods):
    from matplotlib.figure import Figure

    [row, column], *_ = np.argwhere((woods.std > woods.mean) & (woods.mean > 0.8))
    pixel, figure = uq_core.inspect(woods.paths["MEAN"], int(column), int(row)), Figure()
    assert pixel.measures["high"] == pytest.approx(woods.high[row, column], rel=1e-3)
    assert not pixel.verdict().startswith("Steady")
    plot_pixel(figure, pixel)
    assert any("% at 0" in text.get_text() for text in figure.axes[0].texts)
    row, column = np.unravel_index(uniform_filter(woods.high, 5).argmin(), woods.high.shape)
    assert uq_core.inspect(woods.paths["MEAN"], int(column), int(row)).verdict()[:6] == "Steady"


def test_a_few_wild_labels_are_left_out_and_named(woods, tmp_path):
    spoilt, log = woods.height.copy(), Log()
    spoilt.flat[np.random.default_rng(0).choice(spoilt.size, 600, replace=False)[:3]] = 400
    uq_core.regress(
        woods.image, plots(spoilt, 600), {"STD": tmp_path / "s.tif"}, runtime=log.runtime
    )
    assert "left out as wild: 3. Their values (400)" in log.text
    assert files.read(tmp_path / "s.tif").mean() == pytest.approx(woods.std.mean(), rel=0.2)


def test_the_gaussian_process_keeps_within_the_bounds_without_lifting_bare_ground(woods, tmp_path):
    pytest.importorskip("sklearn")
    paths = {name: tmp_path / f"{name}.tif" for name in ("MEAN", "LOW")}
    uq_core.regress(woods.image, plots(woods.height, 150), paths, Learning(3), context=1)
    assert files.read(paths["LOW"]).min() == 0
    # Censoring a Gaussian around 0 would lift it by 0.4 of the error.
    assert np.median(files.read(paths["MEAN"])[woods.height == 0]) < 0.1


def test_what_cannot_be_learnt_is_refused(woods, tmp_path):
    stands = files.shapes([files.box(9 * one, 0, 8, 8) for one in range(9)], list(range(9)))
    for training, outputs, message in (
        (stands, {}, "only 9 measured plots"),
        (plots(np.full((SIDE, SIDE), 7.0), 50), {}, "is 7 at every labelled pixel"),
        (stands, {"ABOVE": tmp_path / "a.tif"}, "ABOVE needs ABOVE_VALUE"),
    ):
        with pytest.raises(PixelUQError, match=message):
            uq_core.regress(woods.image, training, outputs)


def test_soundings_along_tracks_are_held_out_in_clusters_and_random_plots_alone():
    rng, each = np.random.default_rng(0), np.arange(600)
    mapped, scattered = rng.uniform(0, 300, (2, 600, 2))
    tracks = np.stack([each // 2, 100 + 100 * (each % 2)], axis=1)
    assert 20 <= len(np.unique(clustered(each, tracks, mapped, 54))) < 40
    assert len(np.unique(clustered(each, scattered, mapped, 54))) == 600


def test_review_points_and_assess_give_the_total_of_the_map_and_of_its_zones(woods, tmp_path):
    halves = files.shapes([files.box(0, 0, 40, SIDE), files.box(40, 0, 50, SIDE)], ["west", "east"])
    drawn = uq_core.review_points(woods.paths["MEAN"], 200, 2)["OUTPUT"]
    sample, report = samples.labelled(drawn, woods.height), tmp_path / "a.html"
    outcome = uq_core.assess(woods.paths["MEAN"], sample, {"REPORT": report}, zones=halves)
    whole, *zones = outcome["TABLE"].records()
    rows, columns = samples.pixels_of(drawn)
    errors, weights = (woods.mean - woods.height)[rows, columns], samples.column(drawn, "weight_ha")
    assert outcome["BIAS"] == pytest.approx(np.average(errors, weights=weights), abs=1e-5)
    assert outcome["RMSE"] ** 2 == pytest.approx(np.average(errors**2, weights=weights), rel=1e-4)
    assert whole["estimated_mean"] == pytest.approx(woods.mean.mean() - outcome["BIAS"], rel=1e-4)
    assert whole["total"] == pytest.approx(whole["estimated_mean"] * whole["area_ha"])
    # Any one sample's interval may miss; how often it does is simulated below.
    assert abs(whole["estimated_mean"] - woods.height.mean()) < 4 * whole["standard_error"]
    assert [one["zone"] for one in (whole, *zones)] == [None, "west", "east"]
    assert sum(one["total"] for one in zones) == pytest.approx(whole["total"])
    assert "m × ha" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_another_tool_s_biased_map_is_corrected_even_in_whole_numbers(woods, tmp_path, dtype):
    cover = np.minimum(np.rint(5 * woods.height), 100)
    stack = np.stack([np.zeros_like(cover), np.minimum(np.rint(7 * woods.mean), 100)])
    other = files.write(tmp_path / "cover.tif", stack.astype(dtype))
    outcome = uq_core.assess(other, plots(cover, 200, seed=1), band=2)
    [whole] = outcome["TABLE"].records()
    assert whole["mapped_mean"] == pytest.approx(stack[1].mean(), rel=1e-4)
    assert whole["low"] < cover.mean() < whole["high"] < whole["mapped_mean"]


def test_a_small_random_sample_may_miss_a_range_of_the_map(woods):
    for seed in range(1, 6):
        [whole] = uq_core.assess(woods.paths["MEAN"], plots(woods.height, 20, seed))[
            "TABLE"
        ].records()
        assert whole["points"] == 20


def test_training_plots_and_too_few_plots_cannot_assess(woods, tmp_path):
    training = plots(woods.height, 60)
    uq_core.regress(woods.image, training, {"MEAN": tmp_path / "m.tif"}, context=0)
    with pytest.raises(PixelUQError, match="cannot also test"):
        uq_core.assess(tmp_path / "m.tif", training)
    with pytest.raises(PixelUQError, match="only 9 measured plots"):
        uq_core.assess(woods.paths["MEAN"], plots(woods.height, 9, seed=1))


def test_the_interval_of_a_total_holds_and_is_narrower_than_the_plots_own(woods):
    rng, truth, mapped = np.random.default_rng(0), woods.height.ravel(), woods.mean.ravel()
    design, held, widths = Design(np.zeros(200, int), np.full(200, 1 / 200)), [], []
    for chosen in rng.integers(truth.size, size=(500, 200)):
        found = domain_total(design, mapped.mean(), (truth - mapped)[chosen], np.ones(200, bool))
        held.append(found.low <= truth.mean() <= found.high)
        widths.append((found.high - found.low) / (2 * 1.96 * truth[chosen].std() / np.sqrt(200)))
    assert np.mean(held) >= 0.93
    assert np.mean(widths) < 0.7


def test_the_total_of_a_cover_is_in_hectares_of_full_cover(woods, tmp_path):
    cover, log, path = np.minimum(5 * woods.height, 100), Log(), tmp_path / "m.tif"
    uq_core.regress(woods.image, plots(cover, 60), {"MEAN": path}, unit="%", context=0)
    outcome = uq_core.assess(path, plots(cover, 100, seed=1), runtime=log.runtime)
    written = float(re.search(r"Total: ([\d.]+) ha at 100%", log.text)[1])
    assert written == pytest.approx(outcome["TABLE"].records()[0]["total"] / 100, abs=0.5)


def test_an_applied_quantity_is_called_unchecked(woods, tmp_path):
    log, path = Log(), tmp_path / "low.tif"
    uq_core.apply(woods.paths["MEAN"], woods.image, {"LOW": path}, log.runtime)
    assert "its values and bounds need not hold" in log.text
    assert uq_core.inspect(path, 5, 5).verdict().endswith(". The bounds are unchecked.")
    verdict = uq_core.inspect(woods.paths["MEAN"], 5, 5).verdict()
    assert "unchecked" not in verdict


@pytest.mark.parametrize("count", [0, 100])
def test_a_quantity_has_no_trusted_part_with_or_without_a_sample(count, woods, tmp_path):
    sample = plots(woods.height, count, seed=1) if count else None
    with pytest.raises(PixelUQError, match="This is a regression"):
        uq_core.trusted_map(woods.paths["MEAN"], {"OUTPUT": tmp_path / "t.tif"}, sample=sample)
