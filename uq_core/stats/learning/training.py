"""Trains a batch of networks at once, and keeps them as they were when they generalised best.

Network f of a batch never sees the groups of fold f. Their predictions for those groups, pooled,
say when to stop and how to calibrate. Any network past the last fold sees every example.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.workers import checkpoint
from ..assessment.groups import NEVER_HELD_OUT, deal_folds
from ..predictive import Bounds, Predictive
from .examples import FOLD_COUNT, Examples
from .losses import Units, cross_entropy
from .objectives import Objective, fan_ins, forward, unpack, with_ones

_MINIBATCH = 64
_RATE = 0.01
_MOMENTUM, _MEMORY = 0.9, 0.99
_LONGEST_GRADIENT = 1.0
_VALIDATION_PIXELS = 2500
# In nats. The held-out loss of a few groups is noisy, and would stop a classifier at random.
_LOSS_OF_A_GROUP = 0.5
# A quantity's long training ends once this many stages in a row were clearly worse than the best.
_PATIENCE, _CLEARLY_WORSE = 3, 1.01
# Never above 1: a few polygons, all predicted rightly, would ask for infinite confidence.
_SOFTENINGS = np.geomspace(1, 0.1, 12)
_HEAD_GAINS = (0.0, 0.5, 1.0)
_LOG_NOISES = (-4.0, 4.0)
# In nats, below the median log-density.
_MOST_SURPRISE = 12


class Calibration(NamedTuple):
    """A correction, and the loss on the held-out pixels after it.

    Class scores become `gain * scores`. A mixture's deviation heads become `gain * heads + shifts`,
    and its variances are then multiplied by `noise`.
    """

    loss: float
    gain: float
    shifts: tuple[float, ...] = ()
    noise: float = 1.0


def stages(total: int) -> list[range]:
    """The steps between validations, from 1. Few at first, as a small set is quickly overfitted."""
    ends = [0]
    while ends[-1] < total:
        ends.append(min(total, ends[-1] + max(10, min(ends[-1] // 2, total // 8, 500))))
    return [range(start + 1, end + 1) for start, end in zip(ends, ends[1:])]


class NetworkBatch:
    """Networks that are trained together, one for each fold.

    Attributes:
        best: the latest parameters with about the lowest held-out loss, a row for each network.
        calibration: that loss, and the correction that gave it.
        folds: (n,) which network never sees each example, or NEVER_HELD_OUT.
    """

    def __init__(
        self, examples: Examples, objective: Objective, networks: int, stream: np.random.Generator
    ) -> None:
        self._objective, self._stream = objective, stream
        self._examples, self._regression = examples, examples.classes is None
        self._inputs = with_ones(examples.features)
        self.folds = deal_folds(examples.groups, examples.strata, FOLD_COUNT, stream)
        # A quantity's examples all weigh the same, so a small set need not be repeated.
        validated = min(_VALIDATION_PIXELS, examples.count if self._regression else math.inf)
        self._validation = _in_proportion(examples.weights, int(validated), stream)
        self._worse_stages = 0
        self._parameters = objective.start(networks, stream)
        self._velocity, self._power = np.zeros((2, *self._parameters.shape), np.float32)
        self._pace = np.repeat(np.array(objective.paces, "f4"), len(fan_ins(objective.widths)))
        self.best = self._parameters.copy()
        self.calibration, self._least_loss = Calibration(math.inf, 1.0), math.inf
        self._tolerance = _LOSS_OF_A_GROUP / examples.group_count**0.5 if examples.classes else 0

    def run(self, steps: range, last: int) -> NetworkBatch:
        """Train for one stage. Returns itself, as it may have been sent to another machine."""
        if self._regression and self._worse_stages >= _PATIENCE:
            return self
        length = len(steps)
        weights, known = self._examples.weights, self._examples.standard_targets
        shown = [weights * (self.folds != fold) for fold in range(len(self._parameters))]
        picks = [_in_proportion(one, length * _MINIBATCH, self._stream) for one in shown]
        total = np.zeros_like(self._parameters)
        for step, minibatch in zip(steps, np.split(np.stack(picks), length, axis=1)):
            checkpoint()
            inputs = self._inputs.take(minibatch, axis=1).swapaxes(0, 1)
            targets = known[minibatch].astype(np.float32)
            _, gradient = self._objective.evaluate(self._parameters, inputs, targets, self._stream)
            # Level for the first half of the training, then falling to almost nothing.
            self._descend(gradient, step, _RATE * min(1, 2 * (1 - step / last) + 0.01))
            total += self._parameters
        # The mean over a stage is free of the jitter of single steps.
        self._validate(total / length)
        return self

    def _descend(self, gradient: Array, step: int, rate: float) -> None:
        """One step of Adam with decoupled weight decay. Overwrites the gradient."""
        norms = np.sqrt(np.einsum("mp,mp->m", gradient, gradient))
        gradient *= (_LONGEST_GRADIENT / np.maximum(norms, _LONGEST_GRADIENT))[:, None]
        # Keeps the moments of a dead unit from becoming denormal, and slow.
        gradient += 1e-15
        self._velocity *= _MOMENTUM
        self._velocity += gradient
        self._power *= _MEMORY
        self._power += np.square(gradient, out=gradient)
        change = np.sqrt(self._power, out=gradient)
        change += 1e-7
        np.divide(self._velocity, change, out=change)
        unbiased = (1 - _MOMENTUM) / (1 - _MOMENTUM**step)
        change *= self._pace * (rate * unbiased * math.sqrt((1 - _MEMORY**step) / (1 - _MEMORY)))
        self._parameters *= 1 - rate * self._objective.weight_decay
        self._parameters -= change

    def _validate(self, parameters: Array) -> None:
        layers = unpack(parameters, self._objective.widths)  # without any randomness
        folds = self.folds[self._validation]
        # Examples that cannot be held out count too, or training might stop before their class
        # is learnt.
        networks = np.where(folds == NEVER_HELD_OUT, np.arange(len(folds)) % FOLD_COUNT, folds)
        outputs = np.empty((self._objective.widths[-1], len(networks)), np.float32)
        for fold in range(FOLD_COUNT):
            network = [layer[fold : fold + 1] for layer in layers]
            own = networks == fold
            outputs[:, own] = forward(network, self._inputs[:, self._validation[own]])[-1][0]
        targets = self._examples.standard_targets[self._validation]
        if self._regression:
            calibration = calibrate_mixture(outputs, targets, self._examples.standard_bounds)
        else:
            calibration = calibrate_scores(outputs, targets, _SOFTENINGS)
        self._least_loss = min(self._least_loss, calibration.loss)
        is_worse = calibration.loss > _CLEARLY_WORSE * self._least_loss
        self._worse_stages = self._worse_stages + 1 if is_worse else 0
        if calibration.loss <= self._least_loss + self._tolerance:
            self.best, self.calibration = parameters, calibration


def calibrate_scores(scores: Array, classes: Array, gains: Array) -> Calibration:
    """The best of these inverse temperatures for (K, n) scores."""
    return min(
        Calibration(float(cross_entropy(scores * gain, classes)[0].mean()), gain)
        for gain in gains.tolist()
    )


def calibrate_mixture(outputs: Array, values: Array, bounds: Bounds) -> Calibration:
    """The likeliest correction of (3 J, n) mixture heads, and its CRPS.

    The deviations overfit sooner than the means do, so their heads are flattened towards their
    average as far as the held-out errors ask. The likelihood would stop the training as soon as
    a narrow spike fitted well, whatever became of the large values; the CRPS weighs errors by size.
    """
    from scipy.optimize import minimize_scalar

    count = len(outputs) // 3
    average = outputs[-count:].mean(axis=1, keepdims=True)

    def predictive(gain: float, log_noise: float) -> Predictive:
        heads = np.concatenate([outputs[:-count], gain * outputs[-count:] + (1 - gain) * average])
        return Predictive.of(Units(0, 1, math.exp(log_noise)).of_heads(heads[:, None]), bounds)

    def misfit(gain: float, log_noise: float) -> float:
        densities = predictive(gain, log_noise).log_density(values)
        # One wild error must not widen every interval.
        return -float(np.maximum(densities, np.median(densities) - _MOST_SURPRISE).mean())

    searches = {
        gain: minimize_scalar(
            partial(misfit, gain), bounds=_LOG_NOISES, method="bounded", options={"xatol": 0.05}
        )
        for gain in _HEAD_GAINS
    }
    gain = min(searches, key=lambda gain: searches[gain].fun)
    log_noise = float(searches[gain].x)
    loss = float(predictive(gain, log_noise).crps(values).mean())
    return Calibration(loss, gain, tuple((1 - gain) * average[:, 0]), math.exp(log_noise))


def _in_proportion(weights: Array, count: int, stream: np.random.Generator) -> Array:
    """`count` indices in random order, each as nearly in proportion to its weight as can be."""
    order = stream.permutation(np.flatnonzero(weights))
    edges = np.cumsum(weights[order])
    marks = (np.arange(count) + 0.5) * (edges[-1] / count)
    return stream.permutation(order[np.searchsorted(edges, marks)])
