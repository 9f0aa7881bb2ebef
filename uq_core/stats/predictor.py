"""Everything needed to turn band values into draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, lazy, require_shape
from ..errors import require
from ..parameters.settings import MOST_CATEGORIES, MOST_REPLICATES, OutputSettings
from .draws import Members, Pixels
from .ensemble import Ensemble
from .features.scaling import Scaling
from .features.steps import Step, halo_of, stepped
from .novelty import Novelty
from .predictive import Bounds, is_mixture
from .smoothing import REACH, Patch, Smoothing
from .softening import Softening

MOST_REGIONS = 48
_MOST_STEPS = 4


@dataclass(frozen=True, eq=False)
class Coreset:
    """A few members of an ensemble, weighted so that their measures are close to those of all."""

    members: Array
    weights: Array

    def __post_init__(self) -> None:
        require_shape("coreset's members", self.members, None)
        require_shape("weights", self.weights, len(self.members))
        require(
            self.members.dtype.kind == "i"
            and min(self.members.min(), self.weights.min()) >= 0
            and abs(self.weights.sum() - 1) < 1e-6,
            "The coreset is not valid.",
        )


@dataclass(frozen=True, eq=False)
class RegionCoresets:
    """The coresets with which one scene was mapped.

    Among similar pixels the members differ in few ways, so each region of the features has its own.

    Attributes:
        centres: (R, D) of the regions.
        ensemble, base: each region's coreset; the base's are empty if there is none.
        whiteners: (R, D, D), which turn each region into the unit ball about its centre. A pixel
            outside it takes all members. If None, the coresets map every pixel.
    """

    centres: Array
    ensemble: tuple[Coreset, ...]
    base: tuple[Coreset, ...] = ()
    whiteners: Array | None = None

    def __post_init__(self) -> None:
        require_shape("regions", self.centres, len(self.ensemble), None)
        if self.whiteners is not None:
            require_shape("regions", self.whiteners, *self.centres.shape, self.centres.shape[1])
        require(len(self.ensemble) <= MOST_REGIONS, "There are too many regions.")


@dataclass(frozen=True, eq=False)
class Sensor:
    """Consecutive sources that were fitted together, and may be missing where others are not."""

    sources: int
    novelty: Novelty | None


class RegionMembers(NamedTuple):
    """The members that map one region, with and without the added sources."""

    members: Members
    base: Members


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
        bounds: of a quantity.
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
        found, sources, start = [], 0, 0
        for sensor in self.sensors:
            sources += sensor.sources
            stop = sum(scaling.features for scaling in self.scalings[:sources])
            found += [(slice(start, stop), sensor.novelty)] if sensor.novelty else []
            start = stop
        return found

    @property
    def members(self) -> Members:
        """Every member."""
        return Members(self.ensemble, self.classes, self.smoothing)

    @property
    def base_members(self) -> Members:
        return Members(self.base or self.ensemble, self.classes, self.smoothing)

    @lazy
    def exact(self) -> Predictor:
        """The same, mapping with every member."""
        return replace(self, coresets=None)

    @lazy
    def regions(self) -> list[RegionMembers]:
        """Those that the measures come from: each region's coreset, or else every member."""
        if self.coresets is None:
            return [RegionMembers(self.members, self.base_members)]
        members = [_restricted(self.members, one) for one in self.coresets.ensemble]
        base = [_restricted(self.base_members, one) for one in self.coresets.base]
        return list(map(RegionMembers, members, base or members))

    @lazy
    def draws_per_pixel(self) -> float:
        """About how many numbers mapping a pixel takes."""
        members = [
            one.members.ensemble.size + (one.base.ensemble.size if self.base else 0)
            for one in self.regions
        ]
        return float(np.mean(members)) * self.ensemble.outputs

    @property
    def halo(self) -> int:
        """How many pixels away the steps and the smoothing look, together."""
        return halo_of(self.steps) + (REACH if self.smoothing else 0)

    def transform(self, values: Array) -> Array:
        """(all bands, n) values -> (D, n) features, as of pixels that lie in a row."""
        row = transform(self.scalings, values)[:, None]
        return stepped(self.steps, row, np.ones(row.shape[1:], bool))[:, 0]

    def base_features(self, pixels: Pixels) -> Pixels:
        count = self.base_members.ensemble.features
        if isinstance(pixels, Patch):
            return pixels._replace(features=pixels.features[:count])
        return pixels[:count]


def _restricted(members: Members, coreset: Coreset) -> Members:
    return members._replace(
        ensemble=members.ensemble.members(coreset.members), weights=coreset.weights
    )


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
