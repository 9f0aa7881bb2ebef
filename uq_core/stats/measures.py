"""Every per-pixel measure, defined once and computed only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ..arrays import Array, lazy, spans
from ..parameters.settings import OutputSettings
from ..parameters.using import CONFIDENT
from . import divergence
from .draws import DrawSummary, Members, Pixels, entropy
from .ensemble import all_draws
from .features.change import ChangeStep, magnitude_of
from .novelty import Novelty
from .predictive import Predictive
from .predictor import Predictor, RegionCoresets, RegionMembers
from .regions import sorted_by_region, squared_distances
from .smoothing import Patch
from .softening import Seen

_DENSITIES_AT_ONCE = 262_144
_COMPARISONS = (
    *("base_probabilities", "base_category", "base_confidence", "base_confident", "base_entropy"),
    *("base_std", "base_draws", "probability_change", "kl_by_category"),
)
_OF_SPREAD = ("std", "kl", "aleatoric", "epistemic")
# Sorting out repeated pixels costs as much as this many draws each.
_DRAWS_PER_SORT = 60
_GLANCE = 4096
# A coreset's probabilities are off by about this share of their standard deviation.
_TIE = 0.02


class _Measures:
    """Each measure is (n,) or (K, n). `names` are those that will be asked for."""

    def __init__(
        self,
        predictor: Predictor,
        pixels: Pixels,
        names: Collection[str],
        regions: Sequence[tuple[RegionMembers, slice]],
        seen: Seen | None,
    ) -> None:
        self._predictor, self._pixels, self._names = predictor, pixels, dict.fromkeys(names).keys()
        self._seen, self._temperatures = seen, None
        if seen and predictor.softening:
            self._temperatures = predictor.softening.temperatures(seen.bridged)
        self._regions = [
            (RegionMembers(*(self._softened(members, own) for members in region)), own)
            for region, own in regions
        ]

    def _softened(self, members: Members, own: slice = slice(None)) -> Members:
        if self._temperatures is None:
            return members
        return members._replace(softness=1 - 1 / self._temperatures[own])

    @property
    def observed(self) -> Array:
        return self._seen.observed.copy() if self._seen else np.ones(self.features.shape[1])

    @property
    def bridged(self) -> Array:
        return self._seen.bridged.copy() if self._seen else np.zeros(self.features.shape[1])

    def named(self) -> dict[str, Array]:
        found = {name: self._measure(name) for name in self._names}
        return {
            name: values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values
            for name, values in found.items()
        }

    def _measure(self, name: str) -> Array:
        return cast(Array, getattr(self, name))

    def is_tied(self) -> Array:
        """(n,) whether a coreset's small error could change the pixel's category."""
        return np.zeros(self.features.shape[1], bool)

    def _by_region(self, reduce: Callable[..., Sequence[Array]], pixels: Pixels) -> Sequence[Array]:
        """Join what each region's members make of its own pixels."""
        if isinstance(pixels, Patch) or len(self._regions) == 1:
            return reduce(self._regions[0][0], pixels)
        parts = [reduce(region, pixels[:, own]) for region, own in self._regions]
        return [np.concatenate(one, axis=-1) for one in zip(*parts)]

    @lazy
    def features(self) -> Array:
        """(D, n), as the ensemble takes them."""
        pixels = self._pixels
        return pixels.wanted_features if isinstance(pixels, Patch) else pixels

    @property
    def novelty(self) -> Array:
        return self._highest_of_sensors(Novelty.__call__, np.float32)

    @lazy
    def novel(self) -> Array:
        return self._highest_of_sensors(Novelty.is_novel, bool)

    def _highest_of_sensors(self, judge: Callable[..., Array], kind: type) -> Array:
        highest: Array = np.zeros(self.features.shape[1], kind)
        for part, novelty in self._predictor.novelties:
            features = self.features[part]
            present = np.isfinite(features[0]) if self._predictor.sensors else slice(None)
            allowance = self._seen.novelty_allowance[present] if self._seen else None
            found = judge(novelty, features[:, present], allowance)
            highest[present] = np.maximum(highest[present], found)
        return highest


class _Comparison(NamedTuple):
    with_added: DrawSummary
    without: DrawSummary
    kl: Array


