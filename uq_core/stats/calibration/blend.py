"""How a supervised model of format 2 is calibrated. Nothing new is fitted in this form.

Shapes: K classes, S members, n pixels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ..draws import softmax
from ..ensemble import Ensemble
from .densities import ClassDensities

_MOST_GAIN = 10
# The learner is softened for the classes that it confuses. This part of the log-densities
# is mixed into its own, so that a class which is far away stays ruled out.
_VETO = 0.15


@dataclass(frozen=True, eq=False)
class Blend(Ensemble):
    """Draw s is a weighted mean of the probabilities of each part's member s.

    Attributes:
        gain: multiplies the learner's scores.
        share: the weight of the densities.
        sharpness: (K,) the power to which each class's mean probability is raised.
    """

    learner: Ensemble
    densities: ClassDensities
    gain: float
    share: float
    sharpness: Array

    def __post_init__(self) -> None:
        require(self.learner.shape == self.densities.shape, "The densities do not fit the learner.")
        require_shape("classes' sharpnesses", self.sharpness, self.outputs)
        gains = np.append(self.sharpness, self.gain)
        require(
            0 <= self.share <= 1 and 0 < gains.min() <= gains.max() <= _MOST_GAIN,
            "The calibration is out of range.",
        )

    @property
    def holds_training_data(self) -> bool:  # type: ignore[override]
        return self.learner.holds_training_data

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.learner.shape

    def members(self, chosen: slice | Array) -> Blend:
        learner, densities = self.learner.members(chosen), self.densities.members(chosen)
        return replace(self, learner=learner, densities=densities)

    def draw(self, pixels: Array) -> Array:
        scores, shaped = self.learner.draw(pixels), self.densities.draw(pixels)
        scores *= np.float32(self.gain)
        offsets = self.densities.offsets.astype(np.float32)[:, None, None]
        scores += np.float32(_VETO) * (shaped - offsets)
        mean = softmax(scores) * np.float32(1 - self.share)
        mean += softmax(shaped) * np.float32(self.share)
        np.log(mean, out=mean)
        mean *= self.sharpness.astype(np.float32)[:, None, None]
        return mean
