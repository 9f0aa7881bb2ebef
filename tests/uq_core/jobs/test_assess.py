"""From a class raster and labelled points to accuracy and areas."""

from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.samples import column, drawn_from, labelled, pixels_of, points, with_labels
from support.scenes import CLASSES

import uq_core
from uq_core import PixelUQError
from uq_core.raster.spec import LegendEntry, Raster
from uq_core.tables import Table

HECTARE = 0.01 / 0.9996**2


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """A plain map of codes 1, 2 and 5, its truth, and a sample of it that is not yet labelled."""
    stream = np.random.default_rng(0)
    codes = np.tile(np.repeat(np.uint8([1, 2, 5]), [60, 30, 10]), (80, 1))
    truth = np.where(stream.random(codes.shape) < 0.2, stream.choice([1, 2, 5], codes.shape), codes)
    path = files.write(tmp_path_factory.mktemp("stripes") / "map.tif", codes, nodata=0)
    return path, codes, truth, uq_core.review_points(path, 150, 2)["OUTPUT"]


def named(path, *names):
    return Raster(path, legend=tuple(map(LegendEntry, (1, 2, 5), names)))


def test_olofssons_example_from_a_raster_and_plain_points(tmp_path):
    codes = np.repeat(np.uint8([1, 2, 3, 4]), [4, 3, 64, 129])[:, None].repeat(400, 1)
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    truth = np.repeat(np.arange(16), counts.ravel()) % 4
    sample = points(*drawn_from(codes, counts.sum(axis=1)), (truth + 1).tolist())
    outcome = uq_core.assess(files.write(tmp_path / "m.tif", codes), sample)
    scale = 900_000 / sum(column(outcome["TABLE"], "mapped_ha"))
    area, error = (
        scale * np.array(column(outcome["TABLE"], name))
        for name in ("estimated_ha", "standard_error_ha")
    )
    np.testing.assert_allclose(area, [21_158, 11_686, 285_770, 581_386], atol=0.6)
    np.testing.assert_allclose(1.96 * error, [6_158, 3_756, 15_510, 16_282], atol=0.6)
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(0.9465, abs=5e-5)
    assert outcome["MATRIX"].rows[0] == pytest.approx(
        (1, "Class 1", 0.0176, 0, 0.0013, 0.0011), abs=5e-5
    )


def test_stehmans_example_with_strata_that_are_not_the_map(tmp_path):
    mapped, truth = (
        ["ABCD".index(one) + 1 for one in text]
        for text in (
            "AAAAAAABBBABBBBBBBBBBBCCCCCCBBDDDDDDDDDD",
            "AAAAACBABCABBBBBAABBCCCCCDDBBADDDDDDDCCB",
        )
    )
    strata = np.repeat(np.uint8([1, 2, 3, 4]), [4, 3, 2, 1])[:, None].repeat(40, 1)
    (rows, columns), codes = drawn_from(strata, [10] * 4), strata.copy()
    codes[rows, columns] = mapped
    sample, path = (
        points(rows, columns, truth, stratum=strata[rows, columns].tolist()),
        files.write(tmp_path / "m.tif", codes),
    )
    # The strata reach beyond the map, where no point was drawn.
    wider = files.write(tmp_path / "s.tif", np.pad(strata, ((0, 9), (0, 0)), "edge"))
    outcome = uq_core.assess(path, sample, strata=wider)
    a, b, c, _ = outcome["TABLE"].records()
    shares = np.divide(
        [a["estimated_ha"], a["standard_error_ha"], c["estimated_ha"]], 400 * HECTARE
    )
    np.testing.assert_allclose(shares, [0.35, 0.082, 0.2], atol=5e-4)
    found = outcome["OVERALL_ACCURACY"], b["users_accuracy"], b["producers_accuracy"]
    assert found == pytest.approx((0.63, 0.574, 0.794), abs=5e-4)
    with pytest.raises(PixelUQError, match="as STRATA"):
        uq_core.assess(path, sample)


