"""What the log says of the pixels and bands that a run can use."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import PixelUQError, require
from ..raster.inputs import Source
from ..runtime.progress import Progress
from ..wording import percent

_MOST_NAMED = 3
# Of the pixels that would be left if each source's bands had their gaps in the same places.
_LITTLE_SHARE, _MUCH_SHARE = 0.02, 0.5
_PLENTY = 10_000
_WAYS_OUT = (
    "A pixel is used only where every band has a value. Leave out the worst with BANDS or "
    "MORE_BANDS, fill their gaps with Raster ▸ Analysis ▸ Fill nodata, or make a composite of "
    "the dates."
)


def report_coverage(
    sources: Sequence[Source],
    valid: int,
    wanted: int,
    missing: Sequence[int],
    progress: Progress,
    gaps: Sequence[int] = (),
) -> None:
    """Log the pixels used and what each source removed. Refuse if next to none is left.

    `missing` counts the wanted pixels that each source lacks, and `gaps` those of each band.
    """
    require(wanted, f"The masks leave no pixel of “{sources[0].name}” to analyse.")
    causes, culprits, start = [], [], 0
    for source, count in zip(sources, missing):
        own = list(gaps[start : start + len(source.bands)]) or [count] * len(source.bands)
        start += len(source.bands)
        if not count:
            continue
        bands = sorted(set(range(len(own))) - set(source.fill.empty), key=lambda one: -own[one])
        files = [source.files[band] if source.files else source.name for band in bands if own[band]]
        culprits.append(_listed([f"“{name}”" for name in dict.fromkeys(files)]))
        causes.append(f"Nodata in {culprits[-1]}: {percent(count / wanted)} ({count:,}).")
        left, possible = wanted - count, wanted - own[bands[-1]]
        require(possible, f"“{source.name}” has no valid pixel in the area to analyse.")
        if left == possible:
            continue
        worst = [
            f"{_band_name(source, band)} ({percent(own[band] / wanted)})"
            for band in bands[:_MOST_NAMED]
            if own[band]
        ]
        causes.append(f"Most gaps: {', '.join(worst)}.")
        text = (
            f"The bands of “{source.name}” have their gaps in different places, which leaves "
            f"{left:,} of {wanted:,} pixels. {causes[-1]} {_WAYS_OUT}"
        )
        require(left >= min(_PLENTY, _LITTLE_SHARE * possible), text)
        if left < _MUCH_SHARE * possible:
            progress.warn(text)
    if not valid:
        raise PixelUQError(
            f"{' and '.join(culprits)} have no valid pixel in common. If they are tiles of one "
            "sensor, join them first with Raster ▸ Miscellaneous ▸ Build Virtual Raster."
        )
    progress.info(" ".join([f"Pixels used: {valid:,} of {wanted:,}.", *causes]))


def _band_name(source: Source, band: int) -> str:
    is_described = len(set(source.files)) > 1 and source.descriptions[band]
    return f"“{source.bands[band]}”" + (f" of “{source.files[band]}”" if is_described else "")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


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
