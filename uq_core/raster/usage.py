"""Counts the pixels that a run could use, and tells what cost the others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import require
from ..runtime.progress import Progress
from ..wording import listed, percent
from .inputs import Source
from .windows import Block

_MOST_NAMED = 3
# Of the pixels that would be left if each source's bands had their gaps in the same places.
_LITTLE_SHARE, _MUCH_SHARE = 0.02, 0.5
_PLENTY = 10_000


class Usage:
    """How many pixels of a scene were `wanted`, and how many of them `valid`.

    Attributes:
        missing: how many of the wanted each source lacks.
        incomplete: how many valid ones lack some of each source's bands.
        gaps: for each source, how many of the wanted each band lacks; 0 if none lacks any.
    """

    def __init__(self) -> None:
        self.valid = self.wanted = 0
        self.missing, self.incomplete = Counter[int](), Counter[int]()
        self.gaps: dict[int, Any] = defaultdict(int)

    def add(self, block: Block) -> None:
        count = np.count_nonzero
        self.valid += block.count
        self.wanted += int(count(np.logical_or.reduce([one.wanted for one in block.presence])))
        for index, own in enumerate(block.presence):
            if own.bands is not None:
                self.missing[index] += own.missing
                self.incomplete[index] += int(count(block.valid & own.usable & ~own.complete))
                self.gaps[index] += np.array([count(own.wanted & ~one) for one in own.bands])


def require_enough(sources: Sequence[Source], usage: Usage) -> None:
    """Refuse to fit if next to no pixel is left."""
    require(usage.wanted, f"The masks leave no pixel of “{sources[0].name}” to analyse.")
    costs = [_Cost(sources[index], index, usage) for index in sorted(+usage.missing)]
    for cost in costs:
        require(cost.possible, f"“{cost.name}” has no valid pixel in the area to analyse.")
        require(cost.left >= min(_PLENTY, _LITTLE_SHARE * cost.possible), cost.advice)
    require(
        usage.valid,
        f"{' and '.join(cost.files for cost in costs)} have no valid pixel in common. If they are "
        "tiles of one sensor, join them first with Raster ▸ Miscellaneous ▸ Build Virtual Raster.",
    )


def report_usage(sources: Sequence[Source], usage: Usage, progress: Progress) -> None:
    sentences = [f"Pixels used: {usage.valid:,} of {usage.wanted:,}."]
    for index, count in sorted((+usage.missing).items()):
        cost = _Cost(sources[index], index, usage)
        sentences.append(f"Nodata in {cost.files}: {percent(count / usage.wanted)} ({count:,}).")
        sentences += [cost.worst] if cost.left < cost.possible else []
        if cost.left < _MUCH_SHARE * cost.possible:
            progress.warn(cost.advice)
    for index, source in enumerate(sources):
        if source.is_bridged and (count := usage.incomplete[index]):
            sentences.append(
                f"Gaps in “{source.name}” are bridged in {percent(count / usage.valid)} of them "
                f"({count:,}); OBSERVED maps how much was seen. {_Cost(source, index, usage).worst}"
            )
    progress.info(" ".join(sentences))


class _Cost:
    """The pixels that one source lacks, in numbers and in words."""

    def __init__(self, source: Source, index: int, usage: Usage) -> None:
        gaps, self.name = usage.gaps[index], source.name
        bands = [one for one in np.argsort(-gaps, kind="stable") if one not in source.fill.empty]
        self.left = usage.wanted - usage.missing[index]
        #: What would be left if all bands had their gaps in the same places.
        self.possible = usage.wanted - int(gaps[bands[-1]])
        worst = [band for band in bands if gaps[band]]
        files = [f"“{source.files[band] if source.files else source.name}”" for band in worst]
        self.files = listed(dict.fromkeys(files), _MOST_NAMED)
        named = [
            f"“{source.bands[band]}”"
            + (f" of {file}" if len(set(source.files)) > 1 and source.descriptions[band] else "")
            + f" ({percent(gaps[band] / usage.wanted)})"
            for band, file in zip(worst[:_MOST_NAMED], files)
        ]
        self.worst = f"Most gaps: {', '.join(named)}."
        self.advice = (
            f"The bands of “{source.name}” have their gaps in different places, which leaves "
            f"{self.left:,} of {usage.wanted:,} pixels. {self.worst} Have GAPS bridge them, or "
            "leave out the worst with BANDS or MORE_BANDS."
        )
