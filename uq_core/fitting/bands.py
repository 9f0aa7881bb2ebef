"""Matches another scene's bands to those that a model was fitted on, and checks their units."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from ..errors import require
from ..model.model import Model
from ..parameters.settings import Gaps
from ..raster.fill.markers import MARKERS
from ..raster.fill.patch import FEWEST_PIXELS, NEAR, FlatArea, thinned
from ..raster.inputs import Fill, Source
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader, describe
from ..runtime.progress import Progress
from ..stats.features.scaling import Scaling
from ..wording import MOST_CHOICES, listed

# ERDAS and ENVI call a band by its place, which says nothing of what it holds.
_AUTOMATIC = re.compile(r"(?:layer|band)[ _]?\d+", re.IGNORECASE)
_BAND_NUMBER = re.compile(r"(?<![a-z0-9])b0*(\d+a?)(?![a-z0-9])")
# Sentinel-2's counts have been this much higher since 2022, and only whole products say so.
_OFFSET = 1000
_DARK_TOLERANCE, _MEAN_TOLERANCE, _MOST_BANDS = 350, 600, 2 / 3
_OTHER_SCALE = 30
# One band may well be a height, which differs that much between scenes.
_FEWEST_BANDS = 3
# A photo's band may be saturated all over a tile of snow.
_BLANKS = {0, *MARKERS} - {255}


def match_sources(model: Model, progress: Progress, sources: list[list[Part]]) -> list[list[Part]]:
    wanted = len(model.sources) - 1
    names = f" ({model.added_names})" if wanted else ""
    require(
        len(sources) - 1 == wanted,
        f"The number of added sources is {len(sources) - 1}, and the model was fitted with "
        f"{wanted}{names}. Give the same kinds of source, in the same order.",
    )
    old, new = model.sources[1:], [describe(parts) for parts in sources[1:]]
    order = band_order(
        *([one.descriptions[0] for one in added] for added in (old, new)),
        *([one.name for one in added] for added in (old, new)),
    )
    if order != sorted(order):
        progress.info("The added sources were reordered to match the model's, by their names.")
    sources = [sources[0], *(sources[1 + position] for position in order)]
    return [_match_bands(parts, fitted, progress) for parts, fitted in zip(sources, model.sources)]


def _match_bands(parts: list[Part], fitted: Source, progress: Progress) -> list[Part]:
    parts = _as_many_as(parts, fitted)
    given = describe(parts)
    require(
        len(given.bands) == len(fitted.bands),
        f"The number of bands is {len(given.bands)} in “{given.name}”, and the model was fitted on "
        f"{len(fitted.bands)} ({listed(fitted.bands, MOST_CHOICES)}). Choose the same bands "
        "with BANDS or MORE_BANDS.",
    )
    files = (fitted.files, given.files) if fitted.files else (fitted.bands, given.bands)
    order = band_order(fitted.descriptions, given.descriptions, *files)
    pairs = [
        (given.descriptions[position], name) for position, name in zip(order, fitted.descriptions)
    ]
    unlike = [
        f"“{new}” for “{old}”"
        for new, old in pairs
        if new and old and new.casefold() != old.casefold() and not _AUTOMATIC.fullmatch(new)
    ]
    if unlike:
        progress.warn(f"Matched, though named otherwise: {listed(unlike)}.")
    if order == sorted(order):
        return parts
    progress.info(f"“{given.name}”: bands reordered to match the model's, by their names.")
    singly = [replace(part, bands=(band,), set_aside=()) for part in parts for band in part.bands]
    return [singly[position] for position in order]


def _as_many_as(parts: list[Part], fitted: Source) -> list[Part]:
    """The bands that the model was fitted on, whichever of them the files advise against."""
    whole = [
        replace(part, bands=tuple(sorted(part.bands + part.set_aside)), set_aside=())
        if part.set_aside
        else part
        for part in parts
    ]
    offered = Counter(name.casefold() for name in describe(whole).descriptions)
    wanted = {name.casefold() for name in fitted.descriptions if name}
    if len(wanted) == len(fitted.bands) and all(offered[name] == 1 for name in wanted):
        chosen = [
            [band for band in part.bands if part.file.description(band).casefold() in wanted]
            for part in whole
        ]
        return [replace(part, bands=tuple(bands)) for part, bands in zip(whole, chosen) if bands]
    return whole if sum(offered.values()) == len(fitted.bands) else parts


def band_order(
    fitted: Sequence[str],
    given: Sequence[str],
    fitted_files: Sequence[str] = (),
    given_files: Sequence[str] = (),
) -> list[int]:
    """For each fitted band, the given one of its name, or else the one in its place."""
    old, new = (
        ["" if _AUTOMATIC.fullmatch(name) else name.casefold() for name in names]
        for names in (fitted, given)
    )
    ways = [
        _pairs(old, new),
        _pairs(_band_numbers(old, fitted_files), _band_numbers(new, given_files)),
    ]
    if len(set(given_files)) > 1:
        ways.append(_pairs(_telling_parts(fitted_files), _telling_parts(given_files)))
    pairs = max(ways, key=len)
    return [pairs.get(position, position) for position in range(len(old))]


def _pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """Old to new places of the names that both have once; empty if others would have to move.

    Landsat 8's B2, B3 and B4 are not Landsat 5's B1, B2 and B3 in another order.
    """
    pairs = {
        position: new.index(name)
        for position, name in enumerate(old)
        if name and old.count(name) == new.count(name) == 1
    }
    return pairs if pairs.keys() == set(pairs.values()) else {}


def _band_numbers(descriptions: Sequence[str], files: Sequence[str]) -> list[str]:
    """Such as the 8a of B8A, in each band's description or else in its file's name."""
    return [
        ["", *_BAND_NUMBER.findall(f"{file} {description}".casefold())][-1]
        for description, file in zip_longest(descriptions, files, fillvalue="")
    ]


def _telling_parts(files: Sequence[str]) -> list[Hashable]:
    """For each band, what tells its file's name from the others, and its place in that file."""
    names = [re.sub(r"(?<!\d)0+(?=\d)|\.[a-z]\w{1,3}$", "", name.casefold()) for name in files]
    start = len(os.path.commonprefix(names))  # noqa: RUF071 - of text
    end = len(os.path.commonprefix([name[start:][::-1] for name in names]))  # noqa: RUF071
    names = [name[start : len(name) - end] for name in names]
    return [(name, names[:position].count(name)) for position, name in enumerate(names)]


