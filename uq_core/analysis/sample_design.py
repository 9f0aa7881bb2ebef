"""A labelled sample's strata, and the area that each of its points stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels import sample_fields as fields
from ..labels.attributes import as_numbers, tidy
from ..raster.vector.spec import Shapes
from ..stats.assessment.estimates import Design

_FEWEST_LABELS = 2
# Strata with too few labels may pass if together they are less than this share of the map.
_NEGLIGIBLE_SHARE = 0.001
_MOST_LISTED = 5
_SMALL_SHARE, _IMPLAUSIBLE = 0.05, 0.001


class Strata(NamedTuple):
    """Attributes:
    of_points: (n,) each point's stratum from 0, or -1 if it is in none.
    sizes: (H,) their areas, in any one unit.
    names: (H,) what to call them.
    source: where they come from, in words.
    hectares: the area of them all, where the points tell it.
    """

    of_points: Array
    sizes: Array
    names: Sequence[str]
    source: str
    hectares: float | None = None


def own_strata(sample: Shapes, map_pixels: int) -> Strata | None:
    """Those that review points carry. The first release's have only weights, which add up to it."""
    labels = [tidy(one) for one in sample.column(fields.STRATUM) or ()]
    wanted = (
        fields.STRATUM_HECTARES,
        fields.STRATUM_PIXELS,
        fields.WEIGHT_HECTARES,
        fields.WEIGHT_PIXELS,
    )
    field = next((name for name in wanted if sample.column(name)), None)
    if not any(labels) or field is None:
        return None
    amounts = as_numbers(sample.column(field) or (), field)
    # A point that was added by hand has no stratum.
    drawn = np.array([bool(one) for one in labels]) & (amounts > 0)
    if field == fields.WEIGHT_PIXELS and amounts[drawn].sum() < map_pixels / 2:
        return None  # Another tool's weight, which counts no pixels.
    require(drawn.any(), f"“{field}” of “{sample.label}” holds no size of a stratum.")
    # Padded, so that stratum 10 comes after stratum 9.
    padded = np.char.rjust(labels, max(map(len, labels)))
    numbers, inverse = np.unique(padded[drawn], return_inverse=True)
    sizes: Array = np.bincount(inverse, amounts[drawn])
    if field in (fields.STRATUM_HECTARES, fields.STRATUM_PIXELS):
        sizes = sizes / np.bincount(inverse)
        require(
            np.allclose(amounts[drawn], sizes[inverse], 1e-3),
            f"Points of one stratum of “{sample.label}” give it different sizes, so they come from "
            "samples of different designs. Assess each alone, or draw one larger sample.",
        )
    of_points = np.full(len(labels), -1)
    of_points[drawn] = inverse
    in_hectares = field in (fields.STRATUM_HECTARES, fields.WEIGHT_HECTARES)
    return Strata(
        of_points,
        sizes,
        [f"stratum {number.strip()}" for number in numbers],
        "the strata in which they were drawn",
        float(sizes.sum()) if in_hectares else None,
    )


def require_same_strata(sample: Shapes, strata: Strata) -> None:
    """A sample may name its strata without their sizes. They must then be those at hand."""
    labels = map(tidy, sample.column(fields.STRATUM) or ())
    pairs = {(label, one) for label, one in zip(labels, strata.of_points) if label and one >= 0}
    require(
        len(pairs) == len({one for _, one in pairs}),
        f"The field “{fields.STRATUM}” of “{sample.label}” shows that its strata are not the map's "
        "classes. Give the raster that it was drawn from as STRATA.",
    )


def pooled_if_simple(strata: Strata) -> Strata:
    """A simple random sample may miss a small class, which then joins the next smallest."""
    from scipy.special import chdtrc

    points = np.bincount(strata.of_points[strata.of_points >= 0], None, len(strata.sizes))
    shares = strata.sizes / strata.sizes.sum()
    thin = (points < _FEWEST_LABELS) & (shares > 0) & (shares < _SMALL_SHARE)
    expected = points.sum() * shares
    misfit = (np.square(points - expected) / np.maximum(expected, 1)).sum()
    others = np.flatnonzero(points >= _FEWEST_LABELS)
    if not (thin.any() and len(others)) or chdtrc(len(points) - 1, misfit) < _IMPLAUSIBLE:
        return strata
    joined = np.where(thin, others[strata.sizes[others].argmin()], np.arange(len(thin)))
    return strata._replace(
        of_points=np.where(strata.of_points < 0, -1, joined[strata.of_points]),
        sizes=np.bincount(joined, strata.sizes, len(thin)),
        source=f"{strata.source}, with the smallest taken together",
    )


def design_of(
    sample: Shapes, strata: Strata, sizes: Array, on_map: Array, labelled: Array
) -> tuple[Array, Design, list[str]]:
    """The points that count, their design, and the strata that are too small to matter.

    A point off the map counts without a label, as it tells how much of its stratum is mapped.
    `sizes` are the areas of the points' pixels, since pixels were drawn, and not hectares.
    """
    drawn, count = (strata.of_points >= 0) & (sizes > 0), len(strata.sizes)

    def total(chosen: Array, amounts: Array | None = None) -> Array:
        chosen = chosen & drawn
        return np.bincount(
            strata.of_points[chosen], None if amounts is None else amounts[chosen], count
        )

    useful, whole = on_map & labelled, total(drawn, sizes)
    mapped_share = np.divide(total(on_map, sizes), whole, np.ones(count), where=whole > 0)
    mapped = strata.sizes * mapped_share
    # Where the map's edge leaves a stratum one point, those beyond still tell its variance.
    is_complete = (total(useful) == total(on_map)) & (total(drawn) >= _FEWEST_LABELS)
    thin = (total(useful) < _FEWEST_LABELS) & (mapped > 0) & ~is_complete
    require(
        mapped[thin].sum() < _NEGLIGIBLE_SHARE * mapped.sum(),
        _too_thin(sample, strata, thin, total(useful), on_map & ~labelled),
    )
    counted = drawn & (useful | ~on_map)
    own = strata.of_points[counted]
    scale = np.divide(mapped, total(useful, sizes), np.zeros(count), where=total(useful, sizes) > 0)
    weights = sizes[counted] * np.where(on_map[counted], scale[own], strata.sizes[own] / whole[own])
    return counted, Design(own, weights), [strata.names[one] for one in np.flatnonzero(thin)]


def _too_thin(sample: Shapes, strata: Strata, thin: Array, labels: Array, waiting: Array) -> str:
    numbers = sample.column(fields.POINT) or range(1, len(waiting) + 1)
    listed, to_label, is_enough = [], [], True
    for stratum in np.flatnonzero(thin):
        lacking = _FEWEST_LABELS - labels[stratum]
        own = np.flatnonzero(waiting & (strata.of_points == stratum))[:lacking]
        listed.append(f"{strata.names[stratum]} has {labels[stratum]}")
        to_label += own.tolist()
        is_enough &= len(own) == lacking
    way_out = (
        f"Label these points too: {', '.join(tidy(numbers[one]) for one in sorted(to_label))}."
        if is_enough
        else "Add random points there, or draw a larger sample with Pick points to review. If the "
        "sample was stratified by another raster, assess it with that as STRATA."
    )
    more = ", and so on" if len(listed) > _MOST_LISTED else ""
    return (
        f"“{sample.label}” has too few labelled points: each stratum needs at least "
        f"{_FEWEST_LABELS}, and {', '.join(listed[:_MOST_LISTED])}{more}. {way_out}"
    )
