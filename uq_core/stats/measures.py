"""Every per-pixel measure, defined once and computed only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..arrays import Array, joined, lazy, spans
from ..parameters.settings import OutputSettings
from ..parameters.using import CONFIDENT
from . import divergence
from .draws import DrawSummary, Members, Pixels, count_of, entropy, features_of
from .features.change import ChangeStep, magnitude_of
from .novelty import Novelty
from .predictive import Predictive
from .predictor import Predictor
from .regions import RegionCoresets, by_region, squared_distances
from .smoothing import Patch
from .softening import NOVELTY_ALLOWANCE, Seen

#: Named (..., n) arrays.
Measures = dict[str, Array]
#: Before the name of a measure of classes, it means the same without the added sources.
BASE = "base_"

_DENSITIES_AT_ONCE = 262_144
_OF_SPREAD = ("std", "kl", "aleatoric", "epistemic")
# Sorting out repeated pixels costs as much as this many draws each.
_DRAWS_PER_SORT = 60
_GLANCE = 4096
# A coreset's probabilities are off by about this share of their standard deviation.
_TIE = 0.02


class _FeatureMeasures:
    """The measures that take no draws. `features` are (D, n), as the ensemble takes them."""

    def __init__(self, predictor: Predictor, pixels: Pixels, seen: Seen | None) -> None:
        self._predictor, self._pixels, self._seen = predictor, pixels, seen

    @lazy
    def features(self) -> Array:
        return features_of(self._pixels)

    @property
    def observed(self) -> Array:
        return self._seen.observed.copy() if self._seen else np.ones(self.features.shape[1])

    @property
    def bridged(self) -> Array:
        return self._seen.bridged.copy() if self._seen else np.zeros(self.features.shape[1])

    @property
    def magnitude(self) -> Array:
        return magnitude_of(self.features)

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
            allowance = NOVELTY_ALLOWANCE * self._seen.bridged[present] if self._seen else None
            found = judge(novelty, features[:, present], allowance)
            highest[present] = np.maximum(highest[present], found)
        return highest


@dataclass(eq=False)
class _ClassMeasures:
    """The measures of classes. Each is (n,) or (K, n), and categories count from 0.

    Attributes:
        names: of all that will be asked for, so that the members are drawn once.
        watched: for the base's measures, the categories that are compared.
    """

    pixels: Pixels
    names: set[str]
    members: Members
    base: Members | None = None
    watched: Array | None = None

    def __getitem__(self, name: str) -> Array:
        measures = self._without_added if name.startswith(BASE) else self
        return cast(Array, getattr(measures, name.removeprefix(BASE)))

    @lazy
    def _summary(self) -> DrawSummary:
        has_kl, has_base = "kl" in self.names, self.base is not None
        return self.members.summary(
            self.pixels,
            density=has_kl and has_base,
            watched=self.watched,
            aleatoric=bool(self.names & {"aleatoric", "epistemic"}) or (has_kl and not has_base),
            std=bool(self.names & {"std", "tied"}),
        )

    @lazy
    def _without_added(self) -> _ClassMeasures:
        base, pixels = cast(Members, self.base), self.pixels
        own = slice(base.ensemble.features)
        if isinstance(pixels, Patch):
            pixels = pixels._replace(features=pixels.features[own])
        else:
            pixels = pixels[own]
        names = {name.removeprefix(BASE) for name in self.names if name.startswith(BASE)}
        watched = self.category if "kl" in self.names else None
        return _ClassMeasures(pixels, names, base, watched=watched)

    @property
    def draws(self) -> Array:
        """(K, S, n). For a few pixels only."""
        return self.members.probabilities(self.pixels)

    @property
    def probabilities(self) -> Array:
        return self._summary.mean

    @property
    def category(self) -> Array:
        return self._summary.category

    @property
    def own_category(self) -> Array:
        """What the pixel would be without its neighbours."""
        return self.members.summary(features_of(self.pixels), aleatoric=False).category

    @lazy
    def confidence(self) -> Array:
        return np.minimum(self._summary.confidence, 1)

    @property
    def confident(self) -> Array:
        """Whether the probability is high enough. `measure` then rules out novel pixels."""
        return self.confidence >= CONFIDENT

    @property
    def tied(self) -> Array:
        """Whether a coreset's small error could change the pixel's category."""
        contends = self.probabilities > self.confidence - np.float32(_TIE) * self.std
        return contends.sum(axis=0, dtype=np.uint8) > 1

    @lazy
    def entropy(self) -> Array:
        return entropy(self.probabilities)

    @property
    def std(self) -> Array:
        return self._summary.std

    @property
    def aleatoric(self) -> Array:
        return np.minimum(np.maximum(self._summary.aleatoric, 0), self.entropy)

    @property
    def epistemic(self) -> Array:
        return self.entropy - self.aleatoric

    @property
    def kl(self) -> Array:
        """What the added sources changed or, without any, how far the members disagree."""
        if self.base is None:
            return self.epistemic
        return divergence.kl_divergence(self._summary.density, self._without_added._summary.density)

    @property
    def probability_change(self) -> Array:
        return self.probabilities - self._without_added.probabilities

    @property
    def kl_by_category(self) -> Array:
        at_once = max(1, _DENSITIES_AT_ONCE // max(1, count_of(self.pixels)))
        found: list[Array] = []
        for part in spans(self.members.categories, at_once):
            before = self._without_added._densities(part)
            found += map(divergence.kl_divergence, self._densities(part), before)
        return np.stack(found)

    def _densities(self, categories: slice) -> list[Array]:
        shares = self.members.shares
        return self.members.reduce(
            lambda draws: [divergence.density(one, shares) for one in draws[categories]],
            self.pixels,
        )


#: The measures of a regression. All but `above` are in the target's unit. `draws` are (2, S, n)
#: means and variances.
_OF_PREDICTIVE: dict[str, Callable[[Predictive, OutputSettings], Array]] = {
    "mean": lambda found, _: found.moments.mean,
    "std": lambda found, _: found.moments.std,
    "aleatoric": lambda found, _: np.sqrt(found.moments.aleatoric),
    "epistemic": lambda found, _: np.sqrt(found.moments.epistemic),
    "low": lambda found, asked: found.quantile((1 - asked.interval) / 2),
    "high": lambda found, asked: found.quantile((1 + asked.interval) / 2),
    "above": lambda found, asked: 1 - found.cdf(cast(float, asked.above_value)),
    "draws": lambda found, _: found.member_moments,
}


def _of_quantity(
    predictor: Predictor, names: Collection[str], pixels: Pixels, members: Members
) -> Measures:
    """The measure `components` is the (C, S, n) that `Predictive.of` takes."""

    def reduction(draws: Array, softness: Array | None = None) -> list[Array]:
        if softness is not None:  # the last rows are variances
            draws[-max(1, len(draws) // 3) :] /= np.square(1 - softness)
        found = predictor.predictive(draws, members.shares)
        return [
            draws if name == "components" else _OF_PREDICTIVE[name](found, predictor.asked)
            for name in names
        ]

    alongside = [] if members.softness is None else [members.softness]
    return dict(zip(names, members.ensemble.reduce(reduction, features_of(pixels), *alongside)))


def measure(
    predictor: Predictor, names: Collection[str], pixels: Pixels, seen: Seen | None = None
) -> Measures:
    """The named measures. But for rounding, a pixel's do not depend on the other pixels.

    If the draws are among them, all come from those draws and not from a coreset.
    Without `seen`, the pixels had every band.
    """
    predictor = predictor.exact if predictor.coresets and "draws" in names else predictor
    places = None
    if not (isinstance(pixels, Patch) or seen) and _repeats_pay(pixels, predictor.draws_per_pixel):
        pixels, places = distinct_pixels(pixels)
    undrawn = _FeatureMeasures(predictor, pixels, seen)
    found = {name: getattr(undrawn, name) for name in names if hasattr(_FeatureMeasures, name)}
    drawn = [name for name in names if name not in found]
    if drawn and predictor.coresets and not isinstance(pixels, Patch) and pixels.shape[1]:
        found |= _from_coresets(predictor, drawn, pixels, seen)
    elif drawn:
        found |= _from_members(predictor, 0, drawn, pixels, seen)
    # A novel pixel's probability is only that of the nearest category.
    for name in found.keys() & {"confident", "base_confident"}:
        found[name] &= ~undrawn.novel
    for name, values in found.items():
        values = values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values
        found[name] = values if places is None else values.take(places, axis=-1)
    return found


def _from_members(
    predictor: Predictor, index: int, names: Collection[str], pixels: Pixels, seen: Seen | None
) -> Measures:
    """The measures, by the members of the region with this index."""
    region = predictor.regions[index]
    if seen and predictor.softening:
        softness = 1 - 1 / predictor.softening.temperatures(seen.bridged)
        region = [members._replace(softness=softness) for members in region]
    if predictor.continuous:
        return _of_quantity(predictor, names, pixels, region[0])
    measures = _ClassMeasures(pixels, set(names), region[0], region[1] if predictor.base else None)
    return {name: measures[name] for name in names}


def _from_coresets(
    predictor: Predictor, names: list[str], features: Array, seen: Seen | None
) -> Measures:
    """Region by region. Pixels that a coreset may get wrong are then redone by all members."""
    coresets = cast(RegionCoresets, predictor.coresets)
    parts, redone, places, done = [], [], np.empty(features.shape[1], np.intp), 0
    asked = names if predictor.continuous else [*names, "tied"]
    for index, own in by_region(coresets.centres, features).items():
        pixels = features.take(own, axis=1)
        parts.append(_from_members(predictor, index, asked, pixels, seen and seen.take(own)))
        is_tied = parts[-1].pop("tied", False)
        places[own], done = np.arange(done, done + len(own)), done + len(own)
        if coresets.whiteners is not None:
            far = squared_distances(coresets.centres[index], coresets.whiteners[index], pixels)
            redone.append(own[(far > 1) | is_tied])
    if redone and len(own := np.concatenate(redone)):
        pixels = features.take(own, axis=1)
        parts.append(_from_members(predictor.exact, 0, names, pixels, seen and seen.take(own)))
        places[own] = np.arange(done, done + len(own))
    return {name: values.take(places, axis=-1) for name, values in joined(parts).items()}


def is_offered(predictor: Predictor, name: str) -> bool:
    """Whether `measure` can give this of the predictor."""
    if name.startswith(BASE) or name in ("probability_change", "kl_by_category"):
        return predictor.base is not None
    if name in _OF_SPREAD and predictor.ensemble.size == 1:
        return False
    if name == "magnitude":
        return bool(predictor.steps) and isinstance(predictor.steps[-1], ChangeStep)
    if name == "novelty":
        return bool(predictor.novelties)
    if name == "above":
        return predictor.continuous and predictor.asked.above_value is not None
    is_drawn = name in _OF_PREDICTIVE if predictor.continuous else hasattr(_ClassMeasures, name)
    return is_drawn or hasattr(_FeatureMeasures, name)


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
    # With its place in its last bits, a key sorts three times as fast as by argsort.
    last_bits = 2 ** len(key).bit_length() - 1
    order = np.sort(key.view(np.int64) & ~last_bits | np.arange(len(key))) & last_bits
    ordered = features.take(order, axis=1)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    inverse = np.empty(len(order), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return ordered.compress(is_new, axis=1), inverse
