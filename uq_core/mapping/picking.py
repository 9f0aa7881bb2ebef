"""Picks pixels as the windows pass: the most uncertain places, or a stratified random sample."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..errors import require
from ..model.model import Model
from ..raster.sampling import Reservoir, lottery
from ..raster.windows import Window
from ..stats.assessment.validation import fair_shares
from .runner import Mapped

_MARGIN = 2
_CELLS_PER_POINT = 50
_FEWEST_CELLS = 10_000


def stratified(
    model: Model, windows: Iterator[Mapped], bounds: Window, count: int, seed: int
) -> tuple[Array, Array, Array]:
    """(n, 2) pixels, as many from each stratum; their strata; the pixels that each stands for."""
    samples: dict[int, Reservoir] = {}
    sizes: Counter[int] = Counter()
    for block, _, measures, _ in windows:
        strata = model.subject.strata(measures[model.subject.answer])
        for stratum in np.unique(strata).tolist():
            serials = block.serials(bounds.width)[strata == stratum]
            samples.setdefault(stratum, Reservoir(count, seed)).offer(serials)
            sizes[stratum] += len(serials)
    require(
        count >= len(sizes),
        f"A stratified sample needs a point in each of the {len(sizes)} strata. Raise COUNT.",
    )
    found = sorted(sizes)
    pixels = np.array([sizes[stratum] for stratum in found])
    shares = fair_shares(pixels, count)
    taken = [samples[one].contents(share)["serials"] for one, share in zip(found, shares)]
    shuffled = [one[np.argsort(lottery(one, seed))] for one in taken]
    rows, columns = np.divmod(np.concatenate(shuffled), bounds.width)
    return (
        np.stack([columns, rows], axis=1),
        np.repeat(found, shares),
        np.repeat(pixels / shares, shares),
    )


def most_uncertain(
    model: Model, windows: Iterator[Mapped], bounds: Window, count: int, spacing: float
) -> Array:
    """(n, 2) pixels. A stratum's claim to the next point falls with those it already has."""
    cell = math.ceil(math.sqrt(bounds.area / max(_FEWEST_CELLS, _CELLS_PER_POINT * count)))
    found, valid = [], 0
    for mapped in windows:
        found.append(_candidates(model, mapped, cell))
        valid += mapped.block.count
    columns, rows, strata, scores = map(np.concatenate, zip(*found))
    spacing = spacing or max(1, math.sqrt(valid / count) / 3)
    taken = np.zeros(strata.max(initial=0) + 1)
    chosen: list[tuple[float, float]] = []
    while len(chosen) < count and len(scores):
        best = np.argmax(scores / (1 + taken[strata]))
        chosen.append((columns[best], rows[best]))
        taken[strata[best]] += 1
        far = np.hypot(columns - columns[best], rows - rows[best]) >= spacing
        columns, rows, strata, scores = columns[far], rows[far], strata[far], scores[far]
    return np.array(chosen, int).reshape(-1, 2)


def _candidates(model: Model, mapped: Mapped, cell: int) -> tuple[Array, Array, Array, Array]:
    """The column, row, stratum and score of each stratum's best pixel in each cell of a window."""
    from scipy.ndimage import minimum_filter

    block, _, measures, _ = mapped
    doubt = block.image(measures[model.subject.doubt], -1)
    # A line of mixed pixels runs along every boundary, and teaches nothing. A patch does.
    scores = minimum_filter(doubt, 3)[block.valid]
    inland = minimum_filter(block.valid, 2 * _MARGIN + 1, mode="constant")[block.valid]
    rows, columns = block.positions()
    strata = model.subject.strata(measures[model.subject.answer])
    order = np.flatnonzero(inland)[np.argsort(-scores[inland], kind="stable")]
    keys = (strata * 2**20 + rows // cell) * 2**20 + columns // cell
    best = order[np.unique(keys[order], return_index=True)[1]]
    return columns[best], rows[best], strata[best], scores[best]
