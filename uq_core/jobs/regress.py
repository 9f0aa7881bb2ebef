"""Regression from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from ..model.subject import Quantity
from ..parameters.learning import Learning
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.outcome import Outcome
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from .supervised_classify import learn_and_map


def regress(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """MEAN, STD and DIAGNOSTICS of a quantity, learnt from features or a raster of it.

    With a REPORT, VALIDATION holds the scores on held-out labels. Neighbours play no part.
    """
    return learn_and_map(as_inputs(inputs), [training], outputs, learning, runtime, title, Quantity)
