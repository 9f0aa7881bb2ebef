"""Points at which to check a map: the most uncertain places, or a stratified random sample."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..errors import require, require_between
from ..model import Model
from ..progress import Progress
from ..raster.geodesy import PixelAreas
from ..raster.inputs import RasterLike
from ..raster.pool import Reservoir, lottery
from ..raster.windows import Window
from ..stats.settings import MOST_POINTS, MOST_UNCERTAIN, STRATEGIES, STRATIFIED
from ..stats.summary import CONFIDENT
from ..stats.validation import fair_shares
from ..tables import Table
from ..workers import Runtime, Workers
from .job import running
from .outputs import Outcome
from .pixel import pixel_measures
from .result import ResultScene, Whereabouts
from .runner import Mapped, measuring, run_pixels, run_windows

_MARGIN = 2
_CELLS_PER_POINT = 50
_FEWEST_CELLS = 10_000
_VALUE_STRATA = 5
_MOST_LISTED_BANDS = 32


def review_points(
    result: RasterLike,
    count: int = 50,
    strategy: int = MOST_UNCERTAIN,
    spacing: float = 0,
    seed: int = 0,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """OUTPUT: a table of points, each with its measures and band values.

    Args:
        spacing: the least distance between uncertain places, in pixels; 0 suits it to the scene.
    """
    require_between("COUNT", count, 1, MOST_POINTS)
    require_between("STRATEGY", strategy, 0, len(STRATEGIES) - 1)
    require_between("SPACING", spacing, 0, 10**6)
    with running(runtime, {}) as job:
        scene = job.open_result(result, whereabouts)
        model = scene.model
        searching, describing = job.progress.split(9, 1)
        task = measuring(
            model.predictor, ("mean", "std") if model.quantity else ("category", "entropy")
        )
        windows = run_windows(
            scene, model.predictor, task, job.workers, searching.begin("Searching")
        )
        extra: dict[str, Array] = {}
        if strategy == STRATIFIED:
            pixels, strata, weights = _stratified(model, windows, scene.bounds, count, seed)
            extra = {"stratum": strata + 1, "weight": weights}
            if (areas := PixelAreas(scene.grid)).unit == "ha":
                extra["weight_ha"] = weights * areas.at(pixels)
        else:
            pixels = _most_uncertain(model, windows, scene.bounds, count, spacing)
        require(
            len(pixels), f"“{scene.result.label}” has no valid pixel that is away from its edges."
        )
        if len(pixels) < count:
            job.progress.warn(f"There is room for only {len(pixels):,} of the {count:,} points.")
        table = _table(scene, pixels, extra, job.workers, describing)
        confident = sum(row.get("confidence", 0) >= CONFIDENT for row in table.records())
        if confident and strategy == MOST_UNCERTAIN:
            job.progress.info(
                f"{confident:,} of the points are confident: the map has too few doubtful patches "
                "in some category, as edges do not count. The most doubtful come first."
            )
        return Outcome({"OUTPUT": table}, model)


def _strata(model: Model, measures: dict[str, Array]) -> Array:
    """Categories or, in regression, equal steps of the predicted value."""
    if model.quantity:
        steps = np.linspace(model.quantity.low, model.quantity.high, _VALUE_STRATA + 1)
        return np.digitize(measures["mean"], steps[1:-1])
    return measures["category"].astype(int)


def _stratified(
    model: Model, windows: Iterator[Mapped], bounds: Window, count: int, seed: int
) -> tuple[Array, Array, Array]:
    """(n, 2) pixels, as many from each stratum; their strata; the pixels that each stands for."""
    samples: dict[int, Reservoir] = {}
    sizes: Counter[int] = Counter()
    for block, _, measures in windows:
        rows, columns = block.positions()
        strata = _strata(model, measures)
        for stratum in np.unique(strata).tolist():
            places = (rows * bounds.width + columns)[strata == stratum]
            samples.setdefault(stratum, Reservoir(count, 0, seed)).offer(
                places, np.empty((0, len(places)))
            )
            sizes[stratum] += len(places)
    require(
        count >= len(sizes),
        f"A stratified sample needs a point in each of the {len(sizes)} strata. Raise COUNT.",
    )
    found = sorted(sizes)
    chosen = []
    for stratum, share in zip(found, fair_shares(np.array([sizes[one] for one in found]), count)):
        places = samples[stratum].contents()[0]
        taken = places[np.argsort(lottery(places, seed))[:share]]
        chosen += [(place, stratum, sizes[stratum] / share) for place in taken]
    places, strata, weights = np.reshape(chosen, (-1, 3)).T
    rows, columns = np.divmod(places.astype(int), bounds.width)
    return np.stack([columns, rows], axis=1), strata.astype(int), weights


def _most_uncertain(
    model: Model, windows: Iterator[Mapped], bounds: Window, count: int, spacing: float
) -> Array:
    """(n, 2) pixels. A stratum's claim to the next point falls with those it already has."""
    cell = math.ceil(math.sqrt(bounds.area / max(_FEWEST_CELLS, _CELLS_PER_POINT * count)))
    found, valid = [], 0
    for mapped in windows:
        found.append(_candidates(model, mapped, cell))
        valid += mapped.features.shape[1]
    columns, rows, strata, scores = np.hstack(found)
    strata = strata.astype(int)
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


