"""However points were drawn or handled, the figures hold or the run is refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import Log, files
from support.samples import column, drawn_from, labelled, pixels_of, points, with_labels

import uq_core
from uq_core import PixelUQError
from uq_core.errors import TooFewPoints
from uq_core.labels.design import read_design
from uq_core.raster.spec import LegendEntry
from uq_core.stats.assessment.balance import (
    SCAN_LIMIT,
    is_picked_by_class,
    plots_of,
    raked,
    worst_imbalance,
)
from uq_core.stats.assessment.estimates import Design

HALVES = np.repeat(np.uint8([1, 2]), 50)[:, None].repeat(100, 1)


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """A map that is wrong in its south-east quarter, its truth, and a sample of it."""
    truth = HALVES.copy()
    truth[50:, 50:] = 1
    path = files.write(tmp_path_factory.mktemp("halves") / "map.tif", HALVES, nodata=0)
    return path, truth, uq_core.review_points(path, 600, 2)["OUTPUT"]


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """A result whose probabilities are true, and its truth."""
    folder, stream = tmp_path_factory.mktemp("honest"), np.random.default_rng(0)
    field = gaussian_filter(stream.normal(size=(150, 150)), 3)
    first = 1 / (1 + np.exp(-5 * field / field.std()))
    given = files.write(folder / "p.tif", np.float32([first, 1 - first]))
    uq_core.import_probabilities(given, {"CATEGORY": folder / "m.tif"}, names=["wood", "field"])
    return folder / "m.tif", np.where(stream.random(first.shape) < first, 1, 2)


def bare(table, truth, **more):
    """The same points, without their design."""
    return points(*pixels_of(table), truth[pixels_of(table)].tolist(), **more)


def holds(outcome, accuracy):
    return outcome["OVERALL_ACCURACY_LOW"] < accuracy < outcome["OVERALL_ACCURACY_HIGH"]


def test_sound_samples_pass_the_scan_and_an_empty_tenth_does_not():
    stream, area, design = (
        np.random.default_rng(0),
        np.ones((1, 16, 16)),
        Design(np.zeros(300, int), np.ones(300)),
    )
    found = [
        worst_imbalance(area, design.strata, stream.integers(0, (width, 16), (300, 2)), design)
        for width in [16] * 200 + [14] * 20
    ]
    is_flagged = np.array([one.evidence >= SCAN_LIMIT for one in found])
    assert is_flagged[:200].mean() <= 0.01
    assert is_flagged[200:].all()


def test_labels_in_one_part_are_refused_and_sparse_ones_weighed_up(halves):
    path, truth, sample = halves
    rows, columns = pixels_of(sample)
    labels = truth[rows, columns].astype(object)
    with pytest.raises(PixelUQError, match=f"Label the other {np.sum(columns >= 35)} points"):
        uq_core.assess(path, with_labels(sample, np.where(columns < 35, labels, None)))
    log, kept = Log(), (columns < 50) | (np.arange(600) % 3 == 0)
    sparse = with_labels(sample, np.where(kept, labels, None))
    assert holds(uq_core.assess(path, sparse, runtime=log.runtime), 0.75)
    assert log.lines[0].startswith(f"Design: {kept.sum()} labelled points")
    assert "count for more" in log.lines[0]


def test_raking_gives_a_part_its_share_and_each_stratum_its_area():
    strata, part = np.repeat([0, 1], [30, 10]), np.arange(40) % 7 == 0
    weights = raked(Design(strata, np.ones(40)), part, ~part, 0.4).weights
    assert weights[part].sum() == pytest.approx(16, abs=0.01)
    np.testing.assert_allclose(np.bincount(strata, weights), [30, 10])


def test_ground_that_was_never_sampled_is_refused_though_the_area_is_the_same(tmp_path):
    clouds = np.random.default_rng(0).integers(0, 4, HALVES.shape)
    june, august = (
        files.write(tmp_path / f"{month}.tif", HALVES * (clouds != month), nodata=0)
        for month in (0, 1)
    )
    sample = labelled(uq_core.review_points(june, 300, 2)["OUTPUT"], HALVES)
    with pytest.raises(PixelUQError, match=r"drawn from only [67]\d% of the ground"):
        uq_core.assess(august, sample)


def test_a_design_is_recovered_from_a_prefix_or_from_the_maps_doubt(honest, tmp_path):
    path, truth = honest
    sample = uq_core.review_points(path, 600, 2)["OUTPUT"]
    expected = uq_core.assess(path, labelled(sample, truth))["OVERALL_ACCURACY"]
    prefixed = {f"pl_{name}": column(sample, name) for name in sample.columns}
    for returned in (bare(sample, truth, **prefixed), bare(sample, truth)):
        assert uq_core.assess(path, returned)["OVERALL_ACCURACY"] == pytest.approx(expected)
    plain = files.write(tmp_path / "plain.tif", files.read(path).astype("u1"))
    with pytest.raises(PixelUQError, match="stratum and stratum_ha back on"):
        uq_core.assess(plain, bare(sample, truth))


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_plot_counts_as_one_point(has_ids, halves):
    path, truth, _ = halves
    corners = 2 * drawn_from(HALVES[::2, ::2], [25, 25])
    rows, columns = (corners[:, :, None] + [[[0, 0, 1, 1]], [[0, 1, 0, 1]]]).reshape(2, -1)
    ids = {"plotid": np.repeat(np.arange(50), 4).tolist()} if has_ids else {}
    plots = uq_core.assess(path, points(rows, columns, truth[rows, columns].tolist(), **ids))
    single = uq_core.assess(path, points(*corners, truth[tuple(corners)].tolist()))
    for name in ("OVERALL_ACCURACY", "OVERALL_ACCURACY_LOW", "OVERALL_ACCURACY_HIGH"):
        assert plots[name] == pytest.approx(single[name], abs=1e-6 if has_ids else 0.03)


def test_random_points_and_those_in_one_corner_are_no_plots():
    places = np.random.default_rng(0).random((400, 2))
    for spacing in (0.05, 0.25):
        assert len(set(plots_of(places, np.full(400, spacing)))) == 400


def test_labels_that_disagree_share_their_point_in_any_order(halves):
    path, _, sample = halves
    first = bare(sample, HALVES)
    other = tuple(3 - one if n < 60 else one for n, one in enumerate(first.values))
    for values in (first.values + other, other + first.values):
        log, both = Log(), replace(first, geometries=first.geometries * 2, values=values)
        outcome = uq_core.assess(path, both, runtime=log.runtime)
        assert outcome["OVERALL_ACCURACY"] == pytest.approx(0.95, abs=1e-4)
        assert "disagree, and share the point: 60." in log.text


@pytest.mark.parametrize("marker", [-1, 0.5, 0, -9999, "unknown", "Cannot tell", "not sure"])
def test_a_marker_is_counted_and_is_no_class(marker, halves):
    path, _, sample = halves
    log, labels = Log(), [marker] * 30 + HALVES[pixels_of(sample)].tolist()[30:]
    outcome = uq_core.assess(path, with_labels(sample, labels), runtime=log.runtime)
    assert column(outcome["TABLE"], "category") == [1, 2]
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(1)
    [note] = log.warnings
    assert f"“{marker}”".lower() in note
    assert note.endswith(": 30.")


@pytest.mark.parametrize("name", ["Classified", "lc2019"])
def test_a_table_that_shows_other_strata_asks_for_them(name, tmp_path):
    stream = np.random.default_rng(0)
    first = stream.choice(np.uint8([1, 2, 3]), (100, 100), p=[0.8, 0.1, 0.1])
    second = np.where(stream.random(first.shape) < 0.3, 1, first).astype("u1")
    path, places = files.write(tmp_path / "m.tif", second), drawn_from(first, [100] * 3)
    labels = first[tuple(places)].tolist()
    sample = points(*places, labels, **{name: labels})
    with pytest.raises(PixelUQError, match=f"“{name}”.* as STRATA"):
        uq_core.assess(path, sample)
    strata = files.write(tmp_path / "s.tif", first)
    assert holds(uq_core.assess(path, sample, strata=strata), np.mean(first == second))


@pytest.mark.parametrize("by_area", [True, False])
def test_on_a_map_in_degrees_points_may_be_even_by_area_or_by_pixel(by_area, tmp_path):
    path = files.write(tmp_path / "m.tif", np.ones((80, 50), "u1"), (0, 1, 0, 80, 0, -1), 4326)
    x, y = np.random.default_rng(0).random(1000), (np.arange(1000) + 0.5) / 1000
    top = np.sin(np.radians(80))
    latitudes = np.degrees(np.arcsin(y * top)) if by_area else 80 * y
    rows = [f"{50 * lon},{lat},{1 + (lat > 40)}" for lon, lat in zip(x, latitudes)]
    (tmp_path / "s.csv").write_text("\n".join(["lon,lat,reference", *rows]))
    found = uq_core.assess(path, tmp_path / "s.csv")["OVERALL_ACCURACY"]
    assert found == pytest.approx(np.sin(np.radians(40)) / top, abs=0.005)


def test_labels_as_codes_follow_a_merge_and_a_shift_of_codes(honest, tmp_path):
    path, truth = honest
    sample = labelled(uq_core.review_points(path, 200, 2)["OUTPUT"], truth)
    uq_core.name_classes(path, {"CATEGORY": tmp_path / "one.tif"}, "land, land")
    assert uq_core.assess(tmp_path / "one.tif", sample)["OVERALL_ACCURACY"] == pytest.approx(1)
    shifted = files.write(tmp_path / "new.tif", files.read(path).astype("u1") + 1)
    legend = LegendEntry(2, "wood"), LegendEntry(3, "field")
    found = uq_core.assess(uq_core.Raster(shifted, legend=legend), sample)["OVERALL_ACCURACY"]
    assert found == pytest.approx(uq_core.assess(path, sample)["OVERALL_ACCURACY"])
    with pytest.raises(PixelUQError, match="are not the classes"):
        uq_core.assess(shifted, labelled(sample, np.array(["", "wood", "field"])[truth]))


@pytest.mark.parametrize("labels", [[0, 1, 2], ["", "wood", "field"]], ids=["codes", "names"])
def test_calibrating_keeps_each_class_its_code_and_name(labels, honest, tmp_path):
    path, truth = honest
    places = drawn_from(np.ones_like(truth), [150])
    reference = points(*places, np.array(labels)[truth[tuple(places)]].tolist())
    named = uq_core.name_classes(path, {"CATEGORY": tmp_path / "n.tif"}, reference=reference)
    assert (named.model.legend.codes, named.model.legend.names) == ((1, 2), ("wood", "field"))


def test_a_point_added_by_hand_leaves_a_sample_its_weights():
    strata, sizes = [1, 1, 2, 2, None], [90, 90, 10, 10, None]
    design = read_design(points(range(5), range(5), [1] * 5, stratum=strata, stratum_px=sizes))
    weights = design.weights(np.ones(5, bool))
    np.testing.assert_allclose(weights / weights[-1], [9, 9, 1, 1, 1])


def test_equal_numbers_for_each_class_are_no_random_sample():
    stream, sizes = np.random.default_rng(0), np.array([0.6, 0.38, 0.02])
    for counts in ([50, 50, 50], [90, 40, 25]):
        labels = np.repeat(np.arange(3), counts)
        assert is_picked_by_class(labels, labels, sizes)
    for shares in (sizes, np.ones(3) / 3):
        samples = stream.choice(3, (300, 150), p=shares)
        assert np.mean([is_picked_by_class(one, one, shares) for one in samples]) <= 0.01


def test_the_further_points_that_a_refusal_asks_for_give_the_promise(honest, tmp_path):
    path, truth = honest
    first = labelled(uq_core.review_points(path, 130, 2)["OUTPUT"], truth)
    outputs = {"OUTPUT": tmp_path / "trusted.tif"}
    with pytest.raises(TooFewPoints, match=r"About [\d,]+ more points would") as refusal:
        uq_core.trusted_map(path, outputs, sample=first, min_accuracy=0.95)
    more = labelled(uq_core.review_points(path, refusal.value.more, add_to=first)["OUTPUT"], truth)
    assert column(more, "point") == list(range(131, 131 + refusal.value.more))
    assert not set(more.points) & set(first.points)
    assert np.mean(column(more, "confidence")) > np.mean(column(first, "confidence"))
    both = replace(first, rows=[*first.rows, *more.rows], points=[*first.points, *more.points])
    assert uq_core.trusted_map(path, outputs, sample=both, min_accuracy=0.95)["TRUSTED_SHARE"] > 0.3
    kept = files.read(outputs["OUTPUT"])
    assert np.mean((kept == truth)[kept > 0]) >= 0.95


@pytest.mark.parametrize("field", ["name", "category"])
def test_the_maps_own_answers_are_no_labels(field, honest, tmp_path):
    path, truth = honest
    sample = uq_core.review_points(path, 200, 2)["OUTPUT"]
    records = sample.records()

    def assessed():
        lines = [records[0], *(record.values() for record in records)]
        (tmp_path / "s.csv").write_text("\n".join(",".join(map(str, one)) for one in lines))
        return uq_core.assess(path, tmp_path / "s.csv", field=field)

    with pytest.raises(PixelUQError, match="the map's own answers"):
        assessed()
    for record, code in zip(records, truth[pixels_of(sample)]):
        record[field] = code if field == "category" else ["", "wood", "field"][code]
    assert holds(assessed(), np.mean(files.read(path) == truth))


def test_points_collected_by_true_class_are_refused_and_by_mapped_class_are_not(halves):
    path, truth, _ = halves
    by_truth, by_map = (drawn_from(one, [100, 100]) for one in (truth, HALVES))
    with pytest.raises(PixelUQError, match="collected class by class"):
        uq_core.assess(path, points(*by_truth, truth[tuple(by_truth)].tolist()))
    assert holds(uq_core.assess(path, points(*by_map, truth[tuple(by_map)].tolist())), 0.75)


def test_labelling_may_stop_early(honest):
    path, truth = honest
    sample = uq_core.review_points(path, 400, 2)["OUTPUT"]
    labels = truth[pixels_of(sample)].astype(object)
    labels[2 * len(set(column(sample, "stratum"))) :] = None
    outcome = uq_core.assess(path, with_labels(sample, labels))
    assert holds(outcome, np.mean(files.read(path) == truth))


@pytest.mark.parametrize("names", ["land, land, water", "wood, wood, water"])
def test_a_name_follows_a_merge_though_the_map_misses_most_of_its_class(names, tmp_path):
    columns = np.indices((60, 100))[1]
    mapped, truth = np.digitize(columns, [45, 50]), np.digitize(columns, [45, 70])
    given = files.write(tmp_path / "p.tif", np.float32(0.7 * np.eye(3) + 0.1)[:, mapped])
    before, after = tmp_path / "a.tif", tmp_path / "b.tif"
    classes = ["wood", "grass", "water"]
    uq_core.import_probabilities(given, {"CATEGORY": before}, names=classes)
    sample = labelled(uq_core.review_points(before, 200, 2)["OUTPUT"], np.array(classes)[truth])
    uq_core.name_classes(before, {"CATEGORY": after}, names)
    outcome = uq_core.assess(after, sample)
    assert column(outcome["TABLE"], "name") == names.split(", ")[1:]
    assert holds(outcome, 0.8)
