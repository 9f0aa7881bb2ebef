"""The estimators against two papers, and their intervals and promises against known truth."""

import numpy as np
import pytest
from scipy.stats import beta

from uq_core.stats.assessment.estimates import Design, assessment_of
from uq_core.stats.assessment.risk_control import promise_of
from uq_core.stats.assessment.strata import (
    FIRST_CONFIDENT,
    LEVELS,
    doubt_levels,
    efficient_plan,
    even_plan,
    expected_margin,
    stated_accuracies,
)


def stratified(strata, sizes):
    return Design(strata, (np.array(sizes) / np.bincount(strata))[strata])


def test_olofsson_et_al_2014():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    mapped, truth = np.divmod(np.repeat(np.arange(16), counts.ravel()), 4)
    found = assessment_of(stratified(mapped, [2e5, 15e4, 32e5, 645e4]), mapped, truth, 4)
    area, error, low, high = 900_000 * np.transpose(found.shares)
    np.testing.assert_allclose(area, [21_158, 11_686, 285_770, 581_386], atol=0.5)
    np.testing.assert_allclose(1.96 * error, [6_158, 3_756, 15_510, 16_282], atol=0.5)
    assert (low < area - 1.96 * error).all()
    assert (high > area + 1.96 * error).all()
    users, producers = np.transpose(found.users), np.transpose(found.producers)
    np.testing.assert_allclose(users[0], [0.88, 0.73, 0.93, 0.96], atol=0.005)
    np.testing.assert_allclose(1.96 * users[1], [0.07, 0.10, 0.04, 0.02], atol=0.005)
    np.testing.assert_allclose(producers[0], [0.749, 0.847, 0.935, 0.962], atol=5e-4)
    np.testing.assert_allclose(producers[1], [0.109, 0.130, 0.018, 0.009], atol=5e-4)
    assert found.overall[:2] == pytest.approx((0.9465, 0.0094), abs=5e-5)
    np.testing.assert_array_equal(found.counts, counts)


def test_stehman_2014():
    mapped, truth = (
        np.array(["ABCD".index(one) for one in text])
        for text in (
            "AAAAAAABBBABBBBBBBBBBBCCCCCCBBDDDDDDDDDD",
            "AAAAACBABCABBBBBAABBCCCCCDDBBADDDDDDDCCB",
        )
    )
    found = assessment_of(stratified(np.arange(40) // 10, [4, 3, 2, 1]), mapped, truth, 4)
    ours = [found.shares[0], found.shares[2], found.overall, found.users[1], found.producers[1]]
    published = [(0.35, 0.082), (0.2, 0.064), (0.63, 0.085), (0.574, 0.125), (0.794, 0.1165)]
    np.testing.assert_allclose([one[:2] for one in ours], published, atol=5e-4)


def simple(count):
    return Design(np.zeros(count, int), np.ones(count))


@pytest.mark.parametrize("errors", [0.01, 0.03, 0.2])
def test_intervals_hold_the_truth_for_rare_classes_and_accurate_maps(errors):
    shares = np.array([0.7, 0.29, 0.01])
    rows = (1 - errors) * np.eye(3) + errors * shares
    matrix, stream = shares[:, None] * rows, np.random.default_rng(0)
    truths = [matrix.trace(), *matrix.sum(0), *rows.diagonal(), *matrix.diagonal() / matrix.sum(0)]
    mapped, held = np.repeat(np.arange(3), 100), []
    for _ in range(600):
        truth = np.concatenate([stream.choice(3, 100, p=row) for row in rows])
        found = assessment_of(stratified(mapped, shares), mapped, truth, 3)
        _, _, low, high = np.transpose(
            [found.overall, *found.shares, *found.users, *found.producers]
        )
        held.append((low <= truths) & (truths <= high))
    assert np.mean(held, axis=0).min() >= 0.93


def test_a_sample_without_an_error_claims_about_what_the_exact_binomial_does():
    none = np.zeros(100, int)
    overall = assessment_of(stratified(none, [1]), none, none, 1).overall
    assert overall.low == pytest.approx(beta.ppf(0.05, 100, 1), abs=0.006)
    assert (overall.standard_error, overall.high) == (0, 1)


def test_a_novel_pixel_lies_in_no_confident_level():
    confidence = np.float32([0, 0.5, 0.8999, 0.9, 0.99, 1, 1])
    levels = doubt_levels(confidence, np.array([False] * 3 + [True] * 3 + [False]))
    assert (np.diff(levels[:-1]) > 0).all()
    assert (levels >= FIRST_CONFIDENT).tolist() == [False] * 3 + [True] * 3 + [False]
    assert (levels.min(), levels.max()) == (0, LEVELS - 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_plan_places_every_pixel_and_every_point(seed):
    stream = np.random.default_rng(seed)
    pixels = (stream.random((6, LEVELS)) ** 9 * 10.0 ** stream.integers(0, 5, (6, 1))).astype(int)
    count = int(stream.choice([12, 60, 500, 5000]))
    for plan in (make(pixels, pixels / 100, count) for make in (even_plan, efficient_plan)):
        assert plan.pixels.sum() == pixels.sum()
        assert plan.points.sum() == min(count, pixels.sum())
        assert (np.minimum(2, plan.pixels) <= plan.points).all()
        assert (plan.points <= plan.pixels).all()


def test_the_expected_interval_is_what_a_calibrated_map_then_gives():
    stream = np.random.default_rng(0)
    confidence = (1 - 0.6 * stream.random(50_000) ** 5).astype(np.float32)
    levels, wrong = doubt_levels(confidence, confidence >= 0.9), stream.random(50_000) > confidence
    pixels = np.bincount(levels, None, LEVELS)[None]
    plan = efficient_plan(pixels, pixels / 1, 400)
    members = [np.flatnonzero(plan.strata[0, levels] == one) for one in range(len(plan.points))]
    design, widths = stratified(np.repeat(range(len(members)), plan.points), plan.area), []
    for _ in range(50):
        chosen = np.concatenate(list(map(stream.choice, members, plan.points)))
        overall = assessment_of(design, np.zeros(400, int), wrong[chosen].astype(int), 2).overall
        widths.append((overall.high - overall.low) / 2)
    expected = expected_margin(plan, stated_accuracies(plan, pixels))
    assert expected == pytest.approx(np.mean(widths), rel=0.1)


@pytest.mark.parametrize("slope", [0, 0.03, 0.5], ids=["flat", "gentle", "steep"])
def test_the_promise_holds_however_little_confidence_tells(slope):
    """A pixel is right with a chance that falls evenly with its doubt, from 0 to 1."""
    stream, best = np.random.default_rng(0), min(1, 0.898 + slope / 4)
    broken, kept = [], []
    for _ in range(500):
        doubt = stream.random(400)
        promise = promise_of(1 - doubt, stream.random(400) < best - slope * doubt, simple(400), 0.9)
        kept.append(0 if promise.threshold is None else 1 - promise.threshold)
        broken.append(kept[-1] > 0 and best - slope * kept[-1] / 2 < 0.9)
    assert np.mean(broken) <= 0.05
    assert slope < 0.5 or np.mean(kept) > 0


def test_the_promise_keeps_most_of_what_could_be_kept():
    """All pixels are right up to a doubt of 0.7, and half beyond: seven in eight could stay."""
    stream, kept = np.random.default_rng(0), []
    for doubt in stream.random((50, 500)):
        right = (doubt < 0.7) | (stream.random(500) < 0.5)
        kept.append(1 - promise_of(1 - doubt, right, simple(500), 0.9).threshold)
    assert 0.8 < np.mean(kept) < 0.875
