"""A step that looks around a pixel gives the same features whichever way the pixel is read."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pytest

from uq_core import PixelUQError, Runtime
from uq_core.mapping.features import FeatureReader
from uq_core.mapping.runner import ModelSource, run_windows
from uq_core.raster.memory import ArrayScene
from uq_core.runtime.progress import Progress
from uq_core.stats.features.steps import Step, local_mean
from uq_core.stats.smoothing import WIDE


class Mean(Step):
    halo, inputs, floor = 2, 4, np.ones(4)

    def apply(self, features, valid):
        return local_mean(features, valid, np.ones(5))


def naive_mean(image):
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(image, ((0, 0), (2, 2), (2, 2)), constant_values=np.nan), (5, 5), axis=(1, 2)
    )
    means = np.nansum(around, axis=(3, 4)) / np.maximum(np.isfinite(around).sum(axis=(3, 4)), 1)
    return np.where(np.isnan(image), np.nan, means)


@pytest.mark.parametrize("smoothing", [None, WIDE])
def test_windows_and_scattered_pixels_get_the_features_of_the_whole_image(town, smoothing):
    heights = town.heights.astype(float)
    heights[..., np.random.default_rng(0).random(heights.shape[-2:]) < 0.1] = np.nan
    scene, fitted = ArrayScene([town.colours, heights]), town.outcome.model.predictor
    predictor = replace(fitted, base=None, steps=(Mean(), Mean()), smoothing=smoothing)
    block, scaled = FeatureReader(scene, fitted.scalings).features_of(scene.bounds)
    expected = naive_mean(naive_mean(block.image(scaled, np.nan)))

    source, names = ModelSource(scene, predictor), ["features", "entropy"]
    with Runtime().start() as progress:
        [whole] = run_windows(source, names, progress)
        parts = list(run_windows(source, names, progress, 0, scene.bounds.tiles(25, 17)))
    entropy = whole.block.image(whole.measures["entropy"], np.nan)
    for part in [whole, *parts]:
        rows, columns = part.block.positions()
        found = part.measures
        np.testing.assert_allclose(found["features"], expected[:, rows, columns], atol=1e-5)
        np.testing.assert_allclose(found["entropy"], entropy[rows, columns], atol=1e-4)

    rows, columns = (one[::-97] for one in block.positions())
    found = source.features_at(rows, columns, Progress())
    np.testing.assert_allclose(found, expected[:, rows, columns], atol=1e-5)


@pytest.mark.parametrize(("steps", "smoothing"), [((), None), ((Mean(),), None), ((), WIDE)])
def test_pixels_measured_alone_get_the_measures_of_the_whole_window(town, steps, smoothing):
    predictor = replace(town.outcome.model.predictor, base=None, steps=steps, smoothing=smoothing)
    source = ModelSource(ArrayScene([town.colours, town.heights]), predictor)
    window = source.bounds.tiles(40, 30)[1]

    def entropy(only):
        block, _, tasks = source.read(window, ["entropy"], only)
        return block.image(np.concatenate([task()["entropy"] for task in tasks]), np.nan)

    for share in (0.02, 0):
        only = np.random.default_rng(0).random(window.shape) < share
        np.testing.assert_allclose(entropy(only), np.where(only, entropy(None), np.nan), atol=1e-4)


def test_a_model_with_steps_cannot_also_compare_its_sources(town):
    with pytest.raises(PixelUQError, match="keeps apart"):
        replace(town.outcome.model.predictor, steps=(Mean(),))
