"""What the bootstrap needs to know of a kind of mixture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...arrays import Array
from ..measures import distinct_pixels
from . import em, gaussian
from .forms import GAUSSIAN, Form


class Family(Protocol):
    """Every family sets out from the starts that EM picked. It must pickle."""

    @property
    def form(self) -> Form:
        """That of its components."""

    @property
    def cost(self) -> int:
        """How many times as long a fit takes as one by EM."""

    def require_available(self) -> None:
        """Refuse, before any reading, if a package is missing."""

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        """Fit from (B, K, F) starts to (B, D, N) pixels, and add the floor."""

    def lasting(self, weights: Array) -> Array:
        """The categories to keep, given their (K,) weights."""


@dataclass(frozen=True)
class MaximumLikelihood:
    """Each replicate is a maximum of its pixels' likelihood."""

    form: Form = GAUSSIAN
    cost: int = 1

    def require_available(self) -> None:
        pass

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        distinct, counts = _counted(pixels)
        fits = em.fit(distinct, starts, floor, form=self.form, counts=counts)
        return fits._replace(moments=gaussian.proper(fits.moments, floor)[0])

    def lasting(self, weights: Array) -> Array:
        return np.arange(len(weights))


def _counted(pixels: Array) -> tuple[Array, Array]:
    """Each sample's distinct pixels and their counts, filled up with counts of 0.

    Over a third of a small scene's resample are repeats.
    """
    distinct, counts = np.zeros(pixels.shape, pixels.dtype), np.zeros(pixels.shape[::2], np.float32)
    most = 0
    for index, sample in enumerate(pixels):
        found, places = distinct_pixels(sample)
        count = found.shape[1]
        distinct[index, :, :count], counts[index, :count] = found, np.bincount(places)
        most = max(most, count)
    return distinct[..., :most], counts[:, :most]
