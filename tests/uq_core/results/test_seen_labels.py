"""Labels cannot test the map that they taught, and no result tells where they are."""

import json
import shutil

import numpy as np
import pytest
from osgeo import gdal
from scipy.optimize import nnls
from support import ROOT, Log, files
from support.samples import drawn_from, labelled, points

import uq_core
from uq_core import PixelUQError
from uq_core.stats.mixtures.gaussian import quadratic_terms

TRUTH = np.tile(np.repeat(np.uint8([1, 2, 3]), [40, 25, 15]), (60, 1))
QUICK = uq_core.Learning(neighbours=0)


@pytest.fixture
def image(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, *TRUTH.shape))
    return files.write(tmp_path / "image.tif", 50 + 2.5 * TRUTH + noise)


def random_points(seed):
    rows, columns = drawn_from(np.ones_like(TRUTH), [120], seed)
    return points(rows, columns, TRUTH[rows, columns].tolist())


def test_the_guard_is_kept_at_home_and_knows_sieved_and_clipped_copies(image, tmp_path, state):
    training, path = random_points(0), tmp_path / "map.tif"
    uq_core.supervised_classify(image, training, {"CATEGORY": path}, QUICK)
    sieved = files.write(tmp_path / "sieved.tif", files.read(path).astype("u1"), nodata=0)
    dataset = gdal.Open(sieved, gdal.GA_Update)
    gdal.SieveFilter(dataset.GetRasterBand(1), None, dataset.GetRasterBand(1), 20)
    dataset.FlushCache()
    gdal.Translate(str(tmp_path / "clip.tif"), sieved, srcWin=(10, 5, 70, 50))
    for copy in (path, sieved, tmp_path / "clip.tif"):
        with pytest.raises(PixelUQError, match="trained or named"):
            uq_core.assess(copy, training)
        assert uq_core.assess(copy, random_points(1))["OVERALL_ACCURACY"] > 0.85
    another = files.write(tmp_path / "another.tif", np.roll(TRUTH, 8, axis=1))
    assert uq_core.assess(another, training)["OVERALL_ACCURACY"] < 0.8
    # The result alone knows nothing of the places.
    shutil.rmtree(state)
    assert uq_core.assess(path, training)["OVERALL_ACCURACY"] > 0.85


@pytest.mark.parametrize("rows", [slice(20, 26), slice(None)], ids=["areas", "wall to wall"])
def test_a_training_raster_neither_names_nor_tests_its_map(rows, image, tmp_path):
    codes = np.zeros_like(TRUTH)
    codes[rows] = TRUTH[rows]
    training, path = files.write(tmp_path / "labels.tif", codes, nodata=0), tmp_path / "map.tif"
    uq_core.supervised_classify(image, training, {"CATEGORY": path}, QUICK)
    with pytest.raises(PixelUQError, match="“labels.tif” trained “map.tif”"):
        uq_core.name_classes(path, {"CATEGORY": tmp_path / "named.tif"}, reference=training)
    if not codes.all():
        inside = drawn_from(codes, [20, 20, 20])
        with pytest.raises(PixelUQError, match="trained or named"):
            uq_core.assess(path, points(*inside, codes[tuple(inside)].tolist()))
    fresh = labelled(uq_core.review_points(path, 90, 1)["OUTPUT"], TRUTH)
    assert uq_core.assess(path, fresh)["OVERALL_ACCURACY"] > 0.8


