"""A bounded sample of the labelled pixels, with the groups that may be held out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import cast

import numpy as np

from ..arrays import Array, joined
from ..errors import require
from ..model.subject import Legend
from ..parameters.settings import MOST_CATEGORIES
from ..raster.sampling import Reservoir, hashed, read_at
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..stats.assessment.balance import is_picked_by_class, share_uncovered
from ..stats.assessment.groups import blocks, fields, hull_area, in_dominant_groups
from ..stats.assessment.strata import fair_shares, proportional_shares
from ..stats.features.scaling import Scaling
from ..stats.predictor import transform
from ..stats.softening import Seen, gap_odds
from ..wording import listed, percent
from .classes import Classes
from .layers import Labels, RasterLabels

# Labels that fill more of their convex hull than this are a map, not a set of fields.
_WALL_TO_WALL = 0.75
# One huge polygon fills a hull too. In a map, the other shapes fill this much of what it lacks.
_AROUND_THE_LARGEST = 0.25
_MOST_COMPARED = 20_000
# Along each side of a scene: blocks of ground, and the pixels that tell how much of each is valid.
_BLOCKS, _PROBES = 8, 64


class LabelDesign(Enum):
    """How the labels lie, and so whether a class's share of them is its share of the scene."""

    WALL_TO_WALL = "wall to wall"
    RANDOM = "points that may be a random sample"
    CHOSEN = "areas or points that someone chose"


