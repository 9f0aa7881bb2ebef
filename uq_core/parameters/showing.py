"""The parameters of faded maps and reports."""

from __future__ import annotations

from . import Choice, Parameter


class HighMeans(Choice):
    FOUND = 0, "Tell from the raster"
    DOUBT = 1, "Uncertain, as of entropy or a standard deviation"
    CONFIDENCE = 2, "Sure, as of a confidence or a probability"


HIGH_MEANS = Parameter(
    "HIGH_MEANS",
    HighMeans.FOUND,
    "High values are",
    "The uncertain end fades. PixelUQ knows its own rasters. Of another tool's it goes by the "
    "band's name, and by which end lies along the edges of the classes.",
)

MAXIMUM = Parameter(
    "MAXIMUM",
    0.0,
    "Value that is white",
    "0 takes the top of an uncertainty's legend, or else its largest value. A confidence is white "
    "at an even split among the classes.",
    (0, 1e18),
    advanced=True,
)

TITLE = Parameter(
    "TITLE", "", "Title of the report", "By default it is named after the image.", advanced=True
)
