"""Class colours that fade to white where the pixel is uncertain."""

from __future__ import annotations

import numpy as np

from ..analysis.fading import Colours, Pair
from ..errors import require
from ..model.styles import Picture, fade_to_white
from ..parameters.using import HIGH_MEANS, HighMeans
from ..raster.scene import Scene
from ..raster.spec import RasterLike, as_raster
from ..raster.writer import RasterWriter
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
    *,
    band: int | None = None,
    high_means: HighMeans | int = HighMeans.FOUND,
) -> Outcome:
    """OUTPUT: an RGBA picture.

    Args:
        category: any class raster.
        uncertainty: an uncertainty, or a confidence, which fades where it is low.
        colours: by default, the class raster's own.
        maximum: the value that is white; by default, the doubtful end of its range.
        band: of `uncertainty`, counted from 1.
        high_means: 1 if high values are uncertain, 2 if they are sure, 0 to tell from the raster.
    """
    category, uncertainty = as_raster(category), as_raster(uncertainty)
    require(outputs.get("OUTPUT"), "Give a path for OUTPUT.")
    require(maximum is None or maximum > 0, "MAXIMUM must be above 0.")
    high_means = HIGH_MEANS.checked(high_means)
    with running(runtime, outputs, ["OUTPUT"]) as job, Scene() as scene:
        scanning, mapping = job.progress.split(1, 3)
        pair = Pair(job, scene, (category, uncertainty), band, scanning)
        colours = colours or pair.colours()
        codes = np.array(sorted(colours))
        table = np.array([colours[code] for code in codes.tolist()], np.uint8)
        fade = pair.fade(high_means, maximum)

        target, bands = job.staging.targets["OUTPUT"], ("red", "green", "blue", "alpha")
        draft = job.staging.draft(target)
        with RasterWriter(draft, target.name, scene.grid, bands, Picture.encoding) as writer:
            for window, values, measured in pair.read(mapping):
                doubt = fade.doubt(measured)
                entry = np.minimum(np.searchsorted(codes, values), len(codes) - 1)
                picture = table[entry]
                picture[..., :3] = fade_to_white(picture[..., :3], np.nan_to_num(doubt))
                picture[(codes[entry] != values) | np.isnan(doubt)] = 0
                writer.write(window, np.moveaxis(picture, -1, 0))
            writer.finish()
        job.progress.info(f"Full colour is {fade.full:.3g}, and white is {fade.white:.3g}.")
        qml = stage_style(job.staging, target, Picture(), job.progress)
        layer = Layer(f"Faded by {fade.title}", qml)
        return Outcome(job.staging.commit(), None, {"OUTPUT": layer})
