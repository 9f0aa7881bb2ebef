import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest
from support.calibration import calibrated

from uq_core.errors import Cancelled, PixelUQError
from uq_core.fitting.methods import fit_learner
from uq_core.parameters.settings import Learning, Method
from uq_core.results.codec import Format
from uq_core.results.model_format import MODEL_FORMAT
from uq_core.runtime.progress import Feedback
from uq_core.runtime.workers import Runtime
from uq_core.stats.draws import Members
from uq_core.stats.ensemble import Ensemble, all_draws
from uq_core.stats.learning import network_fit, process_fit
from uq_core.stats.learning.examples import Examples
from uq_core.stats.learning.objectives import forward, with_ones
from uq_core.stats.predictive import Bounds, Predictive

each_method = pytest.mark.parametrize("method", Method, ids=lambda one: one.label)
each_task = pytest.mark.parametrize("classes", [3, None], ids=["classes", "regression"])
FORMAT = Format("model", Ensemble, MODEL_FORMAT.records)
PIXELS = np.random.default_rng(9).normal(size=(3, 2500)).astype(np.float32)


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """These tests are about the machinery, which a tenth of the steps runs just as well."""
    monkeypatch.setattr(network_fit, "step_count", lambda examples: 150)


class Listener(Feedback):
    def __init__(self, cancel_at=2.0):
        self.fractions, self.lines, self.cancel_at = [0.0], [], cancel_at

    def progress(self, fraction):
        self.fractions.append(fraction)

    def info(self, text):
        self.lines.append(text)

    warn = info

    def cancelled(self):
        return self.fractions[-1] >= self.cancel_at


class Distant(ThreadPoolExecutor):
    """Hands over copies, as an executor on other machines does."""

    def submit(self, task, item):
        task, item = ForkingPickler.loads(ForkingPickler.dumps((task, item)))
        return super().submit(lambda: deepcopy(task(item)))


def examples_of(classes, count=90):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, count)).astype(np.float32)
    values = features[0] + rng.normal(0, 0.2, count)
    return Examples(
        features, features.argmax(axis=0) if classes else values, np.arange(count) // 3, classes
    )


def fit(examples, learning, draws=7, **runtime):
    if learning.method == Method.GAUSSIAN_PROCESS and not find_spec("sklearn"):
        pytest.skip("The Gaussian process needs scikit-learn.")
    with Runtime(**{"workers": 1, **runtime}).start() as progress:
        fitted = fit_learner(examples, learning, draws, progress)
    if examples.classes:
        fitted = calibrated(fitted, examples, learning.seed)
    return fitted.ensemble


def moments(draws):
    return Predictive.of(draws, Bounds()).member_moments


@cache
def fitted(method, classes):
    return fit(examples_of(classes), Learning(method))


@each_method
@each_task
def test_draws_have_the_stated_shape_and_differ(method, classes):
    ensemble = fitted(method, classes)
    draws = ensemble.draw(PIXELS[:, :5])
    outputs = classes or (2 if method == Method.GAUSSIAN_PROCESS else 9)
    assert (ensemble.outputs, ensemble.size, ensemble.features) == (outputs, 7, 3)
    assert (draws.shape, draws.dtype) == ((outputs, 7, 5), np.float32)
    assert len(np.unique(draws[0], axis=0)) == 7
    assert ensemble.holds_training_data == (method == Method.GAUSSIAN_PROCESS)


@each_method
@each_task
def test_a_saved_ensemble_gives_the_same_draws(method, classes):
    ensemble = fitted(method, classes)
    loaded = FORMAT.loads(FORMAT.dumps(ensemble), "model")
    np.testing.assert_array_equal(all_draws(loaded, PIXELS), all_draws(ensemble, PIXELS))


@each_method
@each_task
def test_a_pixel_draws_the_same_alone_as_in_a_window(method, classes):
    ensemble = fitted(method, classes)
    together = all_draws(ensemble, PIXELS)
    for pixel in (1, 127, 255, 1003, 2047, 2499):
        alone = all_draws(ensemble, PIXELS[:, [pixel]])
        np.testing.assert_allclose(alone, together[..., [pixel]], rtol=1e-5, atol=1e-5)


