"""Sources and masks on other grids."""

from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal, osr
from support import files
from support.scenes import quick, town_arrays

from uq_core import Inputs, PixelUQError, inspect
from uq_core.parameters.lists import value_ranges
from uq_core.raster.geodesy import PixelAreas
from uq_core.raster.grid import Grid
from uq_core.raster.placement import Placement
from uq_core.raster.sampling import read_pool
from uq_core.raster.scene import open_scene
from uq_core.raster.shapes import rectangle
from uq_core.raster.spec import Raster
from uq_core.raster.windows import Window
from uq_core.runtime.progress import Progress

PHOTO, HEIGHT, _ = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)


@pytest.fixture
def photo(tmp_path):
    return files.write(tmp_path / "photo.tif", PHOTO)


def placed(photo, added, window=None):
    with open_scene(Inputs(photo, added=added), Progress()) as scene:
        return scene.readers[1].read(window or scene.bounds)[0]


def plane(path, epsg, pixel, size=140):
    """A raster in any CRS whose value is a linear function of the photo's coordinates."""
    there, back = (
        osr.CoordinateTransformation(*pair)
        for pair in [(files.crs(), files.crs(epsg)), (files.crs(epsg), files.crs())]
    )
    x, y, _ = there.TransformPoint(files.WEST + 300, files.NORTH - 240)
    west, north = x - pixel * size / 2.03, y + pixel * size / 2.03
    rows, columns = np.indices((size, size)) + 0.5
    points = np.column_stack([(west + pixel * columns).ravel(), (north - pixel * rows).ravel()])
    x, y, _ = np.array(back.TransformPoints(points.tolist())).T
    values = (x - files.WEST + 2 * (files.NORTH - y)).reshape(size, size)
    return files.write(path, values, (west, pixel, 0, north, 0, -pixel), epsg)


@pytest.mark.parametrize(
    ("epsg", "pixel", "size"),
    [(32631, 23, 60), (32631, 2.2, 400), (4326, 2e-4, 90), (3857, 31, 60), (32632, 12, 140)],
)
def test_any_grid_arrives_without_a_shift(epsg, pixel, size, photo, tmp_path):
    added = plane(tmp_path / "plane.tif", epsg, pixel, size)
    values = placed(photo, added)
    # Half a pixel would be 5 and 10.
    np.testing.assert_allclose(values, 10 * (COLUMNS + 0.5) + 20 * (ROWS + 0.5), atol=0.2)
    for column, row in np.random.default_rng(0).integers(48, size=(10, 2)).tolist():
        assert placed(photo, added, Window(column, row, 1, 1)).item() == pytest.approx(
            values[row, column], abs=1e-6
        )


def test_a_finer_source_is_averaged_without_its_nodata(photo, tmp_path):
    fine = np.random.default_rng(0).uniform(5, 9, (96, 120))
    fine[10, 10] = fine[20:22, 20:22] = -9999
    added = files.write(
        tmp_path / "fine.tif", fine, (files.WEST, 5, 0, files.NORTH, 0, -5), nodata=-9999
    )
    expected = (
        np.ma.masked_equal(fine, -9999).reshape(48, 2, 60, 2).mean(axis=(1, 3)).filled(np.nan)
    )
    np.testing.assert_allclose(placed(photo, added), expected, atol=1e-6)


def test_undeclared_fill_is_not_blended_into_a_coarser_source(photo, tmp_path):
    coarse = np.random.default_rng(0).uniform(5, 9, (16, 20))
    coarse[4:8, 4:8] = -9999
    values = placed(
        photo,
        files.write(tmp_path / "coarse.tif", coarse, (files.WEST, 30, 0, files.NORTH, 0, -30)),
    )
    np.testing.assert_array_equal(np.isnan(values), np.kron(coarse == -9999, np.ones((3, 3), bool)))
    assert np.nanmin(values) >= 5


