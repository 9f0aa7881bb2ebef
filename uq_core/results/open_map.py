"""Opens the map that a tool is given: the raster's own values, and its model's doubt if it has one.

A class raster or a predicted quantity is the map, whoever made or edited it. Any other raster of a
run, such as its entropy, stands for that run's map.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..mapping.outputs import Role
from ..mapping.runner import Mapped, part_of, run_windows
from ..mapping.stored import ClassBand, NoClassMap, StoredBand
from ..mapping.totals import Census, Totals
from ..model.subject import Legend, Subject
from ..raster.files import RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.placement import by_nearest
from ..raster.spec import RasterLike, as_raster
from ..raster.windows import Block, Window
from ..runtime.progress import Progress
from ..stats.assessment.strata import LEVELS, doubt_levels
from .finding import ResultSource, SourceLost, Whereabouts
from .result import Mosaic, NotAResult, PlainTiles, Result, Tile, UnlikeTiles, open_result
from .tiled_source import TiledSource
from .workspace import Job

Value = TypeVar("Value")
StratumBlock = tuple[Block, Array, Array]

# Another machine may round probabilities this close the other way.
_TIE = 0.02


class Map:
    """Classes or a quantity, with no measure of doubt. It is open until its job ends.

    Attributes:
        stored: None if the map comes from the model alone.
        result, model: None if the raster carries no model.
        subject: the measure `category` counts in it. It has the layer's present names and colours.
        names: of every code that the raster, its layer or its model names.
    """

    knows_doubt = _is_edited = False

    def __init__(
        self, job: Job, file: RasterFile, source: StoredBand | TiledSource, result: Result | None
    ) -> None:
        self.job, self._file, self.label, self.grid = job, file, file.label, file.grid
        self._answering, self.subject = source, source.subject
        self.stored = source if isinstance(source, StoredBand) else None
        self.result, self.model = result, result.model if result else None
        self.knows_confidence = self.knows_doubt and not self.subject.continuous
        self.names = {} if self.subject.continuous else self.legend.names_by_code
        self._census: Census | None = None  # the most detailed that was taken or stored
        if isinstance(source, ClassBand):
            self.names, self._census = source.names, source.census

    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    @lazy
    def areas(self) -> PixelAreas:
        return PixelAreas(self.grid)

    def windows(self) -> list[Window]:
        """The windows that `answers` goes through."""
        return self._answering.windows()

    def census(self, progress: Progress, by_doubt: bool = False) -> Census:
        """The classes' areas, by doubt if that is asked for and known. It may take a pass."""
        by_doubt = by_doubt and self.knows_confidence
        if self._census is None or (by_doubt and not self._census.knows_doubt):
            totals = Totals(self.subject.strata_count, LEVELS if by_doubt else 1)
            for block, *keys in self.strata(progress.begin("Measuring"), by_doubt):
                totals.add(keys, self.areas.of_block(block))
            self._census = Census(totals["pixels"], totals["area"])
        return self._census

    def strata(self, progress: Progress, by_doubt: bool = False) -> Iterator[StratumBlock]:
        """Each window, with its valid pixels' classes or ranges, and their levels of doubt or 0."""
        for block, _, found, _ in self.answers(progress):
            yield block, self.subject.strata(found[self.subject.answer]), np.zeros(1, int)

    def answers(
        self, progress: Progress, windows: Sequence[Window] | None = None
    ) -> Iterator[Mapped]:
        """The map alone, which takes no model if it is stored."""
        names = [self.subject.answer]
        return run_windows(self._answering, names, progress, windows=windows)

    def with_doubt_if_found(self, work: Callable[[Map], Value]) -> Value:
        """Do the work on this map or, if its model's sources are lost, on its stored values."""
        try:
            return work(self)
        except SourceLost as lost:
            if self.stored is None:
                raise
            cause = "If the edits changed its nodata, that is why. " if self._is_edited else ""
            noun = "values" if self.subject.continuous else "classes"
            self.job.progress.warn(f"{lost} {cause}Only the map's {noun} are used.")
            return work(Map(self.job, self._file, self.stored, self.result))

    def classes_on(self, grid: Grid) -> Callable[[Window], Array]:
        """Reads windows of another grid: (height, width) places in the legend, -1 for nodata."""
        require(
            self.stored and not self.subject.continuous,
            f"“{self.label}” is no class map. Give the map itself, such as a run's CATEGORY.",
        )
        read = by_nearest(cast(StoredBand, self.stored).image, self.grid, grid, self.label)
        return lambda window: np.nan_to_num(read(window), nan=-1).astype(np.intp)


