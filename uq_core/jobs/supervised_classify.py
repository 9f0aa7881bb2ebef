"""Classification from training data: one more ensemble, mapped like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..errors import as_tuple
from ..fitting.supervised import Trained, learn
from ..labels.layers import joined_labels
from ..mapping.outputs import CHANGE, CLASSIFICATION, names
from ..parameters.settings import Learning
from ..raster.inputs import Inputs, as_inputs
from ..raster.scene import Scene
from ..raster.spec import RASTER_TYPES, RasterLike
from ..raster.vector.spec import Shapes
from ..report import map_report
from ..results.outcome import Outcome
from ..results.seen_labels import with_label_set
from ..results.workspace import Job, running
from ..results.writer import FILES, write_maps
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import ClassScores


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
    inputs = as_inputs(inputs)
    offered = names(CHANGE if inputs.second_date else CLASSIFICATION)
    with running(runtime, outputs, offered, FILES) as job:
        scene = job.open_scene(inputs)
        labels = joined_labels(
            [job.open_labels(one, scene.uncropped()) for one in (training, *more)]
        )
        fitting, mapping = job.progress.split(3, 0.2 + scene.bounds.area / 2e6)
        trained = learn(scene, labels, learning, job.workers, fitting)
        described = (*inputs.described(), *labels.described("TRAINING", "TRAINING_RASTER"))
        outcome = map_trained(job, scene, trained, described, title, learning.exact, mapping)
        if isinstance(trained.scores, ClassScores):
            outcome = outcome.including({"HELD_OUT_ACCURACY": trained.scores.accuracy})
        return outcome


def map_trained(
    job: Job,
    scene: Scene,
    trained: Trained,
    described: Sequence[tuple[str, str]],
    title: str,
    exact: bool,
    progress: Progress,
) -> Outcome:
    """`described` is the (parameter, value) of the inputs and the labels."""
    model, scores, known = trained
    model = replace(model, settings=(*described, *model.settings))
    model = with_label_set(model, known, scene.uncropped().grid)
    report = partial(map_report, scores=scores, title=title, notes=known.left_out)
    return write_maps(job, model, scene, progress, report, exact).including({"VALIDATION": scores})
