import numpy as np
import pytest
from osgeo import gdal
from scipy.ndimage import gaussian_filter
from scipy.special import entr, softmax
from support import Log, files

import uq_core
from uq_core import PixelUQError
from uq_core.model.palette import colours_for, to_rgb

BLACK = dict.fromkeys(range(60), (0, 0, 0, 255))


def faded(tmp_path, category, uncertainty, **options):
    """(height, width, 4)."""
    uq_core.overlay(category, uncertainty, {"OUTPUT": tmp_path / "o.tif"}, **options)
    return np.moveaxis(files.read(tmp_path / "o.tif"), 0, -1)


def whiteness(tmp_path, category, uncertainty, **options):
    picture = faded(tmp_path, category, uncertainty, colours=BLACK, **options)
    return np.where(picture[..., 3], picture[..., 0] / 255, np.nan)


def assert_near(found, expected):
    np.testing.assert_allclose(found, np.clip(expected, 0, 1), atol=0.0021)


@pytest.fixture
def foreign(tmp_path):
    """Another tool's map, with codes 10, 20, 30 and 40, and its probabilities."""
    noise = np.random.default_rng(0).standard_normal((4, 60, 70))
    probabilities = softmax(40 * gaussian_filter(noise, (0, 4, 4)), axis=0)
    codes = (10 * probabilities.argmax(axis=0) + 10).astype(np.int16)
    return files.write(tmp_path / "map.tif", codes), probabilities


def test_each_band_of_the_diagnostics_fades_its_doubtful_end(town, tmp_path):
    confidence, aleatoric, epistemic, novelty = files.read(town["DIAGNOSTICS"])
    unsure = np.where(novelty > 0.999, 1, (1 - confidence) / (1 - 1 / 3))
    assert (novelty > 0.999).any()
    for band, expected in {
        None: unsure,
        2: aleatoric / np.log(3),
        3: epistemic / np.log(3),
        4: (novelty - 0.99) / 0.009,
    }.items():
        assert_near(whiteness(tmp_path, town["CATEGORY"], town["DIAGNOSTICS"], band=band), expected)


def test_a_copy_of_the_confidence_band_fades_where_it_is_low(town, tmp_path):
    copy = files.translate(tmp_path / "a.tif", town["DIAGNOSTICS"], bandList=[1])
    assert_near(whiteness(tmp_path, town["CATEGORY"], copy), (1 - files.read(copy)) * 1.5)


@pytest.mark.parametrize("top", [1, 100, 255, 10_000])
def test_a_nameless_confidence_is_told_by_the_edges_on_any_scale(top, foreign, tmp_path):
    category, probabilities = foreign
    confidence = probabilities.max(axis=0)
    path = files.write(tmp_path / "a.tif", confidence * top)
    assert_near(whiteness(tmp_path, category, path), (1 - confidence) / 0.75)


def test_a_nameless_entropy_is_told_by_the_edges_whatever_its_file_is_called(foreign, tmp_path):
    category, probabilities = foreign
    entropy = entr(probabilities).sum(axis=0)
    path = files.write(tmp_path / "from_probabilities.tif", entropy)
    assert_near(whiteness(tmp_path, category, path), entropy / entropy.max())


def test_where_the_edges_do_not_tell_the_names_or_the_parameter_do(foreign, tmp_path):
    noise = np.random.default_rng(1).uniform(0.25, 1, (60, 70))
    as_doubt, as_confidence = noise / noise.max(), (1 - noise) / 0.75
    for name, bands, high_means, expected, is_guessed in (
        ("a.tif", ["Max probability"], 0, as_confidence, False),
        ("a.tif", ["confidence interval"], 0, as_doubt, False),
        ("rf_conf.tif", [], 0, as_confidence, False),
        ("a.tif", [], 2, as_confidence, False),
        ("confidence.tif", [], 1, as_doubt, False),
        ("a.tif", [], 0, as_doubt, True),
    ):
        path, log = files.write(tmp_path / name, noise, names=bands), Log()
        options = {"high_means": high_means, "runtime": log.runtime}
        assert_near(whiteness(tmp_path, foreign[0], path, **options), expected)
        assert ("HIGH_MEANS" in log.text) == is_guessed


def test_maximum_is_the_white_value_of_a_confidence_too(foreign, tmp_path):
    confidence = foreign[1].max(axis=0)
    path = files.write(tmp_path / "a.tif", confidence)
    assert_near(whiteness(tmp_path, foreign[0], path, maximum=0.6), (1 - confidence) / 0.4)
    with pytest.raises(PixelUQError, match="Give a lower value"):
        whiteness(tmp_path, foreign[0], path, maximum=1)


def test_a_class_raster_is_coloured_by_its_table_or_its_names_or_the_palette(tmp_path):
    def table(dataset):
        colours = gdal.ColorTable()
        for code, colour in enumerate([(1, 2, 3), (40, 50, 60), (70, 80, 90)]):
            colours.SetColorEntry(code, colour)
        dataset.GetRasterBand(1).SetColorTable(colours)

    def names(dataset):
        dataset.GetRasterBand(1).SetCategoryNames(["Unclassified", "Water", "Forest"])

    codes = np.array([[1, 2, 0, 9]], np.uint8)
    sure = files.write(tmp_path / "entropy.tif", np.zeros((1, 4)))
    for edit, expected, alpha in (
        (None, to_rgb(colours_for(["", "", ""]))[1:], [255, 255, 255, 0]),
        (table, [(40, 50, 60), (70, 80, 90)], [255, 255, 255, 0]),
        (names, to_rgb(colours_for(["Water", "Forest"])), [255, 255, 0, 0]),
    ):
        category = files.write(tmp_path / "map.tif", codes, nodata=9, edit=edit)
        [picture] = faded(tmp_path, category, sure)
        np.testing.assert_array_equal(picture[:2, :3], expected)
        assert picture[:, 3].tolist() == alpha


def test_what_cannot_be_faded_is_refused_with_its_cause(town, foreign, tmp_path):
    cube = files.write(tmp_path / "cube.tif", foreign[1])
    values = files.write(tmp_path / "values.tif", foreign[1][0])
    for category, uncertainty, band, cause in (
        (foreign[0], cube, None, "has 4 bands. Say in BAND"),
        (foreign[0], cube, 5, "has no band 5"),
        (values, values, None, "not class codes"),
        (town.photo, town["STD"], None, "3 bands, so it is no class map"),
        (town["STD"], town["CATEGORY"], None, "no category colours"),
        (town["CATEGORY"], town["PROBABILITIES"], None, "is no uncertainty"),
    ):
        with pytest.raises(PixelUQError, match=cause):
            faded(tmp_path, category, uncertainty, band=band)
    assert not (tmp_path / "o.tif").exists()


@pytest.mark.parametrize("name", ["category.tif", "entropy.tif", "photo.tif", "height.tif"])
def test_the_picture_replaces_neither_its_rasters_nor_the_maps_sources(name, own_town):
    before, outputs = files.contents(own_town.folder), {"OUTPUT": own_town.folder / name}
    with pytest.raises(PixelUQError, match="which is an input"):
        uq_core.overlay(own_town["CATEGORY"], own_town["ENTROPY"], outputs)
    assert files.contents(own_town.folder) == before