class ModelMap(Map):
    """A result, whose model can be run again for any measure."""

    knows_doubt = True
    result: Result

    def __init__(self, file: RasterFile, tiled: TiledSource, progress: Progress) -> None:
        self.tiled, result = tiled, tiled.result
        output, subject, checksums = result.output, result.model.subject, []
        stored: StoredBand | None = None
        if output.is_class_map:
            stored = _class_band(file, 1, progress, subject)
            checksums = [str(stored.checksum)]
            if isinstance(result, Mosaic):
                checksums = [_checksum(tile, progress) for tile in result.tiles]
        elif output.measures == (subject.answer,):
            stored = StoredBand(file, 1, progress, subject)
        super().__init__(tiled.job, file, stored or tiled, result)
        pairs = list(zip(checksums, (tile.result.locator.checksum for tile in result.tiles)))
        # Format 1 has no checksum, so only its model can tell whether it was edited.
        self._is_edited = any(written and now != written for now, written in pairs)
        self._is_as_written = all(now == written for now, written in pairs)
        if self._is_as_written and not tiled.exact and self._fits(result.locator.census):
            self._census = result.locator.census

    def _fits(self, census: Census | None) -> bool:
        """Whether a stored census still holds. It does not if the layer was given another CRS."""
        if census is None or len(census.area) != self.subject.strata_count:
            return False
        if counted := self._census:
            return np.allclose(census.area.sum(axis=1), counted.area[:, 0], 1e-4, 0)
        return self.stored is None and self.grid == self.result.grid

    @property
    def source(self) -> ResultSource:
        """The model on its sources, for a tool that maps them again."""
        require(
            not isinstance(self.result, Mosaic),
            f"“{self.label}” is a mosaic, and this tool takes one tile. Give it one, and then map "
            "the others with Apply a model to another image.",
        )
        return self.tiled.source_of(self.result.tiles[0])

    def strata(self, progress: Progress, by_doubt: bool = False) -> Iterator[StratumBlock]:
        if not by_doubt:
            yield from super().strata(progress)
            return
        for block, _, found, _ in self.measured(("category", "confidence", "confident"), progress):
            levels = doubt_levels(found["confidence"], found["confident"])
            yield block, self.subject.strata(found["category"]), levels

    def measured(
        self,
        names: Sequence[str],
        progress: Progress,
        halo: int = 0,
        windows: Sequence[Window] | None = None,
        only: Callable[[Window], Array] | None = None,
    ) -> Iterator[Mapped]:
        """The model's measures of this map. Each window also has the measure `edited`."""
        is_same = self._is_as_written and not self.tiled.exact
        may_differ = not is_same and isinstance(self.stored, ClassBand)
        needed = [*names, "probabilities"] if may_differ else names
        own = dict(zip(needed, map(self.result.output.measure_of, needed)))
        source = replace(self.tiled, only=only)
        for mapped in run_windows(source, own.values(), progress, halo, windows):
            measures = {name: mapped.measures[one] for name, one in own.items()}
            measures["edited"] = np.zeros(mapped.block.count, bool)
            mapped = mapped._replace(measures=measures)
            if self.stored:
                answers = self.stored.image(mapped.block.window)[mapped.block.valid]
                if not (known := np.isfinite(answers)).all():
                    mapped, answers = part_of(mapped, known), answers[known]
                answers = answers if self.subject.continuous else answers.astype(np.int16)
                mapped.measures[self.subject.answer] = answers
            if may_differ:
                self._doubt_edits(mapped.measures)
                if "probabilities" not in names:
                    del mapped.measures["probabilities"]
            yield mapped

    def _doubt_edits(self, measures: dict[str, Array]) -> None:
        """Sets a pixel's confidence to the model's probability of the class that it now has."""
        probabilities = measures["probabilities"]
        places = self.places_in_model[measures["category"]]
        own = np.where(places < 0, 0, probabilities[places, np.arange(len(places))])
        measures["confidence"] = np.minimum(own, 1)
        measures["edited"] = own < probabilities.max(axis=0) - _TIE
        if "confident" in measures:
            measures["confident"] = measures["confident"] & ~measures["edited"]

    @lazy
    def places_in_model(self) -> Array:
        """For each class of the map, its row of `probabilities`; -1 if the model lacks it."""
        own = self.result.model.legend.codes
        return np.array([own.index(code) if code in own else -1 for code in self.legend.codes])

    def is_edited(self, progress: Progress) -> bool:
        if self._is_edited or self._is_as_written:
            return self._is_edited
        checked = self.measured((), progress.begin("Checking for edits"))
        return any(mapped.measures["edited"].any() for mapped in checked)


