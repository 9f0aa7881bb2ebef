"""The parameters that say which pixels a run reads."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace

from qgis.core import QgsProcessingParameterDefinition as Definition
from qgis.core import QgsProcessingParameterExtent

from ...uq_core.errors import require
from ...uq_core.raster.inputs import Inputs
from . import define
from .arguments import Arguments


def sources() -> Iterator[Definition]:
    yield define.raster("INPUT", "Image", "The results lie on its grid.", optional=False)
    yield define.rasters(
        "MORE_BANDS",
        "More bands of the image",
        "Further files of the same image, one or more bands each.",
    )
    yield define.rasters(
        "ADDED",
        "Added sources (such as lidar height)",
        "Other sensors, on any grid or CRS.",
    )


def second_date(optional: bool) -> Iterator[Definition]:
    text = "The later image, on any grid or CRS."
    text += " Only for a model of change." if optional else ""
    yield define.raster("AFTER", "After", text, optional)
    yield define.rasters("MORE_AFTER", "More bands of the second date", "Further files of it.")
    yield define.bands(
        "AFTER_BANDS",
        "Bands of the second date to use",
        "By default BANDS, if both files have as many bands; else all.",
        "AFTER",
    )
    yield define.raster(
        "AFTER_MASK_RASTER", "Quality layer of the second date", "MASK_RASTER is the first's."
    )
    yield from (
        define.words(
            f"AFTER_MASK_{kind.upper()}",
            f"Quality {kind} to leave out of the second date",
            "With neither values nor bits, those of the first date apply.",
        )
        for kind in ("values", "bits")
    )


def dates(given: Arguments) -> Inputs:
    """The inputs, with their second date if one is given."""
    if not given.has("AFTER"):
        return given.inputs()
    quality, flags = given.optional_raster("AFTER_MASK_RASTER"), ["MASK_VALUES", "MASK_BITS"]
    own = [f"AFTER_{name}" for name in flags]
    require(quality or not any(map(given.has, own)), f"{' and '.join(own)} need AFTER_MASK_RASTER.")
    borrows = quality is not None and not any(map(given.has, own))
    values, bits = map(given.value, flags if borrows else own)
    after = Inputs(
        given.raster("AFTER"),
        given.rasters("MORE_AFTER"),
        bands=given.bands("AFTER_BANDS"),
        mask_raster=quality,
        mask_values=values,
        mask_bits=bits,
        mask_band=given.value("MASK_BAND") if borrows else 0,
    )
    if borrows and not (given.has("MASK_RASTER") or given.has("DATE_MASKS")):
        given = copy.copy(given)
        given.values = given.values | dict.fromkeys([*flags, "MASK_BAND"])
    return replace(given.inputs(), after=after)


def area() -> Iterator[Definition]:
    yield define.features(
        "MASK", "Only within polygons", "Pixels whose centres lie outside are left out.", True
    )
    yield define.helped(
        QgsProcessingParameterExtent("EXTENT", "Only within an extent", optional=True),
        "A rectangle to analyse.",
    )
    yield define.bands(
        "BANDS",
        "Bands of the image to use",
        "By default all but an alpha band, and those that the file lists as bad.",
    )
    yield define.bands(
        "ADDED_BANDS",
        "Bands of the image that are an added source",
        "For a stack such as red, green, blue, height.",
    )
    yield define.raster(
        "MASK_RASTER",
        "Quality layer",
        "A cloud or quality raster, such as Sentinel-2's SCL or Landsat's QA_PIXEL.",
    )
    yield define.rasters(
        "DATE_MASKS",
        "Quality layers, one for each date",
        "Their bands, in order, are one for each date; the image's bands divide evenly among "
        "them. A flagged pixel is a gap in that date alone.",
    )
    yield from define.settings(Inputs)
