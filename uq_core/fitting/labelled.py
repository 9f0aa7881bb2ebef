"""A bounded sample of the labelled pixels, with the groups that may be held out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..arrays import Array, joined
from ..errors import require
from ..model.palette import palette
from ..model.subject import Legend
from ..parameters.limits import MOST_CATEGORIES
from ..raster.reference.labels import FeatureLabels, Labels, RasterLabels
from ..raster.sampling import Reservoir
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..stats.assessment.groups import blocks, fields, hull_area, in_dominant_groups
from ..stats.assessment.validation import fair_shares, proportional_shares
from ..stats.predictor import transform
from ..stats.scaling import Scaling

# Labels that fill more of their convex hull than this are a map, not a set of fields.
_WALL_TO_WALL = 0.75


@dataclass(frozen=True, eq=False)
class Labelled:
    """Labelled pixels, in reading order.

    Attributes:
        features: (D, n).
        targets: (n,) positions in the legend, or measured values.
        weights: (n,) how many labelled pixels each stands for.
        groups: (n,) what is held out together; `group_noun` says what they are.
        legend: None for measured values.
    """

    features: Array
    targets: Array
    weights: Array
    groups: Array
    group_noun: str
    legend: Legend | None

    @property
    def classes(self) -> Legend:
        """The legend, for callers that asked for classes."""
        return cast(Legend, self.legend)


def read_labelled(
    scene: Scene,
    labels: Labels,
    scalings: Sequence[Scaling],
    most: int,
    seed: int,
    progress: Progress,
) -> Labelled:
    """At most `most` pixels, with large classes thinned."""
    samples, counts, used = _gather(scene, labels, scalings, most, seed, progress)
    left_out = list(labels.left_out(used))
    if left_out:
        progress.warn(f"Left out of “{labels.name}”: {'; '.join(left_out)}.")
    require(
        counts,
        f"“{labels.name}” labels no valid pixel of “{scene.sources[0].name}”. "
        "Check that it covers the same place, and that its CRS is right.",
    )
    labels.require_unambiguous(counts)
    codes = sorted(counts)
    sizes = np.array([counts[code] for code in codes])
    spread = [samples[code].contents()["serials"] for code in codes]
    is_map = sizes.sum() > _WALL_TO_WALL * hull_area(spread, scene.bounds.width)
    # On a map a class's size says how likely it is. Of training areas it says what was drawn.
    shares = (proportional_shares if is_map else fair_shares)(sizes, max(most, len(codes)))
    kept = joined([samples[code].contents(share) for code, share in zip(codes, shares)])
    kept |= {
        "classes": np.repeat(np.arange(len(codes)), shares),
        "weights": np.repeat(sizes / shares, shares),
    }
    order = np.argsort(kept["serials"])
    kept = {name: values[..., order] for name, values in kept.items()}
    targets, weights = kept["values" if labels.continuous else "classes"], kept["weights"]
    legend = None if labels.continuous else _legend(codes, labels)
    _report(labels, legend, sizes.tolist(), len(targets), progress)
    down, across = np.divmod(kept["serials"], scene.bounds.width)
    groups, noun = kept["owners"], "features"
    if isinstance(labels, RasterLabels) and (is_map or labels.continuous):
        groups, noun = blocks(down, across), "blocks"
    elif isinstance(labels, RasterLabels):
        groups, noun = fields(down, across, targets, weights), "fields"
    if legend and (cut := in_dominant_groups(groups, targets, weights, is_map)).any():
        groups = np.where(cut, groups.max() + 1 + blocks(down, across), groups)
        if noun != "blocks":
            noun += " (the largest in blocks)"
    return Labelled(np.ascontiguousarray(kept["features"]), targets, weights, groups, noun, legend)


def _gather(
    scene: Scene,
    labels: Labels,
    scalings: Sequence[Scaling],
    most: int,
    seed: int,
    progress: Progress,
) -> tuple[dict[int, Reservoir], Counter[int], set[int]]:
    """For each class a sample and a count; and the numbers of the shapes that were used."""
    samples: dict[int, Reservoir] = {}
    counts: Counter[int] = Counter()
    used: set[int] = set()
    windows = scene.windows()
    for done, window in enumerate(windows):
        progress.advance(done / len(windows))
        values, owners = labels.read(window)
        if np.isnan(values).all():
            continue
        block = scene.read(window)
        known = np.isfinite(values[block.valid])
        values, owners = values[block.valid][known], owners[block.valid][known]
        serials = block.serials(scene.bounds.width)[known]
        features = transform(scalings, block.values[:, known])
        codes = np.zeros(len(values), int) if labels.continuous else values.astype(np.int64)
        used.update(np.unique(owners).tolist())
        for code in np.unique(codes).tolist():
            if code not in samples:
                samples[code] = Reservoir(most, seed)
            require(
                len(samples) <= MOST_CATEGORIES,
                f"“{labels.subject}” has more than {MOST_CATEGORIES} classes. Choose a field of "
                "classes or, to predict a quantity, use Regress.",
            )
            own = codes == code
            samples[code].offer(
                serials[own], values=values[own], owners=owners[own], features=features[:, own]
            )
            counts[code] += int(np.count_nonzero(own))
    return samples, counts, used


def _legend(codes: list[int], labels: Labels) -> Legend:
    names = tuple(labels.names.get(code, f"Class {code}") for code in codes)
    names = (
        names
        if len(set(names)) == len(names)
        else tuple(f"{n} ({c})" for n, c in zip(names, codes))
    )
    own = tuple(labels.colours.get(code, "") for code in codes)
    colours = own if len(set(own) - {""}) == len(own) else palette(len(codes))
    return Legend(tuple(codes), names, colours, named=True)


def _report(
    labels: Labels, legend: Legend | None, counts: list[int], used: int, progress: Progress
) -> None:
    text = f"Labelled pixels: {sum(counts):,}"
    if legend:
        text += f" ({', '.join(f'{name}: {count:,}' for name, count in zip(legend.names, counts))})"
    progress.info(text + (f"; a sample of {used:,} is used." if used < sum(counts) else "."))
    numbered = [name for name in labels.names.values() if name.isdecimal()]
    if isinstance(labels, FeatureLabels) and len(numbered) > len(labels.names) / 2:
        progress.warn(
            f"Not all of “{labels.subject}” is plain numbers, so its values serve as names and the "
            "classes are numbered afresh. Check it for a typing error."
        )
    lost = [name for name in labels.names.values() if legend and name not in legend.names]
    if lost and not isinstance(labels, RasterLabels):
        progress.warn(f"Classes left out, with no usable pixel: {', '.join(lost[:20])}.")
