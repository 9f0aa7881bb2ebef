"""A few weighted members give the maps of all, or all are used."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.scenes import town_arrays

import uq_core
from uq_core import Inputs, Runtime, Settings
from uq_core.mapping.shortcut import Probe, find_coresets
from uq_core.stats.features.scaling import Scaling, fit_scaling
from uq_core.stats.imported import ImportedEnsemble
from uq_core.stats.learning.losses import Units
from uq_core.stats.learning.networks import NetworkEnsemble
from uq_core.stats.measures import measure
from uq_core.stats.predictive import Bounds
from uq_core.stats.predictor import Predictor
from uq_core.stats.regions import region_of

LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL", "PROBABILITIES")


def mapped(model, inputs, folder, stem, runtime=Runtime(), **options):
    paths = {name: folder / f"{stem}_{name}.tif" for name in LAYERS}
    outcome = uq_core.apply(model, inputs, paths, runtime, **options)
    return outcome.model.predictor.coresets, {
        name: files.read(path).astype(float) for name, path in paths.items()
    }


def assert_within_tolerance(found, exact):
    assert np.mean(found["CATEGORY"] == exact["CATEGORY"]) >= 0.995
    for name, tolerance in (("ENTROPY", 0.005), ("STD", 0.003), ("KL", 0.05)):
        assert np.nanmean(np.abs(found[name] - exact[name])) <= tolerance
    errors = np.abs(
        [found["STD"] - exact["STD"], *(found["PROBABILITIES"] - exact["PROBABILITIES"])]
    )
    assert np.mean(errors.max(axis=0) > 0.05) <= 0.001


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    photo, height, _ = town_arrays(shape=(300, 420))
    inputs = Inputs(
        files.write(folder / "p.tif", photo), added=[files.write(folder / "h.tif", height)]
    )
    return inputs, uq_core.classify(inputs, {}, Settings(3, 100, 1500)).model


def test_coresets_give_the_exact_maps_within_the_tolerance(large, tmp_path):
    inputs, model = large
    log = Log()
    coresets, found = mapped(model, inputs, tmp_path, "few", log.runtime)
    none, exact = mapped(model, inputs, tmp_path, "all", log.runtime, exact=True)
    assert none is None and len(coresets.ensemble) == len(coresets.base) > 1
    assert_within_tolerance(found, exact)
    assert int(re.search(r"about (\d+) weighted replicates of 100", log.text)[1]) <= 50
    assert "Mapping with all 100 replicates" in log.text

    pixel = uq_core.inspect(tmp_path / "few_STD.tif", 200, 290)
    assert pixel.draws.shape == pixel.without.shape == (3, 100)
    assert pixel.measures["kl"] == pytest.approx(exact["KL"][290, 200], abs=1e-4)

    # Where the raster is furthest off, the inspector's figures are still those of its violins.
    errors = np.abs(found["STD"] - exact["STD"])
    row, column = np.unravel_index(np.nanargmax(errors), errors.shape)
    pixel = uq_core.inspect(tmp_path / "few_STD.tif", int(column), int(row))
    draws = pixel.draws[int(pixel.measures["category"])]
    assert errors[row, column] > 0.01
    assert pixel.measures["std"] == pytest.approx(draws.std(), abs=1e-5)
    assert pixel.measures["confidence"] == pytest.approx(draws.mean(), abs=1e-5)


def test_pixels_unlike_those_of_the_probe_take_every_member(large):
    inputs, model = large
    predictor = uq_core.apply(model, inputs, {}).model.predictor
    far = np.float32(np.random.default_rng(0).normal(size=(predictor.ensemble.features, 2000)))
    far *= 6 / np.linalg.norm(far, axis=0)
    unguarded = replace(predictor, coresets=replace(predictor.coresets, whiteners=None))
    found, few, exact = (
        measure(one, ["std"], far)["std"] for one in (predictor, unguarded, predictor.exact)
    )
    assert np.abs(few - exact).max() > 0.1
    np.testing.assert_allclose(found, exact, atol=1e-4)


def test_the_choice_depends_on_neither_threads_nor_the_files_layout(large, tmp_path):
    inputs, model = large
    tall = files.translate(tmp_path / "p.vrt", inputs.image, format="VRT")
    _, first = mapped(model, inputs, tmp_path, "a", Runtime(workers=1))
    np.testing.assert_equal(first, mapped(model, inputs, tmp_path, "b", Runtime(workers=3))[1])
    _, second = mapped(model, Inputs(tall, added=inputs.added), tmp_path, "c")
    for name in LAYERS:
        np.testing.assert_allclose(first[name], second[name], atol=2**-14)


@pytest.mark.parametrize("bands", [1, 4, 64])
def test_a_pixel_goes_to_about_the_nearest_centre_whatever_else_is_measured(bands):
    random = np.random.default_rng(bands)
    centres = random.uniform(-4, 4, (48, bands))
    pixels = np.float32(random.uniform(-4, 4, (bands, 20_000)))
    regions = region_of(centres, pixels)
    distances = np.linalg.norm(centres[:, :, None] - pixels, axis=1)
    excess = distances[regions, np.arange(len(regions))] - distances.min(axis=0)
    assert excess.mean() < 0.02 * distances.min(axis=0).mean()
    np.testing.assert_array_equal(region_of(centres, pixels[:, 8187:8200]), regions[8187:8200])


def test_a_small_scene_takes_every_member(town):
    assert town.outcome.model.predictor.coresets is None


def chosen_by(predictor, choosing, checking):
    with Runtime(workers=1).start() as progress:
        return find_coresets(predictor, Probe(choosing, checking, np.arange(1000)), 1, 1, progress)


def test_members_that_share_nothing_have_no_coreset():
    members, random = 40, np.random.default_rng(0)
    zeros, count = np.zeros(3 * members), 3 * members
    scaling = Scaling(count, tuple(range(count)), zeros, zeros + 1, zeros, zeros + 1, None, zeros)
    predictor = Predictor((scaling,), ImportedEnsemble(3, members, tuple(range(members))), None)
    choosing, checking = np.float32(random.random((2, count, 1000)))
    assert chosen_by(predictor, choosing, checking) is None

    # Three kinds of member, unequally common: three members with those weights are exact.
    kinds = np.repeat([0, 1, 2], [24, 12, 4])
    choosing, checking = (
        one.reshape(members, 3, -1)[kinds].reshape(count, -1) for one in (choosing, checking)
    )
    found = chosen_by(predictor, choosing, checking)[0].ensemble[0]
    np.testing.assert_allclose(
        np.bincount(kinds[found.members], found.weights), [0.6, 0.3, 0.1], atol=1e-3
    )


def test_on_a_real_scene_with_neighbours_the_tolerance_holds(data, tmp_path):
    bands = [data / f"scenes/sentinel2_l2a_bands/B0{number}.tif" for number in (2, 3, 4, 8)]
    inputs = Inputs(bands[0], bands[1:])
    model = uq_core.classify(inputs, {}, Settings(3, 40, neighbours=1)).model
    coresets, found = mapped(model, inputs, tmp_path, "few")
    assert coresets is not None
    assert_within_tolerance(found, mapped(model, inputs, tmp_path, "all", exact=True)[1])


def test_pixels_that_lie_wholly_on_a_bound_get_a_coreset_too():
    rng = np.random.default_rng(0)
    # The mean is 200 times the band, all but surely, so half of the pixels are bare.
    layer = np.float32([[200, 0], [0, 0]]) + rng.normal(0, 0.01, (20, 2, 2)).astype(np.float32)
    ensemble = NetworkEnsemble((layer,), Units(0, 1, 1e-30))
    pixels = rng.normal(size=(1, 2000)).astype(np.float32)
    predictor = Predictor(
        (fit_scaling(pixels, (0,), 1),), ensemble, None, continuous=True, bounds=Bounds(0)
    )
    probe = Probe(pixels[:, :1000], pixels[:, 1000:], np.arange(1000))
    with Runtime(workers=1).start() as progress:
        coresets, _ = find_coresets(predictor, probe, 100, 2, progress)
    found = measure(replace(predictor, coresets=coresets), ["mean"], pixels)["mean"]
    np.testing.assert_allclose(found, np.maximum(200 * pixels[0], 0), atol=0.1)
