"""Jobs that start from a result."""

import numpy as np
import pytest
from support import Log, files
from support.samples import pixels_of
from support.scenes import quick, town_arrays

import uq_core
from uq_core import Inputs, PixelUQError, Settings
from uq_core.labels.names import split_names
from uq_core.mapping.outputs import SOURCE_EFFECT, names
from uq_core.model.palette import palette, to_rgb
from uq_core.stats.novelty import NOVEL

# Rasters are rounded to this step.
STEP = 2**-14


def at(bands, category):
    return np.take_along_axis(bands, np.maximum(category, 1)[None] - 1, 0)[0]


def test_source_effect_is_consistent_with_the_run(town, tmp_path):
    paths = {name: tmp_path / f"{name}.tif" for name in names(SOURCE_EFFECT)}
    uq_core.source_effect(town["STD"], paths)
    found = {name: files.read(path) for name, path in paths.items()}
    np.testing.assert_allclose(
        at(found["KL_BY_CATEGORY"], files.read(town["CATEGORY"])), files.read(town["KL"]), atol=1e-5
    )
    np.testing.assert_allclose(
        found["BASE_PROBABILITIES"] + found["PROBABILITY_CHANGE"],
        files.read(town["PROBABILITIES"]),
        atol=STEP,
    )
    alone = uq_core.classify_arrays(
        np.where(np.isnan(town.heights), np.nan, town.colours), settings=Settings(3, 40)
    )
    np.testing.assert_allclose(found["BASE_ENTROPY"], alone["ENTROPY"], atol=1e-5)
    np.testing.assert_allclose(found["BASE_STD"], alone["STD"], atol=1e-5)


def test_source_effect_needs_an_added_source(town, tmp_path):
    quick(town.photo, tmp_path)
    with pytest.raises(PixelUQError, match="no added source"):
        uq_core.source_effect(tmp_path / "out_category.tif", {"BASE_STD": tmp_path / "s.tif"})


@pytest.mark.parametrize(("name", "top"), [("ENTROPY", np.log(3)), ("STD", 0.5)])
def test_the_overlay_fades_to_white(name, top, town, tmp_path):
    uq_core.overlay(town["CATEGORY"], town[name], {"OUTPUT": tmp_path / "o.tif"})
    category, picture = (
        files.read(town["CATEGORY"]),
        np.moveaxis(files.read(tmp_path / "o.tif"), 0, -1),
    )
    colours, doubt = (
        to_rgb(palette(3))[category[category > 0] - 1],
        files.read(town[name])[category > 0, None] / top,
    )
    np.testing.assert_allclose(
        picture[category > 0, :3], colours * (1 - doubt) + 255 * doubt, atol=0.51
    )
    np.testing.assert_array_equal(picture[..., 3], 255 * (category > 0))


def test_the_overlay_refuses_swapped_layers(town, tmp_path):
    with pytest.raises(PixelUQError, match="no category colours"):
        uq_core.overlay(town["STD"], town["CATEGORY"], {"OUTPUT": tmp_path / "o.tif"})


@pytest.mark.parametrize("least", [0.5, 0.99])
def test_the_trusted_map_keeps_what_is_confident_and_not_novel(least, town, tmp_path):
    outcome = uq_core.trusted_map(town["KL"], {"OUTPUT": tmp_path / "t.tif"}, least)
    confidence, _, _, novelty = files.read(town["DIAGNOSTICS"])
    kept = (confidence >= least) & (novelty <= 0.999)
    np.testing.assert_array_equal(
        files.read(tmp_path / "t.tif"), files.read(town["CATEGORY"]) * kept
    )
    assert outcome["TRUSTED_SHARE"] == pytest.approx(kept.sum() / 2879)
    assert kept.sum() < 2879
    log, sources = Log(), uq_core.Whereabouts(town.inputs.rasters)
    rows = uq_core.areas(tmp_path / "t.tif", None, sources, log.runtime)["TABLE"].records()
    assert "only the trusted part" in log.warnings[0]
    assert sum(row["pixels"] for row in rows) == kept.sum()


def test_apply_to_a_cut_out_gives_that_cut_out(town, tmp_path):
    photo = files.translate(
        tmp_path / "p.tif", town.photo, srcWin=[3, 4, 40, 30], bandList=[3, 1, 2]
    )
    for model in (town["MODEL"], town["ENTROPY"]):
        paths = {name: tmp_path / f"{name}.tif" for name in ("CATEGORY", "STD", "KL", "MEAN")}
        outcome = uq_core.apply(model, Inputs(photo, added=town.height), paths)
        for name in ("CATEGORY", "STD", "KL"):
            np.testing.assert_allclose(
                files.read(paths[name]), files.read(town[name])[4:34, 3:43], atol=1e-6
            )
        assert outcome["NOVEL_SHARE"] < 0.005
        assert not paths["MEAN"].exists()
    assert uq_core.inspect(paths["KL"], 0, 0, uq_core.Whereabouts([town.height])).values[
        :3
    ] == tuple(town.colours[:, 4, 3])


