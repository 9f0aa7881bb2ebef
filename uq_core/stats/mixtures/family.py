"""What the bootstrap needs to know of a kind of mixture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ..measures import distinct_pixels
from . import em, gaussian
from .components import GAUSSIAN, Component


@dataclass(frozen=True)
class Family:
    """Maximum likelihood, which the other ways to fit extend. It must pickle."""

    component: Component = GAUSSIAN
    cost: int = 1  # how many times as long a fit takes as one by EM

    def require_available(self) -> None:
        """Refuse, before any reading, if a package is missing."""

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        """Fit from (B, K, F) starts to (B, D, N) pixels, and add the floor."""
        distinct, counts = _counted(pixels)
        fits = em.fit(distinct, starts, floor, component=self.component, counts=counts)
        return fits._replace(moments=gaussian.proper(fits.moments, floor)[0])

    def lasting(self, weights: Array) -> Array:
        """The categories to keep, given their (K,) weights."""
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
