"""What the log says of the pixels and bands that a run can use."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import PixelUQError, require
from ..raster.inputs import Source
from ..runtime.progress import Progress
from ..wording import percent


def report_coverage(
    sources: Sequence[Source], valid: int, wanted: int, missing: Sequence[int], progress: Progress
) -> None:
    """Log the pixels used and what each source removed. Refuse if none is left."""
    require(wanted, f"The masks leave no pixel of “{sources[0].name}” to analyse.")
    removed = [(source.name, count) for source, count in zip(sources, missing) if count]
    for name, count in removed:
        require(count < wanted, f"“{name}” has no valid pixel in the area to analyse.")
    if not valid:
        names = " and ".join(f"“{name}”" for name, _ in removed)
        raise PixelUQError(
            f"{names} have no valid pixel in common. If they are tiles of one sensor, join them "
            "first with Raster ▸ Miscellaneous ▸ Build Virtual Raster."
        )
    causes = "".join(
        f" Nodata in “{name}”: {percent(count / wanted)} ({count:,})." for name, count in removed
    )
    progress.info(f"Pixels used: {valid:,} of {wanted:,}.{causes}")


def useful_bands(
    sources: Sequence[Source], redundant: dict[int, int | None], progress: Progress
) -> list[tuple[int, ...]]:
    names = [band for source in sources for band in source.bands]
    used, start = [], 0
    for source in sources:
        positions = range(len(source.bands))
        used.append(tuple(position for position in positions if start + position not in redundant))
        for position in sorted(set(positions) - set(used[-1])):
            original = redundant[start + position]
            cause = "is empty" if position in source.fill.empty else "is constant"
            cause = cause if original is None else f"repeats “{names[original]}”"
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
