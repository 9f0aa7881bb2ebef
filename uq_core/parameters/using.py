"""The parameters of the tools that use a map."""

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
    advanced=True,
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
