"""The one runner gives every pixel once, with or without a halo."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pytest

from uq_core import Runtime
from uq_core.mapping.runner import ModelSource, run_windows
from uq_core.raster.memory import ArrayScene
from uq_core.stats.measures import is_offered


@pytest.mark.parametrize("halo", [0, 3, 40])
def test_a_halo_holds_the_measures_of_the_windows_around(halo, town):
    model = town.outcome.model
    source = ModelSource(ArrayScene([town.colours, town.heights]), model.predictor)
    cores = source.bounds.tiles(25, 17)
    with Runtime().start() as progress:
        [whole] = run_windows(source, ["entropy"], progress)
        parts = list(run_windows(source, ["entropy"], progress, halo, cores))
    expected = whole.block.image(whole.measures["entropy"], np.nan)
    assert [part.core for part in parts] == cores
    for block, _, measures, core in parts:
        assert block.window == core.grown(halo).within(source.bounds)
        found = block.image(measures["entropy"], np.nan)
        np.testing.assert_allclose(
            found, expected[block.window.slices_in(source.bounds)], atol=1e-5
        )


def test_a_predictor_says_what_it_offers(town):
    predictor = town.outcome.model.predictor
    assert is_offered(predictor, "base_category")
    alone = replace(predictor, base=None)
    offered = [is_offered(alone, name) for name in ("novelty", "base_category", "mean")]
    assert offered == [True, False, False]
