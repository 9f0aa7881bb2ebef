"""Classify with uncertainty: files in, files out."""

from __future__ import annotations

from dataclasses import replace

from ..raster.inputs import Inputs, RasterLike, as_inputs
from ..raster.scene import open_scene
from ..staging import Destinations, Staging
from ..stats.settings import Settings
from ..workers import Runtime
from .fitting import fit_model, stages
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
    with (
        Staging(outputs, names(CLASSIFICATION), FILES) as staging,
        runtime.start() as (workers, progress),
        open_scene(inputs, progress) as scene,
    ):
        staging.protect(scene.file_paths)
        reading, fitting, mapping = stages(progress, scene, settings)
        model = fit_model(scene, scene.sources, settings, workers, reading, fitting)
        model = replace(model, settings=(*inputs.described(), *model.settings))
        return write_maps(model, scene, staging, workers, mapping)
