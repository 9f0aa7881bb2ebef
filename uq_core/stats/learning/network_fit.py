"""Fits the three network methods."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...arrays import Array, Stream, random_stream
from ...parameters.settings import Learning
from ...runtime.progress import Progress
from ..assessment.groups import NEVER_HELD_OUT
from ..ensemble import Ensemble
from ..features.scaling import MOST_BANDS_UNREDUCED
from ..predictive import Predictive
from ..products import product
from .examples import FOLD_COUNT, Examples, FitResult
from .losses import COMPONENTS, Loss, Units, cross_entropy, mixture_loss
from .networks import DropoutEnsemble, NetworkEnsemble
from .objectives import Objective, Variational, unpack, with_ones
from .training import Calibration, NetworkBatch, stages

_HIDDEN = (48, 48)
# A quantity with more features, as its surroundings bring, loses nothing by these and maps faster.
_FEW_FEATURES, _NARROW_HIDDEN = 12, (48, 32)
_CLASS_STEPS, _REGRESSION_STEPS = 1500, 2500
_CLASS_RIDGE, _REGRESSION_RIDGE = 0.05, 0.2
# The lesser principal components of many like bands are mostly noise.
_RIDGE_OF_MANY = 1.0
_USUAL_PIXELS, _USUAL_CLASSES = 10_000, 16
_FEWEST_CLASS_STEPS = 500
_ADVERSARIAL_SHARE_OF_RANGE = 0.01
# Under the noise of dropout or of drawn weights, the large values would be fitted too loosely.
_TEMPERING = 0.5
_DROPOUT_SCALE = 0.8
_LEAST_DROPOUT, _MOST_DROPOUT = 0.004, 0.25
_USUAL_PLOTS = 400
# A quantity's last hidden layer drops as many units as both would.
_ONE_LAYER_DROPOUT = 2
# Against fewer examples, the prior on thousands of weights wins and nothing is learnt.
_LEAST_VARIATIONAL_EVIDENCE = 200
_PROBE_PIXELS = 1000
_MOST_EXPLAINED = 0.75
# Measured: the ensemble has seen every plot and averages its members, so it errs less than a fold.
_ERROR_RATIO = 0.96
_MOST_PIXELS = 20_000
# In deviations. A hot pixel in a polygon must not flatten the axis that it lies on.
_FARTHEST = 15


def fit_deep_ensemble(
    examples: Examples, learning: Learning, draws: int, progress: Progress
) -> FitResult:
    fit = _NetworkFit(examples, learning.seed, progress)
    reach = _ADVERSARIAL_SHARE_OF_RANGE * np.ptp(fit.whitened.features, axis=1)
    objective = Objective(fit.widths, fit.loss(), reach=reach if learning.adversarial else None)
    batches = fit.train(objective, math.ceil(draws / FOLD_COUNT), FOLD_COUNT)
    weights = np.concatenate([batch.best for batch in batches])[:draws]
    calibrations = [batch.calibration for batch in batches for _ in batch.best]
    networks = fit.networks(weights, calibrations[:draws])
    return fit.result(fit.without_spread(networks, networks, times=2), batches[0])


def fit_mc_dropout(
    examples: Examples, learning: Learning, draws: int, progress: Progress
) -> FitResult:
    fit = _NetworkFit(examples, learning.seed, progress)
    rate = dropout_rate(examples)
    # A quantity's passes share both hidden layers, as its bounds take long enough to map.
    objective = Objective(fit.widths, fit.loss(_TEMPERING), (rate if examples.classes else 0, rate))
    progress.info(f"MC dropout drops {rate:.1%} of the hidden units.")
    [batch] = fit.train(objective, 1, FOLD_COUNT + 1)
    stream = random_stream(learning.seed, Stream.NETWORK_DRAWS)
    masks = tuple(mask.T.copy() for mask in objective.masks(draws, stream))

    def masked(parameters: Array) -> Ensemble:
        network = fit.networks(parameters[None], [batch.calibration])
        return DropoutEnsemble(fit.without_spread(network, DropoutEnsemble(network, masks)), masks)

    return fit.result(masked(batch.best[-1]), batch, masked)


def fit_bayes_by_backprop(
    examples: Examples, learning: Learning, draws: int, progress: Progress
) -> FitResult:
    fit = _NetworkFit(examples, learning.seed, progress)
    evidence = max(examples.count, _LEAST_VARIATIONAL_EVIDENCE)
    objective = Variational(fit.widths, fit.loss(_TEMPERING), examples=evidence)
    [batch] = fit.train(objective, 1, FOLD_COUNT + 1)
    stream = random_stream(learning.seed, Stream.NETWORK_DRAWS)

    def sampled(parameters: Array) -> Ensemble:
        networks = fit.networks(objective.sample(parameters, draws, stream), [batch.calibration])
        return fit.without_spread(networks, networks)

    return fit.result(sampled(batch.best[-1]), batch, sampled)


class _NetworkFit:
    """The steps that the three methods share."""

    def __init__(self, examples: Examples, seed: int, progress: Progress) -> None:
        self.examples, self.seed, self.progress = examples, seed, progress
        features, classes = examples.features, examples.classes
        hidden = _HIDDEN if classes or len(features) <= _FEW_FEATURES else _NARROW_HIDDEN
        self.widths = len(features), *hidden, classes or 3 * COMPONENTS
        of_classes = _CLASS_RIDGE if len(features) <= MOST_BANDS_UNREDUCED else _RIDGE_OF_MANY
        self._whitening = whitening(features, of_classes if classes else _REGRESSION_RIDGE)
        white = product(self._whitening[:-1].astype(np.float32), with_ones(features))
        self.whitened = replace(examples, features=white)

    def loss(self, tempering: float = 0) -> Loss:
        if self.examples.classes is None:
            return partial(mixture_loss, bounds=self.examples.standard_bounds, tempering=tempering)
        return cross_entropy

    def train(self, objective: Objective, count: int, networks: int) -> list[NetworkBatch]:
        course = stages(step_count(self.examples))
        starting, *stretches = self.progress.split(1, *map(len, course))
        streams = [
            random_stream(self.seed, Stream.NETWORK_BATCHES, index) for index in range(count)
        ]
        start = partial(NetworkBatch, self.whitened, objective, networks)
        batches = list(starting.map(start, streams, count))
        if (batches[0].folds == NEVER_HELD_OUT).all():
            self.progress.warn(
                "No training area can be held out, so the networks are stopped and calibrated on "
                "their own training pixels and may be too sure. Label more separate areas."
            )
        for steps, stretch in zip(course, stretches):
            run = partial(NetworkBatch.run, steps=steps, last=course[-1][-1])
            batches = list(stretch.map(run, batches, count))
        return batches

    def result(
        self,
        ensemble: Ensemble,
        batch: NetworkBatch,
        drawn: Callable[[Array], Ensemble] | None = None,
    ) -> FitResult:
        """A quantity's fold models are `drawn` as the ensemble is, to have its shape."""
        fold_models = {
            fold: drawn(batch.best[fold])
            if drawn and self.examples.classes is None
            else self.networks(batch.best[[fold]], [batch.calibration])
            for fold in range(FOLD_COUNT)
            if (batch.folds == fold).any()
        }
        return FitResult(ensemble, batch.folds, fold_models, _ERROR_RATIO)

    def networks(self, weights: Array, calibrations: list[Calibration]) -> NetworkEnsemble:
        """Fold the whitening and the calibration, of each or of all, into (S, P) weights."""
        examples = self.examples
        _, gains, shifts, noises = map(np.array, zip(*calibrations))
        layers = [layer.copy() for layer in unpack(weights, self.widths)]
        layers[0] = (layers[0] @ self._whitening).astype(np.float32)
        if examples.classes:
            layers[-1] *= gains[:, None, None]
            return NetworkEnsemble(tuple(layers), None)
        layers[-1][:, -COMPONENTS:] *= gains[:, None, None]
        layers[-1][:, -COMPONENTS:, -1] += shifts
        noise = float(noises.mean()) * examples.spread**2
        return NetworkEnsemble(tuple(layers), Units(examples.centre, examples.spread, noise))

    def without_spread(
        self, networks: NetworkEnsemble, draws: Ensemble, times: int = 1
    ) -> NetworkEnsemble:
        """Take out of the noise what the draws' disagreement explains.

        The noise was calibrated to the whole held-out error, so that part would count twice. A deep
        ensemble's was calibrated on single members, whose errors hold that part once more.
        """
        if networks.units is None:
            return networks
        probe = self.examples.features[:, :: math.ceil(self.examples.count / _PROBE_PIXELS)]
        found = Predictive.of(draws.draw(probe), self.examples.bounds)
        within = (found.weights * np.square(found.deviations)).sum(axis=0).mean(axis=0)
        explained = np.minimum(times * found.moments.epistemic / within, _MOST_EXPLAINED)
        # Where a pixel lies on a bound, the width of its Gaussians does not show.
        shown = np.maximum(1 - found.on_floor - found.on_ceiling, 1e-6)
        noise = networks.units.noise * float(1 - np.average(explained, weights=shown))
        return replace(networks, units=replace(networks.units, noise=noise))