@each_method
@each_task
def test_only_the_seed_changes_the_result(method, classes):
    examples, expected = examples_of(classes), FORMAT.dumps(fitted(method, classes))
    assert FORMAT.dumps(fit(examples, Learning(method), workers=3)) == expected
    with Distant(2) as executor:
        assert FORMAT.dumps(fit(examples, Learning(method), executor=executor)) == expected
    assert FORMAT.dumps(fit(examples, Learning(method, seed=1))) != expected


@each_method
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-30, 0), (2.0**30, 0), (1, 1000)])
def test_draws_are_in_the_unit_of_the_target(method, scale, offset):
    examples = examples_of(None)
    moved = replace(examples, targets=offset + scale * examples.targets)
    means, variances = moments(all_draws(fit(moved, Learning(method)), PIXELS)).astype(float)
    expected = moments(all_draws(fitted(method, None), PIXELS))
    np.testing.assert_allclose((means - offset) / scale, expected[0], atol=1e-3)
    np.testing.assert_allclose(variances / scale**2, expected[1], rtol=1e-3)


@each_method
@pytest.mark.parametrize("seed", range(8))
def test_awkward_examples_give_finite_draws(method, seed):
    rng = np.random.default_rng(seed)
    bands, count = rng.choice([1, 2, 17, 64]), rng.choice([2, 10, 40])
    classes = [None, 2, None, 64][seed % 4]
    features = rng.normal(size=(bands, count)).round(seed % 2).astype(np.float32)
    features[: rng.choice([0, 1, bands])] = 0.5
    targets = rng.integers(rng.choice([1, classes or 1000]), size=count)
    groups = rng.integers(rng.choice([1, 2, count]), size=count)
    learning = Learning(method, *[seed % 5] if method is Method.GAUSSIAN_PROCESS else [])
    ensemble = fit(Examples(features, targets, groups, classes), learning)
    draws = ensemble.draw(rng.normal(0, 10, (bands, 50)).astype(np.float32))
    assert np.isfinite(draws).all()
    assert classes or (moments(draws)[1] > 0).all()


@each_method
def test_a_class_of_one_pixel_is_learnt_and_one_of_none_is_not_predicted(method):
    classes = np.repeat([0, 1, 3], [5, 4, 1])
    features = np.eye(4, dtype=np.float32)[classes, 1:].T + PIXELS[:, :10] / 20
    members = Members(fit(Examples(features, classes, classes, 4), Learning(method)))
    assert members.summary(features).mean.argmax(axis=0).tolist() == classes.tolist()
    assert members.summary(PIXELS).mean[2].max() < 1e-6


@each_task
def test_adversarial_training_is_another_fit_that_still_learns(classes):
    examples = examples_of(classes)
    draws = all_draws(fit(examples, Learning(adversarial=True)), PIXELS)
    assert not np.array_equal(draws, all_draws(fitted(0, classes), PIXELS))
    if classes:
        assert (draws.mean(axis=1).argmax(axis=0) == PIXELS.argmax(axis=0)).mean() > 0.85
    else:
        assert np.corrcoef(moments(draws)[0].mean(axis=0), PIXELS[0])[0, 1] > 0.95


def test_a_dropout_draw_is_the_network_under_its_mask():
    ensemble = fitted(1, 3).experts[0].ensemble
    masks = [mask[4][:, None] for mask in ensemble.masks]
    expected = forward(ensemble.network.layers, with_ones(PIXELS), masks)[-1][0]
    np.testing.assert_allclose(ensemble.draw(PIXELS)[:, 4], expected, atol=1e-4)


@each_method
def test_progress_rises_to_the_end_and_cancel_stops_it(method):
    listener = Listener()
    fit(examples_of(3), Learning(method), feedback=listener)
    assert np.diff(listener.fractions).min() > -1e-9
    assert listener.fractions[-1] == pytest.approx(1)
    impatient = Listener(cancel_at=0.2)
    with pytest.raises(Cancelled):
        fit(examples_of(3), Learning(method), feedback=impatient)
    assert impatient.fractions[-1] < 0.9


@pytest.mark.parametrize(
    ("method", "module"), [(0, "training"), (Method.GAUSSIAN_PROCESS, "marginal_likelihood")]
)
def test_cancel_is_heard_between_the_optimiser_s_steps(method, module, monkeypatch):
    heard = iter(range(3))

    def checkpoint():
        if next(heard) == 2:
            raise Cancelled

    optimiser = pytest.importorskip(f"uq_core.stats.learning.{module}")
    monkeypatch.setattr(optimiser, "checkpoint", checkpoint)
    with pytest.raises(Cancelled):
        fit(examples_of(3), Learning(method), draws=5)


