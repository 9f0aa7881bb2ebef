"""The way from bands to features: each source is scaled, and then any steps are taken in order.

A scaling treats each pixel by itself. A step sees all sources, and the pixels around each one.

Shapes: D features, n pixels, an image of H × W pixels.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ...arrays import Array


class Step(ABC):
    """Makes new features from those before it. A model stores its steps."""

    @property
    @abstractmethod
    def halo(self) -> int:
        """How many pixels away it looks."""

    @property
    @abstractmethod
    def inputs(self) -> int:
        """How many features it takes."""

    @property
    @abstractmethod
    def floor(self) -> Array:
        """For each feature that it makes, the least variance within a category."""

    @abstractmethod
    def apply(self, features: Array, valid: Array) -> Array:
        """(inputs, H, W) float32, 0 where the (H, W) mask is not valid -> (D, H, W) float32.

        Past the image's edge is nodata. What it gives at pixels that are not valid is ignored.
        """


def stepped(steps: Sequence[Step], features: Array, valid: Array) -> Array:
    """(D, H, W) scaled features after the steps; 0 before and after where they are not valid."""
    for step in steps:
        features = step.apply(features, valid)
        features[:, ~valid] = 0
    return features


def halo_of(steps: Sequence[Step]) -> int:
    return sum(step.halo for step in steps)


def local_mean(planes: Array, valid: Array, weights: Array) -> Array:
    """The mean of the valid pixels around each one, in (..., H, W) planes that are 0 elsewhere.

    The weights, an odd number, apply along both axes. The sums do not depend on the window.
    """
    from scipy.ndimage import correlate1d

    def sums(images: Array) -> Array:
        across = correlate1d(images, weights, axis=-1, mode="constant")
        return correlate1d(across, weights, axis=-2, mode="constant")

    means = sums(planes)
    means /= np.where(valid, sums(valid.astype(np.float32)), np.float32(np.inf))
    return means


def principal_axes(scatter: Array, count: int) -> tuple[Array, Array]:
    """The leading unit axes of a (D, D) scatter matrix as rows, and its values along them."""
    values, vectors = np.linalg.eigh(scatter)
    axes = vectors.T[::-1][:count]
    # An eigenvector's sign is arbitrary; fix it so that runs repeat between libraries.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return axes, values[::-1][:count]
