"""Opens the map that a tool is given: the raster's own values, and its model's doubt if it has one.

A class raster or a predicted quantity is the map, whoever made or edited it. Any other raster of a
run, such as its entropy, stands for that run's map.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar, cast

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..mapping.outputs import Role
from ..mapping.runner import Mapped, MeasureSource, part_of, run_windows
from ..mapping.stored import ClassBand, NoClassMap, QuantityBand, StoredSource
from ..mapping.totals import Census, Totals, is_class_map, measure_of, strata_count
from ..model.model import Model
from ..model.subject import Legend, Subject
from ..raster.files import RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.placement import Placement
from ..raster.spec import RasterLike, as_raster
from ..raster.windows import Block, Window
from ..runtime.progress import Progress
from ..stats.assessment.strata import LEVELS, doubt_levels
from .finding import ResultSource, SourceLost, Whereabouts
from .result import (
    Mosaic,
    NotAResult,
    PlainTiles,
    Result,
    Tile,
    TiledSource,
    UnlikeTiles,
    open_result,
)
from .workspace import Job

Value = TypeVar("Value")
#: Takes the source of a tile, and its place on the map.
Adapter = Callable[[ResultSource, Window], MeasureSource]

# Another machine may round probabilities this close the other way.
_TIE = 0.02
_MOST_OPEN_TILES = 8


@dataclass(eq=False)
class Map:
    """Classes or a quantity, with no measure of doubt. It is open until its job ends.

    Attributes:
        subject: the measure `category` counts in it. It has the layer's present names and colours.
        names: of every code that the raster, its layer or its model names.
        stored: None if the map comes from the model alone.
        result: None if the raster carries no model.
        known_census: the most detailed one that has been taken or stored.
    """

    knows_doubt: ClassVar[bool] = False

    job: Job
    label: str
    grid: Grid
    subject: Subject
    names: dict[int, str]
    stored: StoredSource | None = None
    result: Result | None = None
    known_census: Census | None = None

    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    @property
    def model(self) -> Model | None:
        return self.result.model if self.result else None

    @lazy
    def areas(self) -> PixelAreas:
        return PixelAreas(self.grid)

    def windows(self) -> list[Window]:
        """Those of `answers`."""
        return cast(StoredSource, self.stored).windows()

    @property
    def knows_confidence(self) -> bool:
        return self.knows_doubt and not self.subject.continuous

    def census(self, progress: Progress, by_doubt: bool = False) -> Census:
        """By doubt, if that is asked for and known. It makes a pass only if it must."""
        by_doubt = by_doubt and self.knows_confidence
        if self.known_census is None or (by_doubt and not self.known_census.knows_doubt):
            totals = Totals(strata_count(self.subject), LEVELS if by_doubt else 1)
            for block, *keys in self.strata(progress.begin("Measuring"), by_doubt):
                totals.add(keys, self.areas.of_block(block))
            self.known_census = Census(totals["pixels"], totals["area"])
        return self.known_census

    def strata(
        self, progress: Progress, by_doubt: bool = False
    ) -> Iterator[tuple[Block, Array, Array]]:
        """Each window, with its valid pixels' classes or ranges, and their levels of doubt or 0."""
        doubt = ("confidence", "confident") if by_doubt else ()
        windows = self.measured(("category", *doubt), progress) if doubt else self.answers(progress)
        for block, _, measures, _ in windows:
            levels = doubt_levels(*(measures[one] for one in doubt)) if doubt else np.zeros(1, int)
            yield block, self.subject.strata(measures[self.subject.answer]), levels

    def answers(
        self, progress: Progress, windows: Sequence[Window] | None = None
    ) -> Iterator[Mapped]:
        """The map alone, which takes no model if it is stored."""
        names = [self.subject.answer]
        if self.stored is None:
            return self.measured(names, progress, windows=windows)
        return run_windows(self.stored, names, self.job.workers, progress, windows=windows)

    def measured(
        self,
        names: Sequence[str],
        progress: Progress,
        halo: int = 0,
        windows: Sequence[Window] | None = None,
    ) -> Iterator[Mapped]:
        """These measures. Unless the map `knows_doubt`, its answer is the only one."""
        stored = cast(StoredSource, self.stored)
        return run_windows(stored, names, self.job.workers, progress, halo, windows)

    def with_doubt_if_found(self, work: Callable[[Map], Value]) -> Value:
        """Do the work on this map or, if its model's sources are lost, on its stored values."""
        return work(self)

    def classes_on(self, grid: Grid) -> Callable[[Window], Array]:
        """Reads windows of another grid: (height, width) places in the legend, -1 for nodata."""
        require(
            self.stored and not self.subject.continuous,
            f"“{self.label}” is no class map. Give the map itself, such as a run's CATEGORY.",
        )
        image = cast(StoredSource, self.stored).image
        placement = Placement(self.grid, grid, self.label, categorical=True)

        def read(window: Window) -> Array:
            [places] = placement.read(lambda own: image(own)[None], 1, window)
            return np.where(np.isnan(places), -1, places).astype(np.intp)

        return read


