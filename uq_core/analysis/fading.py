"""What a faded map needs to know of its two rasters: the colours, and which values are white."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..mapping.outputs import Role
from ..model.palette import to_rgb
from ..model.styles import Ramp, fade_to_white
from ..model.subject import Legend
from ..parameters.using import HighMeans
from ..raster.scene import Scene
from ..raster.spec import Raster
from ..raster.windows import Window, working_windows
from ..results.finding import Whereabouts, likely_files
from ..results.open_map import open_map
from ..results.result import Result, open_result
from ..results.workspace import Job
from ..runtime.progress import Progress
from ..stats.novelty import NOVEL, ORDINARY

#: Red, green, blue and alpha for each code.
Colours = Mapping[int, tuple[int, int, int, int]]

# What other tools call such a band. The first that fits counts: "probability entropy" is a doubt.
_CALLED = {
    HighMeans.DOUBT: "uncertain|entropy|doubt|error|varia|deviation|interval|confusion|"
    "(?<![a-z])(std|sd|kl)(ev|dev)?(?![a-z])",
    HighMeans.CONFIDENCE: "confidence|certainty|probabilit|(?<![a-z])(conf|proba?)(?![a-z])",
}
# A confidence runs to one of these, or else to its largest value.
_FULL_CONFIDENCES = (1, 100, 255, 1000, 10_000)
# How far the mean along the edges must lie from the mean of all, in standard deviations of the
# values and in standard errors of that mean.
_CLEAR_SHIFT, _BEYOND_CHANCE = 0.15, 4


def _edges(classes: Array) -> Array:
    """The pixels that touch another class. Nodata is none."""
    edges = np.zeros(classes.shape, bool)
    for own, marks in ((classes, edges), (classes.T, edges.T)):
        differs = np.abs(own[1:] - own[:-1]) > 0
        marks[1:] |= differs
        marks[:-1] |= differs
    return edges


class Fade(NamedTuple):
    """The value that keeps its full colour, and the one that is white. Either may be higher."""

    title: str
    full: float
    white: float


class Pair:
    """A class raster, and one band that says how sure each pixel is, on the former's grid."""

    def __init__(
        self, job: Job, scene: Scene, classes: Raster, measure: Raster, band: int | None
    ) -> None:
        self._job, self._scene, self._classes = job, scene, classes
        self._counting, self._scanning, self._mapping = job.progress.split(1, 2, 9)
        self._measure, self._result = scene.open(measure), _result_of(measure)
        scene.grid = scene.open(self._classes).grid
        self._class_result = _result_of(self._classes)
        job.staging.protect(scene.file_paths)
        job.staging.protect(likely_files(self._class_result) if self._class_result else ())
        label, count = measure.label, self._measure.count
        require(
            band or count == 1 or self._result,
            f"“{label}” has {count} bands. Say in BAND which is its uncertainty or confidence.",
        )
        band = band or 1
        require(1 <= band <= count, f"“{label}” has no band {band}: its last is {count}.")
        names = [self._measure.description(number) for number in range(1, count + 1)]
        self._name = names[band - 1]
        self._codes_in = scene.categorical(self._classes)
        self._values_in, self._novelty_in = scene.categorical(measure, band=band), None
        if self._result and self._name == "confidence" and "novelty" in names:
            self._novelty_in = scene.categorical(measure, band=names.index("novelty") + 1)

    def _read(self, progress: Progress) -> Iterator[tuple[Window, Array, Array]]:
        """Each window with its codes and values, or NaN. A novel pixel has no confidence."""
        for window in progress.through(working_windows(self._scene.bounds, 2)):
            values = self._values_in(window)
            if self._novelty_in:
                values = np.where(self._novelty_in(window) > NOVEL, 0, values)
            yield window, self._codes_in(window), values
            self._scene.cache.release()

    def faded(self, colours: Colours, fade: Fade) -> Iterator[tuple[Window, Array]]:
        """Each window with its (4, height, width) red, green, blue and alpha."""
        codes = np.array(sorted(colours))
        table = np.array([colours[code] for code in codes.tolist()], np.uint8)
        for window, classes, values in self._read(self._mapping):
            doubt = (values - fade.full) / (fade.white - fade.full)
            entry = np.minimum(np.searchsorted(codes, classes), len(codes) - 1)
            picture = table[entry]
            picture[..., :3] = fade_to_white(picture[..., :3], np.nan_to_num(doubt))
            picture[(codes[entry] != classes) | np.isnan(doubt)] = 0
            yield window, np.moveaxis(picture, -1, 0)

    def colours(self) -> Colours:
        """The classes' own, from their layer, file or model; else by their names."""
        codes, rgb = self._legend.codes, to_rgb(self._legend.colours).tolist()
        return {code: (red, green, blue, 255) for code, (red, green, blue) in zip(codes, rgb)}

    @lazy
    def _legend(self) -> Legend:
        require(
            not self._class_result or self._class_result.output.is_class_map,
            f"“{self._classes.label}” has no category colours. Choose a class raster as CATEGORY.",
        )
        return open_map(self._job, self._classes, Whereabouts(), self._counting).legend

    def fade(self, high_means: HighMeans, white: float | None) -> Fade:
        """`white` overrules the value that would be."""
        fade = self._own_fade(self._result) if self._result else None
        own = HighMeans.DOUBT if fade and fade.white > fade.full else HighMeans.CONFIDENCE
        if not fade or high_means not in (HighMeans.FOUND, own):
            fade = self._foreign_fade(high_means)
        require(
            white is None or (white - fade.full) * (fade.white - fade.full) > 0,
            f"MAXIMUM is the value that is white, and of “{self._measure.label}” {fade.full:g} is "
            f"full colour. Give a {'higher' if fade.white > fade.full else 'lower'} value.",
        )
        return fade._replace(white=white or fade.white)

    def _own_fade(self, result: Result) -> Fade:
        output, model = result.output, result.model
        style, image = output.style(model), model.sources[0].name
        if output.role is Role.UNCERTAINTY and isinstance(style, Ramp):
            return Fade(f"{output.titled(model, capital=False)} · {image}", 0, style.high)
        if output.name != "DIAGNOSTICS" or not isinstance(style, Ramp):
            raise PixelUQError(
                f"“{result.label}” is no uncertainty. Choose an entropy, standard deviation, KL "
                "or diagnostics raster."
            )
        classes = max(2, len(model.subject.draw_names))
        ends = {"confidence": (1, 1 / classes), "novelty": (ORDINARY, NOVEL)}
        part = 0, style.high if model.subject.continuous else math.log(classes)
        return Fade(f"{self._name} · {image}", *ends.get(self._name, part))

    def _foreign_fade(self, high_means: HighMeans) -> Fade:
        """The fade of another tool's raster. Its file's name is the weakest evidence."""
        label, (lowest, highest, by_edges) = self._measure.label, self._scan()
        high_means = high_means or _called(self._name) or by_edges or _called(label)
        if high_means is HighMeans.CONFIDENCE:
            full = next((top for top in _FULL_CONFIDENCES if highest <= top * 1.001), highest)
            return Fade(label, full, full / max(2, len(self._legend.codes)))
        if not high_means:
            self._scanning.warn(
                f"“{label}” is taken as an uncertainty. If its high values are the sure ones, say "
                "so in HIGH_MEANS."
            )
        full = min(0, lowest)
        return Fade(label, full, highest if highest > full else full + 1)

    def _scan(self) -> tuple[float, float, HighMeans]:
        """The lowest and highest value, and what high means, or FOUND if that cannot be told.

        It goes by the values along the edges of the classes, where any classifier is less sure.
        """
        lowest, highest, sums = math.inf, -math.inf, np.zeros(5)
        for _, classes, values in self._read(self._scanning):
            known = np.isfinite(classes) & np.isfinite(values)
            found, near = (values[own].astype(float) for own in (known, known & _edges(classes)))
            sums += len(found), found.sum(), found @ found, len(near), near.sum()
            lowest, highest = float(found.min(initial=lowest)), float(found.max(initial=highest))
        count, total, squares, edges, edge_total = sums
        if edges and (variance := squares / count - (total / count) ** 2) > 0:
            shift = (edge_total / edges - total / count) / math.sqrt(variance)
            if abs(shift) >= max(_CLEAR_SHIFT, _BEYOND_CHANCE / math.sqrt(edges)):
                return lowest, highest, HighMeans.DOUBT if shift > 0 else HighMeans.CONFIDENCE
        return lowest, highest, HighMeans.FOUND


def _called(name: str) -> HighMeans:
    fitting = (one for one, words in _CALLED.items() if re.search(words, name, re.IGNORECASE))
    return next(fitting, HighMeans.FOUND)


def _result_of(raster: Raster) -> Result | None:
    """None for any raster that has no model at hand."""
    with suppress(PixelUQError):
        result = open_result(raster)
        return result if result.output else None
    return None
