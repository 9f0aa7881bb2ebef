"""A bounded sample of the labelled pixels, with the groups that may be held out."""

from __future__ import annotations

from collections import Counter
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
from ..raster.windows import Block, Window
from ..runtime.progress import Progress
from ..stats.assessment.balance import is_picked_by_class, share_uncovered
from ..stats.assessment.groups import blocks, fields, hull_area, in_dominant_groups
from ..stats.assessment.strata import fair_shares, proportional_shares
from ..stats.features.scaling import Scaling
from ..stats.predictor import transform
from ..stats.softening import Seen, gap_odds
from ..wording import percent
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
        high_gap_odds: the same of the cloudiest, but for a twentieth of them.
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
    high_gap_odds: float = 0.0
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
        valid, _ = read_at(probes, partial(_bands_in, scene))
        if share := share_uncovered(ground[valid], own, self.weights):
            progress.warn(f"At least {percent(share)} of the scene has few labels or none.")
        return replace(self, is_partial=bool(share))

    def checked_against_pixels(self, features: Array, progress: Progress) -> LabelledPixels:
        """As `checked_against`, with (D, m) random pixels sorted by the nearest class mean."""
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
    """Two samples of each class's labelled pixels: which serves is known only once all are read."""

    def __init__(self, labels: Labels, scalings: Sequence[Scaling], most: int, seed: int) -> None:
        self._labels, self._scalings, self._most, self._seed = labels, scalings, most, seed
        self.counts, self.checksum = Counter[int](), 0
        self.owner_counts = np.zeros(len(labels.weights), np.int64)
        self.by_layer: dict[int, Reservoir] = {}
        self.by_owner: dict[int, Reservoir] = {}

    def add(self, scene: Scene, window: Window) -> None:
        labels, found = self._labels, self._labels.read(window)
        if not len(found.places):
            return
        pixels = np.column_stack(np.divmod(found.places, window.width)[::-1]) + window[:2]
        valid, read = read_at(pixels, partial(_bands_in, scene))
        pixel_index = pixels[valid] @ (1, scene.bounds.width)
        values, owners = found.values[valid], found.owners[valid]
        self.checksum ^= int(np.bitwise_xor.reduce(hashed(pixel_index, 0))) >> 1
        self.owner_counts += np.bincount(owners, minlength=len(self.owner_counts))
        codes = np.zeros(len(values), int) if labels.continuous else values.astype(np.int64)

        def attributes(own: Array, chosen: Array) -> dict[str, Array]:
            new, bands = own[chosen], read["bands"][:, own[chosen]]
            odds = gap_odds(Seen.of(self._scalings, bands).bridged)
            labelled = {"values": values[new], "owners": owners[new]}
            return labelled | {"features": transform(self._scalings, bands), "odds": odds}

        for code in np.unique(codes).tolist():
            own = np.flatnonzero(codes == code)
            strata = labels.layer_of[owners[own]], owners[own]
            for sample, stratum in dict(zip(self._samples_of(code), strata)).items():
                sample.offer_lazily(pixel_index[own], stratum, partial(attributes, own))
            self.counts[code] += len(own)

    def _samples_of(self, code: int) -> tuple[Reservoir, Reservoir]:
        if code not in self.counts:
            require(
                len(self.counts) < MOST_CATEGORIES,
                f"“{self._labels.subject}” has more than {MOST_CATEGORIES} classes. Choose a field "
                "of classes or, to predict a quantity, use Regress.",
            )
            # One sample serves for both where each layer is a single owner, as a raster is.
            layers, owners = len(self._labels.layers), len(self.owner_counts)
            samples = {size: Reservoir(self._most, self._seed, size) for size in {layers, owners}}
            self.by_layer[code], self.by_owner[code] = samples[layers], samples[owners]
        return self.by_layer[code], self.by_owner[code]

    def is_map(self, width: int) -> bool:
        """Whether the first layer labels all of its ground."""
        sizes = self.owner_counts[self._labels.layer_of == 0]
        if not sizes.any():
            return False
        samples = [sample.contents(self._most) for sample in self.by_layer.values()]
        inner = [one["pixel_index"][one["owners"] == sizes.argmax()] for one in samples]
        outer = [one["pixel_index"][one["owners"] < len(sizes)] for one in samples]
        hull = hull_area(inner + outer, width)
        beyond = hull - hull_area(inner, width) if any(map(len, inner)) else hull
        rest = sizes.sum() - sizes.max()
        return bool(sizes.sum() > _WALL_TO_WALL * hull and rest >= _AROUND_THE_LARGEST * beyond)


