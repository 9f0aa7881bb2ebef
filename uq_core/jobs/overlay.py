"""Category colours that fade to white where the pixel is uncertain."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..errors import PixelUQError, require
from ..progress import Progress
from ..raster.inputs import Raster, RasterLike, as_raster
from ..raster.scene import Mask, Scene
from ..raster.windows import Window, working_windows
from ..raster.writer import RasterWriter
from ..staging import Destinations
from ..styles import Legend, Picture, Ramp, Style, fade_to_white, to_rgb
from ..workers import Runtime
from .job import running
from .maps import stage_style
from .outputs import Layer, Outcome, Output, outputs_of
from .result import NotAResult, Result

#: Red, green, blue and alpha for each code.
Colours = Mapping[int, tuple[int, int, int, int]]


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
        job.staging.protect([*scene.file_paths, *_sources_of(category)])
        require(
            scene.open(uncertainty).count == 1,
            f"“{uncertainty.label}” is no uncertainty: it has several bands. Choose an entropy, "
            "standard deviation or KL raster.",
        )
        colours = colours or _own_colours(category)
        codes = np.array(sorted(colours))
        table = np.array([colours[code] for code in codes.tolist()], np.uint8)
        windows = working_windows(scene.bounds, 2)
        title, top = _scale(uncertainty)
        scanning, mapping = job.progress.split(0 if maximum or top else 1, 3)
        maximum = maximum or top or _largest(doubt_in, windows, scanning)

        target, bands = job.staging.targets["OUTPUT"], ("red", "green", "blue", "alpha")
        draft = job.staging.draft(target)
        with RasterWriter(draft, target.name, scene.grid, bands, Picture()) as writer:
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


def _as_written(raster: Raster) -> tuple[Output, Style, str] | None:
    """A result's kind, style and title; None for any other raster."""
    with suppress(NotAResult):
        result = Result(raster)
        if output := outputs_of(result.model).get(result.locator.output):
            title = f"{output.titled(result.model)} · {result.model.sources[0].name}"
            return output, output.style(result.model), title
    return None


def _own_colours(category: Raster) -> Colours:
    written = _as_written(category)
    if not written or not isinstance(legend := written[1], Legend):
        raise PixelUQError(
            f"“{category.label}” has no category colours. Choose a category raster, or style "
            "the layer as Paletted/Unique values."
        )
    rgb = to_rgb(legend.colours).tolist()
    return {code: (red, green, blue, 255) for code, (red, green, blue) in zip(legend.codes, rgb)}


def _scale(uncertainty: Raster) -> tuple[str, float]:
    """What to call the uncertainty, and the top of its legend; 0 if it has none."""
    written = _as_written(uncertainty)
    if not written:
        return uncertainty.label, 0
    output, style, title = written
    if not isinstance(style, Ramp) or not output.name.endswith(("ENTROPY", "STD", "KL")):
        raise PixelUQError(
            f"“{uncertainty.label}” is no uncertainty. Choose an entropy, standard deviation or "
            "KL raster."
        )
    return title if title.startswith("KL") else title[0].lower() + title[1:], style.high


def _largest(read: Mask, windows: list[Window], progress: Progress) -> float:
    largest = 0.0
    for done, window in enumerate(windows, 1):
        largest = max(largest, float(np.nan_to_num(read(window)).max()))
        progress.advance(done / len(windows))
    return largest or 1.0


def _sources_of(raster: Raster) -> list[str]:
    """The files that a result was made from, if they lie where it remembers them."""
    try:
        links = [link for source in Result(raster).locator.sources for link in source]
    except NotAResult:
        return []
    return [os.path.join(os.path.dirname(raster.path), link.path) for link in links if link.path]
