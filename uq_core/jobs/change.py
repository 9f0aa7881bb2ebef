"""What changed between two dates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..errors import require
from ..fitting.change import detect_change
from ..mapping.outputs import CHANGE, names
from ..parameters.settings import CHANGE_REPLICATES, Learning
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike, as_rasters
from ..raster.vector.spec import Shapes
from ..report import map_report
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import FILES, write_maps
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from .supervised_classify import supervised_classify


def change(
    inputs: Inputs | RasterLike,
    after: Inputs | RasterLike,
    outputs: Destinations,
    learning: Learning = Learning(),
    runtime: Runtime = Runtime(),
    *,
    more_after: Sequence[RasterLike] = (),
    training: Shapes | RasterLike | None = None,
    more_training: Sequence[Shapes | RasterLike] | Shapes | RasterLike = (),
    replicates: int = CHANGE_REPLICATES.default,
    title: str = "",
) -> Outcome:
    """The outputs of `classify`, and MAGNITUDE, on the grid of the first date.

    Without `training`, CATEGORY is 1 for no change and 2 for change. With it, the classes are the
    labels', as in `supervised_classify`.

    Args:
        inputs, after: each date's path, or its `Inputs` with its own bands and quality layer.
    """
    replicates, after = CHANGE_REPLICATES.checked(replicates), as_inputs(after)
    after = replace(after, more_bands=(*after.more_bands, *as_rasters("more_after", more_after)))
    inputs = replace(as_inputs(inputs), after=after)
    if training is not None:
        return supervised_classify(
            inputs, training, outputs, learning, runtime, more_training=more_training, title=title
        )
    require(not more_training, "MORE_TRAINING adds to TRAINING. Give the first labels there.")
    with running(runtime, outputs, names(CHANGE), FILES) as job:
        scene = job.open_scene(inputs)
        fitting, mapping = job.progress.split(2, 3)
        model = detect_change(scene, learning, replicates, job.workers, fitting)
        model = replace(model, settings=(*inputs.described(), *model.settings))
        return write_maps(
            job, model, scene, mapping, partial(map_report, title=title), learning.exact
        )
