"""Counts the pixels that a run could use, and tells what cost the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import PixelUQError, require
from ..runtime.progress import Progress
from ..wording import listed, percent
from .inputs import Source
from .windows import Block

_MOST_NAMED = 3
# Of the pixels that would be left if each source's bands had their gaps in the same places.
_LITTLE_SHARE, _MUCH_SHARE = 0.02, 0.5
_PLENTY = 10_000


class Usage:
    """How many pixels of a scene were used, and what cost the others.

    Attributes:
        wanted: pixels in the area to analyse.
        missing: how many of the wanted each source lacks.
        incomplete: how many valid ones lack some of each source's bands.
        gaps: for each source, how many of the wanted each band lacks; 0 if none lacks any.
    """

    def __init__(self) -> None:
        self.valid = self.wanted = 0
        self.missing: dict[int, int] = defaultdict(int)
        self.incomplete: dict[int, int] = defaultdict(int)
        self.gaps: dict[int, Any] = defaultdict(int)

    def add(self, block: Block) -> None:
        presence = block.presence
        self.valid += block.count
        self.wanted += int(np.count_nonzero(np.logical_or.reduce(presence.wanted)))
        for source, (bands, missing) in enumerate(zip(presence.bands, presence.missing)):
            if bands is not None:
                used = block.valid & presence.sources[source]
                self.missing[source] += missing
                self.incomplete[source] += int(np.count_nonzero(used & ~presence.complete[source]))
                wanted = presence.wanted[source]
                self.gaps[source] += np.array([np.count_nonzero(wanted & ~one) for one in bands])


def require_enough(sources: Sequence[Source], usage: Usage) -> None:
    """Refuse to fit if next to no pixel is left."""
    require(usage.wanted, f"The masks leave no pixel of “{sources[0].name}” to analyse.")
    costs = list(_costs(sources, usage))
    for cost in costs:
        require(cost.possible, f"“{cost.source.name}” has no valid pixel in the area to analyse.")
        require(cost.left >= min(_PLENTY, _LITTLE_SHARE * cost.possible), cost.advice())
    if not usage.valid:
        raise PixelUQError(
            f"{' and '.join(cost.files() for cost in costs)} have no valid pixel in common. If "
            "they are tiles of one sensor, join them first with Raster ▸ Miscellaneous ▸ Build "
            "Virtual Raster."
        )


def report_usage(sources: Sequence[Source], usage: Usage, progress: Progress) -> None:
    sentences = [f"Pixels used: {usage.valid:,} of {usage.wanted:,}."]
    for cost in _costs(sources, usage):
        share = percent(cost.count / usage.wanted)
        sentences.append(f"Nodata in {cost.files()}: {share} ({cost.count:,}).")
        sentences += [cost.worst()] if cost.left < cost.possible else []
        if cost.left < _MUCH_SHARE * cost.possible:
            progress.warn(cost.advice())
    for index, source in enumerate(sources):
        if source.is_bridged and (count := usage.incomplete[index]):
            sentences.append(
                f"Gaps in “{source.name}” are bridged in {percent(count / usage.valid)} of them "
                f"({count:,}); OBSERVED maps how much was seen."
            )
            sentences.append(_Cost(source, index, usage).worst())
    progress.info(" ".join(sentences))


def _costs(sources: Sequence[Source], usage: Usage) -> Iterator[_Cost]:
    return (_Cost(one, index, usage) for index, one in enumerate(sources) if usage.missing[index])


class _Cost:
    """The pixels that one source lacks."""

    def __init__(self, source: Source, index: int, usage: Usage) -> None:
        self.source, self.count, self._wanted = source, usage.missing[index], usage.wanted
        self._gaps = usage.gaps[index]
        bands = sorted(set(range(len(source.bands))) - set(source.fill.empty))
        self._worst = sorted(
            (one for one in bands if self._gaps[one]), key=lambda one: -self._gaps[one]
        )
        self.left = usage.wanted - self.count
        #: What would be left if all bands had their gaps in the same places.
        self.possible = usage.wanted - int(self._gaps[bands].min())

    def files(self) -> str:
        source = self.source
        files = (source.files[band] if source.files else source.name for band in self._worst)
        return listed((f"“{name}”" for name in dict.fromkeys(files)), _MOST_NAMED)

    def worst(self) -> str:
        named = (
            f"{self._band_name(band)} ({percent(self._gaps[band] / self._wanted)})"
            for band in self._worst[:_MOST_NAMED]
        )
        return f"Most gaps: {', '.join(named)}."

    def advice(self) -> str:
        return (
            f"The bands of “{self.source.name}” have their gaps in different places, which leaves "
            f"{self.left:,} of {self._wanted:,} pixels. {self.worst()} Have GAPS bridge them, or "
            "leave out the worst with BANDS or MORE_BANDS."
        )

    def _band_name(self, band: int) -> str:
        source = self.source
        is_described = len(set(source.files)) > 1 and source.descriptions[band]
        return f"“{source.bands[band]}”" + (f" of “{source.files[band]}”" if is_described else "")
