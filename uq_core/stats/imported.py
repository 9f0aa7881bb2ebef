"""Another classifier's probabilities, as an ensemble."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import require
from .ensemble import Ensemble

#: What a model calls its members if they are another tool's.
IMPORTED_DRAWS = "imported draws"

# Integer rasters round small probabilities to 0, which no neighbours could outweigh.
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class ImportedEnsemble(Ensemble):
    """Rasters of probabilities, each a member. Its features are their bands.

    With `against_rest`, each has one band: the first class's probability.
    """

    classes: int
    rasters: int
    chosen: tuple[int, ...]
    against_rest: bool = False

    def __post_init__(self) -> None:
        require(
            self.classes > 1
            and (self.classes == 2 or not self.against_rest)
            and self.chosen
            and all(0 <= one < self.rasters for one in self.chosen),
            "The imported rasters do not add up.",
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        features = self.rasters if self.against_rest else self.classes * self.rasters
        return len(self.chosen), features, self.classes

    def members(self, chosen: slice | Array) -> ImportedEnsemble:
        return replace(self, chosen=tuple(np.array(self.chosen)[chosen].tolist()))

    def draw(self, pixels: Array) -> Array:
        if self.against_rest:
            pixels = np.stack([pixels, 1 - pixels], axis=1)
        draws = pixels.reshape(self.rasters, self.classes, -1)[list(self.chosen)].swapaxes(0, 1)
        return np.log(np.maximum(draws, np.float32(_LEAST_PROBABILITY), order="C"))