@pytest.mark.parametrize(("count", "said"), [(50, False), (51, True)])
def test_the_cap_of_the_gaussian_process_is_applied_and_logged(count, said, monkeypatch):
    monkeypatch.setattr(process_fit, "MOST_PROCESS_PIXELS", 50)
    listener = Listener()
    process = fit(examples_of(3, count), Learning(Method.GAUSSIAN_PROCESS), feedback=listener)
    assert process.experts[0].ensemble.inputs.shape == (3, 50)
    assert any("at most 50 training pixels" in line for line in listener.lines) == said


@pytest.mark.parametrize("said", [False, True])
def test_the_log_says_when_nothing_can_be_held_out(said):
    examples, listener = examples_of(3), Listener()
    groups = examples.targets if said else examples.groups
    fit(replace(examples, groups=groups), Learning(), feedback=listener)
    assert any("may be too sure" in line for line in listener.lines) == said


def test_without_scikit_learn_only_fitting_a_gaussian_process_is_refused():
    script = f"""
import sys
sys.modules["sklearn"] = None
import numpy as np
import uq_core.results.model_format
from uq_core import Learning
from uq_core.fitting.methods import Examples, fit_learner
from uq_core.runtime.workers import Runtime
examples = Examples(np.eye(2, dtype="f"), np.arange(2), np.arange(2), 2)
with Runtime().start() as progress:
    print(fit_learner(examples, Learning(), 2, progress).ensemble.size)
    fit_learner(examples, Learning({Method.GAUSSIAN_PROCESS:d}), 2, progress)
"""
    root = Path(__file__).resolve().parents[4]
    run = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert run.stdout.strip() == "2"
    assert re.search("PixelUQError: The Gaussian process needs .*scikit-learn", run.stderr)


def zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    ("method", "damage"),
    [
        (0, {"layers": ()}),
        (0, {"layers": (zeros(2, 2, 3),) * 5}),
        (0, {"layers": (zeros(2, 3),)}),
        (0, {"layers": (zeros(2, 4, 3), zeros(2, 2, 4))}),
        (0, {"layers": (zeros(2, 4, 3), zeros(3, 2, 5))}),
        (0, {"layers": (zeros(201, 2, 3),)}),
        (0, {"layers": (zeros(2, 2, 66),)}),
        (0, {"layers": (zeros(2, 4, 3),)}),
        (0, {"layers": (zeros(2, 65, 3), zeros(2, 2, 66))}),
        (0, {"layers": (zeros(2, 2, 3) + np.nan,)}),
        (0, {"layers": (np.zeros((2, 2, 3)),)}),
        (1, {"masks": ()}),
        (1, {"masks": (zeros(7, 48), zeros(6, 48))}),
        (1, {"masks": (zeros(201, 48),) * 2}),
        (1, {"masks": (zeros(7, 48) + 1e30,) * 2}),
        (3, {"kernel": 5}),
        (3, {"lengths": zeros(3)}),
        (3, {"lengths": zeros(2) + 1}),
        (3, {"whitener": zeros(90)}),
        (3, {"coefficients": zeros(1, 89)}),
        (3, {"offsets": zeros(2)}),
        (3, {"deviates": zeros(1, 201)}),
        (3, {"units": None}),
    ],
)
def test_a_damaged_ensemble_is_refused(method, damage):
    with pytest.raises(PixelUQError):
        replace(fitted(method, None), **damage)


@pytest.mark.parametrize("damage", [{"centre": np.inf}, {"spread": 0.0}, {"noise": -1.0}])
def test_damaged_units_are_refused(damage):
    with pytest.raises(PixelUQError, match="units"):
        replace(fitted(0, None).units, **damage)


@pytest.mark.parametrize(
    ("classes", "change", "message"),
    [
        (3, {"features": zeros(65, 90)}, "limit is 64"),
        (None, {"targets": np.full(90, np.nan)}, "finite"),
        (None, {"targets": np.append(np.zeros(89), -3e38)}, "undeclared nodata"),
        (None, {"targets": np.arange(90) * 1e-20}, "Change their unit"),
    ],
)
def test_bad_examples_are_refused(classes, change, message):
    with pytest.raises(PixelUQError, match=message):
        replace(examples_of(classes), **change)
