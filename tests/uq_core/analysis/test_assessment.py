"""From review points to a quantity's total and a map's areas, against a known truth."""

import re

import numpy as np
from scipy.ndimage import gaussian_filter
from support import files
from support.samples import column, labelled

import uq_core


def test_intervals_from_review_points_hold_a_skewed_mean_in_each_zone(tmp_path):
    """Two thirds are bare, and the map is too low where the trees are tall."""
    stream = np.random.default_rng(0)
    vigour = gaussian_filter(stream.normal(size=(60, 60)), 2)
    expected = 12 * np.maximum(vigour / vigour.std() - 0.4, 0)
    truth = expected * stream.lognormal(0, 0.5, expected.shape)
    path = files.write(tmp_path / "m.tif", np.float32(0.3 + 0.7 * expected))
    halves = files.shapes([files.box(0, 0, 30, 60), files.box(30, 0, 30, 60)], ["west", "east"])
    means, held = [truth.mean(), truth[:, :30].mean(), truth[:, 30:].mean()], []
    for seed in range(100):
        sample = labelled(uq_core.review_points(path, 200, 2, seed=seed)["OUTPUT"], truth)
        table = uq_core.assess(path, sample, zones=halves)["TABLE"]
        held.append(np.less(column(table, "low"), means) & np.less(means, column(table, "high")))
    assert np.mean(held, axis=0).min() >= 0.93


def test_the_areas_of_a_page_have_one_number_of_decimals(tmp_path):
    stream = np.random.default_rng(0)
    codes = np.tile(np.repeat(np.uint8([1, 2, 3]), [100, 48, 2]), (150, 1))
    truth = np.where((stream.random(codes.shape) < 0.3) & (codes < 3), 3 - codes, codes)
    path, report = files.write(tmp_path / "m.tif", codes), tmp_path / "r.html"
    sample = labelled(uq_core.review_points(path, 300, 2)["OUTPUT"], truth)
    uq_core.assess(path, sample, {"REPORT": report})
    table = re.search("Area by class.*?</table>", report.read_text("utf-8"))[0]
    numbers = re.findall(r"(?<=<td>)[\d.]+|(?<= to )[\d.]+", table)
    assert [len(number.partition(".")[2]) for number in numbers] == [1] * 12
