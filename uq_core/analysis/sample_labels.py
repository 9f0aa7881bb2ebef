"""A sample's labels as classes of a map: by name, or else by code."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels.attributes import name_key, tidy, whole_number
from ..labels.classes import Classes, field_classes, match_classes
from ..labels.sample_fields import CANNOT_TELL, CATEGORY, NAME
from ..mapping.stored import MOST_CLASSES
from ..model.subject import Legend
from ..raster.spec import RasterLike
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..wording import listed
from .sample import PlacedPoints
from .sample_check import Sample, checked_sample, counted_notes

# Sieving or editing a map changes fewer of its points than another tool's codes would, and
# removes no class of more of the area than this.
_SAME_CODES_FROM, _LARGEST_SIEVED_AWAY = 0.7, 0.05
# Where the map has no such class, these say that a point was not labelled.
_MARKER = re.compile(
    r"-\d+|-?\d*[.,]\d+|255|999+|65535|no ?data"
    r"|(un|not )(known|labell?ed|classified|sure|clear|certain)|(can|don)['’]?t (tell|know)",
    re.IGNORECASE,
)


def class_sample(
    used: Map, points: PlacedPoints, strata_raster: RasterLike | None, progress: Progress
) -> tuple[Sample, Legend, Array]:
    """The checked sample, its legend, and the place in that of each of the map's own classes.

    The legend has the map's classes, those of one name as one, and those that only labels have.
    Off the map, a point is mapped as -1.
    """
    legend, of_map, truth, notes = _matched(used, points)
    area = np.bincount(of_map, used.census(progress).area.sum(axis=1), len(legend.codes))
    counts = np.bincount(truth[points.on_map & np.isfinite(truth)].astype(int), None, len(area))
    if len(unmapped := np.flatnonzero((area == 0) & (counts > 0))):
        names = ", ".join(f"{legend.names[one]} ({counts[one]:,})" for one in unmapped)
        notes.append(f"Labels of a class that the map lacks, which count as its errors: {names}.")
    sample = checked_sample(used, points, truth, notes, strata_raster, progress)
    mapped, truth = (
        np.nan_to_num(one, nan=-1).astype(int) for one in (sample.mapped, sample.truth)
    )
    return replace(sample, mapped=np.append(of_map, -1)[mapped], truth=truth), legend, of_map


def _matched(used: Map, points: PlacedPoints) -> tuple[Legend, Array, Array, list[str]]:
    """The legend; the places in it of the map's classes, and of the labels or NaN; and notes."""
    own, sample = used.legend, points.table
    known, notes = _classes_of_map(used, points)
    # Codes that the map holds come first, so that they stand for a name that several have.
    order = [*own.codes, *sorted(known.names)]
    numbers, classes, slips = field_classes(sample, [*known.names.values(), *known.former])
    # A row with no place, such as a spreadsheet's total, adds no class.
    numbers[np.isnan(points.places[:, 0])] = np.nan
    classes = _as_when_drawn(classes, known, numbers, points, own)
    codes = np.unique(numbers[np.isfinite(numbers)]).astype(int).tolist()
    common, both = match_classes(known, order, classes, codes, sample.label, any_case=True)
    for code in codes:
        text = classes.names.get(code, str(code))
        is_marker = _MARKER.fullmatch(text) or (text == "0" and len(own.codes) > 1)
        if is_marker and common[code] not in known.names:
            slips[text] = int(np.sum(numbers == code))
            del common[code]
    require(
        common,
        f"“{sample.field}” is empty in every point of “{sample.label}”. Label the points with the "
        "name or the code of their class, or choose another FIELD.",
    )
    firsts = {name_key(known.names[code]): code for code in reversed(order)}
    merged = {code: code for code in common.values()}
    merged |= {code: firsts[name_key(known.names[code])] for code in order}
    labelled = {merged[code] for code in common.values()}
    kept = sorted(labelled | {merged[code] for code in own.codes})
    theirs, ours = (listed(map(both.name_of, one)) for one in (sorted(labelled), own.codes))
    require(
        labelled & known.names.keys() and len(kept) <= MOST_CLASSES,
        f"The labels of “{sample.label}” ({theirs}) are not the classes "
        f"of “{used.label}” ({ours}). Label with its codes, or give its "
        "classes those names under Layer Properties ▸ Symbology.",
    )
    legend = Legend.of({one: both.name_of(one) for one in kept}, dict(zip(own.codes, own.colours)))
    places = {code: kept.index(merged[one]) for code, one in common.items()}
    truth = np.array([places.get(number, np.nan) for number in numbers.tolist()])
    of_map = np.array([kept.index(merged[code]) for code in own.codes])
    return legend, of_map, truth, notes + _on_unlabelled(points, np.isnan(truth), slips)


