"""A made-up riverside street, with a reason for each layer.

Colour cannot tell roof from road or tree from lawn, which the height settles (KL). A crop that is
half ripe fits both crop and lawn (entropy). A ploughed field has no category of its own, and some
replicates put it with the crops, others with the pavement (standard deviation).
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from osgeo import gdal, osr
from scipy.ndimage import gaussian_filter

CLASSES = ("water", "shadow", "grass", "tree", "pavement", "roof", "crop")
WATER, SHADOW, GRASS, TREE, PAVEMENT, ROOF, CROP = range(7)
CROPS = ("wheat", "potato", "maize")
TRANSFORM = (500_000.0, 0.5, 0.0, 5_000_000.0, 0.0, -0.5)
EPSG = 32631

_GREEN, _GREY = (84, 128, 62), (166, 160, 152)
_STRAW, _EARTH = (150, 148, 74), (149, 122, 103)
_COLOURS = np.array([(48, 92, 132), (34, 40, 48), _GREEN, _GREEN, _GREY, _GREY, _STRAW], float)
_SHAPE = 240, 360
_RGB = "red", "green", "blue"


class Place(NamedTuple):
    photo: Any  # (3, height, width) bytes
    height: Any  # metres
    classes: Any


def make_place(seed: int = 0) -> Place:
    random = np.random.default_rng(seed)
    rows, columns = np.indices(_SHAPE)
    classes, height, light = np.full(_SHAPE, GRASS), np.zeros(_SHAPE), np.ones(_SHAPE)

    def texture(scale: float) -> Any:
        field = gaussian_filter(random.standard_normal(_SHAPE), scale)
        return field / field.std()

    river = 196 + 17 * np.sin(columns / 52 + 0.6) - columns / 22 + 1.2 * texture(5)
    classes[np.abs(rows - river) < 17] = WATER
    classes[(np.abs(rows - 74) < 7) | (np.abs(columns - 236) < 7)] = PAVEMENT
    classes[88:136, 243:300] = PAVEMENT
    classes[(classes == GRASS) & (rows > 84) & (rows < river - 24) & (columns > 243)] = CROP
    classes[(rows > river + 22) & (columns < 228)] = CROP
    classes[(rows > 130) & (rows < river - 22) & (columns < 100)] = CROP
    houses = [(top, left) for top in (26, 94) for left in range(12, 200, 44)]
    for top, left in [*houses, (26, 256), (26, 308), (92, 300)]:
        top += random.integers(-3, 4)
        depth, width = random.integers(22, 30), random.integers(26, 35)
        classes[min(top + 8, 74) : max(top + 8, 74), left + 8 : left + 14] = PAVEMENT
        roof = np.s_[top : top + depth, left : left + width]
        slope = np.abs(rows[roof] - top - depth / 2) / depth
        classes[roof], height[roof] = ROOF, random.uniform(8, 10) - 4 * slope
        light[roof] = np.where(rows[roof] < top + depth / 2, 1.04, 0.96)
    for row, column in random.integers(0, _SHAPE, (420, 2)):
        radius = random.uniform(6, 12)
        reach = np.hypot(rows - row, columns - column) / radius + 0.07 * texture(1.5)
        if (classes[reach < 0.8] == GRASS).all() and random.random() < 0.3 + row / 400:
            crown = reach < 1
            classes[crown] = TREE
            height[crown] = 1.2 * radius * np.sqrt(1 - np.square(reach[crown]))
            light[crown] = (1 - 0.06 * (rows - row + columns - column) / radius)[crown]

    shaded = np.zeros(_SHAPE, bool)
    for step in range(1, 9):
        shaded[step:, step:] |= height[:-step, :-step] > 1.5 * step
    classes[shaded & (height == 0)] = SHADOW
    photo = np.moveaxis(_COLOURS[classes], -1, 0)
    # Pixels that really are in between.
    worn = (classes == GRASS) * np.clip(0.9 * (texture(8) - 1), 0, 0.85)
    shallow = (classes == WATER) * np.clip(
        np.abs(rows - river) / 7 - 1.6 + 0.3 * texture(6), 0, 0.8
    )
    unripe = (classes == CROP) * np.clip((columns - 90) / 80 + 0.08 * texture(9), 0, 0.5)
    ploughed = (classes == CROP) & (columns > 243)
    for share, colour in ((unripe, _GREEN), (ploughed, _EARTH), (worn, _GREY), (shallow, _GREEN)):
        photo += share * (np.reshape(colour, (3, 1, 1)) - photo)
    photo *= light * (1 + 0.04 * texture(1) + 0.03 * texture(9))
    photo = gaussian_filter(photo, (0, 0.45, 0.45)) + random.normal(0, 8, photo.shape)
    height += (classes == GRASS) * np.maximum(0, 1.2 * (texture(7) - 0.9))  # rough meadow
    height += random.normal(0, np.where(classes == TREE, 1.2, 0.35))
    return Place(photo.clip(1, 255).round().astype(np.uint8), height.astype(np.float32), classes)


def make_later_photo() -> tuple[Any, Any]:
    """The street in other light, after felling and building; and which pixels changed."""
    random, place = np.random.default_rng(1), make_place()
    photo, built = place.photo.astype(float), np.zeros(_SHAPE, bool)
    felled = (place.classes == TREE) & (np.arange(_SHAPE[1]) > 240)
    felled[:150] = False
    for top, left in ((140, 20), (146, 62), (104, 330)):
        built[top : top + 20, left : left + 26] = True
    built &= place.classes != ROOF
    for where, colour in ((felled, _EARTH), (built, (176, 96, 80))):
        photo[:, where] = np.reshape(colour, (3, 1)) + random.normal(0, 8, (3, where.sum()))
    light = 0.8 + 0.15 * gaussian_filter(random.standard_normal(_SHAPE), 2)
    photo = photo * light + np.reshape((10, 18, 30), (3, 1, 1)) + random.normal(0, 5, photo.shape)
    return photo.clip(1, 255).round().astype(np.uint8), felled | built


def pixel_under(x: float, y: float) -> tuple[int, int]:
    """The row and the column."""
    column, row = gdal.ApplyGeoTransform(gdal.InvGeoTransform(TRANSFORM), x, y)
    return int(row), int(column)


def write_place(folder: Path) -> tuple[Path, Path]:
    """The paths of the photo and the height."""
    place = make_place()
    return (
        _write(folder / "synthetic_photo.tif", place.photo, _RGB),
        _write(folder / "synthetic_height.tif", place.height[None], ("height",)),
    )


def write_later_photo(folder: Path) -> Path:
    return _write(folder / "synthetic_later.tif", make_later_photo()[0], _RGB)


def write_season(folder: Path) -> tuple[Path, Any]:
    """Fields of three crops, as NDVI on 16 dates with clouds as NaN; and each pixel's crop."""
    random, (rows, columns) = np.random.default_rng(2), np.indices(_SHAPE)
    field = rows // 40 * 20 + (columns + 13 * (rows // 40)) // 30
    crops = random.integers(len(CROPS), size=field.max() + 1)[field]
    peak = np.array([4, 7.5, 10.5])[crops] + random.normal(0, 0.4, field.max() + 1)[field]
    steps = np.arange(16)
    ndvi = 0.15 + 0.7 * np.exp(-np.square((steps[:, None, None] - peak) / 3))
    ndvi += random.normal(0, 0.04, ndvi.shape)
    clouds = gaussian_filter(random.standard_normal(ndvi.shape), (0, 18, 18))
    ndvi[clouds > np.quantile(clouds, 0.65)] = np.nan
    names = tuple(f"NDVI {date}" for date in np.datetime64("2024-03-15") + 14 * steps)
    return _write(folder / "synthetic_season.tif", ndvi.astype(np.float32), names), crops


def _write(path: Path, bands: Any, names: tuple[str, ...]) -> Path:
    kind = gdal.GDT_Byte if bands.dtype == np.uint8 else gdal.GDT_Float32
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), *_SHAPE[::-1], len(bands), kind)
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(EPSG)
    dataset.SetGeoTransform(TRANSFORM)
    dataset.SetSpatialRef(crs)
    dataset.SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION", "Synthetic: no real place.")
    dataset.WriteRaster(0, 0, *_SHAPE[::-1], bands.tobytes())
    for number, name in enumerate(names, 1):
        dataset.GetRasterBand(number).SetDescription(name)
    dataset.FlushCache()
    return path
