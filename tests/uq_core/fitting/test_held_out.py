"""The held-out accuracy of a supervised map, and the neighbours that it chooses."""

import numpy as np
import pytest
from scipy.special import ndtr
from support import Log, files

import uq_core
from uq_core import Learning

ROWS, COLUMNS = np.indices((96, 96))
STRIPES = COLUMNS // 24 % 2
PATCHES = [(column, row) for column in range(8, 96, 24) for row in range(4, 96, 32)]


def classify(folder, image, training, **options):
    log, path = Log(), folder / "p.tif"
    outcome = uq_core.supervised_classify(
        files.write(folder / "a.tif", image),
        training,
        {"PROBABILITIES": path},
        Learning(**options),
        uq_core.Runtime(log),
    )
    return outcome, files.read(path), log


def noisy(classes, separation=2):
    return separation * classes + np.random.default_rng(0).normal(size=classes.shape)


def patches(places=PATCHES):
    boxes = [files.box(column, row, 8, 8) for column, row in places]
    return files.shapes(boxes, [int(STRIPES[row, column]) for column, row in places])


def points(classes, count=600):
    rows, columns = np.divmod(np.random.default_rng(1).choice(96 * 96, count, False), 96)
    wkts = [files.point(column, row) for column, row in zip(columns, rows)]
    return files.shapes(wkts, classes[rows, columns].tolist())


@pytest.mark.parametrize("method", range(4))
def test_without_neighbours_it_is_the_best_that_a_pixel_allows(method, tmp_path):
    training = points(STRIPES)
    outcome, _, log = classify(tmp_path, noisy(STRIPES), training, method=method, neighbours=0)
    accuracy = outcome["HELD_OUT_ACCURACY"]
    assert accuracy == pytest.approx(ndtr(1), abs=0.035)
    assert accuracy == outcome["VALIDATION"].accuracy
    assert f"Held-out accuracy: {accuracy:.1%}, on 600 pixels in 600 features" in log.text
    assert outcome.model.predictor.smoothing is None


@pytest.mark.parametrize("training", [patches(), points(STRIPES)], ids=["patches", "points"])
def test_neighbours_are_chosen_where_classes_lie_in_areas(training, tmp_path):
    outcome, probabilities, _ = classify(tmp_path, noisy(STRIPES), training)
    accuracy = np.mean(probabilities.argmax(axis=0) == STRIPES)
    assert accuracy > ndtr(1) + 0.07
    assert outcome["HELD_OUT_ACCURACY"] == pytest.approx(accuracy, abs=0.03)


def test_neighbours_cost_nothing_where_classes_are_scattered(tmp_path):
    classes = np.random.default_rng(2).integers(2, size=STRIPES.shape)
    _, probabilities, _ = classify(tmp_path, noisy(classes), points(classes))
    assert np.mean(probabilities.argmax(axis=0) == classes) > ndtr(1) - 0.015


@pytest.fixture(scope="module")
def lake_and_fields(tmp_path_factory):
    """A lake beside two fields that differ from polygon to polygon more than from each other."""
    random, classes = np.random.default_rng(0), COLUMNS // 32
    fields = np.kron(random.normal(size=(3, 12, 12)), np.ones((8, 8)))
    image = np.where(classes == 0, -4, fields + 0.5 * classes) + random.normal(0, 0.1, fields.shape)
    places = [(32 * k + 8, row) for k in range(3) for row in range(0, 80, 16)]
    training = files.shapes([files.box(*one, 7, 7) for one in places], [c // 32 for c, _ in places])
    return classify(tmp_path_factory.mktemp("lake"), image, training)[1]


def test_a_plain_class_is_sure_although_two_others_are_confused(lake_and_fields):
    lake = lake_and_fields[0, :, :28]
    assert lake.mean() > 0.97
    assert lake.min() > 0.9


def test_the_confused_classes_stay_in_doubt(lake_and_fields):
    assert lake_and_fields[:, :, 36:].max(axis=0).mean() < 0.8


@pytest.mark.parametrize(("neighbours", "leans"), [(3, True), (0, False)])
def test_one_polygon_a_class_gives_a_map_but_no_accuracy(neighbours, leans, tmp_path):
    training = patches([(8, 4), (32, 4)])
    outcome, found, log = classify(tmp_path, noisy(STRIPES, 8), training, neighbours=neighbours)
    assert np.mean(found.argmax(axis=0) == STRIPES) > 0.99
    assert "HELD_OUT_ACCURACY" not in outcome
    assert "There is no held-out accuracy" in log.text
    assert (outcome.model.predictor.smoothing is not None) == leans