def test_apply_flags_another_scaling_and_refuses_other_bands(town, tmp_path):
    log, outputs = Log(), {"CATEGORY": tmp_path / "c.tif"}
    rescaled = files.write(tmp_path / "p.tif", town.colours / 255)
    with pytest.raises(PixelUQError, match="another scale or offset"):
        uq_core.apply(town["MODEL"], Inputs(rescaled, added=town.height), outputs)
    rescaled = files.write(tmp_path / "p.tif", town.colours / 10)
    assert (
        uq_core.apply(town["MODEL"], Inputs(rescaled, added=town.height), outputs, log.runtime)[
            "NOVEL_SHARE"
        ]
        > 0.9
    )
    assert "unlike the pixels that the model was fitted on" in log.warnings[0]
    with pytest.raises(PixelUQError, match="number of bands is 2 .* fitted on 3"):
        uq_core.apply(town["MODEL"], Inputs(town.photo, added=town.height, bands=[1, 2]), outputs)
    with pytest.raises(PixelUQError, match="added sources is 0.*height.tif"):
        uq_core.apply(town["MODEL"], town.photo, outputs)


def test_apply_finds_the_fill_of_a_new_tile(town, tmp_path):
    colours = town_arrays(1)[0]
    colours[:, 30:] = 0
    uq_core.apply(
        town["MODEL"],
        Inputs(files.write(tmp_path / "p.tif", colours), added=town.height),
        {"CATEGORY": tmp_path / "c.tif"},
    )
    assert np.count_nonzero(files.read(tmp_path / "c.tif")) == 30 * 60 - 1


@pytest.mark.parametrize(
    "typed",
    ["water, land, land", "water;land; Land ;", "water\nland\nland\n", "3=land, 1=water, 2: land"],
)
def test_categories_of_one_name_merge_within_each_draw(typed, town, tmp_path):
    paths = {name: tmp_path / f"{name}.tif" for name in ("CATEGORY", "STD")}
    outcome = uq_core.name_classes(town["CATEGORY"], paths, typed)
    assert outcome.model.legend.names == ("water", "land")
    row, column = np.unravel_index(np.nanargmax(files.read(town["STD"])), (48, 60))
    before = uq_core.inspect(town["STD"], column, row)
    after = uq_core.inspect(paths["STD"], column, row, uq_core.Whereabouts(town.inputs.rasters))
    np.testing.assert_allclose(after.draws[1], before.draws[1:].sum(axis=0), atol=1e-6)
    assert files.read(paths["STD"])[row, column] < 0.001 < before.measures["std"]


def test_names_may_hold_commas_and_must_fit(town, tmp_path):
    assert (
        split_names('"forest, wet", water')
        == split_names("forest, wet; water")
        == ["forest, wet", "water"]
    )
    for typed, message in (
        ("a, b", "2 names for 3"),
        ("7=a", "may number each of 1, 2, 3"),
        ("", "either NAMES or"),
    ):
        with pytest.raises(PixelUQError, match=message):
            uq_core.name_classes(town["CATEGORY"], {"CATEGORY": tmp_path / "c.tif"}, typed)


def test_a_reference_names_the_categories_and_keeps_its_codes(town, tmp_path):
    outcome = uq_core.name_classes(
        town["KL"], {"CATEGORY": tmp_path / "c.tif"}, reference=town.training((400, 0, 7), 4326)
    )
    assert np.mean(files.read(tmp_path / "c.tif") == np.array([400, 0, 7])[town.classes]) > 0.98
    assert outcome["HELD_OUT_AGREEMENT"] > 0.98


def test_named_categories_of_the_amazon_are_right(data, tmp_path):
    folder = data / "labelled/amazon_sentinel2"
    uq_core.classify(folder / "sen2_stack.tif", {"CATEGORY": folder / "k8.tif"}, Settings(8, 24))
    reference = uq_core.read_shapes(folder / "training.gpkg", "class")
    uq_core.name_classes(folder / "k8.tif", {"CATEGORY": tmp_path / "c.tif"}, reference=reference)
    labels = files.read(folder / "labels.tif")
    assert np.mean(files.read(tmp_path / "c.tif")[labels > 0] == labels[labels > 0]) >= 0.985


