"""What a table of points records of how they were drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.spec import Shapes
from . import sample_fields as fields
from .attributes import as_numbers, tidy

_STRATUM_SIZES = fields.STRATUM_HECTARES, fields.STRATUM_PIXELS
_SIZES = *_STRATUM_SIZES, fields.WEIGHT_HECTARES, fields.WEIGHT_PIXELS
_PLOT_FIELDS = "plotid", "plot_id", "plot"


class Strata(NamedTuple):
    """The H strata of n points.

    Attributes:
        of_points: (n,) each point's stratum from 0, or -1 if it is in none.
        sizes: (H,) their areas, in `unit`: "ha", "px", or empty if only their ratios are known.
        names: (H,) what to call them.
        source: where they come from, in words.
        is_merged: whether they are those of several samples, which may overlap.
    """

    of_points: Array
    sizes: Array
    unit: str
    names: Sequence[str]
    source: str
    is_merged: bool = False


@dataclass(frozen=True, eq=False)
class RecordedDesign:
    table: Shapes  # the points, with review points' fields under their own names again
    is_uncertain: bool  # whether they were picked for the map's doubt
    strata: Strata | None  # None unless the table has them with their sizes
    plots: Array  # (n,) the number of each point's plot; -1 where the table gives none

    def weights(self, labelled: Array) -> Array | None:
        """(n,) what each point stands for, with a mean of 1; None if they are no random sample."""
        if self.strata is None:
            has_design = self.is_uncertain or self.table.column(fields.STRATUM)
            return None if has_design else np.ones(len(labelled))
        own = self.strata.of_points
        drawn = labelled & (own >= 0)
        if self.is_uncertain or 2 * drawn.sum() <= labelled.sum():
            return None
        points = np.bincount(own[drawn], None, len(self.strata.sizes))
        weights = (self.strata.sizes / np.maximum(points, 1))[own]
        # A point that was added by hand stands for no more than any that was drawn.
        weights = np.where(drawn, weights, weights[drawn].min())
        return weights / weights[labelled].mean()


def read_design(points: Shapes) -> RecordedDesign:
    table = _without_prefix(points)
    designs = {tidy(one) for one in table.column(fields.DESIGN) or ()}
    codes, texts = (table.column(one) or () for one in (fields.CATEGORY, fields.NAME))
    # If one of the two was corrected by hand, some code has several names.
    is_as_drawn = designs and codes and len(set(zip(codes, texts))) == len(set(codes))
    require(
        not (is_as_drawn and any(points.column(points.field) is one for one in (codes, texts))),
        f"“{points.field}” of “{points.label}” holds the map's own answers, which are no labels. "
        f"Write the true classes in “{fields.REFERENCE}”, and choose that as FIELD.",
    )
    # The first release wrote no design, and gave a stratum to random points alone.
    is_early = table.column("entropy") and table.column("band_1") and not designs
    is_uncertain = fields.UNCERTAIN in designs or (is_early and not table.column(fields.STRATUM))
    ids = next(filter(None, map(points.column, _PLOT_FIELDS)), [None] * len(points.geometries))
    names = np.array([tidy(one) for one in ids])
    plots = np.where(names == "", -1, np.unique(names, return_inverse=True)[1])
    return RecordedDesign(table, bool(is_uncertain), _strata(table), plots)


def _without_prefix(points: Shapes) -> Shapes:
    """Collect Earth Online returns `stratum` as `pl_stratum`, and a join does the like."""
    for name, _ in points.columns:
        for field in (fields.STRATUM, fields.DESIGN):
            prefix = name[: -len(field)]
            others = (prefix + one for one in (*_SIZES, fields.POINT))
            if name.casefold().endswith(field) and any(map(points.column, others)):
                own = [(key[len(prefix) :], cells) for key, cells in points.columns]
                kept = (one for one, (key, _) in zip(own, points.columns) if key.startswith(prefix))
                return replace(points, columns=(*kept, *points.columns)) if prefix else points
    return points


def _strata(table: Shapes) -> Strata | None:
    """The strata that a table records: by their sizes or, as 0.1.0 wrote them, by weights."""
    labels = [tidy(one).removesuffix(".0") for one in table.column(fields.STRATUM) or ()]
    field = next((name for name in _SIZES if any(table.column(name) or ())), None)
    if not any(labels) or field is None:
        return None
    amounts = as_numbers(table.column(field) or (), field)
    # A point that was added by hand has no stratum.
    drawn = np.array([bool(one) for one in labels]) & (amounts > 0)
    require(drawn.any(), f"“{field}” of “{table.label}” holds no size of a stratum.")
    # Padded, so that stratum 10 comes after stratum 9.
    padded = np.char.rjust(labels, max(map(len, labels)))
    numbers, inverse = np.unique(padded[drawn], return_inverse=True)
    sizes: Array = np.bincount(inverse, amounts[drawn])
    is_merged = False
    if field in _STRATUM_SIZES:
        sizes = sizes / np.bincount(inverse)
        points = [one for one in table.column(fields.POINT) or () if one]
        is_merged = len(set(points)) < len(points)
        is_merged |= not np.allclose(amounts[drawn], sizes[inverse], 1e-3)
    if is_merged:
        # Each tile's sample numbers its strata from 1, and only their sizes tell them apart.
        keys, inverse = np.unique(inverse + 1j * amounts[drawn], return_inverse=True)
        numbers, sizes = numbers[keys.real.astype(int)], keys.imag
    of_points = np.full(len(labels), -1)
    of_points[drawn] = inverse
    return Strata(
        of_points,
        sizes,
        {fields.STRATUM_PIXELS: "px", fields.WEIGHT_PIXELS: ""}.get(field, "ha"),
        [f"stratum {number.strip()}" for number in numbers],
        "the strata in which they were drawn",
        is_merged,
    )
