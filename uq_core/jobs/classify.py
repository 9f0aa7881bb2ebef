"""Classify with uncertainty: files in, files out."""

from __future__ import annotations

from dataclasses import replace

from ..raster.inputs import Inputs, RasterLike, as_inputs
from ..staging import Destinations
from ..stats.settings import Settings
from ..workers import Runtime
from .fitting import fit_model, stages
from .job import running
from .maps import FILES, write_maps
from .outputs import CLASSIFICATION, Outcome, names


def classify(
    inputs: Inputs | RasterLike,
    outputs: Destinations,
    settings: Settings = Settings(),
    runtime: Runtime = Runtime(),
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
        return write_maps(job, model, scene, mapping)
