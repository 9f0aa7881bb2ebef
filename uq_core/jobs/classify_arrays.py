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
from ..mapping.softening import with_softening
from ..mapping.summary import RunSummary
from ..parameters.settings import Gaps, Settings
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
    gaps: int = Gaps.IF_COSTLY,
) -> Outcome:
    """As `classify`, for arrays of shape (bands, height, width) or (height, width).

    Args:
        image: NaN or masked is nodata.
        added: one added source of the same height and width, or a list of them.
        outputs: the names of the arrays wanted.
        band_axis: -1 for (height, width, bands). A shape that may be either is refused without it.
        gaps: as GAPS, for pixels that lack some of a source's bands.
    """
    others: list[Any] = list(added) if isinstance(added, (list, tuple)) else [added]
    require(gaps in list(Gaps), f"gaps must be 0, 1 or 2, not {gaps!r}.")
    scene = ArrayScene([image] if added is None else [image, *others], band_axis, Gaps(gaps))
    outputs = as_tuple("outputs", outputs, str, "names")
    for name in outputs:
        require(name in names((*CLASSIFICATION, *SOURCE_EFFECT)), f"There is no output {name}.")
    with runtime.start() as progress:
        reading, fitting, mapping = stages(progress, scene, settings)
        model = fit_model(scene, scene.sources, settings, reading, fitting)
        probing, softening, mapping = mapping.split(3, 1, 80)
        source = ModelSource(scene, model.predictor)
        model = with_shortcut(model, source, settings.exact, probing)
        model = with_softening(model, scene, False, softening)
        wanted = [output for output in outputs_of(model).values() if output.name in outputs]
        summary = RunSummary(model, "px")
        needed = [*summary.measures, *(name for output in wanted for name in output.measures)]
        arrays: dict[str, Array] = {}
        source = ModelSource(scene, model.predictor)
        for block, _, measures, _ in run_windows(source, needed, mapping):
            summary.add(measures, np.ones(block.count))
            rows, columns = block.window.slices_in(scene.bounds)
            for output in wanted:
                part = block.image(*output.values(model, measures))
                if output.name not in arrays:
                    arrays[output.name] = np.empty((len(part), *scene.bounds.shape), part.dtype)
                arrays[output.name][:, rows, columns] = part
        progress.info(*summary.lines(), *summary.caveats())
    images = {name: array[0] if len(array) == 1 else array for name, array in arrays.items()}
    return Outcome({**images, **summary.numbers()}, model)
