"""Probabilities hold where random labels were: not on other ground, and not by polygons."""

import numpy as np
import pytest
from support import Log, files

import uq_core
from uq_core import Learning, PixelUQError, Runtime, Settings

SIDE = 80
COLUMNS = np.indices((SIDE, SIDE))[1]
NAMES = np.array(["forest", "grass", "soil"])
LOOKS = [(0, 0), (6, 6), (4, -2)]


def tile(path, cuts, means, seed):
    truth = np.digitize(COLUMNS, cuts)
    noise = np.random.default_rng(seed).normal(size=(2, SIDE, SIDE))
    return files.write(path, np.float32(np.array(means).T[:, truth] + noise)), truth


def points(truth, count, seed=0):
    rows, columns = np.divmod(np.random.default_rng(seed).choice(truth.size, count, False), SIDE)
    wkts = [files.point(column, row) for column, row in zip(columns, rows)]
    return files.shapes(wkts, NAMES[truth[rows, columns]].tolist())


def outputs(folder, name):
    return {one: folder / f"{name}_{one}.tif" for one in ("CATEGORY", "PROBABILITIES")}


def scores(outcome, truth):
    """The accuracy of the map, and of its sure pixels."""
    probabilities = files.read(outcome["PROBABILITIES"])
    right = np.array(outcome.model.legend.names)[probabilities.argmax(axis=0)] == NAMES[truth]
    return right.mean(), right[probabilities.max(axis=0) >= 0.9].mean()


class Transfer:
    """On the next tile soil is common, and looks more like the first one's forest."""

    def __init__(self, folder, is_supervised):
        self.home, truth = tile(folder / "a.tif", [50, 72], LOOKS, 0)
        away, self.truth = tile(folder / "b.tif", [10, 18], [(-1, 1), (6, 6), (1.5, -1)], 1)
        labels, paths = points(truth, 300), outputs(folder, "home")
        if is_supervised:
            self.labelled = uq_core.supervised_classify(self.home, labels, paths, Learning())
        else:
            uq_core.classify(self.home, {"CATEGORY": folder / "c.tif"}, Settings(5, 8, 1000))
            self.labelled = uq_core.name_classes(folder / "c.tif", paths, reference=labels)
        self.log, paths = Log(), {**outputs(folder, "away"), "REPORT": folder / "r.html"}
        self.applied = uq_core.apply(self.labelled["CATEGORY"], away, paths, Runtime(self.log))


@pytest.fixture(scope="module", params=[False, True], ids=["named", "supervised"])
def transfer(request, tmp_path_factory):
    return Transfer(tmp_path_factory.mktemp("transfer"), request.param)


def test_every_tool_calls_an_applied_map_unchecked(transfer):
    for outcome, is_unchecked in ((transfer.labelled, False), (transfer.applied, True)):
        log = Log()
        uq_core.areas(outcome["CATEGORY"], runtime=Runtime(log))
        assert ("unchecked" in log.text) == is_unchecked
        assert ("unchecked" in uq_core.inspect(outcome["CATEGORY"], 5, 5).verdict()) == is_unchecked
    assert "This map is unchecked" in transfer.log.text and "Confident" not in transfer.log.text
    with open(transfer.applied["REPORT"], encoding="utf-8") as report:
        html = report.read()
    assert "lie on other ground" in html and "the map is confident" not in html


def test_a_trusted_map_asks_for_a_sample_where_the_mix_of_classes_is_another(transfer, tmp_path):
    output, log = {"OUTPUT": tmp_path / "t.tif"}, Log()
    image, _ = tile(tmp_path / "soil.tif", [10, 18], LOOKS, 2)
    other = uq_core.apply(transfer.labelled["CATEGORY"], image, outputs(tmp_path, "other"))
    with pytest.raises(PixelUQError, match="mix of classes.*SAMPLE"):
        uq_core.trusted_map(other["CATEGORY"], output)
    alike = uq_core.apply(transfer.labelled["CATEGORY"], transfer.home, outputs(tmp_path, "same"))
    kept = uq_core.trusted_map(alike["CATEGORY"], output, runtime=Runtime(log))["TRUSTED_SHARE"]
    assert kept > 0.8 and "This map is unchecked" in log.text


def test_fifty_local_points_correct_an_applied_map(transfer, tmp_path):
    corrected = uq_core.name_classes(
        transfer.applied["CATEGORY"], outputs(tmp_path, "n"), reference=points(transfer.truth, 50)
    )
    before, after = (scores(one, transfer.truth) for one in (transfer.applied, corrected))
    assert before[1] < 0.9 < after[1] and after[0] > before[0] + 0.1
    assert not corrected.model.caveat


def test_a_correction_keeps_a_class_that_its_points_missed(transfer, tmp_path):
    wkts = [files.point(column, row) for column in (2, 7, *range(22, 80, 6)) for row in (9, 30, 70)]
    names = ["forest"] * 6 + ["soil"] * (len(wkts) - 6)
    corrected = uq_core.name_classes(
        transfer.applied["CATEGORY"], outputs(tmp_path, "n"), reference=files.shapes(wkts, names)
    )
    grass = corrected.model.known_names["grass"]
    assert np.mean(files.read(corrected["CATEGORY"])[:, 11:17] == grass) > 0.95


def test_polygons_vouch_for_no_figure_until_random_points_do(tmp_path):
    image, truth = tile(tmp_path / "a.tif", [27, 54], LOOKS, 0)
    places = [(column, row) for column in (5, 35, 65) for row in (5, 35, 65)]
    boxes, log = [files.box(*one, 6, 6) for one in places], Log()
    paths = {"CATEGORY": tmp_path / "c.tif", "REPORT": tmp_path / "r.html"}
    training = files.shapes(boxes, np.repeat(NAMES, 3).tolist())
    uq_core.supervised_classify(image, training, paths, Learning(), Runtime(log))
    html = paths["REPORT"].read_text("utf-8")
    assert "100 random points" in log.text and "Confident" not in log.text
    assert "Not measured." in html and "were mapped right" not in html
    named = uq_core.name_classes(
        paths["CATEGORY"], outputs(tmp_path, "n"), reference=points(truth, 150)
    )
    assert not named.model.caveat


@pytest.mark.parametrize("is_supervised", [False, True])
@pytest.mark.parametrize("south_is_valid", [False, True])
def test_points_in_one_half_cannot_vouch_for_the_other(is_supervised, south_is_valid, tmp_path):
    image, truth = tile(tmp_path / "a.tif", [30, 55], LOOKS, 0)
    if not south_is_valid:
        bands = files.read(image)
        bands[:, SIDE // 2 :] = np.nan
        image = files.write(tmp_path / "b.tif", bands)
    labels, paths = points(truth[: SIDE // 2], 150), outputs(tmp_path, "m")
    if is_supervised:
        outcome = uq_core.supervised_classify(image, labels, paths, Learning())
    else:
        uq_core.classify(image, {"CATEGORY": tmp_path / "c.tif"}, Settings(3, 4, 500))
        outcome = uq_core.name_classes(tmp_path / "c.tif", paths, reference=labels)
    assert ("unchecked" in outcome.model.caveat) == south_is_valid
