"""A result's legend as its layer has it now."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

from ..labels.declared import declared_classes
from ..model.subject import Legend
from ..raster.files import RasterFile
from ..raster.spec import Raster
from .result import Result


def current_legend(result: Result, raster: Raster) -> Legend:
    """With the names and colours that were set on the layer of its class raster."""
    legend = result.model.legend
    if not isinstance(result.output.style(result.model), Legend):
        return legend
    with closing(RasterFile(raster)) as file:
        declared = declared_classes(file)
    return replace(
        legend,
        names=tuple(map(declared.names.get, legend.codes, legend.names)),
        colours=tuple(map(declared.colours.get, legend.codes, legend.colours)),
    )
