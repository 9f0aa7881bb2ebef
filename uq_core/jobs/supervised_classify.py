"""Classification from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..fitting.supervised import learn
from ..mapping.outputs import CLASSIFICATION, REGRESSION, names
from ..model.subject import Legend, Quantity, Subject
from ..parameters.learning import Learning
from ..raster.given import RasterLike
from ..raster.inputs import Inputs, as_inputs
from ..raster.reference.given import Shapes
from ..raster.reference.marks import marks_of
from ..report import map_report
from ..results.maps import FILES, write_maps
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime

_BY_SUBJECT = {Legend: (CLASSIFICATION, "TRAINING_RASTER"), Quantity: (REGRESSION, "TARGET")}


def supervised_classify(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """The outputs of `classify`, learnt from labelled features or a class raster."""
    return learn_and_map(as_inputs(inputs), training, outputs, learning, runtime, title, Legend)


def learn_and_map(
    inputs: Inputs,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning,
    runtime: Runtime,
    title: str,
    subject: type[Subject],
) -> Outcome:
    """With a REPORT, VALIDATION holds the scores on held-out labels."""
    offered, raster_parameter = _BY_SUBJECT[subject]
    with running(runtime, outputs, names(offered), FILES) as job:
        scene = job.open_scene(inputs)
        labels = job.open_labels(training, scene, subject.continuous)
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 2e6)
        model, scores = learn(
            scene, labels, learning, "REPORT" in job.staging.targets, job.workers, fitting
        )
        described = (*inputs.described(), *labels.described("TRAINING", raster_parameter))
        model = replace(
            model,
            settings=(*described, *model.settings),
            label_marks=marks_of(training, scene.grid),
        )
        outcome = write_maps(
            job,
            model,
            scene,
            mapping,
            partial(map_report, scores=scores, title=title),
            learning.exact,
        )
        return outcome.including({"VALIDATION": scores} if scores else {})
