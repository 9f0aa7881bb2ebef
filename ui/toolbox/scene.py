"""The parameters that say which pixels a run reads."""

from __future__ import annotations

from collections.abc import Iterator

from qgis.core import QgsProcessingParameterDefinition as Definition
from qgis.core import QgsProcessingParameterExtent

from ...uq_core.raster.inputs import Inputs
from . import define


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


def area() -> Iterator[Definition]:
    yield define.features(
        "MASK", "Only within polygons", "Pixels whose centres lie outside are left out.", True
    )
    yield define.helped(
        QgsProcessingParameterExtent("EXTENT", "Only within an extent", optional=True),
        "A rectangle to analyse.",
    )
    yield from define.advanced(
        define.bands(
            "BANDS",
            "Bands of the image to use",
            "By default all but an alpha band, and those that the file lists as bad.",
        ),
        define.bands(
            "ADDED_BANDS",
            "Bands of the image that are an added source",
            "For a stack such as red, green, blue, height.",
        ),
        define.raster(
            "MASK_RASTER",
            "Quality layer",
            "A cloud or quality raster, such as Sentinel-2's SCL or Landsat's QA_PIXEL.",
        ),
    )
    yield from define.settings(Inputs)