class ModelMap(Map):
    """A result, whose model can be run again for any measure."""

    knows_doubt = True
    result: Result

    def __init__(
        self, plain: Map, whereabouts: Whereabouts, exact: bool, checksums: Sequence[str]
    ) -> None:
        """`checksums` are those of each tile's class codes as they are now."""
        super().__init__(**vars(plain))
        self._plain, self._whereabouts, self._exact = plain, whereabouts, exact
        self._sources: dict[Result, ResultSource] = {}
        pairs = [
            (now, tile.result.locator.checksum) for now, tile in zip(checksums, self.result.tiles)
        ]
        # Format 1 has no checksum, so only its model can tell whether it was edited.
        self._is_edited = any(written and now != written for now, written in pairs)
        self._is_as_written = all(now == written for now, written in pairs)
        if self._is_as_written and not exact and self._fits(self.result.locator.census):
            self.known_census = self.result.locator.census

    def _fits(self, census: Census | None) -> bool:
        """A stored census is out of date if the layer has been given another CRS."""
        if census is None or len(census.area) != strata_count(self.subject):
            return False
        if counted := self.known_census:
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
        return self._source_of(self.result.tiles[0])

    def tiled_source(self, adapt: Adapter | None = None) -> TiledSource:
        """`adapt` may put another source in the place of each tile's."""

        def source_of(tile: Tile) -> MeasureSource:
            return adapt(self._source_of(tile), tile.window) if adapt else self._source_of(tile)

        return TiledSource(self.result, source_of)

    def _source_of(self, tile: Tile) -> ResultSource:
        """A tile's sources are looked for only now, and only the latest few stay open."""
        source = self._sources.pop(tile.result, None)
        if source is None:
            source = self.job.open_result(tile.result, self._whereabouts)
            if self._exact:
                source = ResultSource(source.scene, replace(source.predictor, coresets=None))
        self._sources[tile.result] = source
        if len(self._sources) > _MOST_OPEN_TILES:
            self._sources.pop(next(iter(self._sources))).scene.close()
        return source

    def windows(self) -> list[Window]:
        return (self.stored or self.tiled_source()).windows()

    def measured(
        self,
        names: Sequence[str],
        progress: Progress,
        halo: int = 0,
        windows: Sequence[Window] | None = None,
        adapt: Adapter | None = None,
    ) -> Iterator[Mapped]:
        """The model's measures of this map. Each window also has the measure `edited`."""
        may_differ = (self._exact or not self._is_as_written) and not self.subject.continuous
        needed = [*names, "probabilities"] if may_differ and self.stored else names
        own = {name: measure_of(self.result.output, name) for name in needed}
        for mapped in run_windows(
            self.tiled_source(adapt), own.values(), self.job.workers, progress, halo, windows
        ):
            measures = {name: mapped.measures[one] for name, one in own.items()}
            measures["edited"] = np.zeros(mapped.block.count, bool)
            mapped = mapped._replace(measures=measures)
            if self.stored:
                mapped = self._with_stored(mapped, self.stored)
                if may_differ:
                    self._doubt_edits(mapped.measures)
                    if "probabilities" not in names:
                        del mapped.measures["probabilities"]
            yield mapped

    def _with_stored(self, mapped: Mapped, stored: StoredSource) -> Mapped:
        answers = stored.image(mapped.block.window)[mapped.block.valid]
        if not (known := np.isfinite(answers)).all():
            mapped, answers = part_of(mapped, known), answers[known]
        answers = answers if self.subject.continuous else answers.astype(np.int16)
        return mapped._replace(measures=mapped.measures | {self.subject.answer: answers})

    def _doubt_edits(self, measures: dict[str, Array]) -> None:
        """A pixel's confidence is the model's probability of the class that the raster gives it."""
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

    def with_doubt_if_found(self, work: Callable[[Map], Value]) -> Value:
        try:
            return work(self)
        except SourceLost as lost:
            if self.stored is None:
                raise
            cause = "If the edits changed its nodata, that is why. " if self._is_edited else ""
            noun = "values" if self.subject.continuous else "classes"
            self.job.progress.warn(f"{lost} {cause}Only the map's {noun} are used.")
            return work(self._plain)

    def require_unedited(self, progress: Progress) -> None:
        """For a tool that maps again from the model, and so would drop the edits."""
        is_edited = self._is_edited
        if not (is_edited or self._is_as_written):
            checked = self.measured((), progress.begin("Checking for edits"))
            is_edited = any(mapped.measures["edited"].any() for mapped in checked)
        require(
            not is_edited,
            f"“{self.label}” has been edited since PixelUQ wrote it, and this tool would lose the "
            "edits. Give another raster of its run, such as the entropy, and edit what comes out.",
        )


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
    has_one_band = file.count - len(file.alpha_bands) == 1
    legend = None
    try:
        result, advice = open_result(raster), ""
        output = result.output
    except UnlikeTiles:
        raise
    except PlainTiles as tiles:
        legend, advice = tiles.legend, str(tiles)
        progress.info(advice)
    except NotAResult:
        advice = (
            "It is also not a PixelUQ result, or is a copy that lost its model. Choose a raster "
            "with one band of class codes, or one that PixelUQ wrote."
        )
    except PixelUQError as error:
        advice = str(error)
    if advice or (band and not has_one_band):
        require(
            band or has_one_band,
            f"“{file.label}” has {file.count} bands, so it is no class map. To assess one of "
            f"them, give its number as BAND. {advice}",
        )
        if legend:
            return _class_map(job, ClassBand(file, 1), legend, progress)[0]
        return _plain_map(job, file, band or 1, continuous, advice, progress)

    file.require_bands([band or 1])
    if output.role is Role.TRUSTED_MAP:
        progress.warn(
            f"“{file.label}” is only the trusted part of a map, so these figures omit the rest."
        )
    subject, checksums = result.model.subject, []
    plain = Map(job, file.label, file.grid, subject, _names_in(subject))
    if is_class_map(output):
        plain, checksum = _class_map(job, ClassBand(file, 1), result.model.legend, progress)
        is_mosaic = isinstance(result, Mosaic)
        checksums = (
            [_checksum(tile, progress) for tile in result.tiles] if is_mosaic else [checksum]
        )
    elif output.measures == (subject.answer,):
        plain.stored = StoredSource(QuantityBand(file, 1), subject)
    return ModelMap(replace(plain, result=result), whereabouts, exact, checksums)


