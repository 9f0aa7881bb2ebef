"""The parameters of the tools that use a map or show one."""

from __future__ import annotations

from . import Choice, Parameter

#: A pixel is confident from this mean probability up.
CONFIDENT = 0.9


class Strategy(Choice):
    MOST_UNCERTAIN = 0, "Most uncertain places"
    STRATIFIED = 1, "Stratified random sample"
    FOR_ASSESSMENT = 2, "Sample for accuracy and areas"


COUNT = Parameter("COUNT", 50, "Points", "How many to pick.", (1, 10_000))
STRATEGY = Parameter(
    "STRATEGY",
    Strategy.MOST_UNCERTAIN,
    "Pick",
    "The stratified sample takes as many points from each category. The sample for accuracy and "
    "areas takes more where the map is doubtful, and so needs fewer for the same interval.",
)
SPACING = Parameter(
    "SPACING",
    0.0,
    "Least distance, in pixels",
    "Between uncertain places. 0 suits it to the scene.",
    (0, 10**6),
)
MIN_CONFIDENCE = Parameter(
    "MIN_CONFIDENCE",
    CONFIDENT,
    "Least confidence",
    "The least probability that a pixel's category must have. Not used with a sample.",
    (0, 1),
)
MIN_ACCURACY = Parameter(
    "MIN_ACCURACY",
    0.9,
    "Least accuracy, with a sample",
    "The share of the kept area that must be right, with 95% confidence.",
    (0, 1),
)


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
)

TITLE = Parameter("TITLE", "", "Title of the report", "By default it is named after the image.")
