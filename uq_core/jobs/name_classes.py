"""Turns categories into named classes. Those of one name are merged within each draw."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..errors import require
from ..fitting.naming import names_from_reference
from ..mapping.outputs import CLASSIFICATION, names
from ..model.names import in_legend_order, merged, split_names
from ..raster.given import RasterLike
from ..raster.reference.given import Shapes
from ..report import map_report
from ..results.finding import Whereabouts
from ..results.maps import FILES, write_maps
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime


def name_classes(
    result: RasterLike,
    outputs: Destinations,
    class_names: str | Sequence[str] = (),
    reference: Shapes | RasterLike | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
    exact: bool = False,
) -> Outcome:
    """Write the outputs of `classify` by class. Give either names or a reference.

    Args:
        class_names: one for each category in order, or some as "3=water".
        reference: labelled features or a class raster; gives AGREEMENT and HELD_OUT_AGREEMENT.
    """
    require(
        not isinstance(class_names, dict), 'Give the names as a list, or as "1=water, 2=forest".'
    )
    typed = split_names(class_names) if isinstance(class_names, str) else list(class_names)
    require(
        any(typed) != (reference is not None),
        "Give either NAMES or a reference (REFERENCE with FIELD, or REFERENCE_RASTER).",
    )
    with running(runtime, outputs, names(CLASSIFICATION), FILES) as job:
        scene = job.open_result(result, whereabouts).scene
        model, legend = scene.model, scene.model.legend
        naming, mapping = job.progress.split(0 if reference is None else 1, 4)
        codes: dict[str, int] = {}
        scores: dict[str, float] = {}
        if reference is None:
            given = in_legend_order(typed, legend)
            # Classes' codes mean something to their owner; categories' do not.
            codes = {name: legend.codes[given.index(name)] for name in given if legend.named}
        else:
            labels = job.open_labels(reference, scene)
            given, codes, scores = names_from_reference(model, scene, labels, job.workers, naming)
        job.progress.info(
            "; ".join(f"{old} → {new}" for old, new in zip(legend.names, given)) + "."
        )
        outcome = write_maps(
            job,
            merged(model, given, codes),
            scene,
            mapping,
            partial(map_report, title=title),
            exact,
        )
        return outcome.including(scores)