def test_labels_match_by_code_or_by_name_however_they_are_typed(stripes):
    path, _, truth, sample = stripes
    by_code = uq_core.assess(named(path, "Water", "Ice", "Rock"), labelled(sample, truth))
    spellings = {1: ["water ", "WATER", "1"], 2: ["ice", "2.0", "Ice"], 5: ["Rock", " 5", "rock"]}
    typed = [spellings[code][n % 3] for n, code in enumerate(truth[pixels_of(sample)])]
    by_name = uq_core.assess(named(path, "Water", "Ice", "Rock"), with_labels(sample, typed))
    assert by_name["TABLE"].rows == by_code["TABLE"].rows
    assert column(by_name["TABLE"], "name") == ["Water", "Ice", "Rock"]
    for row in by_name["TABLE"].records():
        assert row["low_ha"] < np.sum(truth == row["category"]) * HECTARE < row["high_ha"]


def test_classes_of_one_name_are_one(stripes):
    path, codes, truth, sample = stripes
    table = uq_core.assess(named(path, "Water", "Land", "land"), labelled(sample, truth))["TABLE"]
    assert column(table, "name") == ["Water", "Land"]
    assert table.records()[1]["mapped_ha"] == pytest.approx(np.sum(codes > 1) * HECTARE)


def test_what_does_not_fit_is_counted(stripes, tmp_path):
    _, codes, truth, sample = stripes
    clipped = files.write(tmp_path / "m.tif", codes * (np.arange(80)[:, None] >= 20), nodata=0)
    on_map = np.flatnonzero(pixels_of(sample)[0] >= 20)
    labels = truth[pixels_of(sample)].astype(object)
    labels[on_map[:7]], labels[on_map[7:11]] = "", "=Snow <b>"
    log, report = Log(), tmp_path / "r.html"
    outcome = uq_core.assess(
        clipped, with_labels(sample, labels), {"REPORT": report}, None, log.runtime, title="<i>"
    )
    assert log.warnings == [
        f"Points off the map or on its nodata: {150 - len(on_map)}.",
        "Points with no label: 7.",
        "Labels of a class that the map lacks, which count as its errors: =Snow <b> (4).",
    ]
    snow = outcome["TABLE"].records()[-1]
    assert (snow["mapped_ha"], snow["users_accuracy"], snow["producers_accuracy"]) == (0, None, 0)
    assert sum(column(outcome["TABLE"], "estimated_ha")) == pytest.approx(6000 * HECTARE)
    page = report.read_text("utf-8")
    assert "=Snow &lt;b&gt;" in page
    assert "<h1>&lt;i&gt;</h1>" in page
    assert f"{outcome['OVERALL_ACCURACY']:.1%}" in page


def test_points_of_one_map_assess_another_without_bias(stripes, tmp_path):
    """The other is coarser, lies on part of the ground, and has other classes."""
    path, _, truth, _ = stripes
    codes = np.uint8([[1, 1, 5, 2, 2]]).repeat(2, 0)
    transform = (files.WEST, 200, 0, files.NORTH, 0, -200)
    other = files.write(tmp_path / "other.tif", codes, transform)
    samples = (uq_core.review_points(path, 300, 1, seed=seed)["OUTPUT"] for seed in range(12))
    found = [uq_core.assess(other, labelled(one, truth))["OVERALL_ACCURACY"] for one in samples]
    right = np.mean(codes.repeat(20, 0).repeat(20, 1) == truth[:40])
    assert np.mean(found) == pytest.approx(right, abs=0.03)


def test_a_thin_stratum_names_the_points_to_label(stripes):
    path, _, truth, sample = stripes
    rare = np.flatnonzero(np.array(column(sample, "category")) == 5)
    labels = truth[pixels_of(sample)].astype(object)
    labels[rare[1:]] = None
    with pytest.raises(
        PixelUQError, match=f"stratum 3 has 1. Label these points too: {rare[1] + 1}\\."
    ):
        uq_core.assess(path, with_labels(sample, labels))
    labels[rare[1]] = 5
    assert uq_core.assess(path, with_labels(sample, labels))["OVERALL_ACCURACY"] > 0.7
    with pytest.raises(PixelUQError, match="“Class 5” has 0. Add random points there"):
        uq_core.assess(path, points([1, 2, 3, 4], [1, 2, 70, 71], [1, 1, 2, 2]))


