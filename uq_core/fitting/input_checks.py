"""Chooses the bands that say something, and tells the log of the others."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import require
from ..raster.inputs import Source
from ..runtime.progress import Progress
from ..wording import listed


def useful_bands(
    sources: Sequence[Source],
    redundant: dict[int, int | None],
    scarce: set[int],
    progress: Progress,
) -> list[tuple[int, ...]]:
    names = [band for source in sources for band in source.bands]
    used, start = [], 0
    for source in sources:
        positions = range(len(source.bands))
        used.append(tuple(position for position in positions if start + position not in redundant))
        empty = [f"“{source.bands[one]}”" for one in positions if start + one in scarce]
        if empty:
            verb = "is" if len(empty) == 1 else "are"
            cause = "empty or cloudy" if source.is_bridged or source.date_masks else "empty"
            progress.warn(f"{listed(empty)} {verb} {cause}, and {verb} left out.")
        for position in positions:
            if start + position in redundant.keys() - scarce:
                original = redundant[start + position]
                cause = "is constant" if original is None else f"repeats “{names[original]}”"
                progress.warn(f"“{source.bands[position]}” {cause}, and is left out.")
        start += len(positions)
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