def test_areas_count_the_map_and_its_confident_part(town):
    category, (confidence, *_, novelty) = (
        files.read(town["CATEGORY"]),
        files.read(town["DIAGNOSTICS"]),
    )
    hectare = 0.01 / 0.9996**2
    for row in uq_core.areas(town["STD"])["TABLE"].records():
        here = category == row["category"]
        expected = hectare * np.array(
            [here.sum(), (here & (confidence >= 0.9) & (novelty <= NOVEL)).sum()]
        )
        np.testing.assert_allclose([row["area_ha"], row["confident_ha"]], expected, rtol=1e-6)


def test_zones_may_overlap_be_empty_and_be_in_another_crs(town):
    boxes = [files.box(0, 10, 30, 10), files.box(10, 15, 40, 10), files.box(900, 0, 5, 5)]
    table = uq_core.areas(town["STD"], files.shapes(boxes, ["=1+1", "b", "c"], 4326))["TABLE"]
    category = files.read(town["CATEGORY"])
    expected = [
        np.bincount(part.ravel(), minlength=4)[1:]
        for part in (category[10:20, :30], category[15:25, 10:50], category[:0])
    ]
    assert [row["pixels"] for row in table.records()] == np.ravel(expected).tolist()
    assert table.to_csv().splitlines()[1].startswith("'=1+1,1,Category 1,")


def test_review_points_are_uncertain_spaced_spread_and_inland(town, tmp_path):
    result = quick(town.photo, tmp_path)
    table = uq_core.review_points(tmp_path / "out_category.tif", 12, spacing=5)["OUTPUT"]
    rows, columns = pixels_of(table)
    records = table.records()
    np.testing.assert_allclose(
        [one["entropy"] for one in records], result["ENTROPY"][rows, columns], atol=STEP / 2
    )
    assert [one["band_2"] for one in records] == town.colours[1, rows, columns].tolist()
    assert result["ENTROPY"][rows, columns].min() > np.quantile(result["ENTROPY"], 0.6)
    assert (
        np.hypot(rows - rows[:, None], columns - columns[:, None])[np.triu_indices(12, 1)].min()
        >= 5
    )
    assert {one["category"] for one in records} == {2, 3}
    assert min(rows.min(), columns.min(), 47 - rows.max(), 59 - columns.max()) >= 2


def test_the_stratified_samples_weights_add_up_to_each_category(town):
    category = files.read(town["CATEGORY"])
    first, second = (
        uq_core.review_points(town["KL"], 31, strategy=1, seed=seed)["OUTPUT"] for seed in (0, 1)
    )
    assert len(set(first.points)) == 31
    assert len(set(first.points) & set(second.points)) < 5
    weights = [one["weight"] for one in first.records()]
    np.testing.assert_allclose(
        np.bincount(category[pixels_of(first)], weights)[1:], np.bincount(category.ravel())[1:]
    )


def test_apply_keeps_the_dark_pixels_of_a_tile_without_fill(town, tmp_path):
    bright = np.pad(town.colours.astype("u2") + 60, ((0, 0), (3, 3), (3, 3)))
    model = uq_core.classify(files.write(tmp_path / "a.tif", bright), {}, Settings(3, 4)).model
    dark = np.clip(town.colours.astype(int) - [[[35]], [[0]], [[0]]], 0, None).astype("u2")
    assert model.sources[0].fill.zero_bands == (0, 1, 2)
    assert uq_core.apply(model, files.write(tmp_path / "b.tif", dark), {})["VALID_PIXELS"] == 2880
    cut = files.translate(tmp_path / "cut.tif", tmp_path / "a.tif", srcWin=[1, 10, 30, 5])
    assert uq_core.apply(model, cut, {})["VALID_PIXELS"] == 28 * 5


def test_a_background_polygon_counts_in_the_held_out_agreement(tmp_path):
    """The background is always right; half of the small patches look like it."""
    rows, columns = np.indices((60, 60))
    corners = [(column, row) for column in (5, 25, 45) for row in (5, 25, 45)]
    patches = (abs(rows % 20 - 7.5) < 3) & (abs(columns % 20 - 7.5) < 3)
    image = 9 * (patches & (rows % 2 == 0)) + np.random.default_rng(0).normal(size=(2, 60, 60))
    quick(files.write(tmp_path / "a.tif", image), tmp_path, settings=Settings(2, 4))
    boxes = [files.box(column, row, 6, 6) for column, row in corners]
    rings = [wkt[wkt.index("((") + 1 : -1] for wkt in (files.box(0, 0, 60, 60), *boxes)]
    reference = files.shapes([f"POLYGON({','.join(rings)})", *boxes], ["land"] + ["house"] * 9)
    outcome = uq_core.name_classes(tmp_path / "out_category.tif", {}, (), reference)
    assert outcome["HELD_OUT_AGREEMENT"] == pytest.approx(1 - 9 * 18 / 3600, abs=0.002)