def test_a_south_up_source_is_turned_over(photo, tmp_path):
    added = files.write(
        tmp_path / "up.tif", HEIGHT[::-1], (files.WEST, 10, 0, files.NORTH - 480, 0, 10)
    )
    np.testing.assert_allclose(placed(photo, added), HEIGHT, atol=1e-6)


def control_points(dataset):
    points = [gdal.GCP(3 + x / 1e4, 45 - y / 1e4, 0, x, y) for x in (0, 60) for y in (0, 48)]
    dataset.SetGCPs(points, files.crs(4326).ExportToWkt())


@pytest.mark.parametrize(
    "options",
    [
        {"transform": (0, 10, 0, 0, 0, 10)},
        {"transform": (100, 8, 3, 200, 3, -8)},
        {"transform": None, "epsg": None},
        {"transform": None, "epsg": None, "edit": control_points},
    ],
    ids=["south-up", "rotated", "unplaced", "control points"],
)
def test_outputs_lie_exactly_on_the_input(options, tmp_path):
    image, added = (
        files.write(tmp_path / name, array, **options)
        for name, array in (("a.tif", PHOTO), ("h.tif", HEIGHT))
    )
    quick(Inputs(image, added=added), tmp_path)
    source, output = gdal.Open(image), gdal.Open(str(tmp_path / "out_entropy.tif"))
    assert output.GetGeoTransform(can_return_null=True) == source.GetGeoTransform(
        can_return_null=True
    )
    assert output.GetProjection() == source.GetProjection()
    assert [(p.GCPX, p.GCPLine) for p in output.GetGCPs()] == [
        (p.GCPX, p.GCPLine) for p in source.GetGCPs()
    ]
    assert inspect(tmp_path / "out_entropy.tif", 9, 2).values == (*PHOTO[:, 2, 9], HEIGHT[2, 9])


@pytest.mark.parametrize("epsg", [32631, 4326])
def test_a_multipart_mask_in_any_crs_crops_and_masks(epsg, photo, tmp_path):
    mask = files.shapes(
        [files.multi(files.box(4, 6, 30, 10), files.box(20, 30, 35, 8)), None], epsg=epsg
    )
    expected = np.zeros(HEIGHT.shape, bool)
    expected[6:16, 4:34] = expected[30:38, 20:55] = True
    np.testing.assert_array_equal(
        quick(Inputs(photo, mask=mask), tmp_path)["CATEGORY"] > 0, expected[6:38, 4:55]
    )
    assert inspect(tmp_path / "out_category.tif", 1, 2).values == tuple(PHOTO[:, 8, 5])


def test_an_extent_and_a_coarse_quality_layer(photo, tmp_path):
    flags = np.random.default_rng(0).choice([3, 4, 5, 9], (24, 30)).astype("u1")
    quality = files.write(tmp_path / "scl.tif", flags, (files.WEST, 20, 0, files.NORTH, 0, -20))
    extent = files.WEST + 100, files.NORTH - 400, files.WEST + 9000, files.NORTH
    result = quick(
        Inputs(photo, extent=extent, mask_raster=quality, mask_values="3, 8-10"), tmp_path
    )
    np.testing.assert_array_equal(
        result["CATEGORY"] > 0, np.kron(np.isin(flags, (4, 5)), np.ones((2, 2), bool))[:40, 10:]
    )


def test_a_mask_of_somewhere_else_is_refused(photo, tmp_path):
    with pytest.raises(PixelUQError, match="leaves no pixel of “photo.tif”"):
        quick(Inputs(photo, mask=files.shapes([files.box(500, 0, 5, 5)])), tmp_path)


@pytest.mark.parametrize(
    "text", ["3,8,9,10", "3 8 9 10", " 3; 8-10 ", "3, 8 – 10,", "3.0\n8\n9\n10"]
)
def test_value_lists_as_people_type_them(text):
    ranges = value_ranges(text, "MASK_VALUES")
    assert [
        value for value in range(-20, 20) if any(low <= value <= high for low, high in ranges)
    ] == [3, 8, 9, 10]


