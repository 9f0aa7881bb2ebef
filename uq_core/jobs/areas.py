"""The area of each category, with its spread over the ensemble's own maps."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.geodesy import PixelAreas
from ..raster.inputs import RasterLike, Shapes
from ..raster.shapes import PlacedShapes
from ..raster.windows import Block
from ..stats.draws import Voters
from ..stats.summary import CONFIDENT
from ..styles import Legend
from ..tables import Table
from ..workers import Runtime
from .job import running
from .outputs import TRUSTED, Outcome
from .result import ResultScene, Whereabouts
from .runner import task_spans

_MOST_TOTALS = 100_000_000
# The rows of a zone's totals; each member's area follows.
_PIXELS, _AREA, _CONFIDENT, _EDITED, _MEMBERS = range(5)
# Another machine may round probabilities this close the other way.
_TIE = 0.02


class _Piece(NamedTuple):
    zone: int
    features: Array
    areas: Array
    stored: Array  # the categories on the result, if it is a category map; else -1
    share: float  # of the progress bar, in pixels


def areas(
    result: RasterLike,
    zones: Shapes | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
) -> Outcome:
    """TABLE: a row for each category, in each zone. A zone is named by its value, or its number."""
    require(zones is None or isinstance(zones, Shapes), "Give the zones as read_shapes(path).")
    with running(runtime, {}) as job:
        scene = job.open_result(result, whereabouts)
        legend, predictor = scene.model.legend, scene.model.predictor
        shape = _MEMBERS + predictor.ensemble.size, predictor.categories
        count = len(zones.geometries) if zones else 1
        most = _MOST_TOTALS // (shape[0] * shape[1])
        require(
            0 < count <= most, f"ZONES has {count:,} features; this result takes 1 to {most:,}."
        )
        pixel_areas = PixelAreas(scene.grid)
        if pixel_areas.unit == "px":
            job.progress.warn(f"“{scene.result.label}” has no CRS, so areas are in pixels.")
        totals = np.zeros((count, *shape))
        pieces = _pieces(scene, PlacedShapes(zones, scene.grid) if zones else None, pixel_areas)
        task, progress = partial(_total, predictor.voters), job.progress.begin("Measuring")
        for zone, part in job.workers.for_large_products().map(
            task, pieces, progress, scene.bounds.area, lambda piece: piece.share
        ):
            totals[zone] += part
        require(totals.any(), f"No valid pixel of “{scene.result.label}” lies in the zones.")
        require(
            not totals[:, _EDITED].any(),
            f"“{scene.result.label}” has been edited in {totals[:, _EDITED].sum():,.0f} pixels, so "
            "its model's areas are not its own. Measure it with QGIS's Raster layer unique "
            "values report.",
        )
        job.progress.info(
            f"Total: {totals[:, _AREA].sum():,.4f} {pixel_areas.unit}. The interval holds 95% of "
            f"the maps of the {scene.model.members}: it is model spread, not map accuracy."
        )
        return Outcome({"TABLE": _table(totals, legend, zones, pixel_areas.unit)}, scene.model)


def _pieces(scene: ResultScene, zones: PlacedShapes | None, areas: PixelAreas) -> Iterator[_Piece]:
    predictor = scene.model.predictor
    for window in scene.windows():
        parts: list[tuple[int, Array]] = []
        if zones is None or len(zones.near(window)):
            block = scene.read(window)
            features = predictor.transform(block.values)
            hectares = areas.of_window(window)[block.valid]
            stored = _stored_categories(scene, block)
            parts = [
                (zone, inside[span])
                for zone, inside in _members(block, zones)
                for span in task_spans(len(inside), predictor)
            ]
        for zone, pixels in parts:
            yield _Piece(
                zone,
                features[:, pixels],
                hectares[pixels],
                stored[pixels],
                window.area / len(parts),
            )
        if not parts:
            yield _Piece(
                0, np.empty((predictor.ensemble.features, 0)), np.empty(0), np.empty(0), window.area
            )


def _stored_categories(scene: ResultScene, block: Block) -> Array:
    if scene.result.locator.output not in ("CATEGORY", TRUSTED.name):
        return np.full(block.values.shape[1], -1)
    values = scene.file.read([1], block.window)[0][block.valid]
    codes = np.array(scene.model.legend.codes)
    return np.where(np.isin(values, codes), (values == codes[:, None]).argmax(axis=0), len(codes))


def _members(block: Block, zones: PlacedShapes | None) -> Iterator[tuple[int, Array]]:
    """Each zone's pixels among the block's. Zones may overlap."""
    numbers = np.arange(block.values.shape[1])
    if zones is None:
        yield 0, numbers
        return
    image = block.image(numbers, -1)
    for zone in zones.near(block.window).tolist():
        box = zones.box(zone).within(block.window)
        if box.area:
            inside = image[box.slices_in(block.window)][zones.covered(box, [zone])]
            yield zone, inside[inside >= 0]


def _total(voters: Voters, piece: _Piece) -> tuple[int, Array]:
    count, totals = len(piece.areas), []
    weights = voters.ensemble.chunking(count).split(
        np.stack([np.ones(count), piece.areas, piece.stored])
    )
    for draws, (real, area, stored) in zip(voters.chunks(piece.features), weights):
        mean = np.einsum("ksn->kn", draws) / draws.shape[1]
        category, confident = mean.argmax(axis=0), mean.max(axis=0) >= CONFIDENT
        of_stored = (mean * (np.arange(len(mean))[:, None] == stored)).sum(axis=0)
        edited = (stored >= 0) & (of_stored < mean.max(axis=0) - _TIE)
        amounts = real, area, area * confident, real * edited
        mapped = [np.bincount(category, amount, len(mean)) for amount in amounts]
        totals.append(np.vstack([mapped, ((draws == draws.max(axis=0)) @ area).T]))
    return piece.zone, np.sum(totals, axis=0)


def _table(totals: Array, legend: Legend, zones: Shapes | None, unit: str) -> Table:
    columns: dict[str, type] = {"zone": str} if zones else {}
    columns |= {"category": int, "name": str, "pixels": int, "share": float}
    columns |= {
        f"{name}_{unit}": float for name in ("area", "model_low", "model_high", "confident")
    }
    rows = []
    for index, total in enumerate(totals):
        value = zones.values[index] if zones and zones.values else None
        zone = [str(index + 1 if value is None else value)] if zones else []
        low, high = np.quantile(total[_MEMBERS:], [0.025, 0.975], axis=0)
        shares = total[_AREA] / (total[_AREA].sum() or 1)
        amounts = np.stack([shares, total[_AREA], low, high, total[_CONFIDENT]], axis=1).tolist()
        for code, name, pixels, amount in zip(legend.codes, legend.names, total[_PIXELS], amounts):
            rows.append((*zone, code, name, int(pixels), *(float(f"{one:.9g}") for one in amount)))
    return Table(columns, rows)