def step_count(examples: Examples) -> int:
    """More where there is more to learn. A quantity takes many steps to fit even a few values."""
    size = examples.count / _USUAL_PIXELS
    if examples.classes is None:
        return round(_REGRESSION_STEPS * math.sqrt(max(1, size)))
    size *= max(1, examples.classes / _USUAL_CLASSES)
    return max(_FEWEST_CLASS_STEPS, round(_CLASS_STEPS * math.sqrt(size)))


def dropout_rate(examples: Examples) -> float:
    """Falls as evidence grows: at a fixed rate, no amount of data would narrow the draws."""
    evidence = examples.evidence
    rate = _DROPOUT_SCALE / math.sqrt(evidence)
    if examples.classes is None:
        # A mixture head takes dropout for noise and does not learn to resist it, so its rate falls
        # as a posterior's variance does, until most masks would drop nothing.
        rate = max(_LEAST_DROPOUT, rate * math.sqrt(min(1, _USUAL_PLOTS / evidence)))
        rate *= _ONE_LAYER_DROPOUT
    return min(_MOST_DROPOUT, rate)


def whitening(features: Array, ridge: float) -> Array:
    """The (D + 1, D + 1) affine map that centres and decorrelates (D, n) features with ones.

    Bands are strongly correlated, and what tells classes apart often lies in their small
    differences. The ridge keeps directions that hold only noise from being blown up.
    """
    features = features[:, :: math.ceil(features.shape[1] / _MOST_PIXELS)]
    features = np.clip(features, -_FARTHEST, _FARTHEST)
    centre = features.mean(axis=1, dtype=np.float64)
    centred = features - centre[:, None]
    variances, axes = np.linalg.eigh(product(centred, centred.T) / features.shape[1])
    typical = max(variances.mean(), 1e-6)
    gains = 1 / np.sqrt(variances + ridge * typical)
    affine = np.eye(len(features) + 1)
    affine[:-1, :-1] = (axes * gains) @ axes.T
    affine[:-1, -1] = -affine[:-1, :-1] @ centre
    return affine
