"""Names a model's categories from labelled pixels, and fuses sensors that were classified apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, random_stream, spans
from ..labels.pixels import LabelDesign, LabelledPixels
from ..mapping.source import Measures
from ..runtime.workers import checkpoint
from ..stats.assessment.groups import deal_folds
from ..stats.assessment.scores import ClassScores, Scores
from ..stats.draws import Members, softmax
from ..stats.ensemble import Ensemble
from ..stats.leaning_fit import STRAY, fit_smoothing, held_out_terms, leaned, misfit
from ..stats.learning.discriminant_fit import fit_discriminants, usual_gain
from ..stats.learning.discriminants import Discriminants
from ..stats.learning.examples import Examples
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.named import LEAST_POWER, Evidence, NamedEnsemble, Witness
from ..stats.predictor import by_source
from ..stats.sharing import Seen, tables_of_areas, tables_of_sample
from ..stats.smoothing import ALONE, NEAR, SMOOTHINGS, Smoothing

#: How many labelled pixels are read.
MOST_LABELLED = 5000

_FOLDS = 5
_JUDGING_MEMBERS = 8
_DRAWS_AT_ONCE = 8_000_000
_FOLD_STREAM, _WEIGHT_STREAM = 21, 22
_SHARPNESS = (0.5, 2.5)
_USUAL_LIKENESS, _MOST_LIKENESS = 0.4, 0.8
# In nats of the held-out labels. Unless the likeness gains this much, categories alone decide.
_PRICE_OF_LIKENESS = 2.0
_FEWEST_FOR_LIKENESS = 10


class Naming(NamedTuple):
    """Attributes:
    agreement: the share of the labelled pixels that the named map agrees with.
    scores: on labels that were held out.
    """

    ensemble: NamedEnsemble
    smoothing: Smoothing | None
    agreement: float
    scores: Scores


class Tuning(NamedTuple):
    """What the held-out labels choose."""

    powers: Sequence[float]
    sharpness: float
    likeness: float

    def of(self, named: NamedEnsemble) -> NamedEnsemble:
        witnesses = (
            replace(one, power=power, likeness=one.likeness if self.likeness else None)
            for one, power in zip(named.witnesses, self.powers)
        )
        return NamedEnsemble(tuple(witnesses), named.prior, self.sharpness, self.likeness)


def unnamed(ensemble: Ensemble) -> list[Ensemble]:
    """Each sensor's own ensemble, without any earlier naming."""
    return (
        [one.ensemble for one in ensemble.witnesses]
        if isinstance(ensemble, NamedEnsemble)
        else [ensemble]
    )


def fit_naming(
    ensembles: Sequence[Ensemble],
    known: LabelledPixels,
    floor: Array,
    squares: Measures,
    neighbours: int,
) -> Naming:
    """Args:
    ensembles: one for each sensor, all of one size. Their features lie end to end.
    floor: the least variance of each feature.
    squares: the surroundings of the labelled pixels.
    """
    everything = np.ones(len(known.targets), bool)
    folds = deal_folds(known.groups, known.targets, _FOLDS, random_stream(0, _FOLD_STREAM))
    whole = shared(ensembles, known, floor, everything)
    few = [one.members(slice(_JUDGING_MEMBERS)) for one in ensembles]
    # For each fold, the pixels that it holds, and a naming that never saw them.
    trials = [
        (own, shared(few, known, floor, folds != fold))
        for fold in range(_FOLDS)
        if len(own := np.flatnonzero(folds == fold))
    ]
    smoothing = SMOOTHINGS[neighbours] if neighbours < len(SMOOTHINGS) else NEAR
    scores = Scores(known.group_noun, 0, np.empty(0), np.empty(0))
    tuning = Tuning((1.0,) * len(ensembles), 1.0, 0.0)
    if trials:
        tested = np.concatenate([own for own, _ in trials])
        truth, weights = known.targets[tested], _worth(known, whole.prior)[tested]
        tuning = _fit_tuning([(known.features[:, own], one) for own, one in trials], truth, weights)
        terms = np.concatenate(
            [
                held_out_terms(
                    Members(tuning.of(one)),
                    {name: values[..., own] for name, values in squares.items()},
                )
                for own, one in trials
            ],
            axis=-1,
        )
        smoothing = fit_smoothing(
            terms, truth, weights, neighbours, known.design is not LabelDesign.CHOSEN
        )
        groups = len(np.unique(known.groups[tested]))
        scores = ClassScores(
            known.group_noun,
            groups,
            truth,
            known.weights[tested],
            leaned(terms, smoothing or ALONE),
        )
    whole = tuning.of(whole)
    chosen = leaned(held_out_terms(Members(whole), squares), smoothing or ALONE).argmax(axis=0)
    agreement = float(np.average(chosen == known.targets, weights=known.weights))
    return Naming(whole, smoothing, agreement, scores)


