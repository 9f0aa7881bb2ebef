"""Points at which to check a map: the most uncertain places, or a stratified random sample."""

from __future__ import annotations

import numpy as np

from ..analysis.assessed_quantity import has_steps
from ..analysis.districts import district_zones
from ..analysis.picking import MARGIN, most_uncertain
from ..analysis.points import AtPoints, described_at, design_columns, measure_columns, point_table
from ..analysis.sample import PlacedPoints, SampleLike, place_points
from ..analysis.stratified_sample import draw_sample
from ..analysis.vector_styles import point_style
from ..analysis.zones import ZonesLike, read_zones
from ..arrays import Array
from ..errors import require
from ..labels import sample_fields as fields
from ..labels.attributes import as_numbers
from ..parameters.settings import SEED
from ..parameters.using import COUNT, SPACING, STRATEGY, Strategy
from ..raster.spec import RasterLike
from ..report.assessment import expected_interval
from ..results.finding import Whereabouts
from ..results.open_map import Map, open_map
from ..results.outcome import Layer, Outcome
from ..results.workspace import running
from ..runtime.progress import Progress
from ..runtime.workers import Runtime

# So many unnamed whole numbers in a row are an amount, such as per cent cover, and no classes.
_STEPS_OF_A_QUANTITY = 50
_TITLES = {fields.RANDOM: "Sample to label", fields.UNCERTAIN: "Uncertain places"}


def review_points(
    result: RasterLike,
    count: int = COUNT.default,
    strategy: int = STRATEGY.default,
    spacing: float = SPACING.default,
    seed: int = SEED.default,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    zones: ZonesLike | None = None,
    zone_field: str = "",
    add_to: SampleLike | None = None,
    exact: bool = False,
) -> Outcome:
    """OUTPUT: a table of points, each with an empty `reference`, its measures and band values.

    Args:
        result: a raster of a run or, for a random sample, any raster of classes or a quantity.
        spacing: the least distance between uncertain places, in pixels; 0 suits it to the scene.
        zones: districts that each get enough of a random sample for estimates of their own.
        add_to: a random sample of this map. The points are then further ones in its strata, where
            each of its own stands for most. Append them to it.
    """
    count, strategy = COUNT.checked(count), STRATEGY.checked(strategy)
    spacing, seed = SPACING.checked(spacing), SEED.checked(seed)
    require(
        zones is None or strategy != Strategy.MOST_UNCERTAIN,
        "ZONES spreads a random sample. Set STRATEGY to the sample for accuracy and areas.",
    )
    require(zones is None or add_to is None, "Give ZONES or ADD_TO, not both.")
    with running(runtime, {}) as job:
        counting, picking = job.progress.split(1, 5)
        used = open_map(job, result, whereabouts, counting, exact=exact, continuous=None)
        if has_steps(used, _STEPS_OF_A_QUANTITY):
            used = open_map(job, result, whereabouts, counting, continuous=True)
        earlier = None if add_to is None else place_points(used, add_to, fields.POINT, counting)
        if strategy == Strategy.MOST_UNCERTAIN and not earlier:
            design, sizes = fields.UNCERTAIN, {}
            pixels, found = _uncertain_places(used, count, spacing, picking)
        else:
            by_doubt = strategy == Strategy.FOR_ASSESSMENT
            districts = (
                None if zones is None else district_zones(read_zones(zones, zone_field), used)
            )
            pixels, strata, found, plan, census = used.with_doubt_if_found(
                lambda one: draw_sample(one, count, by_doubt, seed, picking, districts, earlier)
            )
            design, sizes = fields.RANDOM, design_columns(plan, strata, used.areas, pixels)
            if not used.subject.continuous:
                job.progress.info(expected_interval(plan, census, used.areas.unit))
        if len(pixels) < count:
            job.progress.warn(f"There is room for only {len(pixels):,} of the {count:,} points.")
        model = used.model
        legend = model.legend if model and not model.subject.continuous else None
        told = measure_columns(used.subject, found.measures, legend) | sizes
        table = point_table(used.grid, pixels, design, told, found.values, _next_number(earlier))
        style = point_style(table.columns, told if design == fields.RANDOM else ())
        picking.advance(1)
        layer = Layer(f"{_TITLES[design]} · {used.label}", style)
        return Outcome({"OUTPUT": table}, model, {"OUTPUT": layer})


def _next_number(earlier: PlacedPoints | None) -> int:
    cells = earlier.table.column(fields.POINT) if earlier else None
    return int(np.nanmax([0, *as_numbers(cells or (), fields.POINT)])) + 1


def _uncertain_places(
    used: Map, count: int, spacing: float, progress: Progress
) -> tuple[Array, AtPoints]:
    require(
        used.knows_doubt,
        f"“{used.label}” is a plain class map, which does not say where it is uncertain. Choose a "
        "raster that PixelUQ wrote, or set STRATEGY to a random sample.",
    )
    searching, spreading, describing = progress.split(8, 1, 1)
    subject = used.subject
    windows = used.measured((subject.answer, subject.doubt), searching.begin("Searching"), MARGIN)
    pixels = most_uncertain(subject, windows, used.grid.bounds, count, spacing, spreading)
    require(len(pixels), f"“{used.label}” has no valid pixel that is away from its edges.")
    found = described_at(used, pixels, describing)
    if not subject.continuous and (confident := found.measures["confident"].sum()):
        progress.info(
            f"{confident:,} of the points are confident: the map has too few doubtful patches "
            "in some category, as edges do not count. The most doubtful come first."
        )
    return pixels, found
