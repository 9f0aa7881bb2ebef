"""Turns categories into named classes. Those of one name are merged within each draw."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import require
from ..model import Model
from ..progress import Progress
from ..raster.attributes import same_names
from ..raster.inputs import RasterLike, Shapes
from ..raster.labels import Labels
from ..staging import Destinations
from ..stats import validation
from ..stats.groups import NEVER_HELD_OUT
from ..stats.mixture import MixtureEnsemble
from ..stats.predictor import Predictor
from ..styles import Legend
from ..workers import Runtime, Workers
from .examples import read_labelled
from .job import running
from .maps import FILES, write_maps
from .outputs import CLASSIFICATION, Outcome, names
from .result import ResultScene, Whereabouts
from .runner import measuring, run_pixels

_MOST_LABELLED = 50_000
_NUMBERED = re.compile(r"(-?\d+)\s*[=:]\s*(.*)", re.DOTALL)


def name_classes(
    result: RasterLike,
    outputs: Destinations,
    class_names: str | Sequence[str] = (),
    reference: Shapes | RasterLike | None = None,
    whereabouts: Whereabouts = Whereabouts(),
    runtime: Runtime = Runtime(),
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
        scene = job.open_result(result, whereabouts)
        model, legend = scene.model, scene.model.legend
        naming, mapping = job.progress.split(reference is not None, 4)
        codes: dict[str, int] = {}
        scores: dict[str, float] = {}
        if reference is None:
            given = _in_legend_order(typed, legend)
            # Classes' codes mean something to their owner; categories' do not.
            codes = {name: legend.codes[given.index(name)] for name in given if legend.named}
        else:
            labels = job.open_labels(reference, scene)
            given, codes, scores = _from_reference(scene, labels, job.workers, naming)
        job.progress.info(
            "; ".join(f"{old} → {new}" for old, new in zip(legend.names, given)) + "."
        )
        outcome = write_maps(job, merged(model, given, codes), scene, mapping)
        return replace(outcome, values={**outcome.values, **scores})


def split_names(text: str) -> list[str]:
    """By lines, tabs or semicolons if there are any, else by commas. Quotes keep a name whole."""
    text = text.strip()
    if "\n" in text:
        return [line.strip().rstrip(",;") for line in text.splitlines()]
    bare = re.sub(r'"[^"]*"', "", text)
    delimiter = next((mark for mark in "\t;" if mark in bare), ",")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def _in_legend_order(typed: list[str], legend: Legend) -> list[str]:
    """A name for every category; one that is given none keeps its own."""
    numbered = [_NUMBERED.fullmatch(name.strip()) for name in typed if name.strip()]
    if all(numbered):
        by_code = {int(match[1]): match[2] for match in numbered if match}
        require(
            len(by_code) == len(numbered) and by_code.keys() <= set(legend.codes),
            f"NAMES may number each of {', '.join(map(str, legend.codes))} once, and no other.",
        )
        typed = [by_code.get(code, "") for code in legend.codes]
    while len(typed) > len(legend.codes) and not typed[-1].strip():
        typed = typed[:-1]
    require(
        len(typed) == len(legend.codes),
        f"NAMES has {len(typed)} names for {len(legend.codes)} categories. Give one for each, "
        "in order, or number them: 1=water, 4=forest.",
    )
    return [new or old for new, old in zip(same_names(typed), legend.names)]


def merged(model: Model, given: Sequence[str], codes: dict[str, int]) -> Model:
    """The model with its categories renamed. A class takes its first category's colour."""
    distinct = list(dict.fromkeys(given))
    free = iter(range(max(codes.values(), default=0) + 1, 2**31))
    numbered = {name: codes[name] if name in codes else next(free) for name in distinct}
    distinct.sort(key=numbered.__getitem__)
    legend = Legend(
        tuple(numbered[name] for name in distinct),
        tuple(distinct),
        tuple(model.legend.colours[given.index(name)] for name in distinct),
        named=True,
    )
    earlier = model.predictor.classes or range(len(given))
    predictor = replace(
        model.predictor, classes=tuple(distinct.index(given[one]) for one in earlier)
    )
    settings = (*model.settings, ("NAMES", "; ".join(given)))
    return replace(model, predictor=predictor, subject=legend, settings=settings)


def _from_reference(
    scene: ResultScene, labels: Labels, workers: Workers, progress: Progress
) -> tuple[list[str], dict[str, int], dict[str, float]]:
    """Each category's name, each class's code, and the agreement reached."""
    predictor, own = scene.model.predictor, scene.model.legend.names
    reading, measuring_progress = progress.split(1, 1)
    known = read_labelled(scene, labels, predictor.scalings, _MOST_LABELLED, 0, reading)
    classes, truth, weights = known.classes, known.targets, known.weights
    task = measuring(predictor, ["probabilities"])
    probabilities = run_pixels(known.features, predictor, task, workers, measuring_progress)[
        "probabilities"
    ]
    shares = _scene_shares(predictor)
    named = validation.name_categories(probabilities, truth, weights, len(classes.codes), shares)
    support = validation.class_support(probabilities, truth, weights, len(classes.codes))
    votes = (
        f"{name}: {row[label] / row.sum():.0%} of {row.sum():,.0f}"
        for name, row, label in zip(own, support, named)
        if label >= 0
    )
    progress.info(
        f"The vote for each name, in labelled pixels weighted by probability: {'; '.join(votes)}."
    )
    hits = validation.merged_choice(probabilities, named) == truth
    scores = {"AGREEMENT": float(np.average(hits, weights=weights))}
    text = f"The named map agrees with {scores['AGREEMENT']:.1%} of the labelled pixels"
    folds = validation.folds_of(known.groups, truth, 0)
    # A supervised model may have been trained on these very pixels.
    if not scene.model.is_supervised and (tested := folds != NEVER_HELD_OUT).any():
        hits = validation.held_out_hits(probabilities, truth, weights, folds, shares)
        scores["HELD_OUT_AGREEMENT"] = float(np.average(hits[tested], weights=weights[tested]))
        text += f"; with whole {known.group_noun} held out, {scores['HELD_OUT_AGREEMENT']:.1%}"
    progress.info(text + ".")
    if unnamed := [name for name, label in zip(own, named) if label < 0]:
        progress.warn(
            f"Left unnamed, with no reference or only stray pixels of it: {', '.join(unnamed)}. "
            "Label some of each, or type the names."
        )
    if lost := [name for label, name in enumerate(classes.names) if label not in named]:
        progress.warn(f"No category is mainly {', '.join(lost)}. More CATEGORIES may find one.")
    given = [name if label < 0 else classes.names[label] for name, label in zip(own, named)]
    return given, dict(zip(classes.names, classes.codes)), scores


def _scene_shares(predictor: Predictor) -> Array | None:
    """How much of the fitted scene each category takes. Only mixtures know."""
    if not isinstance(predictor.ensemble, MixtureEnsemble):
        return None
    weights = predictor.ensemble.weights
    return np.bincount(predictor.classes or range(len(weights)), weights)