def read_as_fitted(scene: Scene, model: Model, gaps: Gaps, progress: Progress) -> None:
    """Give a scene's readers the rules of the model too."""
    choices = []
    for index, (fitted, scaling) in enumerate(zip(model.sources, model.predictor.scalings)):
        reader = scene.readers[index]
        if scene.detects_fill:
            reader = reader.reading(_without_blank_dates(reader, scaling, progress))
        choices.append(_gaps_of(reader.source, fitted, scaling, gaps, model, progress))
        reader = reader.reading(_with_both_fills(reader, fitted, progress, scene.detects_fill))
        scene.readers[index] = reader.reading(_in_fitted_units(reader, fitted, scaling, progress))
    scene.settle_gaps(choices, progress)


def _without_blank_dates(reader: SourceReader, scaling: Scaling, progress: Progress) -> Source:
    """The reader's source, in which bands that hold nothing but 0 or a marker are empty.

    A fit drops such bands as constant. They are data if the model's had many a 0, as heights do.
    """
    fill, (dark, bright) = reader.source.fill, scaling.usual_range
    # The range lies evenly around a value that nearly all pixels had.
    often_zero = np.abs([dark, bright, dark + bright]).min(axis=0) < 1e-6 * (bright - dark)
    never_flat = set(np.compress(~often_zero, scaling.used).tolist())
    for stack, _ in reader.placed:
        stored = stack.miniature(progress)
        stack.remove(fill, stored)
        seen = {place: one[np.isfinite(one)] for place, one in zip(stack.positions, stored)}
        flat = {
            place: float(one[0])
            for place, one in seen.items()
            if len(one) >= FEWEST_PIXELS and one[0] in _BLANKS and not np.ptp(one)
        }
        if never_flat & flat.keys() and len(flat) < len(reader.source.bands):
            blank = fill | Fill(tuple((place, value, value) for place, value in flat.items()))
            stack.remove(blank, stored)
            fill |= Fill(empty=stack.empty_positions(blank, stored, progress))
    return replace(reader.source, fill=fill)


