"""From a scene to the scaled pixels that any method is fitted on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Stream, random_stream
from ..errors import require
from ..raster.inputs import Source
from ..raster.sampling import MOST_PIXELS, Pool, read_pool
from ..raster.usage import report_usage, require_enough
from ..raster.windows import Readable
from ..runtime.progress import Progress
from ..stats.features.outliers import strays
from ..stats.features.scaling import (
    MOST_BANDS_UNREDUCED,
    SCARCE,
    Scaling,
    fit_scaling,
    redundant_bands,
    scale_bands,
)
from ..stats.features.steps import Step
from ..stats.predictor import by_source, features_by_source, floor_of, transform
from ..stats.softening import Seen
from ..wording import listed, percent

#: How many pixels scale the bands, where the fit itself is to other ones.
SCALING_PIXELS = 200_000
_PROBED_GAPS = 2000
# A pixel with half as many bands as the clearest tenth is a sixteenth as likely to be fitted.
_CLEAREST, _PREFERENCE = 0.9, 4


@dataclass(frozen=True, eq=False)
class ScaledPool:
    """The pool's pixels as features, less any stray extreme ones."""

    scalings: tuple[Scaling, ...]
    sample: Pool
    kept: Array  # which of the sample's pixels
    features: Array  # (D, n)
    seed: int
    bands: Array  # which of the sample's bands
    steps: tuple[Step, ...] = ()  # that the features have been through
    order: Array | None = None  # in which the added sources' pixels were shuffled

    def probe(self, count: int) -> Array:
        """The numbers of a fixed random few of the pixels."""
        total = self.features.shape[1]
        return random_stream(self.seed, Stream.POOL_PROBE).choice(total, min(count, total), False)

    @property
    def floor(self) -> Array:
        return floor_of(self.scalings, self.steps)

    @property
    def places(self) -> tuple[Array, Array]:
        """The pixels' rows and columns."""
        return self.sample.rows[self.kept], self.sample.columns[self.kept]

    def block_side(self, blocks: int) -> int:
        """The side, in pixels, of the squares that cut the scene into about so many."""
        return max(2, round(math.sqrt(self.sample.valid / blocks)))

    def of_sources(self, *indices: int) -> ScaledPool:
        """The same pixels with some of the sources; the image must come first."""
        parts = features_by_source(self.scalings, self.features)
        scalings = tuple(self.scalings[index] for index in indices)
        features = np.concatenate([parts[index] for index in indices])
        bands = np.concatenate([self._by_source(self.bands)[index] for index in indices])
        return replace(self, scalings=scalings, features=features, bands=bands)

    def shuffled(self, stream: np.random.Generator) -> ScaledPool:
        """The same image, beside added sources whose pixels have changed places."""
        order, split = stream.permutation(len(self.kept)), self.scalings[0].features
        features = np.concatenate([self.features[:split], self.features[split:, order]])
        return replace(self, features=features, order=order)

    def values(self, chosen: Array) -> Array:
        """(bands, n) as they were read."""
        of_added = chosen if self.order is None else self.order[chosen]
        image, added = np.split(self.bands[:, None], [self.scalings[0].bands])
        read = self.sample.values
        return np.vstack([read[image, self.kept[chosen]], read[added, self.kept[of_added]]])

    def _by_source(self, bands: Array) -> list[Array]:
        return by_source([one.bands for one in self.scalings], bands)

    @property
    def has_gaps(self) -> bool:
        """Whether any band of a random few pixels is bridged."""
        return bool(Seen.of(self.scalings, self.values(self.probe(_PROBED_GAPS))).bridged.any())

    def favouring_clear(self) -> ScaledPool:
        """Thins out the pixels with many gaps, whose estimates would form categories apart."""
        if not self.has_gaps:
            return self
        seen = 1 - Seen.of(self.scalings, self.values(np.arange(len(self.kept)))).bridged
        chances = (seen / np.quantile(seen, _CLEAREST)) ** _PREFERENCE
        chosen = random_stream(self.seed, Stream.CLEAR_PIXELS).random(len(seen)) < chances
        return replace(self, kept=self.kept[chosen], features=self.features[:, chosen])

    def under_clouds(self, features: Array) -> Array:
        """(D, n) scaled features, bridged anew under the gaps of n random pixels."""
        lenders = self.values(np.resize(self.probe(features.shape[1]), features.shape[1]))
        own = features_by_source(self.scalings, features)
        return np.vstack([*map(Scaling.with_gaps_of, self.scalings, self._by_source(lenders), own)])

    def of_bands(self, given: Sequence[float]) -> Array:
        """Picks these sources' values from one for each band that was read, or one for all."""
        return np.broadcast_to(given, len(self.sample.values))[self.bands]

    def brightness(self, pixels: Array) -> Array:
        """The mean of the image's standardised bands at these pixels."""
        image = self.scalings[0]
        return image.standardise(self.values(pixels)[: image.bands]).mean(axis=0)


