"""A model whose categories are shared among the classes of a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import require
from ..labels.layers import Labels
from ..labels.pixels import LabelDesign, LabelledPixels, read_labelled
from ..mapping.features import FeatureReader
from ..model.model import Model
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.calibration.ensemble import CalibratedEnsemble
from ..stats.calibration.pool_fit import Categories, calibrate_categories, categories_of
from ..stats.ensemble import Ensemble
from ..stats.predictor import Predictor, Sensor, floor_of
from ..wording import percent
from .calibration import LabelSquares, class_labels, describe_smoothing, unchecked_by

#: How many labelled pixels are read.
MOST_LABELLED = 5000

# A class has a category to itself, or nearly, from this share of one up.
_MAINLY = 0.5
_LISTED_SHARE = 0.1
_FEWEST_POINTS, _FEWEST_TO_CORRECT, _FEWEST_AREAS = 100, 40, 3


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
    progress: Progress,
) -> NamedModel:
    """`known` are the pixels that `read_reference` gave."""
    first, (surrounding, stepping, fitting, comparing) = models[0], progress.split(2, 1, 4, 1)
    scalings = tuple(scaling for model in models for scaling in model.predictor.scalings)
    steps = first.predictor.steps
    require(
        len(known.classes.codes) > 1,
        f"“{labels.name}” has only one class on the map, "
        f"“{known.classes.names[0]}”. Label at least two, or type NAMES.",
    )
    categories = [
        one for model in models for one in _categories(model, model.predictor.ensemble, known)
    ]
    sensors = [
        sensor
        for predictor in (model.predictor for model in models)
        for sensor in predictor.sensors or [Sensor(len(predictor.scalings), predictor.novelty)]
    ]
    reader, floor = FeatureReader(scene, scalings, steps), floor_of(scalings, steps)
    if steps:
        known = replace(known, features=reader.features_at(known.rows, known.columns, stepping))
    around = LabelSquares(reader, known, floor, surrounding)
    calibrating, choosing, scoring = fitting.begin("Naming").split(2, 1, 1)
    pools = calibrating.call(calibrate_categories, categories, around.labels)
    smoothing, scores = choosing.call(around.choose_smoothing, pools, neighbours)
    agreement = scoring.call(around.agreement, pools.ensemble, smoothing)
    predictor = Predictor(scalings, pools.ensemble, None, smoothing=smoothing, steps=steps)
    if len(sensors) > 1:
        predictor = replace(predictor, sensors=tuple(sensors))
        without = [categories[0]._replace(ensemble=pools.ensemble.experts[0].ensemble)]
    else:
        predictor = replace(predictor, novelty=first.predictor.novelty)
        without = _categories(first, first.predictor.base, known) if first.predictor.base else []
    if without:
        own = class_labels(known, floor[: without[0].ensemble.features])
        base = comparing.call(calibrate_categories, without, own)
        predictor = replace(predictor, base=base.ensemble)
    described = list(labels.described("REFERENCE", "REFERENCE_RASTER"))
    if models[1:]:
        described.append(("MORE_RESULTS", ", ".join(one.sources[0].name for one in models[1:])))
    unchanged = set(zip(known.classes.codes, known.classes.names))
    unchanged &= set(zip(first.legend.codes, first.legend.names))
    model = replace(
        first,
        sources=scene.sources,
        predictor=predictor,
        subject=known.classes,
        members=max(models, key=lambda one: one.predictor.ensemble.size).members,
        settings=(*first.settings, *described),
        coverage=(),
        unchecked=unchecked_by(known),
        labelled_shares=pools.ensemble.prior,
        former_names=tuple(one for one in first.former_names if one[1] in dict(unchanged)),
        label_sets=tuple(one for model in models for one in model.label_sets),
        reveals_labels=any(model.reveals_labels for model in models),
    )
    named = NamedModel(model, agreement, scores, known.left_out)
    _tell(named, pools.ensemble, known, first.is_applied and first.legend.named, progress)
    return named


def _categories(model: Model, ensemble: Ensemble, known: LabelledPixels) -> list[Categories]:
    """Each sensor of one of the model's ensembles, with the naming that it has so far."""
    merged = list(model.predictor.classes or range(ensemble.outputs))
    same = np.array(known.classes.names)[:, None] == np.array(model.legend.names)[merged]
    # On its own ground a naming is replaced, but for the classes that the reference missed.
    if not model.is_applied:
        same &= ~np.isin(np.arange(len(same)), known.targets)[:, None]
    return categories_of(ensemble, same)


def _tell(
    naming: NamedModel,
    pool: CalibratedEnsemble,
    known: LabelledPixels,
    is_corrected: bool,
    progress: Progress,
) -> None:
    model, classes, experts = naming.model, np.array(known.classes.names), pool.experts
    starts = np.cumsum([0, *(sensor.sources for sensor in model.predictor.sensors[:-1])])
    tables = [one.tables.mean(axis=0) for one in experts if one.tables is not None]
    for expert, start, table in zip(experts, starts, tables):
        shares = (
            f"{number}: "
            + ", ".join(
                f"{percent(column[one])} {classes[one]}"
                for one in np.argsort(-column)
                if column[one] >= min(_LISTED_SHARE, column.max())
            )
            for number, column in enumerate(table.T, 1)
        )
        power = f", which counts for {expert.power:.2f}" if len(experts) > 1 else ""
        progress.info(
            f"The categories of “{model.sources[start].name}”{power}. {'; '.join(shares)}."
        )
    if weight := round(pool.density_weight, 2):
        progress.info(
            "Within a category, a pixel leans to the class whose labels it resembles. That counts "
            f"for {weight:.0%} of the evidence."
        )
    progress.info(describe_smoothing(model.predictor.smoothing))
    text = f"The named map agrees with {naming.agreement:.1%} of the labelled pixels"
    if isinstance(naming.scores, ClassScores) and not model.is_supervised:
        text += f"; with whole {known.group_noun} held out, {naming.scores.accuracy:.1%}"
    progress.info(f"{text}.")
    groups = len(np.unique(known.groups))
    fewest = _FEWEST_TO_CORRECT if is_corrected else _FEWEST_POINTS
    if is_corrected:
        progress.info("The labels correct the naming that the model brought from other ground.")
    if groups < (_FEWEST_AREAS * len(classes) if known.design is LabelDesign.CHOSEN else fewest):
        progress.warn(
            f"{groups} {known.group_noun} are too few to calibrate by, so the map may be too sure. "
            f"Label {fewest} random points or more, or several areas of each class."
        )
    is_missed = ~np.isin(np.arange(len(classes)), known.targets)
    if is_missed.any():
        progress.warn(
            f"The reference has no {', '.join(classes[is_missed])}. That stays where the map had "
            "it, but is not calibrated. Label some of it."
        )
    if not weight and len(lost := classes[(np.hstack(tables).max(axis=1) < _MAINLY) & ~is_missed]):
        progress.warn(
            f"No category is mainly {', '.join(lost)}. More CATEGORIES or labels may find one."
        )