def _bands_in(scene: Scene, windows: list[Window]) -> Iterator[tuple[Block, dict[str, Array]]]:
    return ((block, {"bands": block.values}) for block in map(scene.read, windows))


def read_labelled(
    scene: Scene,
    labels: Labels,
    scalings: Sequence[Scaling],
    most: int,
    seed: int,
    progress: Progress,
) -> LabelledPixels:
    """Reads at most `most` labelled pixels, with large classes and large polygons thinned."""
    gathered = _Gathered(labels, scalings, most, seed)
    for window in progress.through(scene.windows()):
        gathered.add(scene, window)
    codes = sorted(gathered.counts)
    left_out = tuple(labels.left_out(np.flatnonzero(gathered.owner_counts), codes))
    progress.warn(*left_out)
    require(
        codes,
        f"“{labels.name}” labels no valid pixel of “{scene.sources[0].name}”. "
        "Check that it covers the same place, and that its CRS is right.",
    )
    for layer in labels.layers:
        if isinstance(layer, RasterLabels):
            layer.require_unambiguous(gathered.counts)
    # On a map a class's size says how likely it is. Of training areas it says what was drawn.
    design = LabelDesign.RANDOM if labels.may_be_sample else LabelDesign.CHOSEN
    split, samples = fair_shares, gathered.by_owner
    if is_map := gathered.is_map(scene.bounds.width):
        design, split, samples = LabelDesign.WALL_TO_WALL, proportional_shares, gathered.by_layer
    sizes = np.array([gathered.counts[code] for code in codes])
    shares = split(sizes, max(most, len(codes)))
    parts = [
        samples[code].contents(share) | {"weights": samples[code].weights()}
        for code, share in zip(codes, shares)
    ]
    kept = joined(parts) | {"classes": np.repeat(np.arange(len(codes)), shares)}
    order = np.argsort(kept["pixel_index"])
    kept = {name: values.take(order, axis=-1) for name, values in kept.items()}
    rows, columns = np.divmod(kept["pixel_index"], scene.bounds.width)
    legend = None if labels.continuous else legend_of(codes, labels.classes)
    text = f"Labelled pixels: {sizes.sum():,}"
    if legend:
        text += f" ({', '.join(f'{name}: {size:,}' for name, size in zip(legend.names, sizes))})"
    text += f"; a sample of {len(rows):,} is used." if sizes.sum() > len(rows) else "."
    progress.info(text)
    return LabelledPixels(
        kept["features"],
        kept["values" if labels.continuous else "classes"],
        kept["weights"] * labels.weights[kept["owners"]],
        *_groups(kept, rows, columns, labels, is_map),
        legend,
        rows,
        columns,
        design,
        left_out,
        gathered.checksum,
        float(kept["odds"].mean()),
        float(np.quantile(kept["odds"], 0.95)),
    )


def _groups(
    kept: dict[str, Array], rows: Array, columns: Array, labels: Labels, is_map: bool
) -> tuple[Array, str]:
    """Each pixel's group, and what to call groups: a shape, or a raster's patch or block."""
    classes, weights, layers = kept["classes"], kept["weights"], labels.layer_of[kept["owners"]]
    groups, nouns = kept["owners"].copy(), []
    for index in np.unique(layers):
        own, next_group = layers == index, groups.max() + 1
        if not isinstance(labels.layers[index], RasterLabels):
            nouns.append("features")
        elif is_map or labels.continuous:
            groups[own] = next_group + blocks(rows[own], columns[own])
            nouns.append("blocks")
        else:
            groups[own] = next_group + fields(rows[own], columns[own], classes[own], weights[own])
            nouns.append("fields")
    noun = " and ".join(dict.fromkeys(nouns))
    cut = in_dominant_groups(groups, classes, weights, is_map)
    if cut.any() and not labels.continuous:
        groups = np.where(cut, groups.max() + 1 + blocks(rows, columns), groups)
        noun += "" if "blocks" in nouns else " (the largest in blocks)"
    return groups, noun


def legend_of(codes: Sequence[int], classes: Classes) -> Legend:
    """Classes that share a name are told apart by their codes."""
    names = [classes.name_of(code) for code in codes]
    unique = {
        code: name if names.count(name) == 1 else f"{name} ({code})"
        for code, name in zip(codes, names)
    }
    return Legend.of(unique, classes.colours)
