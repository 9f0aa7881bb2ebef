"""Every public raster, through real QGIS: a result on exactly its valid pixels, or a refusal."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsRasterLayer
from support import DATA, files
from support.toolbox import run

import uq_core

pytestmark = pytest.mark.usefixtures("project")

LANDSAT = "scenes/landsat8_l1_bands/LC08_L1TP_016037_20170813_20170814_01_RT_"
TINY = {"CATEGORIES": 2, "REPLICATES": 2, "SAMPLE_SIZE": 500, "STARTS": 1}

#: The valid pixels of each raster that does not have them everywhere.
VALID = {
    "labelled/flood_spain/labels.tif": 262_045,
    "labelled/salinas_a/labels.tif": 5_348,
    "labelled/slovenia/labels.tif": 9_945,
    "probabilities/enmapbox_fractions.tif": 71_158,
    "odd/alpha_band/cog_rgba.tif": 78_812,
    "odd/ascii_grid/chm.asc": 2001,
    "odd/fill_undeclared/wind_direction.tif": 32_409,
    "odd/gcp_only/cog_gcps.tif": 1_071_360 - 21_506,
    "odd/mask_internal/cog_rgb_mask.tif": 86_117,
    "odd/nan_nodata/CHM_lowres.tif": 2001,
    "odd/nan_undeclared/cog_nodata_nan.tif": 147_316,
    "odd/nodata_minus3e38/float_raster_with_nodata.tif": 98,
    "odd/nodata_per_band/rgb1.tif": 108_813,
    "odd/scale_offset/cog_scale.tif": 65_530,
    "odd/vrt_mosaic/mosaic.vrt": 187_278,
    "odd/vrt_mosaic/rgb1.tif": 108_813,
    "odd/vrt_mosaic/rgb4.tif": 78_466,
    "pairs/autzen/intensity_3ft.tif": 52_602,
    "pairs/autzen/ndsm_3ft.tif": 52_602,
    "pairs/autzen/ndsm_utm10_1m.tif": 43_998,
    "pairs/suburb_raw/ndsm_50cm_wide.tif": 58_811,
    "pairs/suburb_raw/test_data_irc.tif": 63_479,
    "pairs/suburb_raw/test_data_rgb.tif": 63_472,
    "pairs/village/ndsm_50cm.tif": 24_589,
    "pairs/village/rgb_50cm.tif": 24_589,
    "scenes/landsat8_l1_bands/stack_B2-B7_nodata0.tif": 46_093,
    "labelled/amazon_landsat5/labels.tif": 4410,
    "labelled/amazon_sentinel2/labels.tif": 2370,
    "labelled/indian_pines/labels.tif": 10_249,
    "change/taizhou/change.tif": 21_390,
    "quantities/kootenay_canopy_height/image.tif": 59_505,
    "quantities/kootenay_canopy_height/target.tif": 55_752,
    "quantities/reef_depth/target.tif": 403,
    "series/france_crops_gaps/labels.tif": 406,
    "series/france_crops_gaps/stack.tif": 499,
    "series/netherlands_gaps/labels.tif": 255,
    # Less 11 pixels with no band, and 22 with too few to bridge.
    "series/netherlands_gaps/stack.tif": 65_503,
    "series/slovenia_gaps/labels.tif": 9_945,
    # Less 13 pixels with an undeclared -10,000.
    "series/uzbekistan_parcels/image.tif": 25_411,
    "series/uzbekistan_parcels/labels.tif": 3_704,
}
REFUSED = {
    "odd/all_nodata/all-nodata.tif": "no valid pixel",
    "odd/alpha_uint16_constant/RGBA.uint16.tif": "are the same",
    "odd/complex_float/complex.tif": "complex numbers",
    "odd/complex_int16/cint16.tif": "complex numbers",
    "odd/gpkg_two_rasters/small_world_and_byte.gpkg": "container.*small_world_and_byte, utm",
    "odd/netcdf_subdatasets/bcsd_obs_1999.nc": "container.*pr, tas",
    "odd/paletted/lc.tif": "paletted.*PCT to RGB",
}
SUFFIXES = (".tif", ".asc", ".bil", ".img", ".jp2", ".jpg", ".vrt", ".nc", ".gpkg")
VECTORS = ("training.gpkg", "points.gpkg", "parcels.gpkg")
EVERY = sorted(
    path.relative_to(DATA).as_posix()
    for path in DATA.rglob("*")
    if path.suffix.lower() in SUFFIXES and path.name not in VECTORS
)


def classified(image, **more):
    """The result's valid pixels, once a few of them have been inspected."""
    path = run("classify", INPUT=str(image), CATEGORY="TEMPORARY_OUTPUT", **TINY, **more)[
        "CATEGORY"
    ]
    valid = files.read(path) > 0
    sources = uq_core.Whereabouts([str(image), *more.get("MORE_BANDS", ()), *more.get("ADDED", ())])
    places = np.argwhere(valid)
    for row, column in places[[0, len(places) // 2, -1]].tolist():
        assert uq_core.inspect(path, column, row, sources).draws.shape == (2, 2)
    assert QgsRasterLayer(path).extent() == QgsRasterLayer(str(image)).extent()
    return valid


@pytest.mark.parametrize("name", EVERY or ["none"])
def test_each_raster_alone(name, data):
    if name in REFUSED:
        with pytest.raises(QgsProcessingException, match=REFUSED[name]):
            classified(data / name)
    elif name.startswith(LANDSAT):
        np.testing.assert_array_equal(classified(data / name), files.read(data / name) > 0)
    else:
        valid = classified(data / name)
        assert valid.sum() == VALID.get(name, valid.size)


@pytest.mark.parametrize(
    ("source", "valid"),
    [
        ('NETCDF:"{}/odd/netcdf_subdatasets/bcsd_obs_1999.nc":tas', 2080),
        ("GPKG:{}/odd/gpkg_two_rasters/small_world_and_byte.gpkg:utm", 262_144),
        ("GPKG:{}/odd/gpkg_two_rasters/small_world_and_byte.gpkg:small_world_and_byte", 80_000),
    ],
)
def test_each_raster_of_a_container(source, valid, data):
    assert classified(source.format(data)).sum() == valid


def test_landsat_band_files_have_the_valid_pixels_of_their_stack(data):
    first, *more = (f"{data}/{LANDSAT}B{number}.TIF" for number in range(2, 8))
    stack = files.read(data / "scenes/landsat8_l1_bands/stack_B2-B7_nodata0.tif").all(axis=0)
    np.testing.assert_array_equal(classified(first, MORE_BANDS=more), stack)
    thermal, sharp = (f"{data}/{LANDSAT}B{number}.TIF" for number in (10, 8))
    valid = classified(first, MORE_BANDS=[*more, sharp], ADDED=[thermal])
    assert 0.999 < valid.sum() / (stack & (files.read(thermal) > 0)).sum() <= 1


@pytest.mark.parametrize(
    ("image", "added", "share"),
    [
        ("pairs/autzen/ortho_1ft.tif", "pairs/autzen/ndsm_3ft.tif", 0.71),
        ("pairs/autzen/ortho_1ft.tif", "pairs/autzen/ndsm_utm10_1m.tif", 0.71),
        ("pairs/suburb_raw/test_data_rgb.tif", "pairs/suburb_raw/ndsm_50cm.tif", 0.98),
        ("pairs/suburb_raw/test_data_rgb.tif", "pairs/suburb_raw/ndsm_50cm_wide.tif", 0.98),
        (
            "scenes/landsat7_olinda/L7_ETMs.tif",
            "scenes/landsat7_olinda/olinda_dem_utm25s.tif",
            0.99,
        ),
    ],
)
def test_pairs_on_other_grids(image, added, share, data):
    assert share < classified(data / image, ADDED=[str(data / added)]).mean() < 1
