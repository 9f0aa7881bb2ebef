"""The parameters of faded maps and reports."""

from __future__ import annotations

from . import Parameter

MAXIMUM = Parameter(
    "MAXIMUM",
    0.0,
    "Uncertainty that is white",
    "0 takes the top of its own legend, or else its largest value.",
    (0, 1e18),
    advanced=True,
)

TITLE = Parameter(
    "TITLE", "", "Title of the report", "By default it is named after the image.", advanced=True
)