def test_nothing_made_from_a_result_in_format_2_has_its_hashes(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/format-2", tmp_path / "old")
    hashes = json.loads((folder / "networks.json").read_text())["content"]["label_marks"]["base64"]
    outputs = {"CATEGORY": tmp_path / "new.tif", "MODEL": tmp_path / "new.json"}
    uq_core.apply(folder / "networks.json", folder / "photo.tif", outputs)
    for path in outputs.values():
        assert hashes.encode() not in path.read_bytes()
        assert b"label_marks" not in path.read_bytes()


def share_solved_for(model, bands, rows, columns):
    """Of the labelled pixels, by non-negative least squares on the sums in the model's density."""
    features = model.predictor.transform(bands.reshape(len(bands), -1)).astype(float)
    first, second = np.triu_indices(len(features))
    # The variances have a floor added.
    exact = np.append(np.ones(len(features) + 1, bool), first != second)
    terms = quadratic_terms(features)[exact]
    members = model.predictor.novelty.density.moments.sum(axis=1)[:, exact]
    folds = members.sum(axis=0) - (len(members) - 1) * members
    weights = sum(nnls(terms, fold, maxiter=50 * terms.shape[1])[0] for fold in folds)
    found = np.argsort(-weights)[: len(rows)]
    return np.isin(rows * TRUTH.shape[1] + columns, found).mean()


@pytest.mark.parametrize(("count", "is_kept_out"), [(24, True), (1000, False)])
def test_no_raster_holds_a_model_that_gives_its_labels_away(count, is_kept_out, tmp_path):
    bands = 50 + 2.5 * TRUTH + np.random.default_rng(0).normal(size=(16, *TRUTH.shape))
    image = files.write(tmp_path / "image.tif", bands)
    rows, columns = drawn_from(np.ones_like(TRUTH), [count], 0)
    training, path = points(rows, columns, TRUTH[rows, columns].tolist()), tmp_path / "map.tif"
    model = uq_core.supervised_classify(image, training, {"CATEGORY": path}, QUICK).model
    solved = share_solved_for(model, bands, rows, columns)
    assert solved > 0.9 if is_kept_out else solved < 1.5 * count / TRUTH.size
    uq_core.apply(path, image, {"STD": tmp_path / "applied.tif"})
    uq_core.name_classes(path, {"CATEGORY": tmp_path / "named.tif"}, "a, b, c")
    uq_core.trusted_map(path, {"OUTPUT": tmp_path / "trusted.tif"}, 0.5)
    for name in ("map", "applied", "named", "trusted"):
        assert (b"pixeluq-model" not in (tmp_path / f"{name}.tif").read_bytes()) == is_kept_out
        assert (tmp_path / f"{name}.tif.model.json").exists() == is_kept_out
    assert uq_core.inspect(path, 5, 5).name() == "Class 1"


def test_the_least_novel_pixels_are_not_the_labelled_ones(tmp_path):
    bands = 50 + 2.5 * TRUTH + np.random.default_rng(0).normal(size=(16, *TRUTH.shape))
    bands[:8, :2, :5] += 30
    image = files.write(tmp_path / "image.tif", bands)
    rows, columns = drawn_from(np.ones_like(TRUTH), [24], 0)
    training, path = points(rows, columns, TRUTH[rows, columns].tolist()), tmp_path / "more.tif"
    uq_core.supervised_classify(image, training, {"DIAGNOSTICS": path}, QUICK)
    novelty = files.read(path)[3]
    assert (novelty <= novelty[rows, columns].min()).mean() > 0.5
    assert novelty[:2, :5].min() > 0.999


def test_a_class_of_one_point_keeps_a_naming_out_of_its_raster(image, tmp_path):
    uq_core.classify(image, {"CATEGORY": tmp_path / "map.tif"}, uq_core.Settings(3, 8, 1000))
    rows, columns = drawn_from(np.ones_like(TRUTH), [120], 0)
    for name, first in (("common", 1), ("lone", 4)):
        reference = points(rows, columns, [first, *TRUTH[rows, columns][1:].tolist()])
        outputs = {"CATEGORY": tmp_path / f"{name}.tif"}
        uq_core.name_classes(tmp_path / "map.tif", outputs, reference=reference)
    assert [path.name for path in tmp_path.glob("*.model.json")] == ["lone.tif.model.json"]


def test_rasters_that_are_sent_without_their_model_are_plain_maps(image, tmp_path):
    rows, columns = drawn_from(TRUTH, [20, 20, 2])
    training = points(rows, columns, TRUTH[rows, columns].tolist())
    sent = {name: tmp_path / f"{name}.tif" for name in ("CATEGORY", "ENTROPY")}
    uq_core.supervised_classify(image, training, sent, QUICK)
    whole = uq_core.areas(sent["CATEGORY"])["TABLE"].records()
    for path in sent.values():
        path.with_suffix(".tif.model.json").unlink()
    log = Log()
    plain = uq_core.areas(sent["CATEGORY"], runtime=log.runtime)["TABLE"].records()
    assert [row["area_ha"] for row in plain] == [row["area_ha"] for row in whole]
    assert "needs its model file" in log.text
    uq_core.overlay(*sent.values(), {"OUTPUT": tmp_path / "faded.tif"})
    paleness = files.read(tmp_path / "faded.tif")[:3].sum(axis=0)
    own = files.read(sent["CATEGORY"]) == 1
    assert np.corrcoef(paleness[own], files.read(sent["ENTROPY"])[own])[0, 1] > 0.99
