"""Measurement noise reaches the band that it was given for."""

import numpy as np
import pytest

from uq_core import Runtime, Settings
from uq_core.fitting.methods import resampler_of
from uq_core.fitting.pool import prepare
from uq_core.raster.memory import ArrayScene


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_pair_of_sources_gets_its_own_noise(shuffled):
    random = np.random.default_rng(0)
    image = random.normal(size=(2, 60, 60))
    scene = ArrayScene([image, random.normal(size=(1, 60, 60)), image[:1] + image[1:] / 10])
    with Runtime().start() as progress:
        pair = prepare(scene, scene.sources, 8, 0, progress).of_sources(0, 2)
    pair = pair.shuffled(random) if shuffled else pair
    settings = Settings(resampling=2, noise=(0, 1, 5, 0.5))
    pixels = resampler_of(pair, settings, 3600, progress)(random)
    np.testing.assert_allclose(pixels.var(axis=1), [1, 2, 1.25], rtol=0.07)
    expected = 0 if shuffled else 1 / np.sqrt(1.25)
    assert np.corrcoef(pixels[0], pixels[2])[0, 1] == pytest.approx(expected, abs=0.05)
