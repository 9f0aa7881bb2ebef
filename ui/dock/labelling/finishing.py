"""What the labels are for: to assess the map, or to make a better one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....uq_core.raster.reference.sample_fields import REFERENCE
from ..runs import Run
from ..tasks import TEMPORARY, like_run, new_layer
from .points import Points


@dataclass(frozen=True)
class Finish:
    """Attributes:
    title: of the button.
    doing: of the task.
    parameters: from the run and the id of the points' layer.
    """

    title: str
    doing: str
    algorithm: str
    parameters: Callable[[Run, str], dict[str, Any]]


def _assessing(run: Run, points: str) -> dict[str, Any]:
    outputs = {"TABLE": new_layer(), "MATRIX": new_layer(), "REPORT": TEMPORARY}
    return {"MAP": run.layer.id(), "SAMPLE": points, "FIELD": REFERENCE, **outputs}


def _training(run: Run, points: str) -> dict[str, Any]:
    inputs = run.recipe.inputs if run.recipe.algorithm == TRAIN.algorithm else {}
    more = inputs.get("MORE_TRAINING", [])
    more = more if isinstance(more, list) else [more]
    return {**inputs, "MORE_TRAINING": list(dict.fromkeys([*more, points])), **like_run(run)}


def _naming(run: Run, points: str) -> dict[str, Any]:
    return {"RESULT": run.layer.id(), "REFERENCE": points, "FIELD": REFERENCE, **like_run(run)}


ASSESS = Finish("Assess the Map", "Assessing", "assess", _assessing)
TRAIN = Finish("Train Again with These", "Training", "supervisedclassify", _training)
NAME = Finish("Name the Categories from These", "Naming", "nameclasses", _naming)


def finish_for(points: Points, run: Run | None) -> Finish:
    if points.is_random:
        return ASSESS
    return TRAIN if run is not None and run.result.model.is_supervised else NAME