def test_a_sample_keeps_its_design_in_a_spreadsheet_and_without_its_unlabelled_rows(
    stripes, tmp_path
):
    path, _, truth, sample = stripes
    labels = [*truth[pixels_of(sample)][:100].tolist(), *[None] * 50]
    table = with_labels(sample, labels)
    text = Table(table.columns, table.rows[:100]).to_csv()
    (tmp_path / "s.csv").write_text(text.replace(",", ";").replace(".", ","), "utf-8")
    assert (
        uq_core.assess(path, tmp_path / "s.csv")["TABLE"].rows
        == uq_core.assess(path, table)["TABLE"].rows
    )


def test_points_of_the_first_release_carry_their_design_as_weights(stripes):
    path, _, truth, sample = stripes
    rows, columns = pixels_of(sample)
    old = {name: column(sample, name) for name in ("stratum", "weight")}
    found = uq_core.assess(path, points(rows, columns, truth[rows, columns].tolist(), **old))
    right = np.equal(column(sample, "category"), truth[rows, columns])
    assert found["OVERALL_ACCURACY"] == pytest.approx(np.average(right, weights=old["weight"]))


@pytest.mark.parametrize(
    ("epsg", "transform"),
    [(4326, (10, 0.5, 0, 80, 0, -1)), (2263, (1e6, 30, 0, 2e5, 0, -30))],
    ids=["degrees", "feet"],
)
def test_areas_are_true_where_pixels_are_not_equal_or_not_metres(epsg, transform, tmp_path):
    """Truth changes with latitude, as the pixels' areas do."""
    truth = np.repeat(np.uint8([1, 2]), 40)[:, None].repeat(50, 1)
    true_map, flat = (
        files.write(tmp_path / name, codes, transform, epsg)
        for name, codes in (("t.tif", truth), ("m.tif", np.ones_like(truth)))
    )
    sample = labelled(uq_core.review_points(flat, 2000, 2)["OUTPUT"], truth, transform)
    rows = uq_core.assess(flat, sample)["TABLE"].records()
    for row, area in zip(rows, column(uq_core.areas(true_map)["TABLE"], "area_ha")):
        assert row["low_ha"] < area < row["high_ha"] < row["low_ha"] + 0.2 * area
    if epsg == 2263:
        assert rows[0]["mapped_ha"] == pytest.approx(4000 * (30 * 0.3048006) ** 2 / 1e4, rel=1e-4)


def test_what_is_no_random_sample_of_the_map_is_refused(stripes, town, tmp_path):
    path, codes, truth, sample = stripes
    uncertain = uq_core.review_points(town["CATEGORY"], 20)["OUTPUT"]
    larger = files.write(tmp_path / "m.tif", np.tile(codes, (2, 1)))
    words = np.array(["", "a", "b", "", "", "c"])[truth]
    for raster, given, message in (
        (town["CATEGORY"], labelled(uncertain, town.classes + 1), "most uncertain places"),
        (path, town.training((1, 2, 5)), "polygons or lines"),
        (larger, labelled(sample, truth), "no sample of this map"),
        (path, sample, "is empty in every point"),
        (path, labelled(sample, words), r"\(a, b, c\) are not the classes"),
        (path, points([500], [500], [1]), "No point of"),
        (town.photo, labelled(sample, truth), "has 3 bands"),
        (town.height, labelled(sample, truth), "holds measurements"),
    ):
        with pytest.raises(PixelUQError, match=message):
            uq_core.assess(raster, given)


