"""Undeclared fill is left out by two rules, and real ground never is."""

from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal
from scipy.ndimage import binary_erosion, uniform_filter
from support import Log, files
from support.scenes import town_arrays

from uq_core import Inputs, Settings, apply, classify
from uq_core.raster.inputs import Fill, as_inputs
from uq_core.raster.scene import open_scene, read_source
from uq_core.raster.sources import Part, SourceReader
from uq_core.raster.spec import Raster
from uq_core.runtime.progress import Progress

PHOTO, HEIGHT, CLASSES = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)
NOISE = np.random.default_rng(0).random(HEIGHT.shape)
COUNTS = 800 + 12 * PHOTO.astype("u2")
NOWHERE = np.zeros(HEIGHT.shape, bool)
WEDGE = ROWS + COLUMNS < 24
ROOF = (ROWS < 8) & (COLUMNS < 9)
FIELD = COLUMNS < 22
HOLE = (ROWS - 30) ** 2 + (COLUMNS - 30) ** 2 < 50
STRIPES = (ROWS + COLUMNS // 6) % 9 == 0
FRAME = np.pad(NOWHERE[2:-2, 2:-2], 2, constant_values=True)
COLLARS = {"wedge": WEDGE, "strip": ROWS < 5, "short side": COLUMNS > 57, "frame": FRAME}
TREES = np.kron(np.random.default_rng(0).random((12, 15)) < 0.5, np.ones((4, 4), bool))
CLOUD = np.clip((36 - ROWS - COLUMNS) / 12, 0, 1)


def put(value, where, array, dtype=None):
    return np.where(where, value, array).astype(dtype or array.dtype)


def left_out(inputs, log=None):
    return ~files.read_scene(replace(as_inputs(inputs), gaps=1), log)[0].valid


def as_image(array, folder, **options):
    return Inputs(files.write(folder / "a.tif", array), **options)


def as_added(array, folder, **options):
    added = files.write(folder / "a.tif", array)
    return Inputs(files.write(folder / "photo.tif", PHOTO), added=added, **options)


def as_target(array, folder, log, detect_fill=True):
    inputs = Inputs(files.write(folder / "photo.tif", PHOTO), detect_fill=detect_fill)
    with open_scene(inputs, Progress()) as scene:
        part = Part(scene.open(Raster(files.write(folder / "a.tif", array))), (1,), ())
        return np.isnan(read_source(scene, [part], Progress(log)).read(scene.bounds)[0])


FILL = {
    "zero hole": (put(0, HOLE, COUNTS), HOLE),
    "zero stripes": (put(0, STRIPES, COUNTS), STRIPES),
    "zero stripes in six bytes": (put(0, STRIPES, np.vstack([PHOTO, PHOTO // 2])), STRIPES),
    "black stripes across a photo": (put(0, ROWS % 20 == 9, PHOTO), ROWS % 20 == 9),
    "one zero pixel": (put(0, (ROWS == 9) & (COLUMNS == 9), COUNTS), (ROWS == 9) & (COLUMNS == 9)),
    "zero hole in decibels": (put(0, HOLE, np.float32([NOISE - 9, HEIGHT / 4 - 20])), HOLE),
    "zero collar of linear power": (put(0, WEDGE, np.float32([NOISE**2, NOISE**3 / 5])), WEDGE),
    "hole of -1": (put(-1, HOLE, COUNTS / 1e4, "f4"), HOLE),
    "hole of 1": (put(1, HOLE, COUNTS), HOLE),
    "collar of 256": (put(256, WEDGE, PHOTO.astype("u2")), WEDGE),
    "-3000 beside an index": (put(-3000, HOLE, 11_000 * NOISE - 2000, "i2"), HOLE),
    "-9999.9 in float32": (put(-9999.9, HOLE, HEIGHT, "f4"), HOLE),
    "32767 in a terrain": (put(32767, HOLE, 500 + 20 * HEIGHT, "i2"), HOLE),
    "65535 in one band": (np.uint16([*COUNTS[:2], put(65535, HOLE, COUNTS[2])]), HOLE),
    "255 beside a percentage": (put(255, HOLE, 100 * NOISE, "u1"), HOLE),
    "zero beside thermal counts": (put(0, WEDGE, 20_000 + COUNTS[0]), WEDGE),
    **{f"black {name}": (put(0, one, PHOTO), one) for name, one in COLLARS.items()},
    **{f"white {name}": (put(255, one, PHOTO), one) for name, one in COLLARS.items()},
    "shadow in a black collar": (put(0, WEDGE | HOLE, PHOTO), WEDGE | HOLE),
}
GROUND = {
    "canopy beside a field": put(0, FIELD, 200 + 2800 * NOISE, "u2"),
    "tall canopy in a clearing": put(0, FRAME, 1500 + 2000 * NOISE, "u2"),
    "sea below cliffs": put(0, FIELD, 20 + 100 * NOISE, "u1"),
    "one building": put(0, ~HOLE, 700 + 100 * NOISE, "u2"),
    "depth with a floor": put(-100, FIELD, -30 * NOISE, "f4"),
    "deep water": np.int16(np.linspace(-4000, 50, NOISE.size).round(-1).reshape(NOISE.shape)),
    "white roof in a corner": put(255, ROOF, PHOTO),
    "large white roof in a corner": put(255, (ROWS < 18) & (COLUMNS < 20), PHOTO),
    "black shadow in a corner": put(0, ROOF, PHOTO),
    "black shadow": put(0, HOLE, PHOTO),
    "flat grey roof": put(120, HOLE, PHOTO),
    "flat cover between the others": put(2000, HOLE, COUNTS),
    "cloud in a corner": np.rint(255 * CLOUD + PHOTO * (1 - CLOUD)).astype("u1"),
    "many white roofs": put(255, WEDGE | ((ROWS % 12 < 4) & (COLUMNS % 12 < 4)), PHOTO),
    "dark water": np.clip(COUNTS.astype(int) - 1700, 0, None).astype("u2"),
    "mask of 0 and 255": np.uint8(255) * WEDGE,
    "two heights": np.float32([5 + 9 * NOISE, 4 + np.abs(HEIGHT)]) * TREES,
    "two heights with few gaps": np.float32([2 + 28 * NOISE, 2 + 20 * NOISE]) * ~HOLE,
    "a shore, and its slope": np.float32([1 + NOISE, NOISE]) * np.maximum(ROWS + COLUMNS - 24, 0),
}


@pytest.mark.parametrize("given_as", [as_image, as_added])
@pytest.mark.parametrize("kind", FILL)
def test_fill_is_left_out_with_a_warning_unless_detection_is_off(kind, given_as, tmp_path):
    (array, expected), log = FILL[kind], Log()
    inputs = given_as(array, tmp_path)
    np.testing.assert_array_equal(left_out(inputs, log), expected)
    [warning] = log.warnings
    assert "“a.tif”: left out as undeclared fill" in warning
    assert not left_out(replace(inputs, detect_fill=False)).any()


@pytest.mark.parametrize("given_as", [as_image, as_added])
@pytest.mark.parametrize("kind", GROUND)
def test_real_ground_is_kept(kind, given_as, tmp_path):
    assert not left_out(given_as(GROUND[kind], tmp_path)).any()


def test_a_target_loses_its_markers_and_never_its_zeros(tmp_path):
    log, marked = Log(), put(-9999, HOLE, HEIGHT)
    np.testing.assert_array_equal(as_target(marked, tmp_path, log), HOLE)
    assert not as_target(marked, tmp_path, log, detect_fill=False).any()
    assert not as_target(put(0, WEDGE, 5000 + COUNTS[0]), tmp_path, log).any()
    removed, kept = log.warnings
    assert "the value -9999" in removed
    assert "10% of “a.tif” is exactly 0" in kept


@pytest.mark.parametrize(
    "values",
    [100 + HEIGHT, -15 + HEIGHT, np.where(FIELD, 400, 2000) + 200 * NOISE],
    ids=["terrain", "decibels", "low at its edge"],
)
def test_a_flat_value_around_a_lone_band_is_named_and_nodata_answers(values, tmp_path):
    log, told, inputs = Log(), Log(), as_added(values * ~WEDGE, tmp_path)
    assert not left_out(inputs, log).any()
    assert "About 10% of “a.tif” is exactly 0" in log.warnings[0]
    assert "ADDED_NODATA=0" in log.warnings[0]
    np.testing.assert_array_equal(left_out(replace(inputs, added_nodata="0"), told), WEDGE)
    assert not told.warnings


def test_a_shore_raises_no_doubt(tmp_path):
    log, rise = Log(), np.maximum(ROWS + COLUMNS - 24, 0) * (1 + HEIGHT / 50)
    for terrain in (rise, 30 * rise - 500):
        assert not left_out(as_added(np.float32(terrain), tmp_path), log).any()
    assert not log.warnings


def test_a_collar_inside_a_declared_rim(tmp_path):
    for value in (0, 255):
        rimmed = np.pad(put(value, FRAME, PHOTO), ((0, 0), (3, 3), (3, 3)), constant_values=1)
        path = files.write(tmp_path / "a.tif", rimmed, nodata=1)
        np.testing.assert_array_equal(left_out(path)[3:-3, 3:-3], FRAME)


def test_a_field_beside_a_collar_is_not_its_ragged_edge(tmp_path):
    stack = np.uint16([*COUNTS, put(0, FIELD, 900 + 900 * NOISE)]) * ~FRAME
    np.testing.assert_array_equal(left_out(as_image(stack, tmp_path)), FRAME)


def test_band_files_of_two_resolutions_share_their_holes_but_not_a_heights_ground(tmp_path):
    block = (abs(ROWS - 29.5) < 6) & (abs(COLUMNS - 29.5) < 6)
    holed, coarse = put(0, block, COUNTS), (files.WEST, 20, 0, files.NORTH, 0, -20)
    other = files.write(tmp_path / "b.tif", holed[1, ::2, ::2], coarse)
    np.testing.assert_array_equal(left_out(as_image(holed[0], tmp_path, more_bands=other)), block)
    assert not left_out(as_image(COUNTS, tmp_path, more_bands=other)).any()


def test_fill_that_the_miniature_misses_is_still_left_out_and_told(tmp_path):
    image, log = np.tile(COUNTS, (1, 25, 20)), Log()
    image[:, 150:160, 150:160], image[1, 200:210, 200:210] = 0, 65535
    assert left_out(as_image(image, tmp_path), log).sum() == 200
    assert "0 in every band; the value 65535" in log.warnings[0]


def test_a_small_black_wedge_of_a_large_photo_is_a_collar(tmp_path):
    photo = np.tile(PHOTO, (1, 25, 20))
    wedge = np.add(*np.indices(photo.shape[1:])) < 200
    np.testing.assert_array_equal(left_out(as_image(photo * ~wedge, tmp_path)), wedge)


def test_fill_that_resampling_has_blended_is_still_found(tmp_path):
    filled = files.write(tmp_path / "f.tif", put(-9999, WEDGE, HEIGHT))
    inputs = as_added(HEIGHT, tmp_path)
    gdal.Translate(inputs.added[0], filled, xRes=7, yRes=7, resampleAlg="bilinear")
    found = left_out(inputs)
    assert found[ROWS + COLUMNS < 23].all()
    assert not found[ROWS + COLUMNS > 25].any()


def test_a_collar_frayed_by_jpeg_is_named(tmp_path):
    black, log = files.write(tmp_path / "b.tif", PHOTO * (COLUMNS > 20)), Log()
    left_out(files.translate(tmp_path / "j.tif", black, creationOptions=["COMPRESS=JPEG"]), log)
    assert "Near Black" in log.warnings[0]


def test_a_band_of_nothing_but_a_marker_is_empty(tmp_path):
    block, [source] = files.read_scene(as_image(np.float32([*PHOTO, 0 * NOISE - 9999]), tmp_path))
    assert block.valid.all()
    assert source.fill.empty == (3,)


def test_apply_keeps_the_models_rules_for_a_cut_out_unless_detection_is_off(tmp_path):
    photo = put(7, ROWS == 40, put(0, WEDGE | HOLE, PHOTO))
    model = classify(as_image(photo, tmp_path, nodata="7"), {}, Settings(3, 2)).model
    cut = Inputs(files.write(tmp_path / "cut.tif", photo[:, 20:, 20:]))
    typed_only = 27 * 40
    assert apply(model, cut, {})["VALID_PIXELS"] == typed_only - HOLE.sum()
    assert apply(model, replace(cut, detect_fill=False), {})["VALID_PIXELS"] == typed_only
    # As format 1 had it.
    rule = Fill(tuple((band, 7, 7) for band in range(3)), all_zero=True)
    old = replace(model, sources=(replace(model.sources[0], fill=rule, files=(), offsets=()),))
    assert apply(old, cut, {})["VALID_PIXELS"] == typed_only - HOLE.sum()
    assert apply(old, replace(cut, detect_fill=False), {})["VALID_PIXELS"] == typed_only


def test_a_stored_rule_removes_what_it_says(tmp_path):
    stored = np.random.default_rng(0).choice([0, 1, 2, 3, 255], (3, 48, 60)).astype("u1")
    rule = Fill(((1, 2, 3),), all_zero=True, zero_bands=(2,), shared=(255,))
    with open_scene(as_image(stored, tmp_path, detect_fill=False), Progress()) as scene:
        [own] = scene.readers
        values = SourceReader(own.parts, replace(own.source, fill=rule), scene.grid).read(
            scene.bounds
        )
    expected = np.isin(stored[1], (2, 3)) | (stored[2] == 0) | (stored == 255).all(axis=0)
    np.testing.assert_array_equal(np.isnan(values).any(axis=0), expected)


WIDE_ROWS, WIDE_COLUMNS = np.indices((160, 160))
LARGE = {
    "swath": WIDE_COLUMNS + WIDE_ROWS / 4 < 70,
    "hole": np.hypot(WIDE_ROWS - 80, WIDE_COLUMNS - 80) < 25,
    "wedge": WIDE_ROWS + WIDE_COLUMNS / 2 < 18,
}


def made_photo():
    random = np.random.default_rng(0)
    level = np.where(WIDE_COLUMNS > 120, 60, 150) + random.normal(0, 35, WIDE_ROWS.shape)
    return np.rint(level + random.normal(0, 8, (3, *level.shape))).clip(0, 255)


@pytest.fixture(params=["made", "pairs/suburb/optical", "scenes/landsat7_olinda/L7_ETMs"])
def imagery(request):
    if request.param == "made":
        return made_photo()
    return files.read(request.getfixturevalue("data") / f"{request.param}.tif")[:, :160, :160]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("bands", [1, 2, 3])
@pytest.mark.parametrize("shape", ["swath", "hole"])
def test_a_large_patch_with_a_fringe_is_fill_in_any_type_and_bands(
    shape, bands, dtype, imagery, tmp_path
):
    blurred = np.rint(uniform_filter(imagery[:bands] * 1.0 * ~LARGE[shape], (0, 3, 3)))
    found = left_out(as_image(blurred.astype(dtype), tmp_path))
    assert found[binary_erosion(LARGE[shape], iterations=2)].all()
    assert found[~LARGE[shape]].mean() < 0.001


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_photo_loses_a_white_wedge_but_not_its_glints_or_shadows(dtype, imagery, tmp_path):
    photo, glints = imagery[:3], np.random.default_rng(0).random(WIDE_ROWS.shape) < 0.002
    assert left_out(as_image(put(255, LARGE["wedge"], photo, dtype), tmp_path))[
        LARGE["wedge"]
    ].all()
    assert not left_out(as_image(put(255, glints, photo, dtype), tmp_path)).any()
    dark, bright = np.percentile(photo, [8, 98], axis=(1, 2))[..., None, None]
    stretched = np.rint(255 * (photo - dark) / (bright - dark)).clip(0, 255)
    assert not left_out(as_image(stretched.astype(dtype), tmp_path)).any()


@pytest.mark.parametrize("given_as", [as_image, as_added])
@pytest.mark.parametrize("bands", [1, 2])
def test_linear_radar_has_no_true_zero(bands, given_as, tmp_path):
    speckle = np.random.default_rng(0).gamma(4, 0.25, (bands, *HOLE.shape))
    power = np.float32(np.where(FIELD, 0.005, 0.1) * speckle * ~HOLE)
    np.testing.assert_array_equal(left_out(given_as(power, tmp_path)), HOLE)


@pytest.mark.parametrize("bands", [1, 3])
def test_one_dates_holes_are_gaps_of_that_date(bands, imagery, tmp_path):
    date = 20.0 + imagery[:bands]
    stack = np.uint16([*(7 * date), *(8 * date * ~LARGE["hole"]), *(9 * date)])
    with open_scene(as_image(stack, tmp_path), Progress()) as scene:
        np.testing.assert_array_equal(np.isnan(scene.readers[0].read(scene.bounds)), stack == 0)


@pytest.mark.parametrize("lowest", [0.3, 2])
@pytest.mark.parametrize("scene", ["suburb/lidar_height", "village/ndsm_50cm", "autzen/ndsm_3ft"])
def test_the_ground_of_a_real_height_is_kept(scene, lowest, data, tmp_path):
    height = files.read(data / f"pairs/{scene}.tif")
    assert not left_out(as_image(height * (height > lowest), tmp_path)).any()


@pytest.mark.parametrize(("bands", "white"), [(1, 255), (3, 1), (6, 255)])
def test_a_white_collar_is_fill_in_any_bands_and_scale(bands, white, tmp_path):
    image = np.vstack([made_photo().clip(0, 250), made_photo() // 3])[:bands]
    inputs = as_image(put(255, LARGE["swath"], image, "f4") * white / 255, tmp_path)
    with open_scene(inputs, Progress()) as scene:
        assert (np.isnan(scene.readers[0].read(scene.bounds)) == LARGE["swath"]).all()


def test_a_white_collar_frayed_by_jpeg_is_fill(tmp_path):
    white = files.write(tmp_path / "w.tif", put(255, LARGE["swath"], made_photo() * 0.7, "u1"))
    found = left_out(files.translate(tmp_path / "j.tif", white, creationOptions=["COMPRESS=JPEG"]))
    assert found[binary_erosion(LARGE["swath"], iterations=12)].all()
    assert not found[~LARGE["swath"]].any()


def test_radar_loses_a_ragged_border(tmp_path):
    random = np.random.default_rng(0)
    border = random.integers(24, 30, (160, 1)) > WIDE_COLUMNS
    power = np.float32(random.gamma(4, 0.025, border.shape) * ~border)
    np.testing.assert_array_equal(left_out(as_image(power, tmp_path)), border)


def test_a_height_keeps_the_ground_between_its_buildings(tmp_path):
    houses = (abs(WIDE_ROWS - 60) < 40) & (abs(WIDE_COLUMNS - 60) < 40)
    yard = (abs(WIDE_ROWS - 60) < 14) & (abs(WIDE_COLUMNS - 60) < 14)
    height = np.float32(5 + made_photo()[0] / 50) * (houses & ~yard)
    assert not left_out(as_image(height, tmp_path)).any()


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("shape", LARGE)
def test_a_height_in_metres_keeps_ground_that_is_shaped_like_fill(shape, bands, tmp_path):
    gaps = (WIDE_ROWS % 40 < 3) & (WIDE_COLUMNS % 40 < 3) & (bands > 1)
    height = np.float32(0.5 + made_photo()[:bands] ** 2 / 3000) * ~(LARGE[shape] | gaps)
    assert not left_out(as_image(height, tmp_path)).any()


@pytest.mark.parametrize("scene", ["flair_town", "flair_yard", "flair_lake"])
def test_crops_of_a_real_height_keep_their_ground(scene, data, tmp_path):
    height = files.read(data / f"labelled/{scene}/height.tif")
    is_building = files.read(data / f"labelled/{scene}/labels.tif") == 1
    for kept in (height * (height >= 2), (height + 3) * is_building):
        for row, column in np.ndindex(3, 3):
            crop = kept[150 * row :, 150 * column :][:200, :200]
            assert not crop.any() or not left_out(as_image(crop, tmp_path)).any()
