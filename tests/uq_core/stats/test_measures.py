"""Each measure against its definition, written out naively."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import entropy, multivariate_normal, norm
from support import blobs

from uq_core.runtime.blas import single_threaded_blas
from uq_core.stats import divergence
from uq_core.stats.calibration.ensemble import CalibratedEnsemble, Expert
from uq_core.stats.draws import Members
from uq_core.stats.features.scaling import fit_scaling
from uq_core.stats.measures import distinct_pixels, measure
from uq_core.stats.mixtures import gaussian
from uq_core.stats.mixtures.alignment import Reference
from uq_core.stats.mixtures.em import Fits
from uq_core.stats.mixtures.ensemble import MixtureEnsemble
from uq_core.stats.novelty import NOVEL, fit_novelty
from uq_core.stats.predictor import Predictor

MEANS = np.array([[-1.5, 0], [0, 1], [1.5, 0], [0, -1.5]])


def jittered(random, members=30):
    means = MEANS + random.normal(0, 0.2, (members, *MEANS.shape))
    weights = random.dirichlet(np.full(4, 30), members)
    return MixtureEnsemble(
        gaussian.to_moments(weights, means, np.broadcast_to(0.5 * np.eye(2), (members, 4, 2, 2)))
    )


def joint_densities(ensemble, pixels):
    """(S, K, n)."""
    return np.array(
        [
            [
                weight * multivariate_normal(mean, covariance).pdf(pixels.T)
                for weight, mean, covariance in zip(*member)
            ]
            for member in zip(*gaussian.from_moments(ensemble.moments))
        ]
    )


@pytest.mark.parametrize("classes", [None, (0, 1, 0, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_measures_follow_their_definitions(seed, classes):
    random = np.random.default_rng(seed)
    ensemble, pixels = jittered(random), random.normal(0, 1.5, (2, 2500)).astype(np.float32)
    predictor = Predictor(
        (fit_scaling(pixels, (0, 1), 8),), ensemble, fit_novelty(ensemble, pixels), None, classes
    )
    draws = joint_densities(ensemble, pixels)
    draws /= draws.sum(axis=1, keepdims=True)
    if classes:
        draws = np.stack([draws[:, 0] + draws[:, 2], draws[:, 1], draws[:, 3]], axis=1)
    mean = draws.mean(axis=0)
    expected = {
        "probabilities": mean,
        "category": mean.argmax(axis=0),
        "confidence": mean.max(axis=0),
        "entropy": entropy(mean),
        "std": np.take_along_axis(draws.std(axis=0), mean.argmax(axis=0)[None], 0)[0],
        "aleatoric": entropy(draws, axis=1).mean(axis=0),
        "kl": rel_entr(draws, mean).sum(axis=1).mean(axis=0),
    }
    for name, found in measure(predictor, [*expected, "epistemic"], pixels).items():
        np.testing.assert_allclose(
            found, expected.get(name, expected["kl"]), atol=2e-5, err_msg=name
        )


@pytest.mark.parametrize("size", (2, 9, 13))
def test_a_pixel_gets_the_same_draws_alone_as_in_a_window(size):
    """But for rounding, which is far below a stored step."""
    random = np.random.default_rng(size)
    means, covariances = random.normal(size=(size, 5, 4)), np.tile(np.eye(4), (size, 5, 1, 1))
    mixtures = MixtureEnsemble(gaussian.to_moments(np.full((size, 5), 0.2), means, covariances))
    wide = replace(mixtures, moments=np.tile(mixtures.moments, (1, 3, 1)))
    tables = random.dirichlet(np.ones(size), (size, 15)).swapaxes(1, 2)
    named = CalibratedEnsemble((Expert(wide, tables),), np.full(size, 1 / size))
    pixels = random.normal(size=(4, 2000)).astype(np.float32)
    for members in map(Members, (mixtures, named)):
        with single_threaded_blas():
            together = members.probabilities(pixels)
            for part in (slice(0, 1), slice(17, 30), slice(333, 1000), slice(1999, 2000)):
                alone = members.probabilities(pixels[:, part])
                np.testing.assert_allclose(alone, together[..., part], atol=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_distinct_pixels_lose_nothing(seed):
    pixels = np.random.default_rng(seed).integers(0, 4, (1 + seed, 500)).astype(np.float32)
    distinct, inverse = distinct_pixels(pixels)
    np.testing.assert_array_equal(distinct[:, inverse], pixels)
    assert distinct.shape[1] == np.unique(pixels, axis=1).shape[1]


def kl(first, second):
    return divergence.kl_divergence(
        *(
            divergence.density(np.float32(one)[:, None], np.full(len(one), 1 / len(one)))
            for one in (first, second)
        )
    ).item()


def test_kl_matches_the_closed_form_for_smoothed_gaussians():
    spread = norm.ppf(np.linspace(0.0005, 0.9995, 1000)) * 0.08
    closed_form = 0.1**2 / (2 * (0.08**2 + 0.05**2))
    # The uniform share takes a little off.
    assert 0.9 * closed_form < kl(0.45 + spread, 0.55 + spread) < closed_form


def test_kl_is_bounded_and_sees_spread_as_well_as_level():
    zeros, ones = np.zeros(200), np.ones(200)
    assert kl(ones, ones) == pytest.approx(0, abs=1e-12)
    assert 6 < kl(ones, zeros) < divergence.CEILING
    assert kl(ones / 2, np.r_[zeros[:100], ones[:100]]) > 3


def test_alignment_undoes_label_switching():
    random = np.random.default_rng(0)
    ensemble, probe = jittered(random, 230), blobs(random, MEANS, 1500, 0.7)[0].astype(np.float32)
    shuffled = ensemble.relabelled(np.array([random.permutation(4) for _ in range(ensemble.size)]))
    # A brightness that tells nothing leaves all of the work to the matching.
    reference = Reference.of(shuffled.members(slice(30)), probe, np.zeros(1500))
    aligned = reference.match(Fits(shuffled.moments, np.zeros(230), np.ones(230, bool)))
    order = [
        int(np.flatnonzero((ensemble.moments[0] == one).all(axis=1))[0])
        for one in aligned.moments[0]
    ]
    np.testing.assert_array_equal(aligned.moments, ensemble.moments[:, order])


def test_novelty_from_the_first_members_is_within_its_tolerance_of_all_of_them():
    random = np.random.default_rng(0)
    ensemble, training = (
        jittered(random, 200),
        blobs(random, MEANS, 3000, 0.7)[0].astype(np.float32),
    )
    density = joint_densities(ensemble, training).sum(axis=1).mean(axis=0)
    novelty = fit_novelty(ensemble, training)
    errors = np.abs(novelty(training) - (density > density[:, None]).mean(axis=1))
    assert errors.mean() < 0.05
    assert novelty(np.float32([[9], [9]])) > NOVEL
    assert np.mean(novelty(training) > NOVEL) <= 0.002


def test_a_pixels_density_does_not_depend_on_its_place():
    draws, shares = np.random.default_rng(0).random((25, 1201), np.float32), np.full(25, 0.04)
    whole, part = (divergence.density(one, shares) for one in (draws, draws[:, 7:1000]))
    np.testing.assert_array_equal(whole[:, 7:1000], part)
