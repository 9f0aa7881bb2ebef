import re

import numpy as np
import pytest
from osgeo import gdal
from sklearn.metrics import roc_auc_score
from support import Log, files

import uq_core
from uq_core import Inputs, Learning, PixelUQError, Whereabouts
from uq_core.labels import attributes
from uq_core.labels.classes import class_codes
from uq_core.raster.spec import Shapes


def learn(town, training, folder, log=None, added=(), **options):
    inputs = Inputs(town.photo, [town.height] * (not added), added)
    outputs = {"CATEGORY": folder / "c.tif", "STD": folder / "s.tif"}
    return uq_core.supervised_classify(
        inputs, training, outputs, Learning(**options), uq_core.Runtime(log)
    )


@pytest.mark.parametrize("method", range(4))
def test_every_method_feeds_every_later_job(method, own_town):
    town, log = own_town, Log()
    learn(town, town.training(epsg=4326), town.folder, log, method=method, sample_size=300)
    result = town.folder / "c.tif"
    category = files.read(result)
    assert np.mean(category == np.array([3, 1, 2])[town.classes]) > 0.97
    pixel = uq_core.inspect(town.folder / "s.tif", 45, 20)
    assert pixel.draws[pixel.draws.mean(axis=1).argmax()].std() == pytest.approx(
        files.read(town.folder / "s.tif")[20, 45], abs=1e-4
    )
    uq_core.apply(result, Inputs(town.photo, town.height), {"CATEGORY": town.folder / "again.tif"})
    np.testing.assert_array_equal(files.read(town.folder / "again.tif"), category)
    assert [row["name"] for row in uq_core.areas(result)["TABLE"].records()] == [
        "grass",
        "roof",
        "water",
    ]
    assert uq_core.trusted_map(result, {"OUTPUT": town.folder / "t.tif"})["TRUSTED_SHARE"] > 0.8
    assert len(uq_core.review_points(result, 5)["OUTPUT"].rows) == 5
    embedded = gdal.Open(str(result)).GetMetadataItem("MODEL", "PIXELUQ")
    assert (
        (embedded is None)
        == (town.folder / "c.tif.model.json").exists()
        == ("holds its training data" in log.text)
        == (method == 3)
    )


@pytest.mark.parametrize("codes", [(0, 10, 255), (300, 0, 7), (-5, 100_000, 0), ("0", "2.0", " 9")])
def test_whole_number_codes_keep_their_values(codes, town, tmp_path):
    learn(town, town.training(codes), tmp_path)
    dataset = gdal.Open(str(tmp_path / "c.tif"))
    assert (
        np.mean(dataset.ReadAsArray() == np.array([float(code) for code in codes])[town.classes])
        > 0.97
    )
    assert np.argwhere(dataset.GetRasterBand(1).GetMaskBand().ReadAsArray() == 0).tolist() == [
        [7, 5]
    ]


def test_messy_training_data_gives_the_clean_result_and_says_what_was_left_out(town, tmp_path):
    clean = town.training()
    learn(town, clean, tmp_path)
    expected = files.read(tmp_path / "s.tif")
    extra = files.shapes(
        [files.box(0, 0, 3, 3), files.box(900, 0, 5, 5), None, *[files.box(22, 12, 4, 4)] * 2]
    )
    values = ("water ", "Water", *clean.values[2:], None, "roof", "roof", "roof", "grass")
    log = Log()
    learn(
        town,
        Shapes(clean.geometries + extra.geometries, clean.crs, values, "plots", "kind"),
        tmp_path,
        log,
    )
    np.testing.assert_array_equal(files.read(tmp_path / "s.tif"), expected)
    assert re.search(r"no value .*\(1\).*off the image.*\(4\).*overlap \(16\)", log.warnings[0])