@dataclass(frozen=True, eq=False)
class LabelledPixels:
    """Labelled pixels, in reading order.

    Attributes:
        features: (D, n).
        targets: (n,) positions in the legend, or measured values.
        weights: (n,) how many labelled pixels each stands for.
        groups: (n,) what is held out together; `group_noun` says what they are.
        legend: None for measured values.
        rows, columns: (n,) on the scene's grid.
        left_out: sentences on the labels that gave no pixel.
        checksum: of the places of all labelled pixels, before any were thinned out.
        gap_odds: how many of their bands were bridged for each that was seen, on average.
        is_partial: whether they are random points that keep to part of the scene.
    """

    features: Array
    targets: Array
    weights: Array
    groups: Array
    group_noun: str
    legend: Legend | None
    rows: Array
    columns: Array
    design: LabelDesign
    left_out: tuple[str, ...] = ()
    checksum: int = 0
    gap_odds: float = 0.0
    is_partial: bool = False

    @property
    def classes(self) -> Legend:
        """The legend, for callers that asked for classes."""
        return cast(Legend, self.legend)

    @property
    def is_equally_weighted(self) -> bool:
        """Whether they are taken for a simple random sample, for want of any other design."""
        return self.design is LabelDesign.RANDOM and bool(
            np.allclose(self.weights, self.weights[0])
        )

    def checked_against(self, cells: Array, sizes: Array, progress: Progress) -> LabelledPixels:
        """Points that were picked by class are chosen places, like polygons.

        Args:
            cells: (n,) the kind of ground that each pixel is, such as a map's category; or -1.
            sizes: how much of the scene each kind takes.
        """
        own = cells >= 0
        is_sample = self.is_equally_weighted and own.any()
        if not (is_sample and is_picked_by_class(self.targets[own], cells[own], sizes)):
            return self
        progress.warn(
            "The points look picked class by class, as they are not spread as the scene is. So "
            "they count as chosen places, like polygons, and not as a random sample."
        )
        return replace(self, design=LabelDesign.CHOSEN)

    def checked_against_ground(self, scene: Scene, progress: Progress) -> LabelledPixels:
        """Random points vouch only for the ground that they cover."""
        size = scene.bounds.width, scene.bounds.height
        own = np.column_stack([self.columns, self.rows]) * _BLOCKS // size
        probes = ((np.argwhere(np.ones((_PROBES, _PROBES))) + 0.5) * size // _PROBES).astype(int)
        ground = probes * _BLOCKS // size
        # The scene is read only if its whole rectangle is not covered.
        if self.design is not LabelDesign.RANDOM or not share_uncovered(ground, own, self.weights):
            return self
        valid, _ = read_at(probes, lambda boxes: ((one, {}) for one in map(scene.read, boxes)))
        if share := share_uncovered(ground[valid], own, self.weights):
            progress.warn(f"At least {percent(share)} of the scene has few labels or none.")
        return replace(self, is_partial=bool(share))

    def checked_against_pixels(self, features: Array, progress: Progress) -> LabelledPixels:
        """The same, by the nearest class mean of each of the scene's (D, m) random pixels."""
        if not self.is_equally_weighted:
            return self
        classes = range(len(self.classes.codes))
        means = np.array([self.features[:, self.targets == one].mean(axis=1) for one in classes])
        own, scene = (
            (means @ one - np.square(means).sum(axis=1, keepdims=True) / 2).argmax(axis=0)
            for one in (self.features, features[:, :: 1 + features.shape[1] // _MOST_COMPARED])
        )
        return self.checked_against(own, np.bincount(scene, None, len(means)), progress)


class _Gathered:
    """For each class two samples, since the design is known only once all labels are read."""

    def __init__(self, labels: Labels, scalings: Sequence[Scaling], most: int, seed: int) -> None:
        self._labels, self._scalings, self._most, self._seed = labels, scalings, most, seed
        self.counts: dict[int, int] = {}
        self.checksum = 0
        self.owner_counts = np.zeros(labels.last_owner + 1, np.int64)
        self.by_layer: dict[int, Reservoir] = {}
        self.by_owner: dict[int, Reservoir] = {}

    def add(self, pixel_index: Array, values: Array, owners: Array, bands: Array) -> None:
        labels = self._labels
        self.checksum ^= int(np.bitwise_xor.reduce(hashed(pixel_index, 0))) >> 1
        self.owner_counts += np.bincount(owners, minlength=len(self.owner_counts))
        codes = np.zeros(len(values), int) if labels.continuous else values.astype(np.int64)
        strata = labels.layer_of(owners), owners

        def attributes(own: Array, chosen: Array) -> dict[str, Array]:
            new = own[chosen]
            features = transform(self._scalings, bands[:, new])
            odds = gap_odds(Seen.of(self._scalings, bands[:, new]).bridged)
            return {
                "values": values[new],
                "owners": owners[new],
                "features": features,
                "odds": odds,
            }

        for code in np.unique(codes).tolist():
            own = np.flatnonzero(codes == code)
            for sample, stratum in dict(zip(self._samples_of(code), strata)).items():
                sample.offer_lazily(pixel_index[own], stratum[own], partial(attributes, own))
            self.counts[code] += len(own)

    def _samples_of(self, code: int) -> tuple[Reservoir, Reservoir]:
        if code not in self.counts:
            require(
                len(self.counts) < MOST_CATEGORIES,
                f"“{self._labels.subject}” has more than {MOST_CATEGORIES} classes. Choose a field "
                "of classes or, to predict a quantity, use Regress.",
            )
            self.counts[code] = 0
            # One sample serves for both where each layer is a single owner, as a raster is.
            layers, owners = len(self._labels.layers), len(self.owner_counts)
            samples = {size: Reservoir(self._most, self._seed, size) for size in {layers, owners}}
            self.by_layer[code], self.by_owner[code] = samples[layers], samples[owners]
        return self.by_layer[code], self.by_owner[code]


def read_labelled(
    scene: Scene,
    labels: Labels,
    scalings: Sequence[Scaling],
    most: int,
    seed: int,
    progress: Progress,
) -> LabelledPixels:
    """At most `most` pixels, with large classes and large polygons thinned."""
    gathered = _Gathered(labels, scalings, most, seed)
    for pixels in _labelled_pixels(scene, labels, progress):
        gathered.add(*pixels)
    codes = sorted(gathered.counts)
    left_out = [*labels.left_out(np.flatnonzero(gathered.owner_counts)), *_lost(labels, codes)]
    for sentence in left_out:
        progress.warn(sentence)
    require(
        codes,
        f"“{labels.name}” labels no valid pixel of “{scene.sources[0].name}”. "
        "Check that it covers the same place, and that its CRS is right.",
    )
    labels.require_unambiguous(gathered.counts)
    sizes = np.array([gathered.counts[code] for code in codes])
    design = LabelDesign.RANDOM if labels.may_be_sample else LabelDesign.CHOSEN
    if _is_map(gathered, labels.layers[0].last_owner, most, scene.bounds.width):
        design = LabelDesign.WALL_TO_WALL
    # On a map a class's size says how likely it is. Of training areas it says what was drawn.
    split, samples = fair_shares, gathered.by_owner
    if design is LabelDesign.WALL_TO_WALL:
        split, samples = proportional_shares, gathered.by_layer
    shares = split(sizes, max(most, len(codes)))
    parts = [
        samples[code].contents(share) | {"weights": samples[code].weights()}
        for code, share in zip(codes, shares)
    ]
    kept = joined(parts)
    kept["classes"] = np.repeat(np.arange(len(codes)), shares)
    order = np.argsort(kept["pixel_index"])
    kept = {name: values[..., order] for name, values in kept.items()}
    kept["rows"], kept["columns"] = np.divmod(kept["pixel_index"], scene.bounds.width)
    legend = None if labels.continuous else legend_of(codes, labels.classes)
    _report(legend, sizes.tolist(), len(order), progress)
    groups, noun = _groups(kept, labels, design)
    return LabelledPixels(
        np.ascontiguousarray(kept["features"]),
        kept["values" if labels.continuous else "classes"],
        kept["weights"] * labels.weights_of(kept["owners"]),
        groups,
        noun,
        legend,
        kept["rows"],
        kept["columns"],
        design,
        tuple(left_out),
        gathered.checksum,
        float(kept["odds"].mean()),
    )


def _labelled_pixels(
    scene: Scene, labels: Labels, progress: Progress
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Window by window, the valid ones' indices, labels, owners and (bands, n) values."""
    for window in progress.through(scene.windows()):
        found = labels.read(window)
        if len(found.places):
            rows, columns = np.divmod(found.places, window.width)
            pixels = np.stack([columns + window.column, rows + window.row]).T
            valid, read = read_at(
                pixels,
                lambda boxes: ((one, {"bands": one.values}) for one in map(scene.read, boxes)),
            )
            index = pixels[valid, 1] * scene.bounds.width + pixels[valid, 0]
            yield index, found.values[valid], found.owners[valid], read["bands"]


def _is_map(gathered: _Gathered, last_owner: int, most: int, width: int) -> bool:
    """Judged by the first layer, whose owners run from 0 to `last_owner`."""
    sizes = gathered.owner_counts[: last_owner + 1]
    if not sizes.any():
        return False
    samples = [sample.contents(most) for sample in gathered.by_layer.values()]
    inner, outer = [], []
    for sample in samples:
        in_largest = sample["owners"] == sizes.argmax()
        inner.append(np.sort(sample["pixel_index"][in_largest]))
        outer.append(np.sort(sample["pixel_index"][~in_largest & (sample["owners"] <= last_owner)]))
    hull = hull_area(inner + outer, width)
    beyond = hull - hull_area(inner, width) if any(map(len, inner)) else hull
    rest = sizes.sum() - sizes.max()
    return bool(sizes.sum() > _WALL_TO_WALL * hull and rest >= _AROUND_THE_LARGEST * beyond)


def _groups(kept: dict[str, Array], labels: Labels, design: LabelDesign) -> tuple[Array, str]:
    """A shape is a group. A raster's pixels are grouped by where they lie."""
    rows, columns, classes, weights = (
        kept[key] for key in ("rows", "columns", "classes", "weights")
    )
    groups, nouns = kept["owners"].copy(), []
    for index, layer in enumerate(labels.layers):
        own = labels.layer_of(kept["owners"]) == index
        if not own.any():
            continue
        if not isinstance(layer, RasterLabels):
            nouns.append("features")
        elif design is LabelDesign.WALL_TO_WALL or labels.continuous:
            groups[own] = groups.max() + 1 + blocks(rows[own], columns[own])
            nouns.append("blocks")
        else:
            patches = fields(rows[own], columns[own], classes[own], weights[own])
            groups[own] = groups.max() + 1 + patches
            nouns.append("fields")
    noun = " and ".join(dict.fromkeys(nouns))
    cut = in_dominant_groups(groups, classes, weights, design is LabelDesign.WALL_TO_WALL)
    if cut.any() and not labels.continuous:
        groups = np.where(cut, groups.max() + 1 + blocks(rows, columns), groups)
        if "blocks" not in nouns:
            noun += " (the largest in blocks)"
    return groups, noun


def legend_of(codes: Sequence[int], classes: Classes) -> Legend:
    """Classes that share a name are told apart by their codes."""
    names = [classes.name_of(code) for code in codes]
    unique = {
        code: name if names.count(name) == 1 else f"{name} ({code})"
        for code, name in zip(codes, names)
    }
    return Legend.of(unique, classes.colours)


def _lost(labels: Labels, found: list[int]) -> Iterator[str]:
    """A raster may name classes that it does not hold, so only features can lose one."""
    if found and not (labels.continuous or isinstance(labels, RasterLabels)):
        lost = [labels.classes.name_of(code) for code in labels.codes() if code not in found]
        if lost:
            yield f"Classes left out, with no usable pixel: {listed(lost)}."


def _report(legend: Legend | None, counts: list[int], used: int, progress: Progress) -> None:
    text = f"Labelled pixels: {sum(counts):,}"
    if legend:
        text += f" ({', '.join(f'{name}: {count:,}' for name, count in zip(legend.names, counts))})"
    progress.info(text + (f"; a sample of {used:,} is used." if used < sum(counts) else "."))