def test_labels_that_trained_a_map_cannot_test_it_but_a_fresh_sample_can(town, tmp_path):
    truth, path = np.array(CLASSES)[town.classes], tmp_path / "c.tif"
    first = uq_core.review_points(town["CATEGORY"], 90, 1)["OUTPUT"]
    rows, columns = pixels_of(first)
    training = points(rows, columns, truth[rows, columns].tolist())
    uq_core.supervised_classify(town.inputs, training, {"CATEGORY": path})
    for again in (
        training,
        labelled(first, truth),
        replace(training, values=training.values[:30] + (None,) * 60),
    ):
        with pytest.raises(PixelUQError, match="trained or named"):
            uq_core.assess(path, again)
    fresh = uq_core.review_points(path, 90, 1)["OUTPUT"]
    assert uq_core.assess(path, labelled(fresh, truth))["OVERALL_ACCURACY"] > 0.9


def test_a_copy_without_names_takes_them_from_the_points(town, tmp_path):
    uq_core.name_classes(town["CATEGORY"], {"CATEGORY": tmp_path / "n.tif"}, CLASSES)
    sample = uq_core.review_points(tmp_path / "n.tif", 60, 2)["OUTPUT"]
    sample = labelled(sample, np.array(CLASSES)[town.classes])
    copy = files.write(tmp_path / "copy.tif", files.read(tmp_path / "n.tif"), nodata=0)
    assert (
        uq_core.assess(copy, sample)["TABLE"].rows
        == uq_core.assess(tmp_path / "n.tif", sample)["TABLE"].rows
    )


def test_points_that_were_drawn_twice_count_once(stripes):
    path, _, truth, sample = stripes
    once = labelled(sample, truth)
    twice = replace(once, rows=[*sample.rows, *once.rows, *once.rows], points=[*once.points] * 3)
    assert uq_core.assess(path, twice)["TABLE"].rows == pytest.approx(
        uq_core.assess(path, once)["TABLE"].rows
    )


def test_a_simple_random_sample_may_miss_a_small_class_and_a_crowded_one_is_refused(tmp_path):
    codes = np.tile(np.repeat(np.uint8([1, 2, 3]), [60, 39, 1]), (100, 1))
    path = files.write(tmp_path / "m.tif", codes)
    rows, columns = np.divmod(np.random.default_rng(0).choice(9900, 200, False), 99)
    truth = np.where(np.arange(200) % 10, codes[rows, columns], 3)
    outcome = uq_core.assess(path, points(rows, columns, truth.tolist()))
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(0.9, abs=0.005)
    corner = rows < 40
    with pytest.raises(PixelUQError, match="no random sample of this map. Only 0 lie on the 5"):
        uq_core.assess(path, points(rows[corner], columns[corner], truth[corner].tolist()))


def test_labels_follow_a_class_that_was_renamed_since(stripes):
    path, _, truth, _ = stripes
    before = named(path, "Water", "Ice", "Rock")
    sample = uq_core.review_points(before, 150, 2)["OUTPUT"]
    sample = with_labels(
        sample, [{1: "Water", 2: "Ice", 5: "Rock"}[one] for one in truth[pixels_of(sample)]]
    )
    expected = uq_core.assess(before, sample)["OVERALL_ACCURACY"]
    assert (
        uq_core.assess(named(path, "Water", "Snow", "Rock"), sample)["OVERALL_ACCURACY"] == expected
    )


def test_labels_follow_classes_that_were_merged_since(town, tmp_path):
    first, second = ({"CATEGORY": tmp_path / f"{name}.tif"} for name in "ab")
    uq_core.name_classes(town["CATEGORY"], first, "water, grass, roof")
    sample = uq_core.review_points(first["CATEGORY"], 60, 1)["OUTPUT"]
    sample = with_labels(sample, column(sample, "name"))
    uq_core.name_classes(first["CATEGORY"], second, "water, land, land")
    outcome = uq_core.assess(second["CATEGORY"], sample)
    assert column(outcome["TABLE"], "name") == ["water", "land"]
    assert outcome["OVERALL_ACCURACY"] == pytest.approx(1)
