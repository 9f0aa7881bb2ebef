"""Classification from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..errors import as_tuple
from ..fitting.supervised import learn
from ..labels.joined import joined_labels
from ..mapping.outputs import CHANGE, CLASSIFICATION, REGRESSION, names
from ..model.subject import Legend, Quantity, Subject
from ..parameters.learning import Learning
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RASTER_TYPES, RasterLike
from ..raster.vector.spec import Shapes
from ..report import map_report
from ..results.maps import FILES, write_maps
from ..results.outcome import Outcome
from ..results.seen_labels import with_label_set
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import ClassScores

_BY_SUBJECT = {Legend: (CLASSIFICATION, "TRAINING_RASTER"), Quantity: (REGRESSION, "TARGET")}


def supervised_classify(
    inputs: Inputs | RasterLike,
    training: Shapes | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    more_training: Sequence[Shapes | RasterLike] | Shapes | RasterLike = (),
    title: str = "",
) -> Outcome:
    """The outputs of `classify`, learnt from labelled features or a class raster.

    HELD_OUT_ACCURACY is the accuracy on labels that were held out, if any can be, and VALIDATION
    has the other scores. Where layers overlap, `more_training` corrects `training`.
    """
    more = as_tuple("more_training", more_training, (Shapes, *RASTER_TYPES), "shapes or rasters")
    return learn_and_map(
        as_inputs(inputs), [training, *more], outputs, learning, runtime, title, Legend
    )


def learn_and_map(
    inputs: Inputs,
    layers: Sequence[Shapes | RasterLike],
    outputs: Destinations,
    learning: Learning,
    runtime: Runtime,
    title: str,
    subject: type[Subject],
) -> Outcome:
    offered, raster_parameter = _BY_SUBJECT[subject]
    offered = CHANGE if inputs.second_date and subject is Legend else offered
    with running(runtime, outputs, names(offered), FILES) as job:
        scene = job.open_scene(inputs)
        whole = scene.uncropped()
        labels = joined_labels([job.open_labels(one, whole, subject.continuous) for one in layers])
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 2e6)
        model, scores, known = learn(
            scene, labels, learning, "REPORT" in job.staging.targets, job.workers, fitting
        )
        described = (*inputs.described(), *labels.described("TRAINING", raster_parameter))
        model = replace(model, settings=(*described, *model.settings))
        model = with_label_set(model, known, whole.grid)
        outcome = write_maps(
            job,
            model,
            scene,
            mapping,
            partial(map_report, scores=scores, title=title, notes=known.left_out),
            learning.exact,
        )
        if isinstance(scores, ClassScores):
            outcome = outcome.including({"HELD_OUT_ACCURACY": scores.accuracy})
        return outcome.including({"VALIDATION": scores} if scores else {})
