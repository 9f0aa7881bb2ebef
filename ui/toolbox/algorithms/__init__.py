"""The algorithms, in a module for each question that a user comes with."""

from ..base import Algorithm
from . import changes, choices, mapping, measuring, trust  # noqa: F401

#: In the order of the work, which the Raster menu follows.
ALGORITHMS = sorted(Algorithm.__subclasses__(), key=lambda algorithm: algorithm.GROUP)
