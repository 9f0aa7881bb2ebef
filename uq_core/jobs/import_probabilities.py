"""Another classifier's probabilities become a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..fitting.imported import imported_model
from ..labels.names import merged, split_names
from ..mapping.outputs import CLASSIFICATION
from ..mapping.outputs import names as output_names
from ..parameters.settings import NEIGHBOURS
from ..raster.inputs import Inputs
from ..raster.scene import Scene
from ..raster.spec import RasterLike
from ..report import map_report
from ..results.outcome import Outcome
from ..results.workspace import running
from ..results.writer import FILES, write_maps
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.smoothing import SMOOTHINGS


def import_probabilities(
    probabilities: RasterLike,
    outputs: Destinations,
    more_draws: Sequence[RasterLike] = (),
    names: str | Sequence[str] = (),
    neighbours: int = NEIGHBOURS.default,
    runtime: Runtime = Runtime(),
    *,
    bands: Sequence[int] = (),
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write those outputs of `classify` that apply.

    Args:
        probabilities: a band for each class, or one for a class against the rest, on any scale.
        more_draws: further such rasters, which together are an ensemble.
        names: of the classes; by default, the bands' descriptions. Equal names are merged.
        bands: those that are probabilities; by default, all but one with the winner.
    """
    rasters = Inputs(probabilities, more_draws).rasters
    chosen = Inputs(probabilities, bands=bands).bands
    typed = split_names(names) if isinstance(names, str) else list(names)
    smoothing = SMOOTHINGS[NEIGHBOURS.checked(neighbours)]
    with running(runtime, outputs, output_names(CLASSIFICATION), FILES) as job, Scene() as scene:
        reading, mapping = job.progress.split(1, 10)
        model = imported_model(scene, rasters, chosen, typed, reading)
        job.staging.protect(scene.file_paths)
        given = model.legend.names
        if len(set(given)) < len(given):
            model = merged(model, given, {name: given.index(name) + 1 for name in given})
        first, *more = (raster.label for raster in rasters)
        settings = [
            ("INPUT", first),
            ("MORE_DRAWS", ", ".join(more)),
            ("BANDS", ", ".join(map(str, chosen))),
            ("NEIGHBOURS", f"{neighbours:d}"),
        ]
        model = replace(
            model,
            predictor=replace(model.predictor, smoothing=smoothing),
            settings=(*(pair for pair in settings if pair[1]), *model.settings),
        )
        return write_maps(
            job, model, scene, mapping, partial(map_report, title=title), exact, is_new=True
        )
