"""Runs a batch of mixtures to convergence, by EM with quasi-Newton steps.

The change that an EM step makes to the coefficients is the likelihood's gradient with respect to
the moments, and its change to the moments is that gradient preconditioned. L-BFGS builds on both
(after Jamshidian and Jennrich 1997). Their product says how much is left to gain, and rounding can
only inflate it, whereas a float32 likelihood may stand still by chance.

Shapes: B samples of N pixels, K components, D features, F terms.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ...arrays import Array
from . import gaussian
from .components import GAUSSIAN, Component
from .samples import Samples

TOLERANCE = 1e-5
MAX_STEPS = 1000

_FLOAT32_STEPS = 200
_REMEMBERED = 4
# No step is taken to be worth more than this many of EM's.
_MOST_SPEED_UP = 50
# How far a component may leap, as twice its Kullback-Leibler divergence.
_LONGEST_LEAP = 0.3
_SHARES_OF_A_LEAP = (1.0, 0.25)
# Whatever the secants say, this many times an EM step's gain is taken to be still to come.
_LEAST_TO_COME = 3


class Fits(NamedTuple):
    moments: Array  # (B, K, F)
    log_likelihood: Array  # (B,), per pixel
    converged: Array  # (B,)

    @classmethod
    def joined(cls, parts: Iterable[Fits]) -> Fits:
        return cls(*map(np.concatenate, zip(*parts)))


def fit(
    pixels: Array,
    start: Array,
    floor: Array,
    tolerance: float = TOLERANCE,
    component: Component = GAUSSIAN,
    counts: Array | None = None,
) -> Fits:
    """Run (B, K, F) starts to convergence on (B, D, N) pixels, which may have (B, N) counts.

    The moments given and returned are without the floor. float32 costs half as much, so only
    those fits go on in float64 whose rounding keeps them restless.
    """
    counts = np.ones(pixels.shape[::2]) if counts is None else counts
    quick = Samples(pixels, floor, np.float32, component, counts)
    fits = converge(quick, start, tolerance, _FLOAT32_STEPS)
    del quick
    if (left := ~fits.converged).any():
        exact = Samples(pixels[left], floor, np.float64, component, counts[left])
        for field, further in zip(fits, converge(exact, fits.moments[left], tolerance, MAX_STEPS)):
            field[left] = further
    return fits


class _Iterate(NamedTuple):
    """(B, K, F) each, but for the likelihood."""

    floored: Array
    coefficients: Array
    likelihood: Array
    updated: Array  # by one EM step, without the floor
    step: Array  # what that does to the floored moments
    gradient: Array  # and to the coefficients


class _Secant(NamedTuple):
    """A move, and the fall in the gradient and in the EM step over it, by its curvature."""

    move: Array
    gradient_fall: Array
    step_fall: Array
    curvature: Array


_Batch = TypeVar("_Batch", Fits, _Iterate, _Secant)


def converge(samples: Samples, start: Array, tolerance: float, max_steps: int) -> Fits:
    """Step until less than the tolerance is left to gain. Uses up the samples."""
    fits = Fits(start.copy(), np.empty(len(start)), np.zeros(len(start), bool))
    active = np.arange(len(start))
    here = _visit(samples, *gaussian.proper(start, samples.floor))
    secants: list[_Secant] = []
    for steps in range(1, max_steps + 1):
        direction = _direction(here, secants)
        to_come = np.maximum(
            _dot(here.gradient, direction), _LEAST_TO_COME * np.abs(_dot(here.gradient, here.step))
        )
        settled = to_come.ravel() < (tolerance if secants else 0)
        fits.moments[active], fits.log_likelihood[active] = here.updated, here.likelihood
        fits.converged[active] = settled
        if settled.all() or steps == max_steps:
            break
        if settled.any():
            order = samples.keep(~settled)
            active, direction, here = active[order], direction[order], taken(here, order)
            secants = [taken(one, order) for one in secants]
        there = _visit(samples, *_leap(here, direction))
        secants = [*secants[1 - _REMEMBERED :], _secant(here, there)]
        # The gain by the trapezoid rule. Unlike the likelihood's, it allows for the floor.
        lost = _dot(here.gradient + there.gradient, secants[-1].move).ravel() < 0
        for new, old in zip(there, here):
            new[lost] = old[lost]
        here = there
    return fits


def _visit(samples: Samples, floored: Array, coefficients: Array) -> _Iterate:
    updated, likelihood = (
        one[:, 0] for one in samples.step_from(floored[:, None], coefficients[:, None])
    )
    then, its_coefficients = gaussian.proper(updated, samples.floor)
    gradient = its_coefficients - coefficients
    return _Iterate(floored, coefficients, likelihood, updated, then - floored, gradient)


def _direction(here: _Iterate, secants: list[_Secant]) -> Array:
    """L-BFGS's two loops, with the EM step in place of a first guess at the inverse Hessian."""
    gradient, direction, shares = here.gradient.copy(), here.step.copy(), []
    for one in reversed(secants):
        shares.append(_dot(one.move, gradient) / one.curvature)
        gradient -= shares[-1] * one.gradient_fall
        direction -= shares[-1] * one.step_fall
    for one, share in zip(secants, reversed(shares)):
        direction += (share - _dot(one.gradient_fall, direction) / one.curvature) * one.move
    return np.where(_dot(here.gradient, direction) > 0, direction, here.step)


def _leap(here: _Iterate, direction: Array) -> tuple[Array, Array]:
    """New moments and coefficients. A component that would go too far stays nearer to EM's step."""
    plain, its_coefficients = here.floored + here.step, here.coefficients + here.gradient
    beyond = direction - here.step
    floored, coefficients = plain.copy(), its_coefficients.copy()
    waiting = np.nonzero(np.ones(plain.shape[:2], bool))
    for share in _SHARES_OF_A_LEAP:
        leap = share * beyond[waiting]
        landed = plain[waiting] + leap
        found, sound = gaussian.log_density_coefficients(landed)
        with np.errstate(invalid="ignore"):
            length = np.einsum("cf,cf->c", leap, found - its_coefficients[waiting])
            near = sound & (length < _LONGEST_LEAP * landed[:, 0])
        arrived = tuple(index[near] for index in waiting)
        floored[arrived], coefficients[arrived] = landed[near], found[near]
        if near.all():
            break
        waiting = tuple(index[~near] for index in waiting)
    return floored, coefficients


def _secant(here: _Iterate, there: _Iterate) -> _Secant:
    """Damped where the likelihood is flat or curves upwards, so that the next step still climbs."""
    move, turn = there.floored - here.floored, there.coefficients - here.coefficients
    gradient_fall, step_fall = here.gradient - there.gradient, here.step - there.step
    length, measured = np.abs(_dot(move, turn)) + 1e-100, _dot(move, gradient_fall)
    curvature = np.maximum(np.abs(measured), length / _MOST_SPEED_UP)
    damping = (curvature - measured) / length
    return _Secant(move, gradient_fall + damping * turn, step_fall + damping * move, curvature)


def _dot(first: Array, second: Array) -> Array:
    """(B, 1, 1)."""
    return np.einsum("bkf,bkf->b", first, second)[:, None, None]


def taken(batch: _Batch, order: Array | slice) -> _Batch:
    return type(batch)(*(field[order] for field in batch))