def test_points_and_polygons_smaller_than_a_pixel_teach_too(town, tmp_path):
    places = [(column, row) for column in (8, 12, 28, 32, 48, 52) for row in range(2, 46, 4)]
    wkts = [
        files.point(*place) if index % 2 else files.box(*place, 0.3, 0.3)
        for index, place in enumerate(places)
    ]
    log = Log()
    learn(town, files.shapes(wkts, [column // 20 for column, _ in places]), tmp_path, log)
    assert "Labelled pixels: 66" in log.text
    assert np.mean(files.read(tmp_path / "c.tif") == town.classes) > 0.95


def test_a_class_raster_serves_and_an_ambiguous_zero_is_refused(town, tmp_path):
    coarse = (files.WEST, 20, 0, files.NORTH, 0, -20)
    labels = np.uint8(town.classes[::2, ::2] + 1) * (np.arange(24) % 8 < 2)[:, None]
    learn(town, files.write(tmp_path / "l.tif", labels, coarse, nodata=0), tmp_path)
    assert np.mean(files.read(tmp_path / "c.tif") == town.classes + 1) > 0.97
    with pytest.raises(PixelUQError, match="0, which may be a class or mean unlabelled"):
        learn(town, files.write(tmp_path / "l.tif", labels, coarse), tmp_path)


@pytest.mark.parametrize(
    ("wkts", "values", "message"),
    [
        ([files.box(0, 0, 9, 9)], ["a"], "only one class"),
        ([None], ["a"], "table with no geometry"),
        ([files.box(900, 0, 9, 9)], ["a"], "labels no valid pixel"),
        ([files.box(0, 0, 9, 9)], [None], "empty in every feature"),
        ([files.point(1, 1), files.point(50, 1)], "ab", "only 2 valid pixels"),
        (
            [files.point(n % 60, 10 + n // 60) for n in range(70)],
            np.linspace(0, 1, 70).tolist(),
            "more than 64 classes.*Regress",
        ),
    ],
)
def test_unusable_training_data_is_explained(wkts, values, message, town, tmp_path):
    with pytest.raises(PixelUQError, match=message):
        learn(town, files.shapes(wkts, values), tmp_path)


def test_an_added_source_takes_twenty_networks_and_gives_kl(town, tmp_path):
    outcome = learn(town, town.training(), tmp_path, added=[town.height])
    pixel = uq_core.inspect(tmp_path / "c.tif", 45, 20, Whereabouts(town.inputs.rasters))
    assert pixel.draws.shape == pixel.without.shape == (3, 20)
    assert outcome["MEAN_KL"] > 0.2


def test_the_report_scores_polygons_that_were_held_out(tmp_path):
    """Each polygon has a colour of its own and an arbitrary class: learnable, but not by others."""
    random = np.random.default_rng(0)
    image = np.kron(random.normal(size=(4, 6, 6)), np.ones((8, 8))) + random.normal(
        0, 0.02, (4, 48, 48)
    )
    boxes = [files.box(8 * column, 8 * row, 8, 8) for row in range(6) for column in range(6)]
    training = files.shapes(boxes, random.choice(["a", "<b>"], 36).tolist())
    outcome = uq_core.supervised_classify(
        files.write(tmp_path / "a.tif", image), training, {"REPORT": tmp_path / "r.html"}
    )
    html = (tmp_path / "r.html").read_text("utf-8")
    assert outcome["VALIDATION"].accuracy < 0.75
    assert f"<b>{outcome['VALIDATION'].accuracy:.1%}</b> overall accuracy" in html
    for phrase in (
        "2,304 pixels in 36 features",
        "confusion matrix",
        "Reliability",
        "part of the map is kept",
        "&lt;b&gt;",
    ):
        assert phrase in html


def test_regression_from_a_raster_on_another_grid_is_calibrated(tmp_path):
    random = np.random.default_rng(0)
    x = np.kron(random.uniform(0, 1, (60, 60)), np.ones((2, 2)))
    noise = 1 + 4 * x[::2, ::2]
    target = 1000 + 30 * x[::2, ::2] + noise * random.normal(size=noise.shape)
    target[40:] = -9999
    paths = {name: tmp_path / f"{name}.tif" for name in ("MEAN", "STD", "DIAGNOSTICS")}
    outcome = uq_core.regress(
        files.write(tmp_path / "a.tif", x[::2, ::2], (files.WEST, 20, 0, files.NORTH, 0, -20)),
        files.write(tmp_path / "t.tif", np.kron(target, np.ones((2, 2)))),
        {**paths, "REPORT": tmp_path / "r.html"},
    )
    mean, std, (aleatoric, epistemic, _) = map(files.read, paths.values())
    assert np.abs(mean - 1000 - 30 * x[::2, ::2]).mean() < 0.5
    assert np.abs(std / noise - 1).mean() < 0.15
    np.testing.assert_allclose(np.hypot(aleatoric, epistemic), std, rtol=2e-4)
    assert uq_core.inspect(paths["MEAN"], 3, 50).draws[0].mean() == pytest.approx(
        mean[50, 3], rel=1e-4
    )
    assert 0.92 < outcome["VALIDATION"].coverage(0.95) < 0.98


def test_numbers_as_people_type_them():
    found = attributes.numbers(["12,5", " 3.25 ", "", "NA", None, "−4", 7], "h")
    np.testing.assert_array_equal(found, [12.5, 3.25, np.nan, np.nan, np.nan, -4, 7])
    for values, message in (
        (["1,234"], "decimals or thousands"),
        (["tall"], "“tall”, which is not a number"),
    ):
        with pytest.raises(PixelUQError, match=message):
            attributes.numbers(values, "h")


def test_water_left_out_of_the_training_is_found_and_dropped(data):
    folder = data / "labelled/amazon_sentinel2"
    every = uq_core.read_shapes(folder / "training.gpkg", "class")
    dry = Shapes(
        every.geometries,
        every.crs,
        tuple(None if value == "water" else value for value in every.values),
    )
    uq_core.supervised_classify(folder / "sen2_stack.tif", dry, {"DIAGNOSTICS": folder / "d.tif"})
    uq_core.trusted_map(folder / "d.tif", {"OUTPUT": folder / "t.tif"})
    labels, novelty, kept = (
        files.read(folder / "labels.tif"),
        files.read(folder / "d.tif")[3],
        files.read(folder / "t.tif") > 0,
    )
    assert roc_auc_score(labels[labels > 0] == 4, novelty[labels > 0]) > 0.95
    assert kept[labels == 4].mean() < 0.02
    assert kept[(labels > 0) & (labels < 4)].mean() > 0.95


def test_codes_and_fill_as_people_type_them():
    np.testing.assert_array_equal(class_codes(["10", "NA", "20", 20.0])[0], [10, np.nan, 20, 20])
    assert class_codes(["011", "11", "none"])[1] == {1: "011", 2: "11", 3: "none"}
    assert class_codes(["forest", "NULL"])[1] == {1: "forest"}
    for fill in (-9999, 9999):
        np.testing.assert_array_equal(attributes.numbers([5, fill, 20], "h"), [5, np.nan, 20])
    assert attributes.numbers([500, 9999, 8000], "h")[1] == 9999


def test_renaming_classes_keeps_their_codes(town, tmp_path):
    learn(town, town.training((100, 200, 300)), tmp_path)
    sources = Whereabouts(town.inputs.rasters)
    outcome = uq_core.name_classes(
        tmp_path / "c.tif", {}, "100=wet, 200=dry, 300=dry", None, sources
    )
    assert (outcome.model.legend.codes, outcome.model.legend.names) == ((100, 200), ("wet", "dry"))


def test_a_thinned_map_keeps_its_class_shares_and_gives_its_own_accuracy(tmp_path):
    """One class in ten, two deviations from the other: the best map is 93.0% right."""
    random = np.random.default_rng(0)
    rare = random.random((200, 200)) < 0.1
    paths = {"PROBABILITIES": tmp_path / "p.tif", "REPORT": tmp_path / "r.html"}
    outcome = uq_core.supervised_classify(
        files.write(tmp_path / "a.tif", 2 * rare + random.normal(size=rare.shape)),
        files.write(tmp_path / "l.tif", np.uint8(1 + rare)),
        paths,
        Learning(sample_size=4000),
    )
    assert files.read(paths["PROBABILITIES"])[1].mean() == pytest.approx(0.1, abs=0.015)
    assert outcome["VALIDATION"].accuracy == pytest.approx(0.93, abs=0.015)


def test_a_thinned_raster_of_patches_is_held_out_by_whole_fields(town, tmp_path):
    rows, columns = np.indices(town.classes.shape)
    labels = np.uint8(town.classes + 1) * ((rows % 16 < 10) & (abs(columns % 20 - 12) < 6))
    path, report = files.write(tmp_path / "l.tif", labels, nodata=0), tmp_path / "r.html"
    outputs = {"REPORT": report, "CATEGORY": tmp_path / "c.tif"}
    uq_core.supervised_classify(town.photo, path, outputs, Learning(sample_size=600))
    assert "600 pixels in 9 fields" in report.read_text("utf-8")
    sources = Whereabouts([town.photo])
    others = files.write(tmp_path / "o.tif", np.uint8(town.classes + 1) * (labels == 0), nodata=0)
    named = uq_core.name_classes(outputs["CATEGORY"], {}, (), others, sources)
    assert "HELD_OUT_AGREEMENT" not in named


@pytest.mark.parametrize("width", [20, 12], ids=["wall to wall", "training areas"])
def test_a_polygon_that_dwarfs_its_class_spoils_neither_confidence_nor_score(width, town, tmp_path):
    specks = [files.box(22, row, 1.6, 1.6) for row in (0.2, 2.2)]
    others = [files.box(left, row, width, 12) for left in (0, 40) for row in (0, 12, 24, 36)]
    names = ["grass"] * 3 + ["water"] * 4 + ["roof"] * 4
    training = files.shapes([files.box(20, 4, width, 44), *specks, *others], names)
    report = tmp_path / "r.html"
    image = Inputs(town.photo, [town.height])
    outcome = uq_core.supervised_classify(image, training, {"REPORT": report})
    assert outcome["CONFIDENT_SHARE"] > 0.95
    assert outcome["VALIDATION"].accuracy > 0.97


def test_further_layers_teach_as_one_layer_would(town, tmp_path):
    whole = town.training()
    first, second = (
        Shapes(whole.geometries[part], whole.crs, whole.values[part])
        for part in (slice(5), slice(5, None))
    )
    together = learn(town, whole, tmp_path)
    expected = files.read(tmp_path / "s.tif")
    image, outputs = Inputs(town.photo, [town.height]), {"STD": tmp_path / "s.tif"}
    for more in (second, [second]):
        apart = uq_core.supervised_classify(image, first, outputs, more_training=more)
        assert sorted(apart.model.legend.names) == list(together.model.legend.names)
        assert apart["VALIDATION"].groups == 9
        assert np.nanmean(np.abs(files.read(tmp_path / "s.tif") - expected)) < 0.01


@pytest.mark.parametrize(
    ("top", "columns"), [(44, (0, 60)), (0, (0, 4)), (0, (57, 60))], ids=["all", "water", "roof"]
)
def test_training_outside_the_extent_teaches(top, columns, town, tmp_path):
    left, right = (files.WEST + 10 * column for column in columns)
    extent = left, files.NORTH - 480, right, files.NORTH - 10 * top
    outcome = uq_core.supervised_classify(
        Inputs(town.photo, [town.height], extent=extent),
        town.training((1, 2, 3)),
        {"CATEGORY": tmp_path / "c.tif"},
    )
    assert np.mean(files.read(tmp_path / "c.tif") == town.classes[top:, slice(*columns)] + 1) > 0.97
    assert outcome["VALIDATION"].groups == 9
    assert outcome["HELD_OUT_ACCURACY"] > 0.97


def test_a_regression_keeps_its_bare_ground_and_takes_no_neighbours(tmp_path):
    random = np.random.default_rng(0)
    rows, columns = np.indices((40, 40))
    height = np.where(columns < 15, 0, 800 + 40 * rows + random.normal(0, 50, rows.shape))
    image = np.stack([900 - height / 5, 2400 + height / 3]) + random.normal(0, 15, (2, 40, 40))
    outcome = uq_core.regress(
        files.write(tmp_path / "a.tif", image),
        files.write(tmp_path / "t.tif", height.astype(np.uint16)),
        {"MEAN": tmp_path / "m.tif"},
        Learning(neighbours=2),
    )
    assert np.abs(files.read(tmp_path / "m.tif")[:, :15]).mean() < 20
    assert outcome.model.predictor.smoothing is None
    assert "NEIGHBOURS" not in dict(outcome.model.settings)


@pytest.mark.parametrize("telling", [0, 11], ids=["first", "twelfth"])
def test_few_labels_find_the_one_component_that_tells_their_class(telling, tmp_path):
    """24 bands mix as many factors of falling size, of which one tells the class."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(24, 40, 40))
    truth = np.sign(factors[telling])
    factors[telling] = (factors[telling] + 2 * truth) / 3
    mixing = np.linalg.qr(random.normal(size=(24, 24)))[0] * np.geomspace(1, 0.1, 24)
    image = files.write(tmp_path / "a.tif", np.float32(np.tensordot(mixing, factors, 1)))
    rows, columns = np.divmod(random.choice(1600, 60, False), 40)
    wkts = [files.point(column, row) for column, row in zip(columns, rows)]
    training = files.shapes(wkts, np.where(truth[rows, columns] > 0, "b", "a").tolist())
    uq_core.supervised_classify(image, training, {"CATEGORY": tmp_path / "c.tif"})
    assert np.mean((files.read(tmp_path / "c.tif") == 2) == (truth > 0)) > 0.8