def _candidates(model: Model, mapped: Mapped, cell: int) -> Array:
    """(column, row, stratum, score) of each stratum's best pixel in each cell of a window."""
    from scipy.ndimage import minimum_filter

    block, _, measures = mapped
    doubt = block.image(measures["std" if model.quantity else "entropy"], -1)
    # A line of mixed pixels runs along every boundary, and teaches nothing. A patch does.
    scores = minimum_filter(doubt, 3)[block.valid]
    inland = minimum_filter(block.valid, 2 * _MARGIN + 1, mode="constant")[block.valid]
    rows, columns = block.positions()
    table = np.stack([columns, rows, _strata(model, measures), scores])[:, inland]
    table = table[:, np.argsort(-table[3], kind="stable")]
    keys = (table[2] * 2**20 + table[1] // cell) * 2**20 + table[0] // cell
    return table[:, np.unique(keys, return_index=True)[1]]


def _table(
    scene: ResultScene, pixels: Array, extra: dict[str, Array], workers: Workers, progress: Progress
) -> Table:
    model = scene.model
    bands = [band for source in model.sources for band in source.bands]
    values = np.empty((len(bands), len(pixels)))
    for window in scene.windows():
        progress.advance(0)
        local: Array = pixels - (window.column, window.row)
        here = ((local >= 0) & (local < (window.width, window.height))).all(axis=1)
        if here.any():
            block = scene.read(window)
            numbers = block.image(np.arange(block.values.shape[1]), -1)
            values[:, here] = block.values[:, numbers[local[here, 1], local[here, 0]]]
    task = measuring(model.predictor, pixel_measures(model))
    found = run_pixels(model.predictor.transform(values), model.predictor, task, workers, progress)
    coordinates = scene.grid.to_map(pixels + 0.5)
    columns = {"point": np.arange(1, len(pixels) + 1), **dict(zip("xy", coordinates.T))}
    for name, measured in found.items():
        is_category = name.endswith("category")
        columns[name] = np.array(model.legend.codes)[measured] if is_category else measured
        if is_category:
            columns[name.replace("category", "name")] = np.array(model.legend.names)[measured]
    columns |= extra
    columns |= {f"band_{number}": row for number, row in enumerate(values[:_MOST_LISTED_BANDS], 1)}
    lists = {name: column.tolist() for name, column in columns.items()}
    points = [(x, y) for x, y in coordinates.tolist()]
    kinds = {name: type(column[0]) for name, column in lists.items()}
    return Table(kinds, list(zip(*lists.values())), points, scene.grid.map_crs)