def test_the_pool_is_a_uniform_sample_whatever_the_files_layout(tmp_path):
    image = np.arange(700 * 1100, dtype="f4").reshape(700, 1100)
    pools = []
    for name, options in (
        ("a.tif", ()),
        ("b.tif", ("TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512")),
    ):
        with open_scene(
            Inputs(files.write(tmp_path / name, image, options=options)), Progress()
        ) as scene:
            pools.append(read_pool(scene, 1, 0, Progress(), 4000))
    np.testing.assert_array_equal(pools[0].values, pools[1].values)
    np.testing.assert_array_equal(pools[0].values[0], image[pools[0].rows, pools[0].columns])
    assert np.abs(np.histogram(pools[0].values, 4, (0, image.size))[0] - 1000).max() < 100


@pytest.mark.parametrize("seed", range(5))
def test_tiles_cover_a_window_once(seed):
    column, row, width, height, across, down = (
        np.random.default_rng(seed).integers(1, 40, 6).tolist()
    )
    window, times = Window(column, row, width, height), np.zeros((height, width))
    for tile in window.tiles(across, down):
        times[tile.slices_in(window)] += 1
    assert (times == 1).all()


def hectares(transform, epsg, width, height):
    grid = Grid(width, height, transform, files.crs(epsg).ExportToWkt())
    return PixelAreas(grid).of_window(grid.bounds).sum()


def test_areas_are_on_the_ellipsoid():
    whole_earth = 51_006_562_172  # hectares of WGS 84
    assert hectares((-180, 1, 0, 90, 0, -1), 4326, 360, 180) == pytest.approx(whole_earth, rel=1e-4)
    # An equal-area projection, UTM's central meridian, and feet.
    assert hectares((4e6, 100, 0, 3e6, 0, -100), 3035, 300, 200) == pytest.approx(60_000, rel=1e-6)
    assert hectares((499_500, 10, 0, 5e6, 0, -10), 32631, 100, 100) == pytest.approx(
        100 / 0.9996**2, rel=1e-6
    )
    assert hectares((636_000, 100, 0, 850_000, 0, -100), 2994, 10, 10) == pytest.approx(
        9.290304, rel=5e-4
    )
    # At 60° north, Web Mercator draws everything four times too large.
    assert hectares((0, 10, 0, 8_400_238, 0, -10), 3857, 100, 100) == pytest.approx(25, rel=5e-3)


def test_longitudes_from_0_to_360_meet_those_from_minus_180(tmp_path):
    world = np.random.default_rng(0).normal(size=(2, 36, 72))
    usual = files.write(tmp_path / "usual.tif", world[0], (-180, 5, 0, 90, 0, -5), 4326)
    climate = files.write(tmp_path / "climate.tif", world[1], (0, 5, 0, 90, 0, -5), 4326)
    np.testing.assert_allclose(placed(usual, climate), np.roll(world[1], 36, axis=1), atol=1e-6)
    np.testing.assert_allclose(placed(climate, usual), np.roll(world[0], 36, axis=1), atol=1e-6)
    assert (
        np.count_nonzero(quick(Inputs(climate, extent=(-20, -40, 30, 40)), tmp_path)["CATEGORY"])
        == 160
    )
    brazil = files.write(tmp_path / "brazil.tif", PHOTO, (500_000, 10, 0, 9_000_000, 0, -10), 32722)
    assert np.isfinite(placed(brazil, climate)).all()


def test_a_mask_of_the_whole_world_masks_nothing_and_a_line_is_no_mask(photo, tmp_path):
    world = replace(rectangle(-180, -90, 180, 90), crs=files.crs(4326).ExportToWkt())
    assert quick(Inputs(photo, mask=world), tmp_path)["CATEGORY"].shape == HEIGHT.shape
    with pytest.raises(PixelUQError, match="has no polygons"):
        quick(
            Inputs(photo, mask=files.shapes(["LINESTRING(500000 5000000, 500500 4999600)"])),
            tmp_path,
        )


