"""Fits a model of a quantity to measured pixels."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels.layers import Labels
from ..labels.pixels import LabelledPixels
from ..mapping.features import FeatureReader
from ..mapping.runner import run_pixels
from ..model.model import Model
from ..model.subject import LEGEND_QUANTILES, Quantity
from ..parameters import recorded
from ..parameters.settings import CONTEXT, Context, Learning, OutputSettings
from ..raster.scene import Scene
from ..raster.windows import Window
from ..runtime.progress import Progress
from ..stats.assessment.groups import clustered
from ..stats.assessment.scores import QuantityScores, Scores
from ..stats.features.context import SIDES, surroundings_of
from ..stats.features.steps import Step
from ..stats.learning.examples import Examples, FitResult, bounds_of, recalibrate, wild_labels
from ..stats.predictive import Bounds
from ..stats.predictor import Predictor, floor_of
from ..wording import listed, short_number
from .methods import LEARNERS, draw_count, fit_learner
from .mixtures import fit_density
from .pool import ScaledPool
from .supervised import Trained, read_training

_FEWEST_PLOTS = 10
_PROBE_PIXELS = 2000
# The legends go by the predictions in so many squares of this side.
_LEGEND_SQUARES, _LEGEND_SIDE = 48, 12


class _Candidate(NamedTuple):
    predictor: Predictor
    features: Array
    scores: Scores


def learn_quantity(
    scene: Scene,
    labels: Labels,
    learning: Learning,
    context: Context,
    unit: str,
    asked: OutputSettings,
    progress: Progress,
) -> Trained:
    """The labels lie on `scene.uncropped()`, since those outside the area to map teach too."""
    reading, fitting, finishing = progress.split(0.2 + scene.bounds.area / 2e6, 2, 0.3)
    pool, known = read_training(scene, labels, learning, reading)
    known = _without_wild(known, progress)
    _require_learnable(known, labels)
    bounds = bounds_of(known.targets, known.groups)
    progress.info(_describe_values(known.targets, bounds))
    known = _in_clusters(known, pool, scene)

    choices, candidates = _steps_to_try(pool, context), []
    for steps, stage in zip(choices, fitting.split(*[1] * len(choices))):
        title = f"Training on {len(known.targets):,} pixels"
        stage = stage.begin(f"{title} and their surroundings" if steps != pool.steps else title)
        stepping, training, scoring = stage.split(1, 10, 1)
        features = known.features
        if steps != pool.steps:
            reader = FeatureReader(scene.uncropped(), pool.scalings, steps)
            features = reader.features_at(known.rows, known.columns, stepping)
        examples = Examples(features, known.targets, known.groups, None, bounds)
        fitted = fit_learner(examples, learning, draw_count(learning, False), training)
        predictor = Predictor(pool.scalings, fitted.ensemble, None, steps=steps, continuous=True)
        candidates.append(
            scoring.call(_scored, replace(predictor, bounds=bounds), examples, fitted, known)
        )
    predictor, features, scores = _best(candidates, progress)

    members, (densities, spanning) = LEARNERS[learning.method].members, finishing.split(2, 1)
    progress.info(f"The ensemble has {predictor.ensemble.size} {members}.")
    floor = floor_of(pool.scalings, predictor.steps)
    novelty = fit_density(features, floor, learning.seed, densities)
    predictor = replace(predictor, novelty=novelty, asked=asked)
    values = known.targets
    subject = Quantity(
        labels.subject,
        float(values.min()),
        float(values.max()),
        float(values.std()),
        unit=unit,
        spans=_spans(predictor, pool, scene, spanning),
    )
    progress.info(_describe_error(scores, subject))
    settings = [*recorded(learning, "neighbours"), (CONTEXT.name, context.label)]
    settings += [("UNIT", unit)] if unit else []
    model = Model(scene.sources, predictor, subject, members, True, tuple(settings))
    return Trained(model, scores, known)


def _without_wild(known: LabelledPixels, progress: Progress) -> LabelledPixels:
    wild = wild_labels(known.features, known.targets, known.groups)
    if not wild.any():
        return known
    values = listed(map(short_number, np.unique(known.targets[wild]).tolist()))
    note = (
        f"Labelled pixels left out as wild: {wild.sum():,}. Their values ({values}) lie far "
        "beyond the rest, and beyond those of the pixels most like them."
    )
    progress.warn(note)
    names = "features", "targets", "weights", "groups", "rows", "columns"
    kept = {name: getattr(known, name)[..., ~wild] for name in names}
    return replace(known, left_out=(*known.left_out, note), **kept)


def _require_learnable(known: LabelledPixels, labels: Labels) -> None:
    plots = len(np.unique(known.groups)) if known.group_noun == "features" else len(known.targets)
    require(
        plots >= _FEWEST_PLOTS,
        f"“{labels.name}” has only {plots} measured plots on valid pixels, and at least "
        f"{_FEWEST_PLOTS} are needed.",
    )
    require(
        np.ptp(known.targets) > 0,
        f"“{labels.subject}” is {known.targets[0]:g} at every labelled pixel, so there is nothing "
        "to learn. Choose a field or raster whose values vary.",
    )


def _in_clusters(known: LabelledPixels, pool: ScaledPool, scene: Scene) -> LabelledPixels:
    """Plots that lie far closer to each other than the map does to them are held out together."""
    rows, columns = np.array(pool.places)[:, pool.probe(_PROBE_PIXELS)]
    mapped = scene.uncropped().grid.to_pixel(scene.grid.to_map(np.stack([columns, rows], axis=1)))
    labelled = np.stack([known.columns, known.rows], axis=1)
    groups = clustered(known.groups, labelled, mapped, 2 * SIDES[-1])
    if len(np.unique(groups)) == len(np.unique(known.groups)):
        return known
    return replace(known, groups=groups, group_noun=f"clusters of {known.group_noun}")


def _steps_to_try(pool: ScaledPool, context: Context) -> list[tuple[Step, ...]]:
    step = None if context is Context.NONE else surroundings_of(pool.features)
    if step is None:
        require(
            context is not Context.SURROUNDINGS,
            "The sources have too many bands to add their surroundings. Use fewer COMPONENTS.",
        )
        return [pool.steps]
    widened = (*pool.steps, step)
    return [widened] if context is Context.SURROUNDINGS else [pool.steps, widened]


def _scored(
    predictor: Predictor, examples: Examples, fitted: FitResult, known: LabelledPixels
) -> _Candidate:
    """The predictor recalibrated on its held-out pixels, with its scores there."""
    scores = Scores(known.group_noun, 0, np.empty(0), np.empty(0))
    if fitted.fold_models:
        pixels, predictive, recalibration = recalibrate(fitted, examples, known.weights)
        predictor = replace(predictor, recalibration=recalibration)
        groups = len(np.unique(known.groups[pixels]))
        truth, weights = known.targets[pixels], known.weights[pixels]
        scores = QuantityScores(known.group_noun, groups, truth, weights, predictive)
    return _Candidate(predictor, examples.features, scores)


def _best(candidates: list[_Candidate], progress: Progress) -> _Candidate:
    """The model with context if its held-out CRPS is clearly lower; else the plain one."""
    plain, other = candidates[0], candidates[-1]
    if plain is other or not (
        isinstance(plain.scores, QuantityScores) and isinstance(other.scores, QuantityScores)
    ):
        return plain
    change = other.scores.crps / plain.scores.crps - 1
    # By chance it moves by about 1 / sqrt(groups); a third of that keeps out most useless context.
    is_better = change < -1 / (3 * np.sqrt(plain.scores.groups))
    progress.info(
        f"Context: the surroundings are {'used' if is_better else 'not used'}. "
        f"They change the held-out error (CRPS) by {change:+.0%}."
    )
    return other if is_better else plain


def _spans(
    predictor: Predictor, pool: ScaledPool, scene: Scene, progress: Progress
) -> tuple[tuple[str, float, float], ...]:
    """Each measure's usual range in a few squares of the scene, for the legends."""
    reader, squares = FeatureReader(scene, pool.scalings, predictor.steps), []
    for row, column in sorted(np.transpose(pool.places)[pool.probe(_LEGEND_SQUARES)].tolist()):
        square = Window(column, row, _LEGEND_SIDE, _LEGEND_SIDE).within(scene.bounds)
        squares.append(reader.features_of(square)[1])
    names = "mean", "std", "low", "high"
    found = run_pixels(predictor, names, np.hstack(squares), progress)
    # The bounds share the mean's colours, or all three maps would look alike.
    of_values = _round_span(np.concatenate([found["mean"], found["low"], found["high"]]))
    spans = dict.fromkeys(names, of_values) | {"std": _round_span(found["std"])}
    return tuple((name, *span) for name, span in spans.items())


def _round_span(values: Array) -> tuple[float, float]:
    """The values' usual range, to two digits of its width."""
    low, high = np.quantile(values, LEGEND_QUANTILES).tolist()
    decimals = 1 - math.floor(math.log10(high - low or 1))
    return round(low, decimals) + 0.0, round(high, decimals) + 0.0


def _describe_values(values: Array, bounds: Bounds) -> str:
    text = f"Their values run from {values.min():g} to {values.max():g}."
    ends = {"below": bounds.floor, "above": bounds.ceiling}
    limits = [f"{side} {bound:g}" for side, bound in ends.items() if bound is not None]
    return f"{text} No prediction will lie {' or '.join(limits)}." if limits else text


def _describe_error(scores: Scores, quantity: Quantity) -> str:
    if not isinstance(scores, QuantityScores):
        return f"There is no held-out error, as there are too few separate {scores.group_noun}."
    return (
        f"Held-out RMSE: {quantity.written(scores.rmse)}, where a constant would give "
        f"{quantity.written(scores.rmse_of_a_constant)}, on {len(scores.truth):,} pixels in "
        f"{scores.groups:,} {scores.group_noun}. They also chose when to stop training, and the "
        "width of the intervals."
    )