def _on_unlabelled(points: PlacedPoints, unlabelled: Array, slips: Iterable[str]) -> list[str]:
    unclear = np.array([tidy(one).casefold() == CANNOT_TELL for one in points.table.values])
    marks = [f"“{text}”" for text in slips if text.casefold() != CANNOT_TELL]
    marked = f", or a slip or marker such as {', '.join(marks[:5])}" if marks else ""
    causes = {
        f"Points with no label{marked}": unlabelled & ~unclear,
        f"Points marked “{CANNOT_TELL}”, which are taken to be like the others": unclear,
    }
    return counted_notes({cause: own & points.on_map for cause, own in causes.items()})


def _classes_of_map(used: Map, points: PlacedPoints) -> tuple[Classes, list[str]]:
    """A name for each of its codes, with the former names that the labels use; and notes."""
    own, notes = used.legend, []
    earlier = _names_when_drawn(points) if _is_copy_of_sampled_map(points, own) else {}
    if not used.names and any(name != f"Class {code}" for code, name in earlier.items()):
        notes.append(f"“{used.label}” has no class names, so it takes those of the sampled map.")
    names = {code: f"Class {code}" for code in own.codes} | (used.names or earlier)
    taken, former = {*map(name_key, names.values()), *map(str, own.codes)}, {}
    known = used.model.known_names if used.model else {}
    for code, name in _renamed(points, own, earlier, known):
        if name_key(name) not in taken:
            former[name] = code
            notes.append(f"Labels “{name}” count as “{names[code]}”, as the map now calls it.")
    return Classes(names, former=former), notes


def _codes_when_drawn(points: PlacedPoints) -> Array:
    """(n,) what the sampled map had at each review point; NaN where the table does not say."""
    cells = points.table.column(CATEGORY) or [None] * len(points.classes)
    return np.array([whole_number(tidy(one)) for one in cells], float)


def _names_when_drawn(points: PlacedPoints) -> dict[int, str]:
    names = map(tidy, points.table.column(NAME) or ())
    pairs = zip(_codes_when_drawn(points).tolist(), names)
    return {int(code): name for code, name in pairs if name and math.isfinite(code)}


def _is_copy_of_sampled_map(points: PlacedPoints, own: Legend) -> bool:
    """A sieve or a mosaic drops names and keeps codes. Retraining or merging may shift them."""
    before = _codes_when_drawn(points)
    told = points.on_map & np.isfinite(before)
    before, now = before[told], np.array(own.codes)[points.classes[told]]
    if not told.any() or np.mean(before == now) < _SAME_CODES_FROM:
        return False
    weights = points.recorded.weights(told)
    lost = np.average(
        ~np.isin(before, own.codes), weights=None if weights is None else weights[told]
    )
    return bool(lost <= _LARGEST_SIEVED_AWAY) and all(
        np.mean(before[now == code] == code) >= 0.5 for code in np.unique(now)
    )


def _as_when_drawn(
    labels: Classes, known: Classes, numbers: Array, points: PlacedPoints, own: Legend
) -> Classes:
    """Labels that are codes of the sampled map, more than of this one, take that map's names."""
    named = {
        code: name
        for code, name in _names_when_drawn(points).items()
        if code not in labels.texts and name_key(name) in map(name_key, known.names.values())
    }
    now = np.where(points.on_map, np.array(own.codes)[points.classes], np.nan)
    fits_better = np.sum((numbers == _codes_when_drawn(points)) & points.on_map) > np.sum(
        numbers == now
    )
    return replace(labels, names=named | labels.names) if fits_better else labels


def _renamed(
    points: PlacedPoints, own: Legend, earlier: dict[int, str], known: dict[str, int]
) -> Iterator[tuple[int, str]]:
    """Today's code for each former name or code that the labels use.

    A class may have been renamed because its name was wrong. So a name is left out if most points
    with that label lie on other classes, unless it was the usual label of the points that the
    sampled map gave it, or it was merged under a name that no label uses.
    """
    labels = np.array([name_key(tidy(one)).removesuffix(".0") for one in points.table.values])
    drawn = [name_key(tidy(one)) for one in points.table.column(NAME) or ()]
    former = {name: code for code, name in earlier.items()} | known
    unused = [code for code, name in zip(own.codes, own.names) if name_key(name) not in labels]
    names_of = Counter(code for name, code in former.items() if name_key(name) in labels)
    for name, code in former.items():
        under = points.classes[labels == name_key(name)]
        if len(under) and code in own.codes:
            was_unmapped = earlier and name not in earlier.values()
            is_code = whole_number(name) is not None
            given = Counter(one for one, was in zip(labels, drawn) if one and was == name_key(name))
            was_right = given[name_key(name)] == max([1, *given.values()])
            is_merged = code in unused and names_of[code] > 1
            is_found = np.mean(under == own.codes.index(code)) >= 0.5
            if is_code or was_unmapped or was_right or is_merged or is_found:
                yield code, name