def open_map(
    job: Job,
    raster: RasterLike,
    whereabouts: Whereabouts,
    progress: Progress,
    *,
    band: int | None = None,
    exact: bool = False,
    continuous: bool | None = False,
) -> Map:
    """A `ModelMap` if the raster is a result, else a plain `Map`.

    Args:
        band: the one that holds the map, of a raster that has several.
        exact: whether the model runs with all its members.
        continuous: whether a raster with no model holds a quantity. With None it does unless its
            values can be class codes.
    """
    raster = as_raster(raster)
    file = job.open_file(raster)
    try:
        result = open_result(raster)
        role = result.output.role
    except UnlikeTiles:
        raise
    except PixelUQError as error:
        if not isinstance(error, NotAResult):
            progress.warn(f"Reading a plain map, with no model. {error}")
        return Map(job, file, _plain_band(file, band, continuous, progress, error), None)
    if band and file.count - len(file.alpha_bands) > 1:
        return Map(job, file, _plain_band(file, band, continuous, progress), None)
    file.require_bands([band or 1])
    if role is Role.TRUSTED_MAP:
        progress.warn(
            f"“{file.label}” is only the trusted part of a map, so these figures omit the rest."
        )
    return ModelMap(file, TiledSource(job, result, whereabouts, exact), progress)


def open_unedited(
    job: Job, raster: RasterLike, whereabouts: Whereabouts, progress: Progress, exact: bool = False
) -> ModelMap:
    """Opens a result for a tool that maps it again. Any other or edited raster is refused."""
    _ = open_result(as_raster(raster)).output
    used = cast(ModelMap, open_map(job, raster, whereabouts, progress, exact=exact))
    require(
        not used.is_edited(progress),
        f"“{used.label}” has been edited since PixelUQ wrote it, and this tool would lose the "
        "edits. Give another raster of its run, such as the entropy, and edit what comes out.",
    )
    return used


def _plain_band(
    file: RasterFile,
    band: int | None,
    continuous: bool | None,
    progress: Progress,
    why_plain: PixelUQError | str = "",
) -> StoredBand:
    require(
        band or file.count - len(file.alpha_bands) == 1,
        f"“{file.label}” has {file.count} bands, so it is no class map. To assess one of them, "
        f"give its number as BAND. {why_plain}",
    )
    if isinstance(why_plain, PlainTiles):
        progress.info(str(why_plain))
        if why_plain.legend:
            return _class_band(file, 1, progress, why_plain.legend)
    file.require_bands([band := band or 1])
    if not (continuous or (continuous is None and file.is_scaled(band))):
        try:
            return _class_band(file, band, progress)
        except NoClassMap as error:
            require(continuous is None, f"{error} {why_plain}".strip())
    return StoredBand(file, band, progress)


def _class_band(
    file: RasterFile, band: int, progress: Progress, own: Subject | None = None
) -> ClassBand:
    stored = ClassBand(file, band, progress.begin("Counting"), own)
    if stored.declared.note:
        progress.warn(stored.declared.note)
    return stored


def _checksum(tile: Tile, progress: Progress) -> str:
    with closing(RasterFile(tile.result.raster)) as file:
        return str(ClassBand(file, 1, replace(progress, start=progress.end)).checksum)