def _gaps_of(
    source: Source, fitted: Source, scaling: Scaling, asked: Gaps, model: Model, progress: Progress
) -> Gaps:
    """What was asked for, or else what the model was fitted with."""
    require(
        scaling.bridge or not scaling.used or asked != Gaps.BRIDGE,
        "This model cannot bridge gaps: it is an import, or of an earlier release. Fit it again.",
    )
    choice = Gaps.LEAVE_OUT if model.compares_dates else Gaps(asked or fitted.gaps)
    if lacking := [source.bands[band] for band in source.fill.empty if band in scaling.used]:
        names = f"“{listed(lacking)}”"
        choice = Gaps.BRIDGE if choice is Gaps.IF_COSTLY and source.date_masks else choice
        require(
            choice is Gaps.BRIDGE,
            f"{names} is empty, and the model needs it. GAPS can bridge a cloudy date.",
        )
        progress.warn(f"{names} is empty or wholly cloudy, and is bridged everywhere.")
    return choice


def _with_both_fills(
    reader: SourceReader, fitted: Source, progress: Progress, detect: bool
) -> Source:
    """A cut-out may lack the border that gives its fill away; a new tile may have its own."""
    source, old = reader.source, fitted.fill
    if detect:
        # Where a band's values reach down to 0, that may be data.
        dark = {
            position
            for stack, _ in (reader.placed if old.zero_bands else ())
            for position, band in zip(stack.positions, stack.miniature(progress))
            if FlatArea(band[None], 0).gap <= NEAR
        }
        zero_bands = tuple(position for position in old.zero_bands if position not in dark)
        carried = replace(old, zero_bands=zero_bands, valid=())
    else:
        # Format 1, which names no files, keeps what was typed among what was guessed.
        typed = () if fitted.files else old.ranges
        typed = tuple(one for one in typed if not any(one[1] <= low <= one[2] for low in MARKERS))
        carried = Fill(typed, empty=old.empty, typed=old.typed)
    offsets = source.offsets if fitted.offsets else ()
    return replace(source, fill=carried | source.fill, offsets=offsets)


def _in_fitted_units(
    reader: SourceReader, fitted: Source, scaling: Scaling, progress: Progress
) -> Source:
    """The reader's source, with an offset that it or the model's files lost. Others are refused."""
    source = reader.source
    if len(scaling.used) < _FEWEST_BANDS or scaling.logarithms:
        return source
    levels = np.full((len(source.bands), 3), np.nan)
    for stack, _ in reader.placed:
        values = stack.true_values(source.fill, stack.miniature(progress), source.offsets)
        for position, band in zip(stack.positions, values):
            if len(seen := thinned(band[np.isfinite(band)])):
                levels[position] = *np.quantile(seen, (0.02, 0.98)), seen.mean()
    dark, bright, mean = levels[list(scaling.used)].T
    fitted_dark, fitted_bright = scaling.usual_range
    with np.errstate(all="ignore"):
        ratios = np.maximum(abs(dark), abs(bright)) / np.maximum(abs(fitted_dark), fitted_bright)
    require(
        not ((ratios > _OTHER_SCALE).all() or (ratios < 1 / _OTHER_SCALE).all()),
        f"The values of “{source.name}” are about {np.median(ratios):.2g} times those that the "
        "model was fitted on, so they have another scale or offset. Declare the right ones, as "
        "with gdal_translate -a_scale and -a_offset, or fit the model on files of this kind.",
    )
    for shift in (_OFFSET, -_OFFSET):
        is_shifted = abs(dark - fitted_dark - shift) < _DARK_TOLERANCE
        is_shifted &= abs(mean - scaling.mean - shift) < _MEAN_TOLERANCE
        if is_shifted.mean() < _MOST_BANDS or (any(source.offsets) and any(fitted.offsets)):
            continue
        text = (
            f"The values of “{source.name}” are about {_OFFSET:,} "
            f"{'above' if shift > 0 else 'below'} those that the model was fitted on. That is the "
            "offset of Sentinel-2's counts since 2022, which band files and some copies lose."
        )
        require(
            any(fitted.offsets if shift > 0 else source.offsets),
            f"{text} Declare it with gdal_translate -a_offset {-shift}, or fit the model on files "
            "of this kind.",
        )
        progress.warn(f"{text} It is made up for.")
        return replace(
            source, offsets=(fitted.offsets if shift > 0 else (0.0,) * len(fitted.bands))
        )
    return source
