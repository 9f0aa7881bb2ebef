"""Everything needed to turn band values into draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from ..arrays import Array, lazy
from ..errors import require
from ..parameters.settings import MOST_CATEGORIES, MOST_REPLICATES, OutputSettings
from .draws import Members
from .ensemble import Ensemble
from .features.scaling import Scaling
from .features.steps import Step, halo_of, stepped
from .novelty import Novelty
from .predictive import Bounds, Predictive, is_mixture
from .recalibration import Recalibration
from .regions import RegionCoresets
from .smoothing import REACH, Smoothing
from .softening import Softening

_MOST_STEPS = 4


@dataclass(frozen=True, eq=False)
class Sensor:
    """Consecutive sources that were fitted together, and may be missing where others are not."""

    sources: int
    novelty: Novelty | None


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted method.

    Attributes:
        scalings: one per source, the image first.
        ensemble: fitted on all sources.
        novelty: None for imported probabilities, and in late fusion, where each sensor has its own.
        base: without the added sources, with matching categories; None if there are none.
        classes: the class that each category is merged into, if any are.
        continuous: whether the draws are of a quantity, and not categories' scores.
        smoothing: how much a pixel's neighbours count, if at all.
        coresets: None if every member is mapped.
        sensors: empty but in late fusion.
        steps: what makes the ensemble's features from the scaled ones, if they differ.
        bounds, recalibration: of a quantity.
        asked: the level of the interval and the value to exceed, for a quantity.
        softening: of pixels with many gaps; None until the training pixels' are known.
    """

    scalings: tuple[Scaling, ...]
    ensemble: Ensemble
    novelty: Novelty | None
    base: Ensemble | None = None
    classes: tuple[int, ...] | None = None
    continuous: bool = False
    smoothing: Smoothing | None = None
    coresets: RegionCoresets | None = None
    sensors: tuple[Sensor, ...] = ()
    steps: tuple[Step, ...] = ()
    bounds: Bounds = Bounds()
    asked: OutputSettings = OutputSettings()
    softening: Softening | None = None
    recalibration: Recalibration | None = None

    def __post_init__(self) -> None:
        ensemble, counts = self.ensemble, [sensor.sources for sensor in self.sensors]
        made = [len(floor_of(self.scalings)), *(len(step.floor) for step in self.steps)]
        require(
            made == [*(step.inputs for step in self.steps), ensemble.features]
            and (not counts or (min(counts) > 0 and sum(counts) == len(self.scalings)))
            and all(one.density.features == part.stop - part.start for part, one in self.novelties),
            "The ensemble does not fit the bands.",
        )
        require(
            not self.steps or (self.base is None and not counts and len(self.steps) <= _MOST_STEPS),
            "The steps mix sources that the model keeps apart.",
        )
        require(
            ensemble.outputs <= MOST_CATEGORIES and ensemble.size <= MOST_REPLICATES,
            "The ensemble is larger than the limits.",
        )
        require(
            not self.continuous
            or (is_mixture(ensemble.outputs), self.base, self.classes, self.smoothing)
            == (True, None, None, None),
            "The ensemble is no regression.",
        )
        if self.base is not None:
            features = sum(one.features for one in self.scalings[: self.base_sources])
            require(
                self.base.shape == (ensemble.size, features, ensemble.outputs),
                "The two ensembles do not fit each other.",
            )
        if self.classes is not None:
            require(
                len(self.classes) == ensemble.outputs
                and set(self.classes) == set(range(len(set(self.classes)))),
                "The classes do not fit the categories.",
            )
        if (coresets := self.coresets) is not None:
            regions, features = coresets.centres.shape
            require(
                features == ensemble.features
                and (regions == 1 or self.smoothing is None)
                and len(coresets.base) == (regions if self.base else 0)
                and all(
                    one.members.max() < ensemble.size
                    for one in (*coresets.ensemble, *coresets.base)
                ),
                "The coresets are not of the ensemble.",
            )

    @property
    def categories(self) -> int:
        return self.members.categories

    @property
    def base_sources(self) -> int:
        """How many of the sources are not added ones."""
        return self.sensors[0].sources if self.sensors else 1

    @property
    def novelties(self) -> list[tuple[slice, Novelty]]:
        """Each density, and the features that it is of."""
        if not self.sensors:
            return [(slice(0, self.ensemble.features), self.novelty)] if self.novelty else []
        ends = np.cumsum([0, *(scaling.features for scaling in self.scalings)])
        ends = ends[np.cumsum([0, *(sensor.sources for sensor in self.sensors)])].tolist()
        parts = zip(map(slice, ends, ends[1:]), self.sensors)
        return [(part, sensor.novelty) for part, sensor in parts if sensor.novelty]

    @property
    def ensembles(self) -> list[Ensemble]:
        """The ensemble, and the base if there is one."""
        return [self.ensemble, self.base] if self.base else [self.ensemble]

    @property
    def members(self) -> Members:
        """Every member."""
        return Members(self.ensemble, self.classes, self.smoothing)

    @lazy
    def exact(self) -> Predictor:
        """The predictor that maps with every member."""
        return replace(self, coresets=None)

    @lazy
    def regions(self) -> list[list[Members]]:
        """For each region, its coreset of each of the `ensembles`; or once, all their members."""
        if self.coresets is None:
            return [[self.members._replace(ensemble=one) for one in self.ensembles]]
        return [
            [
                Members(one.members(coreset.members), self.classes, self.smoothing, coreset.weights)
                for one, coreset in zip(self.ensembles, region)
            ]
            for region in zip_longest(self.coresets.ensemble, self.coresets.base)
        ]

    @lazy
    def draws_per_pixel(self) -> float:
        """About how many numbers mapping a pixel takes."""
        members = sum(one.ensemble.size for region in self.regions for one in region)
        return members / len(self.regions) * self.ensemble.outputs

    @property
    def halo(self) -> int:
        """How many pixels away the steps and the smoothing look, together."""
        return halo_of(self.steps) + (REACH if self.smoothing else 0)

    def predictive(self, draws: Array, shares: Array | None = None) -> Predictive:
        """A quantity's distribution, from some members' (C, S, n) draws and their weights."""
        return Predictive.of(draws, self.bounds, shares, self.recalibration)

    def transform(self, values: Array) -> Array:
        """(all bands, n) values -> (D, n) features, as of pixels that lie in a row."""
        row = transform(self.scalings, values)[:, None]
        return stepped(self.steps, row, np.ones(row.shape[1:], bool))[:, 0]

    def estimates(self, values: Array) -> Array:
        """(all bands, n) values as `Scaling.estimates` gives each source's."""
        parts = by_source([scaling.bands for scaling in self.scalings], values)
        return np.concatenate([*map(Scaling.estimates, self.scalings, parts)])


def by_source(band_counts: Sequence[int], values: Array) -> list[Array]:
    """Split (all bands, n) values into each source's."""
    return np.split(values, np.cumsum(band_counts)[:-1])


def features_by_source(scalings: Sequence[Scaling], features: Array) -> list[Array]:
    """Split (D, n) features into each source's."""
    return by_source([scaling.features for scaling in scalings], features)


def floor_of(scalings: Sequence[Scaling], steps: Sequence[Step] = ()) -> Array:
    """(D,) the least variance of each feature."""
    return steps[-1].floor if steps else np.concatenate([scaling.floor for scaling in scalings])


def transform(scalings: Sequence[Scaling], values: Array) -> Array:
    """(all bands, n) values -> (D, n) scaled features, before any step."""
    parts = by_source([scaling.bands for scaling in scalings], values)
    features = [scaling.transform(part) for scaling, part in zip(scalings, parts)]
    return features[0] if len(features) == 1 else np.concatenate(features)