def shared(
    ensembles: Sequence[Ensemble], known: LabelledPixels, floor: Array, used: Array
) -> NamedEnsemble:
    """Each sensor's witness, from those of the used pixels that it has, before any `Tuning`."""
    counts = [*(one.features for one in ensembles), 0]
    witnesses, priors = [], []
    for ensemble, features, least in zip(
        ensembles, by_source(counts, known.features), by_source(counts, floor)
    ):
        own = used & np.isfinite(features[0])
        tables, prior = _tables(ensemble, known, np.flatnonzero(own), features)
        likeness = None
        # Any other ensemble has learnt the classes' looks from labels already.
        if isinstance(ensemble, MixtureEnsemble) and own.sum() >= _FEWEST_FOR_LIKENESS:
            likeness = _likeness(known, own, features, least, prior)
        witnesses.append(Witness(ensemble, tables.astype(np.float32), likeness=likeness))
        priors.append(prior)
    return NamedEnsemble(tuple(witnesses), np.mean(priors, axis=0))


def _likeness(
    known: LabelledPixels, used: Array, features: Array, floor: Array, prior: Array
) -> Discriminants:
    examples = Examples(
        features[:, used], known.targets[used], known.groups[used], len(known.classes.codes)
    )
    evenly = np.ones((1, examples.group_numbers.max() + 1))
    fitted = fit_discriminants(examples, np.ones(examples.count, bool), floor, evenly)
    gain = usual_gain(len(features))
    # The prior is softened with the densities, or the commonest class would swallow the others.
    return replace(fitted, offsets=(gain - 1) * np.log(prior), gain=gain)


def _tables(
    ensemble: Ensemble, known: LabelledPixels, used: Array, features: Array
) -> tuple[Array, Array]:
    count, labels = len(known.classes.codes), _labels(known)[used]
    groups = np.unique(known.groups, return_inverse=True)[1]
    at_once = max(1, _DRAWS_AT_ONCE // (ensemble.outputs * max(1, len(used))))
    found = []
    for part in spans(ensemble.size, at_once):
        # The same for every sensor and fold, as if each member had labels of its own.
        streams = [
            random_stream(0, _WEIGHT_STREAM, member) for member in range(part.start, part.stop)
        ]
        luck = np.array(
            [stream.exponential(size=groups.max() + 1)[groups[used]] for stream in streams]
        )
        chances = np.array([stream.random((count, ensemble.outputs)) for stream in streams])
        probabilities = Members(ensemble.members(part)).probabilities(features[:, used])
        seen = Seen(probabilities, known.targets[used], (luck * labels).astype(np.float32))
        if known.design is LabelDesign.CHOSEN:
            found.append(tables_of_areas(seen, count, chances, _scene_shares(ensemble)))
        else:
            found.append(tables_of_sample(seen, count, chances))
    tables, priors = zip(*found)
    return np.concatenate(tables), np.average(priors, axis=0, weights=list(map(len, tables)))


def _labels(known: LabelledPixels) -> Array:
    """(n,) how many independent labels each pixel is. A drawn area is one, whatever its size."""
    if known.design is not LabelDesign.CHOSEN:
        return known.weights / known.weights.mean()
    groups = np.unique(known.groups, return_inverse=True)[1]
    return 1 / np.bincount(groups)[groups]


def _worth(known: LabelledPixels, prior: Array) -> Array:
    """(n,) the same, with the classes brought to their shares of the scene."""
    labels = _labels(known)
    if known.design is not LabelDesign.CHOSEN:
        return labels
    drawn = np.bincount(known.targets, labels) / labels.sum()
    return labels * (prior / drawn)[known.targets]


def _scene_shares(ensemble: Ensemble) -> Array:
    """How much of the fitted scene each category takes. Only mixtures know."""
    shares = (
        ensemble.weights if isinstance(ensemble, MixtureEnsemble) else np.ones(ensemble.outputs)
    )
    return shares / shares.sum()


def _fit_tuning(
    trials: Sequence[tuple[Array, NamedEnsemble]], truth: Array, weights: Array
) -> Tuning:
    """By each fold's pixels, and a naming without them."""
    from scipy.optimize import minimize

    found = [(named, *named.evidence(features)) for features, named in trials]
    sensors = len(trials[0][1].witnesses)

    def tuning_at(values: Array) -> Tuning:
        *powers, sharpness, likeness = values.tolist()
        return Tuning(powers, sharpness, likeness)

    def loss(values: Array, usual: Array) -> float:
        checkpoint()
        scores = [
            tuning_at(values)
            .of(named)
            .fused([Evidence(one.astype(np.float64), looks) for one, looks in evidence], present)
            for named, evidence, present in found
        ]
        probabilities = softmax(np.concatenate(scores, axis=-1)).mean(axis=1)
        return misfit(probabilities, truth, weights) + np.square((values - usual) / STRAY).sum() / 2

    def fitted(likeness: float, most: float, price: float) -> tuple[float, Tuning]:
        usual = np.array([*[(1 + 1 / sensors) / 2] * sensors, 1.0, likeness])
        bounds = [*[(LEAST_POWER, 1)] * sensors, _SHARPNESS, (0, most)]
        options = {"eps": 1e-3, "ftol": 1e-4}
        best = minimize(loss, usual, (usual,), "L-BFGS-B", bounds=bounds, options=options)
        return float(best.fun) + price, tuning_at(best.x)

    alone, alike = fitted(0, 0, 0), fitted(_USUAL_LIKENESS, _MOST_LIKENESS, _PRICE_OF_LIKENESS)
    return min(alone, alike, key=lambda one: one[0])[1]
