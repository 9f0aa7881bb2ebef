"""Classify with uncertainty: arrays in, arrays out. Needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import as_tuple, require
from ..fitting.mixtures import fit_model, stages
from ..mapping.outputs import CLASSIFICATION, SOURCE_EFFECT, names, outputs_of
from ..mapping.runner import ModelSource, run_windows
from ..mapping.shortcut import with_shortcut
from ..mapping.summary import RunSummary
from ..parameters.settings import Settings
from ..raster.memory import ArrayScene
from ..results.outcome import Outcome
from ..runtime.workers import Runtime


def classify_arrays(
    image: ArrayLike,
    added: ArrayLike | Sequence[ArrayLike] | None = None,
    settings: Settings = Settings(),
    runtime: Runtime = Runtime(),
    outputs: Sequence[str] = ("CATEGORY", "ENTROPY", "STD", "KL"),
    *,
    band_axis: int | None = None,
) -> Outcome:
    """As `classify`, for arrays of shape (bands, height, width) or (height, width).

    Args:
        image: NaN or masked is nodata.
        added: one added source of the same height and width, or a list of them.
        outputs: the names of the arrays wanted.
        band_axis: -1 for (height, width, bands). A shape that may be either is refused without it.
    """
    others: list[Any] = (
        [] if added is None else list(added) if isinstance(added, (list, tuple)) else [added]
    )
    scene = ArrayScene([image, *others], band_axis)
    outputs = as_tuple("outputs", outputs, str, "names")
    for name in outputs:
        require(name in names((*CLASSIFICATION, *SOURCE_EFFECT)), f"There is no output {name}.")
    with runtime.start() as (workers, progress):
        reading, fitting, mapping = stages(progress, scene, settings)
        model = fit_model(scene, scene.sources, settings, workers, reading, fitting)
        probing, mapping = mapping.split(1, 20)
        source = ModelSource(scene, model.predictor)
        model = with_shortcut(model, source, settings.exact, workers, probing)
        wanted = [output for output in outputs_of(model).values() if output.name in outputs]
        summary = RunSummary(model, "px")
        needed = [*summary.measures, *(name for output in wanted for name in output.measures)]
        arrays: dict[str, Array] = {}
        for block, _, measures, _ in run_windows(
            ModelSource(scene, model.predictor), needed, workers, mapping
        ):
            summary.add(measures, np.ones(block.count))
            rows, columns = block.window.slices_in(scene.bounds)
            for output in wanted:
                part = block.image(*output.values(model, measures))
                if output.name not in arrays:
                    arrays[output.name] = np.empty((len(part), *scene.bounds.shape), part.dtype)
                arrays[output.name][:, rows, columns] = part
        for line in (*summary.lines(), *summary.caveats()):
            progress.info(line)
    images = {name: array[0] if len(array) == 1 else array for name, array in arrays.items()}
    return Outcome({**images, **summary.numbers()}, model)
