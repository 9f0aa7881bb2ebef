"""pixeluq:classify, the main job."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.jobs.outputs import CLASSIFICATION
from ....uq_core.stats.settings import LIMITS, MIXTURES, RESAMPLINGS, Settings
from .. import define, shared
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
        yield from shared.sources()
        yield from map(shared.setting, ("categories", "replicates"))
        yield from shared.area()
        yield from shared.fit_settings()
        yield from define.advanced(
            define.choice(
                "RESAMPLING",
                "Resampling",
                "What varies between replicates. Blocks allow for neighbours being alike, and "
                "give a wider spread.",
                RESAMPLINGS,
            ),
            define.number(
                "BLOCK_SIZE",
                "Side of a spatial block, in pixels",
                "Make it larger than a typical patch. 0 gives about 64 blocks.",
                0,
                LIMITS["block_size"],
            ),
            define.words(
                "NOISE",
                "Measurement noise of each band",
                "Standard deviations in the bands' own units, the image's first and then the "
                "added sources', such as 2,2,2,0.15. One value serves for all.",
            ),
            define.choice(
                "MIXTURE",
                "Mixture",
                "A Dirichlet process takes Categories as an upper bound. It needs scikit-learn, "
                "and is much slower.",
                MIXTURES,
            ),
        )
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)

    def plan(self, given: Arguments) -> Plan:
        return partial(uq_core.classify, given.inputs(), settings=given.options(Settings))
