"""Turns categories into named classes, by typed names or from a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..analysis.reference import checked_reference
from ..errors import require
from ..fitting.named_model import name_from_reference, read_reference
from ..labels.names import in_legend_order, merged, split_names
from ..mapping.outputs import CLASSIFICATION, Role, names
from ..model.model import Model
from ..model.subject import Legend
from ..parameters.settings import LABELLED_NEIGHBOURS, LabelledNeighbours
from ..raster.inputs import Inputs
from ..raster.scene import Scene
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..report import map_report
from ..results.finding import Whereabouts, fill_with_sensors
from ..results.open_map import open_unedited
from ..results.outcome import Outcome
from ..results.seen_labels import with_label_set
from ..results.workspace import running
from ..results.writer import FILES, write_maps
from ..runtime.progress import Progress
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.assessment.scores import ClassScores
from ..stats.smoothing import SMOOTHINGS


def name_classes(
    result: RasterLike,
    outputs: Destinations,
    class_names: str | Sequence[str] = (),
    reference: Shapes | RasterLike | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    more_results: Sequence[RasterLike] = (),
    neighbours: int = LABELLED_NEIGHBOURS.default,
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write the outputs of `classify` by class. Give either names or a reference.

    Args:
        class_names: one for each category in order, or some as "3=water".
        reference: labelled features or a class raster; gives AGREEMENT and HELD_OUT_AGREEMENT.
        more_results: of other sensors or dates, which the reference fuses with this one.
    """
    typed = split_names(class_names) if isinstance(class_names, str) else list(class_names)
    neighbours = LABELLED_NEIGHBOURS.checked(neighbours)
    rasters = Inputs(result, added=more_results).rasters
    require(
        any(typed) != (reference is not None),
        "Give either NAMES or a reference (REFERENCE with FIELD, or REFERENCE_RASTER).",
    )
    require(
        reference is not None or len(rasters) == 1,
        "MORE_RESULTS needs a reference, which tells how far to believe each result. Give "
        "REFERENCE with FIELD, or REFERENCE_RASTER, in place of NAMES.",
    )
    with running(runtime, outputs, names(CLASSIFICATION), FILES) as job, Scene() as fused:
        unseen, _ = job.progress.split(0, 1)
        maps = [open_unedited(job, one, whereabouts, unseen) for one in rasters]
        results = [one.source.scene for one in maps]
        for one in results:
            require(
                one.result.output.role is not Role.MAP_WITHOUT_ADDED,
                f"“{one.result.label}” is the map without the added source. Give its run's main "
                "map: BASE_CATEGORY is then named with it.",
            )
        # This also refuses a regression.
        legends = [one.result.current_legend(raster) for one, raster in zip(results, rasters)]
        report, scene = partial(map_report, title=title), results[0]
        if reference is None:
            model = _by_names(scene.model, legends[0], typed, neighbours, job.progress)
            return write_maps(job, model, scene, job.progress, report, exact, is_new=True)

        if len(results) > 1:
            fill_with_sensors(fused, results)
        sources: Scene = fused if len(results) > 1 else scene
        reading, checking, naming, mapping = job.progress.split(1, 1, 3, 16)
        models, labels = [one.model for one in results], job.open_labels(reference, sources)
        known = read_reference(models, sources, labels, reading)
        known = checked_reference(known, labels, maps, checking)
        known = known.checked_against_ground(sources, checking)
        model, agreement, scores, notes = name_from_reference(
            models, sources, labels, known, neighbours, job.workers, naming
        )
        model = with_label_set(model, known, sources.grid)
        values = {"AGREEMENT": agreement}
        # A supervised model may have been trained on these very pixels.
        if isinstance(scores, ClassScores) and not any(one.is_supervised for one in models):
            values["HELD_OUT_AGREEMENT"] = scores.accuracy
            report = partial(report, scores=scores, labels="reference")
        return write_maps(
            job, model, sources, mapping, partial(report, notes=notes), exact, is_new=True
        ).including(values)


def _by_names(
    model: Model, legend: Legend, typed: list[str], neighbours: int, progress: Progress
) -> Model:
    given = in_legend_order(typed, legend)
    progress.info("; ".join(f"{old} → {new}" for old, new in zip(legend.names, given)) + ".")
    # Classes' codes mean something to their owner; categories' do not.
    codes = {name: legend.codes[given.index(name)] for name in given if legend.named}
    # A colour that the user has set outlasts the new name.
    colours = {
        name: now
        for name, now, before in reversed(list(zip(given, legend.colours, model.legend.colours)))
        if now != before
    }
    model = merged(model, given, codes, colours)
    if neighbours == LabelledNeighbours.CHOSEN:
        return model
    return replace(
        model, predictor=replace(model.predictor, smoothing=SMOOTHINGS[neighbours], coresets=None)
    )
