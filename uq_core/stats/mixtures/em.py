"""Runs a batch of mixtures to convergence, by EM with quasi-Newton steps.

The change that an EM step makes to the coefficients is the likelihood's gradient with respect to
the moments, and its change to the moments is that gradient preconditioned. BFGS builds on both
(after Jamshidian and Jennrich 1997). Their product says how much is left to gain, and rounding can
only inflate it, whereas a float32 likelihood may stand still by chance. It remembers one move: on
real scenes the curvature changes so fast that older ones mislead.

Shapes: B samples of N pixels, K components, D features, F terms.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ...arrays import Array
from ..measures import distinct_pixels
from ..products import product
from . import gaussian
from .components import GAUSSIAN, Component
from .samples import Samples

TOLERANCE = 1e-5
MAX_STEPS = 1000

_FLOAT32_STEPS = 200
# EM's steps fall short, and any multiple under 2 still converges (Salakhutdinov and Roweis 2003).
_OVERRELAXATION = 1.75
# No step is taken to be worth more than this many of EM's.
_MOST_SPEED_UP = 30
# How far a component may leap, as twice its Kullback-Leibler divergence.
_LONGEST_LEAP = 0.3
# Whatever the secant says, this many times an EM step's gain is taken to be still to come.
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
) -> Fits:
    """Run (B, K, F) starts to convergence on (B, D, N) pixels.

    The moments given and returned are without the floor. float32 costs half as much, so only
    those fits go on in float64 that its rounding holds back.
    """
    pixels, counts = _counted(pixels)
    axes, floor = _principal_axes(start.sum(axis=1).mean(axis=0), floor)
    pixels = product(axes.astype(pixels.dtype), pixels)
    quick = Samples(pixels, floor, np.float32, component, counts)
    fits = converge(quick, gaussian.transformed(start, axes), tolerance, _FLOAT32_STEPS)
    del quick
    if (left := ~fits.converged).any():
        exact = Samples(pixels[left], floor, np.float64, component, counts[left])
        for field, further in zip(fits, converge(exact, fits.moments[left], tolerance, MAX_STEPS)):
            field[left] = further
    moments = gaussian.transformed(fits.moments, np.linalg.inv(axes))
    return Fits(moments, fits.log_likelihood + np.linalg.slogdet(axes)[1], fits.converged)


def _counted(pixels: Array) -> tuple[Array, Array]:
    """Each sample's distinct pixels and their counts, filled up with counts of 0.

    Over a third of a small scene's resample are repeats.
    """
    distinct, counts = np.zeros(pixels.shape, pixels.dtype), np.zeros(pixels.shape[::2], np.float32)
    most = 0
    for index, sample in enumerate(pixels):
        found, places = distinct_pixels(sample)
        count = found.shape[1]
        distinct[index, :, :count], counts[index, :count] = found, np.bincount(places)
        most = max(most, count)
    return distinct[..., :most], counts[:, :most]


def _principal_axes(overall: Array, floor: Array) -> tuple[Array, Array]:
    """(D, D) rows that whiten pixels of these (F,) moments, and the floor, which stays diagonal.

    Where bands vary together, a narrow component is a small difference of their large products.
    float32 would lose it, which it does on a dozen Sentinel-2 bands over forest.
    """
    unit = np.sqrt(floor)
    variances, axes = np.linalg.eigh(gaussian.from_moments(overall)[2] / np.outer(unit, unit))
    variances = np.maximum(variances, 1)
    return (axes / np.sqrt(variances)).T / unit, 1 / variances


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


_Batch = TypeVar("_Batch", Fits, _Iterate)


def converge(samples: Samples, start: Array, tolerance: float, max_steps: int) -> Fits:
    """Step until less than the tolerance is left to gain, or than rounding can tell.

    Uses up the samples.
    """
    fits = Fits(start.copy(), np.empty(len(start)), np.zeros(len(start), bool))
    active = np.arange(len(start))
    here = _visit(samples, *gaussian.proper(start, samples.floor))
    direction = here.step
    for steps in range(1, max_steps + 1):
        to_come = np.maximum(
            _dot(here.gradient, direction), _LEAST_TO_COME * np.abs(_dot(here.gradient, here.step))
        )
        rounding = _rounding(here, float(np.finfo(samples.terms.dtype).eps))
        settled = (to_come.ravel() < np.maximum(tolerance, rounding)) & (steps > 1)
        fits.moments[active], fits.log_likelihood[active] = here.updated, here.likelihood
        fits.converged[active] = settled & (rounding < tolerance)
        if settled.all() or steps == max_steps:
            break
        if settled.any():
            order = samples.keep(~settled)
            active, direction, here = active[order], direction[order], taken(here, order)
        there = _visit(samples, *_leap(here, direction))
        secant = _secant(here, there)
        # The gain by the trapezoid rule. Unlike the likelihood's, it allows for the floor.
        lost = np.flatnonzero(_dot(here.gradient + there.gradient, secant.move) < 0)
        for new, old in zip(there, here):
            new[lost] = old[lost]
        here, direction = there, _direction(there, secant)
    return fits


def _rounding(here: _Iterate, epsilon: float) -> Array:
    """(B,) about how much seems left to gain if each moment is off in its last place."""
    errors = epsilon * here.coefficients * here.floored
    return _LEAST_TO_COME * _dot(errors, errors / here.floored[..., :1]).ravel()


def _visit(samples: Samples, floored: Array, coefficients: Array) -> _Iterate:
    updated, likelihood = (
        one[:, 0] for one in samples.step_from(floored[:, None], coefficients[:, None])
    )
    then, its_coefficients = gaussian.proper(updated, samples.floor)
    gradient = its_coefficients - coefficients
    return _Iterate(floored, coefficients, likelihood, updated, then - floored, gradient)


def _direction(here: _Iterate, secant: _Secant) -> Array:
    """BFGS's update, with a long EM step in place of a first guess at the inverse Hessian."""
    share = _dot(secant.move, here.gradient) / secant.curvature
    direction = _OVERRELAXATION * (here.step - share * secant.step_fall)
    direction += (share - _dot(secant.gradient_fall, direction) / secant.curvature) * secant.move
    return np.where(_dot(here.gradient, direction) > 0, direction, here.step)


def _leap(here: _Iterate, direction: Array) -> tuple[Array, Array]:
    """New moments and coefficients. A component that would go too far takes EM's step instead."""
    landed, plain = here.floored + direction, here.coefficients + here.gradient
    coefficients, sound = gaussian.log_density_coefficients(landed)
    with np.errstate(invalid="ignore"):
        length = np.einsum("bkf,bkf->bk", direction - here.step, coefficients - plain)
        near = (sound & (length < _LONGEST_LEAP * landed[..., 0]))[..., None]
    return np.where(near, landed, here.floored + here.step), np.where(near, coefficients, plain)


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
