"""Deals an image's bands to the quality bands of DATE_MASKS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..errors import require
from ..runtime.progress import Progress
from ..wording import DATE, listed
from .files import RasterFile
from .inputs import DateMasks, Fill, Inputs
from .quality import Flags, flags_to_mask
from .sources import Part, SourceReader, bands_of

_Band = tuple[RasterFile, int]


def with_date_masks(
    reader: SourceReader, given: list[Part], masks: list[Part], inputs: Inputs, progress: Progress
) -> SourceReader:
    """The image's reader with these masks. The bands of a wholly cloudy date are empty.

    Args:
        given: the image's bands as they were given, since a model may have reordered them.
    """
    flagged, qualities = flags_to_mask(masks[0].file, masks[0].bands[0], inputs), bands_of(masks)
    named = _by_name(bands_of(given), qualities)
    dealt = named or _in_order(bands_of(given), len(qualities), inputs.bands)
    dates = tuple(dealt.get(band, -1) for band in bands_of(reader.parts))
    cloudy = [
        qualities.index((part.file, band))
        for part in masks
        for band in Flags(part.file, reader.grid, *flagged).never_clear(part.bands, progress)
    ]
    empty = tuple(position for position, date in enumerate(dates) if date in cloudy)
    fill = reader.source.fill | Fill(empty=empty)
    require(
        len(fill.empty) < len(dates),
        "DATE_MASKS leaves no clear pixel on any date. Check MASK_VALUES and MASK_BITS.",
    )
    progress.info(
        f"DATE_MASKS: {len(dealt)} bands are dealt to {len(set(dealt.values()))} of "
        f"{len(qualities)} quality bands, {'by the dates in their names' if named else 'in order'}."
    )
    source = replace(reader.source, fill=fill, date_masks=DateMasks(len(masks), dates, *flagged))
    return reader.reading(source, masks)


def _day(file: RasterFile, band: int) -> str:
    found = DATE.search(f"{file.description(band)} {file.label}")
    return "-".join(found.groups()) if found else ""


def _by_name(bands: list[_Band], masks: list[_Band]) -> dict[_Band, int]:
    """Each band's quality band, or nothing if the names do not tell the dates apart."""
    days = {band: _day(*band) for band in bands}
    places = {_day(*mask): place for place, mask in enumerate(masks)}
    shared = places.keys() & days.values()
    if "" in (*days.values(), *places) or len(places) < len(masks) or len(shared) < 2:
        return {}
    lacking = sorted(set(days.values()) - shared)
    require(not lacking, f"DATE_MASKS has no quality band for {listed(lacking)}.")
    return {band: places[day] for band, day in days.items()}


def _in_order(bands: list[_Band], count: int, chosen: Sequence[int]) -> dict[_Band, int]:
    """The quality bands may speak of the bands that BANDS chose, or of their whole file."""
    file, stacks = bands[0][0], [bands]
    if chosen and list(chosen) == sorted(chosen):
        whole = [(file, band) for band in range(1, file.count + 1)]
        stacks.append(whole + [band for band in bands if band not in whole])
    dealings = [
        {band: stack.index(band) * count // len(stack) for band in bands}
        for stack in stacks
        if len(stack) % count == 0
    ]
    require(
        dealings,
        f"The image's {len(bands)} bands do not divide evenly among the {count} quality "
        "bands of DATE_MASKS. Give one for each date, and the same bands of every date.",
    )
    require(
        dealings[0] == dealings[-1],
        f"The {count} quality bands of DATE_MASKS could be for all of “{file.label}”, or for "
        "BANDS alone. Save the dates that you want as a file, with Rearrange Bands.",
    )
    return dealings[0]
