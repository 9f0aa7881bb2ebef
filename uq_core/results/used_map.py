"""The map that a tool uses: the given raster's own classes, and its model's doubt if it has one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..mapping.census import Census, Counting, is_class_map, measure_of, sizes_of, strata_count
from ..mapping.outputs import Role
from ..mapping.runner import Mapped, part_of, run_windows
from ..mapping.stored import ClassRaster, NoClassMap, StoredSource
from ..model.model import Model
from ..model.palette import colours_for
from ..model.subject import Legend, Subject
from ..raster.files import RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.spec import RasterLike, as_raster
from ..raster.windows import Window
from ..runtime.progress import Progress
from .finding import Whereabouts
from .result import NotAResult, Result
from .sources import ResultSource, SourceLost
from .workspace import Job

Value = TypeVar("Value")

# Another machine may round probabilities this close the other way.
_TIE = 0.02


class UsedMap(ExitStack):
    """A class raster is the map, whoever made it. Any other raster of a run stands for its map.

    Attributes:
        result: None if the raster carries no model.
        stored: None if the classes come from the model.
        subject: `category` counts in it. It has the names and colours that the layer has now.
        names: of every code that the raster, its layer or its model names.
    """

    def __init__(
        self,
        job: Job,
        raster: RasterLike,
        whereabouts: Whereabouts,
        progress: Progress,
        exact: bool = False,
    ) -> None:
        super().__init__()
        self._job, self._whereabouts, self._exact = job, whereabouts, exact
        self._raster = as_raster(raster)
        self.stored: StoredSource | None = None
        self._totals: Census | None = None
        self._remembered: Census | None = None
        #: None where only the model can tell: for a result in format 1.
        self.is_edited: bool | None = False
        with ExitStack() as opened:
            file = opened.enter_context(closing(RasterFile(self._raster)))
            job.staging.protect(file.paths())
            self.label, self.grid = file.label, file.grid
            self.result, lack = self._find_result()
            self.knows_doubt = self.result is not None
            if self.result and not is_class_map(self.result.output):
                self._use_model(self.result)
            else:
                try:
                    self._use_classes(ClassRaster(file), progress.begin("Counting"))
                except NoClassMap as error:
                    raise PixelUQError(f"{error} {lack}") from None
            self.areas = PixelAreas(self.grid)
            self.push(opened.pop_all())
        if self.result and self.result.output.role is Role.TRUSTED_MAP:
            progress.warn(
                f"“{self.label}” is only the trusted part of a map, so these figures omit the rest."
            )

    def _find_result(self) -> tuple[Result | None, str]:
        """The result, or why it is none."""
        try:
            result = Result(self._raster)
            _ = result.output
        except NotAResult:
            return None, (
                "It is also not a PixelUQ result, or is a copy that lost its model. Choose a "
                "raster with one band of class codes, or one that PixelUQ wrote."
            )
        except PixelUQError as error:
            return None, str(error)
        return result, ""

    def _use_model(self, result: Result) -> None:
        self.subject: Subject = self.source.model.subject
        self.names: dict[int, str] = {}
        if isinstance(legend := self.subject, Legend):
            self.names = dict(zip(legend.codes, legend.names))
        census = result.locator.census
        if census and len(census.area) == strata_count(self.subject) and self.grid == result.grid:
            self._remembered = census

    def _use_classes(self, raster: ClassRaster, progress: Progress) -> None:
        own = self.result.model.legend if self.result else None
        codes, self._totals, checksum = raster.contents(own.codes if own else (), progress)
        self.stored = StoredSource(raster, codes)
        self.names = (dict(zip(own.codes, own.names)) if own else {}) | raster.declared.names
        colours = (dict(zip(own.codes, own.colours)) if own else {}) | raster.declared.colours
        names = tuple(self.names.get(code, f"Class {code}") for code in codes)
        self.subject = Legend(
            tuple(codes),
            names,
            colours_for(names, [colours.get(code, "") for code in codes]),
            named=own is None or own.named or names != own.names,
        )
        if self.result:
            locator = self.result.locator
            self.is_edited = checksum != locator.checksum if locator.checksum else None
            # Its areas are out of date if the raster has been given another CRS.
            if (
                self.is_edited is False
                and locator.census
                and len(locator.census.area) == len(codes)
                and np.allclose(locator.census.area.sum(axis=1), self._totals.area[:, 0], 1e-4, 0)
            ):
                self._remembered = locator.census

    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    @property
    def model(self) -> Model | None:
        return self.result.model if self.result else None

    def windows(self) -> list[Window]:
        return (self.source if self.knows_doubt else self.stored or self.source).windows()

    @lazy
    def source(self) -> ResultSource:
        """The model on its sources, which are looked for only now."""
        source = self._job.open_result(self._raster, self._whereabouts)
        if not self._exact:
            return source
        return ResultSource(source.scene, replace(source.predictor, coresets=None))

    def census(self, progress: Progress, by_doubt: bool) -> Census:
        """By doubt, if that is asked for and known. It runs the model only if it must."""
        by_doubt = by_doubt and self.knows_doubt and not self.subject.continuous
        if self._remembered and not self._exact:
            return self._remembered
        if self._totals and not by_doubt:
            return self._totals
        counting = Counting(self.subject, by_doubt)
        for block, _, measures, _ in self.measured(counting.measures, progress.begin("Measuring")):
            counting.add(measures, sizes_of(self.areas, block))
        self._totals = self._totals or counting.census
        return counting.census

    def answers(
        self, progress: Progress, windows: Sequence[Window] | None = None
    ) -> Iterator[Mapped]:
        """The map alone, which takes no model if it is stored."""
        names = [self.subject.answer]
        if self.stored is None:
            return self.measured(names, progress, windows=windows)
        return run_windows(self.stored, names, self._job.workers, progress, windows=windows)

    def measured(
        self,
        names: Sequence[str],
        progress: Progress,
        halo: int = 0,
        windows: Sequence[Window] | None = None,
        source: ResultSource | None = None,
    ) -> Iterator[Mapped]:
        """The model's measures of this map. Each window also has the measure `edited`."""
        source = source or self.source
        is_as_written = self.is_edited is False and not self._exact
        needed = names if is_as_written else [*names, "probabilities"]
        own = {name: measure_of(source.result.output, name) for name in needed}
        for mapped in run_windows(source, own.values(), self._job.workers, progress, halo, windows):
            measures = {name: mapped.measures[one] for name, one in own.items()}
            measures["edited"] = np.zeros(mapped.block.count, bool)
            mapped = mapped._replace(measures=measures)
            yield self._with_stored_classes(mapped, self.stored) if self.stored else mapped

    def _with_stored_classes(self, mapped: Mapped, stored: StoredSource) -> Mapped:
        """A pixel's confidence is the model's probability of the class that the raster gives it."""
        classes = stored.image(mapped.block.window)[mapped.block.valid]
        if (classes < 0).any():
            mapped, classes = part_of(mapped, classes >= 0), classes[classes >= 0]
        measures = mapped.measures | {"category": classes}
        if "probabilities" in measures:
            probabilities, places = measures.pop("probabilities"), self._places_in_model[classes]
            own = np.where(places < 0, 0, probabilities[places, np.arange(len(classes))])
            measures["confidence"] = np.minimum(own, 1)
            measures["edited"] = own < probabilities.max(axis=0) - _TIE
            if "confident" in measures:
                measures["confident"] = measures["confident"] & ~measures["edited"]
        return mapped._replace(measures=measures)

    @lazy
    def _places_in_model(self) -> Array:
        own = self.source.model.legend.codes
        return np.array([own.index(code) if code in own else -1 for code in self.legend.codes])

    def with_doubt_if_found(self, work: Callable[[], Value]) -> Value:
        """Do the work; a class raster whose model cannot be run is a plain class map for it."""
        try:
            return work()
        except SourceLost as lost:
            if self.stored is None:
                raise
            cause = "If the edits changed its nodata, that is why. " if self.is_edited else ""
            self._job.progress.warn(f"{lost} {cause}Only the map's classes are used.")
            self.knows_doubt, self._remembered = False, None
            return work()

    def require_unedited(self, progress: Progress) -> None:
        """For a tool that maps again from the model, and so would drop the edits."""
        is_edited = self.is_edited
        if is_edited is None:
            checked = self.measured((), progress.begin("Checking for edits"))
            is_edited = any(mapped.measures["edited"].any() for mapped in checked)
        require(
            not is_edited,
            f"“{self.label}” has been edited since PixelUQ wrote it, and this tool would lose the "
            "edits. Give another raster of its run, such as the entropy, and edit what comes out.",
        )


def require_unedited(job: Job, raster: RasterLike, whereabouts: Whereabouts) -> None:
    """Refuse a result's class raster that is no longer as it was written."""
    raster = as_raster(raster)
    if is_class_map(Result(raster).output):
        unseen, _ = job.progress.split(0, 1)
        with UsedMap(job, Result(raster).raster, whereabouts, unseen) as used:
            used.require_unedited(unseen)
