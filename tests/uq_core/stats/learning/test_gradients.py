from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from uq_core.stats.learning.losses import cross_entropy, mixture_loss, mixture_of, softplus
from uq_core.stats.learning.objectives import (
    Objective,
    Variational,
    fan_ins,
    forward,
    unpack,
)
from uq_core.stats.predictive import Bounds

NETWORKS, PIXELS = 2, 7
REACH = np.array([0.05, 0.1, 0.02])
OBJECTIVES = {
    "plain": Objective,
    "adversarial": lambda widths, loss: Objective(widths, loss, reach=REACH),
    "dropout": lambda widths, loss: Objective(widths, loss, (0.3, 0.2)),
    "variational": lambda widths, loss: Variational(widths, loss, examples=20),
}
CENSORED = partial(mixture_loss, bounds=Bounds(-0.5, 0.8))
each_loss = pytest.mark.parametrize("loss", [cross_entropy, mixture_loss, CENSORED])


def problem(name, loss, seed=0):
    """An objective, and float64 parameters, inputs and targets for it."""
    rng = np.random.default_rng(seed)
    objective = OBJECTIVES[name]((3, 5, 4, 3 if loss is cross_entropy else 6), loss)
    parameters = objective.start(NETWORKS, rng).astype(float)
    parameters += rng.normal(0, 0.3, parameters.shape)
    inputs = rng.normal(size=(NETWORKS, 4, PIXELS))
    inputs[:, -1] = 1
    shape = NETWORKS, PIXELS
    targets = rng.integers(3, size=shape) if loss is cross_entropy else rng.normal(size=shape)
    return objective, parameters, inputs, targets


def evaluate(objective, *arguments):
    return objective.evaluate(*arguments, np.random.default_rng(1))


def finite_differences(function, point, step=1e-6):
    """The slopes of a function with one value per network, all networks at once."""
    slopes = np.empty_like(point)
    for index in np.ndindex(point.shape[1:]):
        nudge = np.zeros_like(point)
        nudge[(slice(None), *index)] = step
        slopes[(slice(None), *index)] = function(point + nudge) - function(point - nudge)
    return slopes / (2 * step)


@pytest.mark.parametrize("seed", range(3))
@each_loss
@pytest.mark.parametrize("name", OBJECTIVES)
def test_gradients_match_finite_differences(name, loss, seed):
    objective, parameters, *batch = problem(name, loss, seed)
    expected = finite_differences(lambda p: evaluate(objective, p, *batch)[0], parameters)
    gradient = evaluate(objective, parameters, *batch)[1]
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7)


@each_loss
def test_adversarial_examples_follow_the_sign_of_the_input_gradient(loss):
    objective, parameters, inputs, targets = problem("adversarial", loss)

    def plain(points):
        return evaluate(Objective(objective.widths, loss), parameters, points, targets)[0]

    moved = inputs + np.append(REACH, 0)[:, None] * np.sign(finite_differences(plain, inputs))
    value = evaluate(objective, parameters, inputs, targets)[0]
    np.testing.assert_allclose(value, (plain(inputs) + plain(moved)) / 2)
    assert (value > plain(inputs)).all()


def test_the_variational_bound_adds_the_divergence_from_the_prior_once_per_data_set():
    objective, parameters, *batch = problem("variational", cross_entropy)
    mu, rho = np.split(parameters, 2, axis=1)
    sigma, prior = softplus(rho), np.sqrt(5 / fan_ins(objective.widths).astype(float))
    divergence = np.log(prior / sigma) + (sigma**2 + mu**2) / (2 * prior**2) - 0.5
    of_twenty = evaluate(objective, parameters, *batch)[0]
    of_ten = evaluate(
        Variational(objective.widths, cross_entropy, examples=10), parameters, *batch
    )[0]
    np.testing.assert_allclose(of_ten - of_twenty, divergence.sum(axis=1) / 20, rtol=1e-6)


def test_weight_draws_have_the_posterior_mean_and_spread():
    objective, parameters, _, _ = problem("variational", mixture_loss)
    mu, rho = np.split(parameters[0], 2)
    draws = objective.sample(parameters[0], 20_000, np.random.default_rng(0))
    np.testing.assert_allclose(draws.mean(axis=0), mu, atol=1e-9)
    np.testing.assert_allclose(draws.std(axis=0), softplus(rho), rtol=0.03)


def test_dropout_masks_drop_the_stated_share_and_keep_the_mean():
    for mask in Objective((3, 5, 4, 2), mixture_loss, (0.3, 0.3)).masks(
        20_000, np.random.default_rng(0)
    ):
        assert (mask == 0).mean() == pytest.approx(0.3, abs=0.01)
        assert mask.mean() == pytest.approx(1, abs=0.01)


def test_the_forward_pass_is_a_relu_network():
    objective, parameters, inputs, _ = problem("plain", cross_entropy)
    layers = unpack(parameters, objective.widths)
    for network, outputs in enumerate(forward(layers, inputs)[-1]):
        signal = inputs[network, :-1]
        for layer in layers:
            linear = layer[network, :, :-1] @ signal + layer[network, :, -1:]
            signal = np.maximum(linear, 0)
        np.testing.assert_allclose(outputs, linear)


def test_the_losses_are_negative_log_likelihoods_even_at_extremes():
    outputs = np.array([[0.3, -2.0, 500.0, 1.0], [1.0, 0.5, -500.0, 800.0]])
    classes, values = np.array([0, 1, 1, 1]), np.array([0.0, 1.0, 500.0, -3.0])
    of_classes = -special.log_softmax(outputs, axis=0)[classes, range(4)]
    np.testing.assert_allclose(cross_entropy(outputs, classes)[0], of_classes, atol=1e-12)
    outputs = np.vstack([np.zeros(4), outputs])
    gaussian = stats.norm(outputs[1], mixture_of(outputs.copy(), 0)[2])
    np.testing.assert_allclose(mixture_loss(outputs, values)[0], -gaussian.logpdf(values))
    on_floor = mixture_loss(outputs, np.full(4, -3.0), Bounds(-3))[0]
    np.testing.assert_allclose(on_floor, -gaussian.logcdf(-3))
