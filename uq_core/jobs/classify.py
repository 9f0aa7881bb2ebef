"""Classify with uncertainty: files in, files out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..fitting.mixtures import fit_model, stages
from ..mapping.outputs import CLASSIFICATION, names
from ..parameters.settings import Settings
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike
from ..report import map_report
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import FILES, write_maps
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime


def classify(
    inputs: Inputs | RasterLike,
    outputs: Destinations,
    settings: Settings = Settings(),
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """Fit Gaussian mixtures to bootstrap resamples of a scene, and map their agreement.

    Args:
        inputs: the image's path, or `Inputs` with added sources and masks.
        outputs: a path for each output wanted, such as {"CATEGORY": "category.tif"}.
    """
    inputs = as_inputs(inputs)
    with running(runtime, outputs, names(CLASSIFICATION), FILES) as job:
        scene = job.open_scene(inputs)
        reading, fitting, mapping = stages(job.progress, scene, settings)
        model = fit_model(scene, scene.sources, settings, job.workers, reading, fitting)
        model = replace(model, settings=(*inputs.described(), *model.settings))
        return write_maps(
            job, model, scene, mapping, partial(map_report, title=title), settings.exact
        )
