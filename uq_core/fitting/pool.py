"""From a scene to the scaled pixels that any method is fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array, random_stream
from ..raster.inputs import Source
from ..raster.sampling import MOST_PIXELS, Pool, read_pool
from ..raster.windows import Readable
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.predictor import by_source, features_by_source, transform
from ..stats.scaling import MOST_BANDS_UNREDUCED, Scaling, fit_scaling, redundant_bands
from ..wording import percent
from .coverage import report_coverage, useful_bands

_PROBE_STREAM = 2
_FEW_CLIPPED = 0.001


@dataclass(frozen=True, eq=False)
class ScaledPool:
    """The pool's pixels as features, less any rare extreme ones."""

    scalings: tuple[Scaling, ...]
    sample: Pool
    kept: Array  # which of the sample's pixels
    features: Array  # (D, n)
    seed: int

    def probe(self, count: int) -> Array:
        """The numbers of a fixed random few of the pixels."""
        total = self.features.shape[1]
        return random_stream(self.seed, _PROBE_STREAM).choice(total, min(count, total), False)

    @property
    def floor(self) -> Array:
        return np.concatenate([scaling.floor for scaling in self.scalings])

    def of_sources(self, *indices: int) -> ScaledPool:
        """The same pixels with some of the sources; the image must come first."""
        parts = features_by_source(self.scalings, self.features)
        scalings = tuple(self.scalings[index] for index in indices)
        features = np.concatenate([parts[index] for index in indices])
        return replace(self, scalings=scalings, features=features)

    def brightness(self, pixels: Array) -> Array:
        """The mean of the image's standardised bands at these pixels."""
        return self.scalings[0].standardise(self.sample.values[:, self.kept[pixels]]).mean(axis=0)


def most_features(sources: Sequence[Source], components: int) -> int:
    """How many features the sources give, if no band proves redundant."""
    counts = [len(source.bands) - len(source.fill.empty) for source in sources]
    return sum(count if count <= MOST_BANDS_UNREDUCED else components for count in counts)


def prepare(
    scene: Readable,
    sources: Sequence[Source],
    components: int,
    seed: int,
    workers: Workers,
    progress: Progress,
    most: int = MOST_PIXELS,
) -> ScaledPool:
    reading, sifting, scaling = progress.split(8, 1, 1)
    bands = sum(len(source.bands) for source in sources)
    pool = read_pool(scene, bands, seed, reading.begin("Reading the pixels"), most)
    if masked := scene.bounds.area - pool.wanted:
        progress.info(f"Masked: {percent(masked / scene.bounds.area)} ({masked:,} pixels).")
    report_coverage(sources, pool.valid, pool.wanted, pool.missing, progress)
    redundant = workers.call(partial(redundant_bands, pool.values), sifting)
    used = useful_bands(sources, redundant, progress)
    band_counts = [len(source.bands) for source in sources]
    task = partial(_scale, pool.values, band_counts, used, components)
    scalings, kept, features = workers.call(task, scaling)
    for source, one in zip(sources, scalings):
        if one.projection is not None:
            progress.info(
                f"“{source.name}”: {len(one.used)} bands reduced to {one.features} principal "
                "components (COMPONENTS sets how many)."
            )
    return ScaledPool(scalings, pool, kept, features, seed)


def _scale(
    values: Array, band_counts: list[int], used: list[tuple[int, ...]], components: int
) -> tuple[tuple[Scaling, ...], Array, Array]:
    parts = by_source(band_counts, values)
    scalings = tuple(fit_scaling(part, bands, components) for part, bands in zip(parts, used))
    clipped = np.logical_or.reduce([one.clipped(part) for one, part in zip(scalings, parts)])
    features = transform(scalings, values)
    # A few hot pixels would take a category for themselves. Many are a real part of the scene.
    if not 0 < clipped.mean() < _FEW_CLIPPED:
        return scalings, np.arange(len(clipped)), features
    return scalings, np.flatnonzero(~clipped), features.compress(~clipped, axis=1)
