"""Matches another scene's bands to those that a model was fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..errors import require
from ..model.model import Model
from ..raster.fill.find import dark_bands
from ..raster.inputs import Source
from ..raster.sources import Part, SourceReader, describe
from ..runtime.progress import Progress
from ..stats.scaling import Scaling


def match_sources(model: Model, progress: Progress, sources: list[list[Part]]) -> list[list[Part]]:
    wanted = len(model.sources) - 1
    listed = f" ({model.added_names})" if wanted else ""
    require(
        len(sources) - 1 == wanted,
        f"The number of added sources is {len(sources) - 1}, and the model was fitted with "
        f"{wanted}{listed}. Give the same kinds of source, in the same order.",
    )
    return [_match_bands(parts, fitted, progress) for parts, fitted in zip(sources, model.sources)]


def _match_bands(parts: list[Part], fitted: Source, progress: Progress) -> list[Part]:
    given = describe(parts)
    require(
        len(given.bands) == len(fitted.bands),
        f"The number of bands is {len(given.bands)} in “{given.name}”, and the model was fitted on "
        f"{len(fitted.bands)} ({', '.join(fitted.bands[:12])}). Choose the same bands with BANDS "
        "or MORE_BANDS.",
    )
    order = band_order(fitted.descriptions, given.descriptions)
    pairs = [
        (given.descriptions[position], name) for position, name in zip(order, fitted.descriptions)
    ]
    unlike = [
        f"“{new}” for “{old}”"
        for new, old in pairs
        if new and old and new.casefold() != old.casefold()
    ]
    if unlike:
        progress.warn(f"Matched by position, though named otherwise: {', '.join(unlike[:8])}.")
    if order == sorted(order):
        return parts
    progress.info(f"“{given.name}”: bands reordered to match the model's, by their descriptions.")
    singly = [replace(part, bands=(band,)) for part in parts for band in part.bands]
    return [singly[position] for position in order]


def band_order(fitted: Sequence[str], given: Sequence[str]) -> list[int]:
    """For each fitted band, the given one of the same description, else the next one left."""
    old, new = ([name.casefold() for name in names] for names in (fitted, given))
    matched = {
        position: new.index(name)
        for position, name in enumerate(old)
        if name and old.count(name) == new.count(name) == 1
    }
    left = iter(sorted(set(range(len(new))) - set(matched.values())))
    return [
        matched[position] if position in matched else next(left) for position in range(len(old))
    ]


def with_both_fills(
    reader: SourceReader, fitted: Source, scaling: Scaling, progress: Progress
) -> Source:
    """A cut-out may lack the border that gives its fill away; a new tile may have its own."""
    source = reader.source
    dark = dark_bands(reader.parts, progress) if fitted.fill.zero_bands else set()
    lacking = [source.bands[position] for position in source.fill.empty if position in scaling.used]
    require(not lacking, f"“{', '.join(lacking)}” is empty, and the model needs it.")
    zero_bands = tuple(position for position in fitted.fill.zero_bands if position not in dark)
    fill = replace(fitted.fill, zero_bands=zero_bands) | source.fill
    return replace(source, fill=fill)
