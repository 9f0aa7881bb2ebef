"""Each way to vary the pixels between replicates, set up for one pool."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ..errors import require
from ..parameters.mixtures import Settings
from ..runtime.progress import Progress
from ..stats.mixtures import resampling
from ..stats.mixtures.bootstrap import Resampler
from ..stats.predictor import transform
from .pool import ScaledPool

_DEFAULT_BLOCKS = 64
_FEWEST_BLOCKS = 4


def of_pixels(pool: ScaledPool, _settings: Settings, size: int, _progress: Progress) -> Resampler:
    return resampling.by_pixel(pool.features, size)


def of_blocks(pool: ScaledPool, settings: Settings, size: int, progress: Progress) -> Resampler:
    sample = pool.sample
    side = settings.block_size or max(2, round(math.sqrt(sample.valid / _DEFAULT_BLOCKS)))
    blocks = resampling.square_blocks(sample.rows[pool.kept], sample.columns[pool.kept], side)
    count = len(np.unique(blocks))
    require(
        count >= _FEWEST_BLOCKS,
        f"Blocks of {side:,} pixels leave only {count} to draw from. Lower BLOCK_SIZE.",
    )
    progress.info(f"Resampling {count:,} blocks of {side:,} × {side:,} pixels.")
    return resampling.by_block(pool.features, size, blocks)


def of_one_sample(
    pool: ScaledPool, _settings: Settings, size: int, _progress: Progress
) -> Resampler:
    return resampling.by_order(pool.features[:, pool.probe(size)])


def of_noise(pool: ScaledPool, settings: Settings, size: int, _progress: Progress) -> Resampler:
    values, deviations = pool.values(pool.probe(size)), pool.of_bands(settings.noise)
    return resampling.by_noise(values, deviations, partial(transform, pool.scalings))