def most_features(sources: Sequence[Source], components: int) -> int:
    """How many features the sources give, if no band proves redundant."""
    counts = [len(source.bands) - len(source.fill.empty) for source in sources]
    return sum(count if count <= MOST_BANDS_UNREDUCED else components for count in counts)


def prepare(
    scene: Readable,
    sources: Sequence[Source],
    components: int,
    seed: int,
    progress: Progress,
    most: int = MOST_PIXELS,
    apart: bool = False,
) -> ScaledPool:
    """Samples and scales a scene. With `apart`, a band may repeat one of another source."""
    reading, sifting, scaling = progress.split(8, 1, 1)
    bands = sum(len(source.bands) for source in sources)
    pool = read_pool(scene, bands, seed, reading.begin("Reading the pixels"), most)
    if masked := scene.bounds.area - pool.usage.wanted:
        progress.info(f"Masked: {percent(masked / scene.bounds.area)} ({masked:,} pixels).")
    require_enough(sources, pool.usage)
    report_usage(sources, pool.usage, progress)
    band_counts = [len(source.bands) for source in sources]
    groups = [[source] for source in sources] if apart else [list(sources)]
    used: list[tuple[int, ...]] = []
    for group, values in zip(groups, by_source(band_counts if apart else [bands], pool.values)):
        redundant = sifting.call(redundant_bands, values)
        used += _useful_bands(group, redundant, progress)
    scalings, kept, features = scaling.call(_scale, pool, band_counts, used, components)
    for source, one in zip(sources, scalings):
        _report_scaling(source, one, progress)
    if left_out := len(pool.rows) - len(kept):
        progress.info(
            f"Left out of the fit, but mapped: {left_out:,} stray pixels with extreme values."
        )
    return ScaledPool(scalings, pool, kept, features, seed, np.arange(bands))


def _report_scaling(source: Source, scaling: Scaling, progress: Progress) -> None:
    if scaling.logarithms:
        bands = listed(source.bands[band] for band, _ in scaling.logarithms)
        progress.info(
            f"“{source.name}” looks like radar backscatter in linear power, and is fitted as a "
            f"logarithm, as if it were in dB: {bands}."
        )
    if scaling.features < len(scaling.used):
        progress.info(
            f"“{source.name}”: {len(scaling.used)} bands reduced to {scaling.features} principal "
            "components (COMPONENTS sets how many)."
        )


def _scale(
    pool: Pool, band_counts: list[int], used: list[tuple[int, ...]], components: int
) -> tuple[tuple[Scaling, ...], Array, Array]:
    parts = by_source(band_counts, pool.values)
    whole = [scale_bands(part, bands) for part, bands in zip(parts, used)]
    excess = np.max([one.excess(part) for one, part in zip(whole, parts)], axis=0)
    kept = np.flatnonzero(~strays(excess, pool.rows, pool.columns, pool.valid))
    values = pool.values if len(kept) == len(excess) else pool.values.take(kept, axis=1)
    scalings = tuple(
        fit_scaling(part, one.used, components, one)
        for one, part in zip(whole, by_source(band_counts, values))
    )
    return scalings, kept, transform(scalings, values)


def _useful_bands(
    sources: Sequence[Source], redundant: dict[int, int | None], progress: Progress
) -> list[tuple[int, ...]]:
    """Each source's bands that are not redundant. The log is told of the others."""
    names, used = [band for source in sources for band in source.bands], []
    numbers = by_source([len(source.bands) for source in sources], np.arange(len(names)))
    for source, own in zip(sources, numbers):
        used.append(tuple(position for position, band in enumerate(own) if band not in redundant))
        if empty := [f"“{names[band]}”" for band in own if redundant.get(band) == SCARCE]:
            verb = "is" if len(empty) == 1 else "are"
            cause = "empty or cloudy" if source.is_bridged or source.date_masks else "empty"
            progress.warn(f"{listed(empty)} {verb} {cause}, and {verb} left out.")
        for band in own:
            if (original := redundant.get(band, SCARCE)) != SCARCE:
                cause = "is constant" if original is None else f"repeats “{names[original]}”"
                progress.warn(f"“{names[band]}” {cause}, and is left out.")
    require(
        used[0],
        f"All valid pixels of “{sources[0].name}” are the same, so there is nothing to classify.",
    )
    added = ", ".join(f"“{source.name}”" for source in sources[1:])
    require(
        len(sources) == 1 or any(used[1:]),
        f"{added} adds no band: each is constant or repeats one of the image's. "
        "Choose another added source, or none.",
    )
    return used
