"""Category colours that fade to white where the pixel is uncertain."""

from __future__ import annotations

import numpy as np

from ..errors import require
from ..model.styles import Picture, fade_to_white
from ..raster.given import RasterLike, as_raster
from ..raster.scene import Scene
from ..raster.windows import working_windows
from ..raster.writer import RasterWriter
from ..results.fading import Colours, largest_value, own_colours, source_paths, uncertainty_scale
from ..results.outcome import Layer, Outcome
from ..results.workspace import running
from ..results.writer import stage_style
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime


def overlay(
    category: RasterLike,
    uncertainty: RasterLike,
    outputs: Destinations,
    colours: Colours | None = None,
    maximum: float | None = None,
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: an RGBA picture.

    Args:
        colours: by default, those that the category raster was written with.
        maximum: the uncertainty that is white; by default, the top of its legend.
    """
    category, uncertainty = as_raster(category), as_raster(uncertainty)
    require(outputs.get("OUTPUT"), "Give a path for OUTPUT.")
    require(maximum is None or maximum > 0, "MAXIMUM must be above 0.")
    with running(runtime, outputs, ["OUTPUT"]) as job, Scene() as scene:
        scene.grid = scene.open(category).grid
        codes_in, doubt_in = scene.categorical(category), scene.categorical(uncertainty)
        job.staging.protect([*scene.file_paths, *source_paths(category)])
        require(
            scene.open(uncertainty).count == 1,
            f"“{uncertainty.label}” is no uncertainty: it has several bands. Choose an entropy, "
            "standard deviation or KL raster.",
        )
        colours = colours or own_colours(category)
        codes = np.array(sorted(colours))
        table = np.array([colours[code] for code in codes.tolist()], np.uint8)
        windows = working_windows(scene.bounds, 2)
        title, top = uncertainty_scale(uncertainty)
        scanning, mapping = job.progress.split(0 if maximum or top else 1, 3)
        maximum = maximum or top or largest_value(doubt_in, windows, scanning)

        target, bands = job.staging.targets["OUTPUT"], ("red", "green", "blue", "alpha")
        draft = job.staging.draft(target)
        with RasterWriter(draft, target.name, scene.grid, bands, Picture.encoding) as writer:
            for done, window in enumerate(windows, 1):
                values, doubt = codes_in(window), doubt_in(window)
                entry = np.minimum(np.searchsorted(codes, values), len(codes) - 1)
                picture = table[entry]
                picture[..., :3] = fade_to_white(picture[..., :3], np.nan_to_num(doubt) / maximum)
                picture[(codes[entry] != values) | np.isnan(doubt)] = 0
                writer.write(window, np.moveaxis(picture, -1, 0))
                scene.release_cache()
                mapping.advance(done / len(windows))
            writer.finish()
        job.progress.info(f"Full colour is 0, and white is {maximum:.3g} or more.")
        qml = stage_style(job.staging, target, Picture(), job.progress)
        return Outcome(job.staging.commit(), None, {"OUTPUT": Layer(f"Faded by {title}", qml)})