class ClassMeasures(_Measures):
    """The measures of a classification. Categories count from 0."""

    @lazy
    def _summary(self) -> DrawSummary:
        if self._compares:
            return self._comparison.with_added
        splits = bool(self._names & {"aleatoric", "epistemic", "kl"})
        return DrawSummary(
            *self._by_region(
                lambda region, own: region.members.summary(own, aleatoric=splits), self._pixels
            )
        )

    @lazy
    def _base_summary(self) -> DrawSummary:
        if self._compares:
            return self._comparison.without
        return DrawSummary(
            *self._by_region(
                lambda region, own: region.base.summary(own, aleatoric=False), self._base_pixels
            )
        )

    @property
    def _compares(self) -> bool:
        return self._predictor.base is not None and "kl" in self._names

    @lazy
    def _comparison(self) -> _Comparison:
        """Region by region, while the densities are in cache. They are not kept."""
        splits = bool(self._names & {"aleatoric", "epistemic"})

        def compared(region: RegionMembers, own: Pixels) -> list[Array]:
            after = region.members.summary(own, density=True, aleatoric=splits)
            before = region.base.summary(
                self._predictor.base_features(own), watched=after.category, aleatoric=False
            )
            kl = divergence.kl_divergence(after.density, before.density)
            return [kl, *(part for one in (after, before) for part in one.without_density())]

        kl, *parts = self._by_region(compared, self._pixels)
        half = len(parts) // 2
        return _Comparison(DrawSummary(*parts[:half]), DrawSummary(*parts[half:]), kl)

    def is_tied(self) -> Array:
        contends = self.probabilities > self.confidence - np.float32(_TIE) * self.std
        return contends.sum(axis=0, dtype=np.uint8) > 1

    @property
    def _base_pixels(self) -> Pixels:
        return self._predictor.base_features(self._pixels)

    @property
    def draws(self) -> Array:
        """(K, S, n), of every member. For a few pixels only."""
        return self._softened(self._predictor.members).probabilities(self._pixels)

    @property
    def probabilities(self) -> Array:
        return self._summary.mean

    @property
    def category(self) -> Array:
        return self._summary.category

    @property
    def magnitude(self) -> Array:
        return magnitude_of(self.features)

    @property
    def own_category(self) -> Array:
        """What the pixel would be without its neighbours."""
        return self._regions[0][0].members.summary(self.features, aleatoric=False).category

    @lazy
    def confidence(self) -> Array:
        return np.minimum(self.probabilities.max(axis=0), 1)

    @property
    def confident(self) -> Array:
        """Never where the pixel is novel: its probability is only that of the nearest category."""
        return (self.confidence >= CONFIDENT) & ~self.novel

    @lazy
    def entropy(self) -> Array:
        return entropy(self.probabilities)

    @property
    def std(self) -> Array:
        return self._summary.std

    @property
    def aleatoric(self) -> Array:
        return np.clip(self._summary.aleatoric, 0, self.entropy)

    @property
    def epistemic(self) -> Array:
        return self.entropy - self.aleatoric

    @property
    def kl(self) -> Array:
        """What the added sources changed or, without any, how far the members disagree."""
        if self._predictor.base is None:
            return self.epistemic
        return self._comparison.kl

    @property
    def base_draws(self) -> Array:
        return self._softened(self._predictor.base_members).probabilities(self._base_pixels)

    @property
    def base_probabilities(self) -> Array:
        return self._base_summary.mean

    @property
    def base_category(self) -> Array:
        return self._base_summary.category

    @property
    def base_confidence(self) -> Array:
        return np.minimum(self.base_probabilities.max(axis=0), 1)

    @property
    def base_confident(self) -> Array:
        return (self.base_confidence >= CONFIDENT) & ~self.novel

    @property
    def base_entropy(self) -> Array:
        return entropy(self.base_probabilities)

    @property
    def base_std(self) -> Array:
        return self._base_summary.std

    @property
    def probability_change(self) -> Array:
        return self.probabilities - self.base_probabilities

    @property
    def kl_by_category(self) -> Array:
        def densities(members: Members, pixels: Pixels, part: slice) -> list[Array]:
            return members.reduce(
                lambda draws: [divergence.density(one, members.shares) for one in draws[part]],
                pixels,
            )

        def divergences(region: RegionMembers, own: Pixels, part: slice) -> list[Array]:
            before = densities(region.base, self._predictor.base_features(own), part)
            return list(map(divergence.kl_divergence, densities(region.members, own, part), before))

        at_once = max(1, _DENSITIES_AT_ONCE * len(self._regions) // max(1, self.features.shape[1]))
        parts = spans(self._predictor.categories, at_once)
        return np.vstack(
            [self._by_region(partial(divergences, part=one), self._pixels) for one in parts]
        )


class QuantityMeasures(_Measures):
    """The measures of a regression. All but `above` and `novelty` are in the target's unit."""

    @lazy
    def _of_predictive(self) -> dict[str, Array]:
        """All that will be asked for, while a chunk's draws are in cache."""
        names, predictor = [name for name in self._names if name in _OF_PREDICTIVE], self._predictor

        def measured(region: RegionMembers, own: Array) -> list[Array]:
            def reduction(draws: Array, *softness: Array) -> list[Array]:
                found = Predictive.of(
                    _widened(draws, *softness), predictor.bounds, region.members.shares
                )
                return [_OF_PREDICTIVE[name](found, predictor.asked) for name in names]

            softness = region.members.softness
            alongside = [] if softness is None else [softness]
            return region.members.ensemble.reduce(reduction, own, *alongside)

        return dict(zip(names, self._by_region(measured, self.features)))

    def _measure(self, name: str) -> Array:
        return self._of_predictive[name] if name in _OF_PREDICTIVE else super()._measure(name)

    @lazy
    def components(self) -> Array:
        """(C, S, n) of every member, as `Predictive.of` takes them. For a few pixels only."""
        members = self._softened(self._predictor.members)
        return _widened(all_draws(members.ensemble, self.features), members.softness)

    @property
    def draws(self) -> Array:
        """(2, S, n) every member's mean and variance. For a few pixels only."""
        return Predictive.of(self.components, self._predictor.bounds).member_moments


def _widened(draws: Array, softness: Array | None = None) -> Array:
    """A quantity's draws, whose last rows are variances, with the temperature applied in place."""
    if softness is not None:
        draws[-max(1, len(draws) // 3) :] /= np.square(1 - softness)
    return draws


_OF_PREDICTIVE: dict[str, Callable[[Predictive, OutputSettings], Array]] = {
    "mean": lambda found, _: found.moments.mean,
    "std": lambda found, _: found.moments.std,
    "aleatoric": lambda found, _: np.sqrt(found.moments.aleatoric),
    "epistemic": lambda found, _: np.sqrt(found.moments.epistemic),
    "low": lambda found, asked: found.quantile((1 - asked.interval) / 2),
    "high": lambda found, asked: found.quantile((1 + asked.interval) / 2),
    "above": lambda found, asked: 1 - found.cdf(cast(float, asked.above_value)),
}


def measure(
    predictor: Predictor, names: Collection[str], pixels: Pixels, seen: Seen | None = None
) -> dict[str, Array]:
    """The named measures. But for rounding, a pixel's do not depend on the other pixels.

    If the draws are among them, all come from those draws and not from a coreset.
    Without `seen`, the pixels had every band.
    """
    predictor = predictor.exact if predictor.coresets and "draws" in names else predictor
    places = None
    if not (isinstance(pixels, Patch) or seen) and _repeats_pay(pixels, predictor.draws_per_pixel):
        pixels, places = distinct_pixels(pixels)
    if isinstance(pixels, Patch) or not (predictor.coresets and pixels.shape[1]):
        everywhere = [(predictor.regions[0], slice(None))]
        measures = _measures_type(predictor)(predictor, pixels, names, everywhere, seen).named()
    else:
        pixels, moved, parts = sorted_by_region(predictor.coresets.centres, pixels)
        places = moved if places is None else moved[places]
        seen = seen and seen.take(np.argsort(moved))
        measures = _from_coresets(predictor, predictor.coresets, names, pixels, parts, seen)
    if places is None:
        return measures
    return {name: values.take(places, axis=-1) for name, values in measures.items()}


def _from_coresets(
    predictor: Predictor,
    coresets: RegionCoresets,
    names: Collection[str],
    pixels: Array,
    parts: Sequence[slice],
    seen: Seen | None,
) -> dict[str, Array]:
    """Of pixels sorted by region. Those that a coreset may get wrong are redone by all members."""
    regions = [(one, own) for one, own in zip(predictor.regions, parts) if own.stop > own.start]
    computed = _measures_type(predictor)(predictor, pixels, names, regions, seen)
    measures = computed.named()
    if coresets.whiteners is None:
        return measures
    unsure = computed.is_tied()
    for centre, whitener, own in zip(coresets.centres, coresets.whiteners, parts):
        unsure[own] |= squared_distances(centre, whitener, pixels[:, own]) > 1
    again = np.flatnonzero(unsure)
    exact = measure(predictor.exact, names, pixels.take(again, axis=1), seen and seen.take(again))
    for name, values in exact.items():
        measures[name][..., again] = values
    return measures


def is_offered(predictor: Predictor, name: str) -> bool:
    """Whether `measure` can give this of the predictor."""
    if name in _COMPARISONS:
        return predictor.base is not None
    if name in _OF_SPREAD and predictor.ensemble.size == 1:
        return False
    if name == "magnitude":
        return bool(predictor.steps) and isinstance(predictor.steps[-1], ChangeStep)
    if name == "novelty":
        return bool(predictor.novelties)
    if predictor.continuous and name in _OF_PREDICTIVE:
        return name != "above" or predictor.asked.above_value is not None
    return hasattr(_measures_type(predictor), name)


def _measures_type(predictor: Predictor) -> type[_Measures]:
    return QuantityMeasures if predictor.continuous else ClassMeasures


def _repeats_pay(features: Array, draws: float) -> bool:
    """Whether measuring only the distinct pixels saves time.

    It is judged by the first few; among all, repeats are a few times as common.
    """
    glance = features[:, :_GLANCE]
    repeated = 1 - distinct_pixels(glance)[0].shape[1] / max(1, glance.shape[1])
    return bool(3 * repeated * draws > _DRAWS_PER_SORT)


def distinct_pixels(features: Array) -> tuple[Array, Array]:
    """The distinct columns, and each column's place among them.

    Sorting on one projection is ten times as fast as np.unique on columns. Two pixels that tie
    on it by chance are still told apart, at worst leaving a repeat in.
    """
    key = np.zeros(features.shape[1])
    for index, feature in enumerate(features):
        key += feature * np.sqrt(index + np.pi)
    order = np.argsort(key)
    ordered = features.take(order, axis=1)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    inverse = np.empty(len(order), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return ordered.compress(is_new, axis=1), inverse
