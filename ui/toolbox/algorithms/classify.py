"""pixeluq:classify, the main job."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.mixtures import Settings
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


class Classify(Algorithm):
    ID = "classify"
    TITLE = "Classify with uncertainty (bootstrap GMM)"
    GROUP = MAKE
    TAGS = "unsupervised, cluster, gaussian mixture, entropy, lidar, fusion"
    HELP = (
        "Sorts an image's pixels into categories, and says for each how far to trust that.",
        "Choose an image and press Run; no training data is needed. Add a second sensor, such as "
        "lidar height, to see what it changes. Then click a pixel with Raster ▸ PixelUQ ▸ Inspect "
        "Pixel Uncertainty.",
        "It fits many Gaussian mixtures (replicates), each to a random resample of the pixels, and "
        "maps where they agree. Agreement is not accuracy: a category can be firm and still not "
        "be the class that you have in mind.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from define.settings(Settings)
        yield from scene.area()
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.classify,
            given.inputs(),
            settings=given.options(Settings),
            title=given.get(TITLE),
        )
