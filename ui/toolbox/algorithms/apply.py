"""pixeluq:apply."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingParameterFile

from .... import uq_core
from ....uq_core.errors import require
from ....uq_core.mapping.outputs import CLASSIFICATION, MAGNITUDE, REGRESSION
from ....uq_core.parameters.mapping import EXACT
from ....uq_core.parameters.quantities import ABOVE_VALUE, INTERVAL
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


class Apply(Algorithm):
    ID = "apply"
    TITLE = "Apply a model to another image"
    GROUP = MAKE
    TAGS = "predict, tiles, mosaic, batch, legend"
    HELP = (
        "Maps another image with a model that is already fitted, keeping its numbers, names and "
        "colours.",
        "Separate fits number their categories separately, so to map a mosaic, fit once and run "
        "this in batch mode. Give the same bands and added sources as in the fit. They are "
        "matched by description, else by position. The log warns if the image is unlike the "
        "fitted one. Outputs that do not suit the model are skipped.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster("RESULT", "Result whose model to apply", "Any raster of a PixelUQ run.")
        model = QgsProcessingParameterFile(
            "MODEL",
            "Or a model file",
            optional=True,
            fileFilter="PixelUQ models (*.json);;All files (*.*)",
        )
        yield define.helped(model, "The MODEL output of a run.")
        yield from scene.sources()
        yield from scene.second_date(optional=True)
        yield from scene.area()
        yield define.declared(EXACT)
        yield from shared.maps(
            (*CLASSIFICATION, MAGNITUDE, *REGRESSION), (*shared.FOUR_LAYERS, "MEAN")
        )
        yield from shared.report(
            "One self-contained web page with the findings, maps and settings."
        )
        yield from shared.numbers(*shared.SUMMARY, "NOVEL_SHARE")

    def plan(self, given: Arguments) -> Plan:
        require(given.has("RESULT") != given.has("MODEL"), "Give either RESULT or MODEL.")
        model = given.optional_raster("RESULT") or given.value("MODEL")
        return partial(
            uq_core.apply,
            model,
            scene.dates(given),
            interval=given.get(INTERVAL),
            above_value=given.get(ABOVE_VALUE),
            title=given.get(TITLE),
            exact=given.get(EXACT),
        )