@pytest.mark.parametrize("method", ["bilinear", "near"])
@pytest.mark.parametrize("seed", range(4))
def test_a_coarser_source_arrives_as_gdal_warps_it(seed, method, photo, tmp_path):
    random = np.random.default_rng(seed)
    across, down = random.uniform(11, 40, 2)
    values = random.normal(size=(2, 80, 80)).astype("f4")
    margin = 160 * (seed // 2)
    rows = (files.NORTH - 480 - margin, 0, down) if seed % 2 else (files.NORTH + margin, 0, -down)
    coarse = files.write(tmp_path / "c.tif", values, (files.WEST - margin, across, 0, *rows))
    expected = files.write(tmp_path / "e.tif", np.zeros((2, *HEIGHT.shape)))
    gdal.Warp(gdal.Open(expected, gdal.GA_Update), coarse, resampleAlg=method)
    with open_scene(Inputs(photo, added=coarse), Progress()) as scene:
        reader = scene.categorical(Raster(coarse)) if method == "near" else scene.readers[1].read
        found = reader(scene.bounds).reshape(-1, *HEIGHT.shape)
    np.testing.assert_allclose(found, files.read(expected)[: len(found)], atol=1e-6)


@pytest.mark.parametrize(("method", "size"), [("bilinear", 24), ("near", 24), ("average", 130)])
@pytest.mark.parametrize("epsg", [4326, 3035])
def test_a_source_with_gaps_in_another_crs_arrives_as_gdal_warps_it(
    epsg, method, size, photo, tmp_path
):
    random = np.random.default_rng(size)
    values = random.normal(size=(2, size, size))
    values[:, random.random((size, size)) < 0.2] = np.nan
    pixel = 450 / size
    own = files.write(tmp_path / "own.tif", values, (files.WEST, pixel, 0, files.NORTH, 0, -pixel))
    other, gaps = str(tmp_path / "other.tif"), {"srcNodata": "nan", "dstNodata": "nan"}
    gdal.Warp(other, own, dstSRS=f"EPSG:{epsg}", **gaps)
    # With a rim of nodata, GDAL treats the edge as any other gap.
    width, height = files.read(other).shape[:0:-1]
    rimmed = gdal.Translate("", other, format="MEM", srcWin=[-3, -3, width + 6, height + 6])
    expected = gdal.Translate(
        "", files.write(tmp_path / "e.tif", np.full((2, *HEIGHT.shape), np.nan)), format="MEM"
    )
    exactly = {"errorThreshold": 0, "warpOptions": ["XSCALE=1", "YSCALE=1"]}
    gdal.Warp(expected, rimmed, resampleAlg=method, **exactly, **gaps)
    with open_scene(Inputs(photo, added=other), Progress()) as scene:
        reader = scene.categorical(Raster(other)) if method == "near" else scene.readers[1].read
        found = reader(scene.bounds).reshape(-1, *HEIGHT.shape)
        alone = reader(Window(11, 17, 1, 1)).ravel()
    assert 0.3 < np.isfinite(found).mean() < 0.9
    np.testing.assert_allclose(found, expected.ReadAsArray()[: len(found)], atol=1e-6)
    np.testing.assert_allclose(alone, found[:, 17, 11], atol=1e-6)


def around_the_world(west, width, pixel):
    """A raster whose value is the longitude east of 170°, and its geotransform."""
    longitudes = west + pixel * (np.arange(round(width / pixel)) + 0.5)
    return np.tile((longitudes - 170) % 360, (round(4 / pixel), 1)), (west, pixel, 0, 2, 0, -pixel)


@pytest.mark.parametrize(("west", "width"), [(-180, 360), (0, 360), (178, 4), (-182, 4)])
@pytest.mark.parametrize(
    ("epsg", "transform"),
    [
        (4326, (179.7, 0.01, 0, 0.3, 0, -0.01)),
        (4326, (-180.3, 0.01, 0, 0.3, 0, -0.01)),
        (32660, (800_000, 1000, 0, 60_000, 0, -1000)),
    ],
    ids=["past 180", "past -180", "UTM"],
)
def test_sources_and_quality_layers_meet_a_scene_across_the_date_line(
    epsg, transform, west, width, tmp_path
):
    image = files.write(tmp_path / "a.tif", PHOTO, transform, epsg)
    other = files.write(tmp_path / "b.tif", *around_the_world(west, width, 0.02), 4326)
    centres = np.column_stack([COLUMNS.ravel(), ROWS.ravel()]) + 0.5
    points = transform[::3] + centres * transform[1::4]
    to_degrees = osr.CoordinateTransformation(files.crs(epsg), files.crs(4326))
    expected = ((np.array(to_degrees.TransformPoints(points.tolist()))[:, 0] - 170) % 360).reshape(
        HEIGHT.shape
    )
    assert expected.min() < 10 < expected.max()
    np.testing.assert_allclose(placed(image, other), expected, atol=0.011)
    masked = files.read_scene(Inputs(image, mask_raster=other, mask_values="10-20"))[0].valid
    np.testing.assert_array_equal(masked, expected < 10)


def test_a_source_reaches_the_edge_of_the_earth():
    globe = osr.SpatialReference()
    globe.ImportFromProj4("+proj=ortho +lat_0=30 +lon_0=10 +datum=WGS84")
    world = Grid(360, 180, (-180, 1, 0, 90, 0, -1), files.crs(4326).ExportToWkt())
    target = Grid(40, 40, (-7e6, 35e4, 0, 7e6, 0, -35e4), globe.ExportToWkt())
    codes = np.arange(360 * 180.0).reshape(1, 180, 360)
    source, expected = world.canvas(1), target.canvas(1)
    source.WriteRaster(0, 0, 360, 180, codes.tobytes())
    options = {"errorThreshold": 0, "warpOptions": ["INIT_DEST=-1", "SOURCE_EXTRA=360"]}
    gdal.Warp(expected, source, **options)
    found = Placement(world, target, "world", categorical=True).read(
        lambda window: codes[(..., *window.slices_in(world.bounds))].copy(), 1, target.bounds
    )
    assert 0.5 < np.isfinite(found).mean() < 0.7
    np.testing.assert_array_equal(np.nan_to_num(found[0], nan=-1), expected.ReadAsArray())


@pytest.mark.skipif(int(gdal.VersionInfo()) < 3_06_00_00, reason="its warper allows no overhang")
@pytest.mark.parametrize(("tilt", "side"), [(0, 13), (0.3, 13), (0.1, 62)])
def test_a_much_finer_source_ends_where_it_did_in_saved_results(tilt, side):
    """Those were averaged by GDAL, with a rim of three pixels of nodata."""
    fine = Grid(200, 150, (57, 1, tilt, -45.6, tilt, -1))
    target = Grid(30, 25, (0, side, 0, 0, 0, -side))
    values = np.random.default_rng(0).normal(size=(1, 150, 200))
    values[:, ::9, ::7] = np.nan
    source, warped = fine.crop(fine.bounds.grown(3)).canvas(1), target.canvas(1)
    source.WriteRaster(0, 0, 206, 156, np.pad(values[0], 3, constant_values=np.nan).tobytes())
    options = {"resampleAlg": "average", "srcNodata": "nan", "dstNodata": "nan"}
    gdal.Warp(warped, source, warpOptions=["INIT_DEST=NO_DATA", "XSCALE=1", "YSCALE=1"], **options)
    found = Placement(fine, target, "fine").read(
        lambda window: values[(..., *window.slices_in(fine.bounds))].copy(), 1, target.bounds
    )
    assert np.isfinite(found).any()
    np.testing.assert_allclose(found[0], warped.ReadAsArray(), atol=1e-5)