def open_unedited(
    job: Job, raster: RasterLike, whereabouts: Whereabouts, progress: Progress, exact: bool = False
) -> ModelMap:
    """For a tool that maps again from the model. Any raster but a result as written is refused."""
    _ = open_result(as_raster(raster)).output
    used = cast(ModelMap, open_map(job, raster, whereabouts, progress, exact=exact))
    used.require_unedited(progress)
    return used


def _plain_map(
    job: Job, file: RasterFile, band: int, continuous: bool | None, advice: str, progress: Progress
) -> Map:
    file.require_bands([band])
    if not (continuous or (continuous is None and file.is_scaled(band))):
        try:
            return _class_map(job, ClassBand(file, band), None, progress)[0]
        except NoClassMap as error:
            require(continuous is None, f"{error} {advice}".strip())
    values = QuantityBand(file, band)
    quantity = values.quantity(progress.begin("Reading the map"))
    return Map(job, file.label, file.grid, quantity, {}, StoredSource(values, quantity))


def _class_map(
    job: Job, band: ClassBand, own: Legend | None, progress: Progress
) -> tuple[Map, str]:
    """The map, and the checksum of its codes. `own` is the legend that it was written with."""
    if band.declared.note:
        progress.warn(band.declared.note)
    codes, census, checksum = band.count(own.codes if own else (), progress.begin("Counting"))
    known = _names_in(own) | band.declared.names
    colours = (dict(zip(own.codes, own.colours)) if own else {}) | band.declared.colours
    names = {code: known.get(code, f"Class {code}") for code in codes}
    legend = Legend.of(names, colours, not own or own.named or tuple(names.values()) != own.names)
    stored, file = StoredSource(band, legend), band.file
    return Map(job, file.label, file.grid, legend, known, stored, None, census), checksum


def _checksum(tile: Tile, progress: Progress) -> str:
    with closing(RasterFile(tile.result.raster)) as file:
        return ClassBand(file, 1).count((), replace(progress, start=progress.end)).checksum


def _names_in(subject: Subject | None) -> dict[int, str]:
    return dict(zip(subject.codes, subject.names)) if isinstance(subject, Legend) else {}
