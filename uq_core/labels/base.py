"""What all labels can do, whether they come from features, a raster or several layers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..raster.windows import Window
from .classes import Classes


class WindowLabels(NamedTuple):
    """The labelled pixels of a window: their (n,) numbers in it, row by row; labels; and owners."""

    places: Array
    values: Array
    owners: Array


class Labels(ABC):
    """Class codes or, if `continuous`, measured values.

    A pixel's *owner* is the number, from 1, of the shape that labels it. A raster has none: 0.
    """

    name: str
    subject: str
    continuous: bool
    classes: Classes
    last_owner = 0
    #: Whether they are points that may have been drawn at random.
    may_be_sample = False

    @abstractmethod
    def read(self, window: Window) -> WindowLabels: ...

    @abstractmethod
    def codes(self) -> list[int]:
        """The classes that it holds."""

    @property
    def layers(self) -> Sequence[Labels]:
        return [self]

    def weights_of(self, owners: Array) -> Array:
        """How much each counts: 1, but in a sample whose chances were unequal."""
        return np.ones(len(owners))

    def layer_of(self, owners: Array) -> Array:
        """Places in `layers`."""
        return np.zeros(len(owners), int)

    def described(self, _vector: str, raster: str) -> list[tuple[str, str]]:
        """(parameter, value), given the names of the parameters for either kind of label."""
        return [(raster, self.name)]

    def left_out(self, used_owners: Array) -> Iterator[str]:
        """What gave no example, in sentences, once all windows are read."""
        yield from ()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        """Vet the pixel counts of the codes that were found."""
        return
