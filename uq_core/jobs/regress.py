"""Regression from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from ..fitting.regression import learn_quantity
from ..mapping.outputs import REGRESSION, names, output_settings
from ..parameters.settings import CONTEXT, INTERVAL, UNIT, Learning
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import FILES
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import QuantityScores
from .supervised_classify import map_trained


def regress(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    unit: str = UNIT.default,
    context: int = CONTEXT.default,
    interval: float = INTERVAL.default,
    above_value: float | None = None,
    title: str = "",
) -> Outcome:
    """MEAN, STD, LOW, HIGH, ABOVE and DIAGNOSTICS of a quantity, from features or a raster of it.

    HELD_OUT_RMSE is the error on labels that were held out, if any can be, and VALIDATION has the
    other scores. Neighbours play no part.
    """
    inputs, unit, chosen = as_inputs(inputs), UNIT.checked(unit).strip(), CONTEXT.checked(context)
    with running(runtime, outputs, names(REGRESSION), FILES) as job:
        asked = output_settings(job.staging.targets, interval=interval, above_value=above_value)
        scene = job.open_scene(inputs)
        labels = job.open_labels(training, scene.uncropped(), continuous=True)
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 1e6)
        trained = learn_quantity(scene, labels, learning, chosen, unit, asked, job.workers, fitting)
        described = (*inputs.described(), *labels.described("TRAINING", "TARGET"))
        outcome = map_trained(job, scene, trained, described, title, learning.exact, mapping)
        if isinstance(trained.scores, QuantityScores):
            outcome = outcome.including({"HELD_OUT_RMSE": trained.scores.rmse})
        return outcome
