"""Fits the three network methods."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...arrays import Array, lazy, random_stream
from ...progress import Progress
from ...workers import Workers
from .examples import ABSENT_SCORE, Examples
from .layers import Widths, unpack, with_ones
from .losses import Loss, cross_entropy, gaussian_loss
from .networks import DropoutEnsemble, NetworkEnsemble
from .objectives import Adversarial, Dropout, Objective, Variational
from .training import FOLDS, Team, legs
from .units import Units
from .whitening import whitening

_TEAM_STREAM, _DRAW_STREAM = 101, 102
_HIDDEN = (48, 48)
_CLASS_STEPS, _REGRESSION_STEPS = 1500, 2500
_ADVERSARIAL_SHARE_OF_RANGE = 0.01
_DROP = 1.0


@dataclass(frozen=True, eq=False)
class NetworkFit:
    """Each public method fits an ensemble of `draws` members to the examples."""

    examples: Examples
    draws: int
    seed: int
    workers: Workers
    progress: Progress

    def deep_ensemble(self, adversarial: bool) -> NetworkEnsemble:
        objective = Objective(self._widths, self._loss)
        if adversarial:
            reach = _ADVERSARIAL_SHARE_OF_RANGE * np.ptp(self._whitened.features, axis=1)
            objective = Adversarial(self._widths, self._loss, reach)
        teams = self._train(objective, math.ceil(self.draws / FOLDS), FOLDS)
        weights = np.concatenate([team.best for team in teams])[: self.draws]
        factors = np.repeat([team.calibration.factor for team in teams], FOLDS)[: self.draws]
        return self._ensemble(weights, factors)

    def mc_dropout(self) -> DropoutEnsemble:
        objective = Dropout(self._widths, self._loss, dropout_rate(self.examples))
        self.progress.info(f"MC dropout drops {objective.rate:.1%} of the hidden units.")
        parameters, factors = self._train_one_on_all(objective)
        masks = objective.masks(self.draws, random_stream(self.seed, _DRAW_STREAM))
        network = self._ensemble(parameters[None], factors)
        return DropoutEnsemble(network, tuple(mask.T.copy() for mask in masks))

    def bayes_by_backprop(self) -> NetworkEnsemble:
        objective = Variational(self._widths, self._loss, self.examples.count)
        parameters, factors = self._train_one_on_all(objective)
        weights = objective.sample(parameters, self.draws, random_stream(self.seed, _DRAW_STREAM))
        return self._ensemble(weights, factors)

    @property
    def _widths(self) -> Widths:
        return len(self.examples.features), *_HIDDEN, self.examples.classes or 2

    @property
    def _loss(self) -> Loss:
        return gaussian_loss if self.examples.classes is None else cross_entropy

    @lazy
    def _whitening(self) -> Array:
        return whitening(self.examples.features)

    @lazy
    def _whitened(self) -> Examples:
        features = self._whitening[:-1] @ with_ones(self.examples.features)
        return replace(self.examples, features=features.astype(np.float32))

    def _train(self, objective: Objective, count: int, networks: int) -> list[Team]:
        streams = [random_stream(self.seed, _TEAM_STREAM, index) for index in range(count)]
        teams = [Team(self._whitened, objective, networks, stream) for stream in streams]
        course = legs(_REGRESSION_STEPS if self.examples.classes is None else _CLASS_STEPS)
        for leg, stretch in zip(course, self.progress.split(*(x.end - x.start for x in course))):
            teams = list(self.workers.map(partial(Team.run, leg=leg), teams, stretch, count))
        return teams

    def _train_one_on_all(self, objective: Objective) -> tuple[Array, Array]:
        """One network's parameters, stopped and calibrated by team-mates that hold groups out."""
        [team] = self._train(objective, 1, FOLDS + 1)
        return team.best[FOLDS], np.array([team.calibration.factor])

    def _ensemble(self, weights: Array, factors: Array) -> NetworkEnsemble:
        """Fold the whitening and the calibration into (S, P) weights."""
        examples = self.examples
        layers = [layer.copy() for layer in unpack(weights, self._widths)]
        layers[0] = (layers[0] @ self._whitening).astype(np.float32)
        if examples.classes is None:
            noise = float(factors.mean()) * examples.spread**2
            return NetworkEnsemble(tuple(layers), Units(examples.centre, examples.spread, noise))
        layers[-1] *= factors.mean()
        layers[-1][:, examples.absent] = 0
        layers[-1][:, examples.absent, -1] = ABSENT_SCORE
        return NetworkEnsemble(tuple(layers), None)


def dropout_rate(examples: Examples) -> float:
    """Falls as evidence grows: at a fixed rate, no amount of data would narrow the draws.

    The pixels of a group are worth more than one independent example but fewer than their number,
    so the evidence is taken as the geometric mean of the two counts.
    """
    evidence = math.sqrt(examples.count * len(np.unique(examples.groups)))
    return min(0.25, _DROP / math.sqrt(evidence))
