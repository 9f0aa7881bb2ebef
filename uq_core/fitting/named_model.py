"""A model whose categories are shared among the classes of a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..errors import require
from ..labels.base import Labels
from ..labels.pixels import LabelDesign, LabelledPixels, read_labelled
from ..mapping.source import FeatureReader
from ..model.model import Model
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.ensemble import Ensemble
from ..stats.predictor import Predictor, Sensor, floor_of
from ..stats.smoothing import REACH
from ..wording import percent
from .naming import MOST_LABELLED, Naming, Tuning, fit_naming, shared, unnamed
from .surroundings import describe_smoothing, read_squares

# A class has a category to itself, or nearly, from this share of one up.
_MAINLY = 0.5
_LISTED_SHARE = 0.1
_FEWEST_POINTS, _FEWEST_AREAS = 100, 3


class NamedModel(NamedTuple):
    model: Model
    agreement: float
    scores: Scores
    notes: tuple[str, ...]


def read_reference(
    models: Sequence[Model], scene: Scene, labels: Labels, progress: Progress
) -> LabelledPixels:
    """The scene holds the sources of all the models, which are fused if there are several."""
    require(
        len(models) == 1 or not any(model.predictor.steps for model in models),
        "A map of change cannot be fused with MORE_RESULTS. Name it by itself.",
    )
    scalings = [scaling for model in models for scaling in model.predictor.scalings]
    return read_labelled(
        scene, labels, scalings, MOST_LABELLED, 0, progress.begin("Reading the labels")
    )


def name_from_reference(
    models: Sequence[Model],
    scene: Scene,
    labels: Labels,
    known: LabelledPixels,
    neighbours: int,
    workers: Workers,
    progress: Progress,
) -> NamedModel:
    """`known` are the pixels that `read_reference` gave."""
    first, (surrounding, fitting) = models[0], progress.split(1, 2)
    scalings = tuple(scaling for model in models for scaling in model.predictor.scalings)
    steps = first.predictor.steps
    require(
        len(known.classes.codes) > 1,
        f"“{labels.name}” has only one class on the map, “{known.classes.names[0]}”. Label at "
        "least two, or type NAMES.",
    )
    size = first.predictor.ensemble.size
    ensembles = [
        one.members(np.arange(size) % one.size)
        for model in models
        for one in unnamed(model.predictor.ensemble)
    ]
    sensors = [
        sensor
        for predictor in (model.predictor for model in models)
        for sensor in predictor.sensors or [Sensor(len(predictor.scalings), predictor.novelty)]
    ]
    squares = read_squares(
        FeatureReader(scene, scalings, steps), known.rows, known.columns, surrounding
    )
    known = replace(known, features=squares["features"][:, REACH, REACH])
    floor = floor_of(scalings, steps)
    naming = workers.call(
        partial(fit_naming, ensembles, known, floor, squares, neighbours), fitting.begin("Naming")
    )
    if len(sensors) > 1:
        predictor = Predictor(scalings, naming.ensemble, None, sensors=tuple(sensors))
        without: Ensemble | None = ensembles[0]
    else:
        predictor = Predictor(scalings, naming.ensemble, first.predictor.novelty, steps=steps)
        without = first.predictor.base and unnamed(first.predictor.base)[0]
    if without:
        task = partial(shared, [without], known, floor, np.ones(len(known.targets), bool))
        tuning = Tuning([1.0], naming.ensemble.sharpness, naming.ensemble.likeness)
        predictor = replace(predictor, base=tuning.of(workers.call(task, fitting)))
    described = [
        *labels.described("REFERENCE", "REFERENCE_RASTER"),
        *(
            [("MORE_RESULTS", ", ".join(one.sources[0].name for one in models[1:]))]
            if models[1:]
            else []
        ),
    ]
    now = set(zip(known.classes.codes, known.classes.names))
    model = replace(
        first,
        sources=scene.sources,
        predictor=replace(predictor, smoothing=naming.smoothing),
        subject=known.classes,
        settings=(*first.settings, *described),
        coverage=(),
        former_names=tuple(
            (name, code)
            for name, code in first.former_names
            if (code, dict(zip(first.legend.codes, first.legend.names)).get(code)) in now
        ),
        label_sets=tuple(one for model in models for one in model.label_sets),
    )
    _tell(model, naming, known, progress)
    return NamedModel(model, naming.agreement, naming.scores, known.left_out)


def _tell(model: Model, naming: Naming, known: LabelledPixels, progress: Progress) -> None:
    classes, witnesses = np.array(known.classes.names), naming.ensemble.witnesses
    starts = np.cumsum([0, *(sensor.sources for sensor in model.predictor.sensors[:-1])])
    tables = [one.tables.mean(axis=0) for one in witnesses]
    for witness, start, table in zip(witnesses, starts, tables):
        shares = (
            f"{number}: "
            + ", ".join(
                f"{percent(column[one])} {classes[one]}"
                for one in np.argsort(-column)
                if column[one] >= min(_LISTED_SHARE, column.max())
            )
            for number, column in enumerate(table.T, 1)
        )
        weight = f", which counts for {witness.power:.2f}" if len(witnesses) > 1 else ""
        progress.info(
            f"The categories of “{model.sources[start].name}”{weight}. {'; '.join(shares)}."
        )
    if likeness := naming.ensemble.likeness:
        progress.info(
            "Within a category, a pixel leans to the class whose labels it resembles. That counts "
            f"for {likeness:.0%} of the evidence."
        )
    progress.info(describe_smoothing(naming.smoothing))
    text = f"The named map agrees with {naming.agreement:.1%} of the labelled pixels"
    if isinstance(naming.scores, ClassScores) and not model.is_supervised:
        text += f"; with whole {known.group_noun} held out, {naming.scores.accuracy:.1%}"
    progress.info(f"{text}.")
    groups = len(np.unique(known.groups))
    if groups < (
        _FEWEST_AREAS * len(classes) if known.design is LabelDesign.CHOSEN else _FEWEST_POINTS
    ):
        progress.warn(
            f"{groups} {known.group_noun} are too few to calibrate by, so the map may be too sure. "
            f"Label {_FEWEST_POINTS} random points or more, or several areas of each class."
        )
    if not likeness and len(lost := classes[np.hstack(tables).max(axis=1) < _MAINLY]):
        progress.warn(
            f"No category is mainly {', '.join(lost)}. More CATEGORIES or labels may find one."
        )
