"""Districts as domains of one sample, against a known truth."""

from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.samples import column, labelled, pixels_of

import uq_core
from uq_core import PixelUQError
from uq_core.stats.assessment.estimates import Design, domain_areas, domain_total

EDGES = 0, 8, 60, 150, 300
NAMES = "tiny", "west", "middle", "east"


def strips(edges=EDGES, names=NAMES):
    boxes = [files.box(left, 0, right - left, 280) for left, right in zip(edges, edges[1:])]
    return files.shapes(boxes, names)


@pytest.fixture(scope="module")
def county(tmp_path_factory):
    """A map's path, its codes and the truth. Its errors grow to the east."""
    stream = np.random.default_rng(0)
    codes = np.kron(stream.choice([1, 2, 3], (70, 75), p=[0.7, 0.25, 0.05]), np.ones((4, 4), int))
    is_wrong = stream.random(codes.shape) < np.linspace(0.02, 0.4, 300)
    path = files.write(tmp_path_factory.mktemp("county") / "m.tif", np.uint8(codes))
    return path, codes, np.where(is_wrong, codes % 3 + 1, codes)


def estimates(table, name="estimated_ha"):
    return np.array(column(table, name), float).reshape(-1, 3)


@pytest.mark.parametrize("is_sampled_map", [True, False])
def test_zones_add_up_to_the_whole_and_to_their_own_areas(is_sampled_map, county, tmp_path):
    path, codes, truth = county
    sample = labelled(uq_core.review_points(path, 300, 2)["OUTPUT"], truth)
    if not is_sampled_map:
        path = files.write(tmp_path / "moved.tif", np.uint8(np.roll(codes, 1, axis=0)))
    log, report = Log(), tmp_path / "r.html"
    table = uq_core.assess(path, sample, {"REPORT": report}, None, log.runtime, zones=strips())[
        "TABLE"
    ]
    whole, *zones = estimates(table)
    assert whole.tolist() == column(uq_core.assess(path, sample)["TABLE"], "estimated_ha")
    np.testing.assert_allclose(np.sum(zones, axis=0), whole, 1e-6)
    np.testing.assert_allclose(
        np.sum(zones, axis=1), estimates(table, "mapped_ha")[1:].sum(1), 1e-3
    )
    assert np.min(zones) >= 0
    counts = np.histogram(pixels_of(sample)[1], EDGES)[0]
    assert column(table, "zone")[::3] == [None, *NAMES]
    assert column(table, "points")[::3] == [300, *counts]
    assert column(table, "more_points")[::3] == [0, 20 - counts[0], 0, 0, 0]
    assert np.isnan(estimates(table, "low_ha")).any(axis=1).tolist() == [0, 1, 0, 0, 0]
    assert f"tiny needs {20 - counts[0]} more" in log.warnings[-1]
    assert f"it needs {20 - counts[0]} more" in report.read_text("utf-8")


def test_features_of_one_name_are_one_district_and_districts_may_nest(county):
    path, _, truth = county
    sample = labelled(uq_core.review_points(path, 300, 2)["OUTPUT"], truth)
    boxes = [files.box(0, 0, 200, 280), files.box(100, 0, 200, 280), files.box(0, 0, 150, 280)]
    zones = files.shapes([*boxes, files.box(900, 0, 9, 9)], ["all", "all", "half", "abroad"])
    table = uq_core.assess(path, sample, zones=zones)["TABLE"]
    for name in ("estimated_ha", "standard_error_ha"):
        whole, everywhere, half, abroad = estimates(table, name)
        np.testing.assert_allclose(everywhere, whole, 1e-3)
        assert (half < whole).all()
        assert np.isnan(abroad).all()


def test_the_report_cannot_replace_the_file_of_zones(county, tmp_path):
    path, _, truth = county
    sample = labelled(uq_core.review_points(path, 100, 2)["OUTPUT"], truth)
    file = tmp_path / "zones.json"
    file.write_bytes(b"districts")
    with pytest.raises(PixelUQError, match="which is an input"):
        uq_core.assess(path, sample, {"REPORT": file}, zones=replace(strips(), path=str(file)))
    assert file.read_bytes() == b"districts"


def test_a_sample_spread_over_zones_gives_each_an_interval(county):
    path, codes, truth = county
    sample = uq_core.review_points(path, 200, 2, zones=strips())["OUTPUT"]
    zone = np.digitize(pixels_of(sample)[1], EDGES) - 1
    assert np.bincount(zone).min() == 30
    assert len(set(sample.points)) == 200
    np.testing.assert_allclose(np.bincount(zone, column(sample, "weight")), np.diff(EDGES) * 280)
    assert column(sample, "category") == codes[pixels_of(sample)].tolist()
    table = uq_core.assess(path, labelled(sample, truth), zones=strips())["TABLE"]
    assert np.isfinite(estimates(table, "low_ha")).all()
    with pytest.raises(PixelUQError, match="Raise COUNT to 80"):
        uq_core.review_points(path, 50, 2, zones=strips())


def test_intervals_of_domains_hold_for_areas_and_for_a_skewed_quantity(county):
    _, codes, truth = county
    stream, zone = np.random.default_rng(1), np.tile(np.digitize(range(300), EDGES[2:]), 280)
    said, truth = codes.ravel() - 1, truth.ravel() - 1
    residuals = said * stream.lognormal(0, 1, len(said))
    mapped, areas = (np.bincount(zone * 3 + one).reshape(3, 3) * 1.0 for one in (said, truth))
    strata = [np.flatnonzero(said == one) for one in range(3)]
    held = {"areas": [], "totals": []}
    for _ in range(150):
        points = np.concatenate([stream.choice(one, 70) for one in strata])
        design = Design(said[points], np.bincount(said)[said[points]] / 70)
        members = [np.flatnonzero(zone[points] == one) for one in range(3)]
        both = np.vstack([mapped, mapped.sum(axis=0)])
        found = np.array(domain_areas(design, said[points], truth[points], both, members))
        held["areas"].append((found[..., 2] <= areas) & (areas <= found[..., 3]))
        totals = [
            domain_total(design, 0, residuals[points], zone[points] == one) for one in range(3)
        ]
        true = np.bincount(zone, residuals)
        held["totals"].append([one.low <= total <= one.high for one, total in zip(totals, true)])
    for hits in held.values():
        assert np.mean(hits, axis=0).min() >= 0.93


def test_a_class_that_has_no_point_in_a_domain_may_be_absent_there():
    said, weights = np.repeat([0, 1], [40, 10]), np.repeat([25.0, 10.0], [40, 10])
    mapped = np.array([[500.0, 20], [1000, 100]])
    [[other, unchecked]] = domain_areas(Design(said, weights), said, said, mapped, [np.arange(20)])
    assert (unchecked.low, unchecked.value) == (0, pytest.approx(20))
    assert other.high == pytest.approx(520)
