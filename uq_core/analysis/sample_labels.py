"""A sample's labels in the terms of a map: its classes, by name or by code, or its quantity."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.attributes import name_key, numbers, tidy, whole_number
from ..labels.classes import Classes, field_classes, match_classes
from ..labels.sample_fields import CANNOT_TELL, CATEGORY, NAME
from ..mapping.stored import MOST_CLASSES
from ..mapping.totals import Census
from ..model.subject import Legend
from ..results.open_map import Map
from ..wording import listed
from .sample import PlacedPoints, SampleLabels, counted_notes

# Sieving or editing a map changes fewer of its points than another tool's codes would, and
# removes no class of more of the area than this.
_SAME_CODES_FROM, _LARGEST_SIEVED_AWAY = 0.7, 0.05
# Where the map has no such class, these say that a point was not labelled.
_MARKER = re.compile(
    r"-\d+|-?\d*[.,]\d+|255|999+|65535|no ?data"
    r"|(un|not )(known|labell?ed|classified|sure|clear|certain)|(can|don)['’]?t (tell|know)",
    re.IGNORECASE,
)
_FEWEST_PLOTS = 10
# Whole numbers are amounts if the map has so many in a row, and the labels seldom hit them exactly.
_MOST_MARKERS = 5
_FEWEST_STEPS, _MOST_EXACT = 12, 1 / 3


def labels_of(points: PlacedPoints, census: Census) -> SampleLabels:
    if not points.used.subject.continuous:
        return _class_labels(points, census.area.sum(axis=1))
    values = _checked_measurements(points)
    unmeasured = "Points with no measurement, which are taken to be like the others"
    notes = counted_notes({unmeasured: points.on_map & np.isnan(values)})
    return SampleLabels(points.used.subject, np.zeros(len(census.area), int), values, notes)


def holds_amounts(points: PlacedPoints) -> bool:
    """Whether a raster of whole numbers is a quantity, such as per cent cover, and not classes."""
    if not len(codes := _bare_codes(points.used)):
        return False
    try:
        values = _measurements(points)
    except PixelUQError:
        return False
    own = np.isfinite(values) & points.on_map
    mapped, values = codes[points.classes[own]], values[own]
    # A few fractions among the map's own codes are markers, or the means of some interpreters.
    fractions = np.unique(values[values % 1 > 0])
    if len(fractions) > _MOST_MARKERS or (len(fractions) and np.isin(values, codes).mean() < 0.5):
        return True
    # Bare ground is hit exactly on any map.
    is_exact = (mapped == values)[(mapped > codes[0]) | (values > codes[0])]
    is_seldom_exact = bool(is_exact.sum() < _MOST_EXACT * len(is_exact))
    return is_seldom_exact and has_steps(points.used, _FEWEST_STEPS)


def has_steps(used: Map, count: int) -> bool:
    """Whether a map of unnamed codes has more than so many whole numbers in a row."""
    codes = _bare_codes(used)
    return bool((codes[count:] - codes[:-count] == count).any())


def _bare_codes(used: Map) -> Array:
    """The map's codes, if it has neither a model nor names; else an empty array."""
    is_known = used.subject.continuous or used.model or used.names
    return np.array(() if is_known else used.legend.codes)


def _measurements(points: PlacedPoints) -> Array:
    cells = [None if tidy(one).casefold() == CANNOT_TELL else one for one in points.table.values]
    return numbers(cells, points.table.field)


def _checked_measurements(points: PlacedPoints) -> Array:
    used, table = points.used, points.table
    mismatch = f"“{used.label}” holds measurements, not class codes."
    try:
        values = _measurements(points)
    except PixelUQError as error:
        raise PixelUQError(f"{mismatch} {error}") from None
    own = np.isfinite(values) & points.on_map
    plots, measured = len(np.unique(points.spots[own])), values[own]
    require(
        plots >= _FEWEST_PLOTS,
        f"“{table.label}” has only {plots} measured plots on “{used.label}”, and at least "
        f"{_FEWEST_PLOTS} are needed. Write each one's value in “{table.field}”.",
    )
    may_be_codes = not (measured % 1).any() and 1 < len(np.unique(measured)) <= _FEWEST_STEPS
    errors = points.answers[own] - measured
    require(
        used.model or not may_be_codes or np.square(errors).mean() < 4 * measured.var(),
        f"{mismatch} The few whole numbers in “{table.field}” look like classes, and are far from "
        "its values. Give the class map, or the field of measurements.",
    )
    return values


def _class_labels(points: PlacedPoints, area: Array) -> SampleLabels:
    """The map's classes of one name count as one. `area` is that of each."""
    used, own, sample = points.used, points.used.legend, points.table
    known, notes = _classes_of_map(points)
    # Codes that the map holds come first, so that they stand for a name that several have.
    order = [*own.codes, *sorted(known.names)]
    given, classes, slips = field_classes(sample, [*known.names.values(), *known.former])
    # A row with no place, such as a spreadsheet's total, adds no class.
    given[np.isnan(points.places[:, 0])] = np.nan
    classes = _as_when_drawn(classes, known, given, points)
    codes = np.unique(given[np.isfinite(given)]).astype(int).tolist()
    common, both = match_classes(known, order, classes, codes, sample.label, any_case=True)
    for code in codes:
        text = classes.names.get(code, str(code))
        is_marker = _MARKER.fullmatch(text) or (text == "0" and len(own.codes) > 1)
        if is_marker and common[code] not in known.names:
            slips[text] = int(np.sum(given == code))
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
    truth = np.array([places.get(number, np.nan) for number in given.tolist()])
    of_map = np.array([kept.index(merged[code]) for code in own.codes])
    unclear = np.array([tidy(one).casefold() == CANNOT_TELL for one in sample.values])
    marks = ", ".join([f"“{text}”" for text in slips if text.casefold() != CANNOT_TELL][:5])
    marked = marks and f", or a slip or marker such as {marks}"
    causes = {
        f"Points with no label{marked}": np.isnan(truth) & ~unclear,
        f"Points marked “{CANNOT_TELL}”, which are taken to be like the others": unclear,
    }
    notes += counted_notes({cause: rows & points.on_map for cause, rows in causes.items()})
    counts = np.bincount(truth[points.on_map & np.isfinite(truth)].astype(int), None, len(kept))
    unmapped = np.flatnonzero((np.bincount(of_map, area, len(kept)) == 0) & (counts > 0))
    if names := ", ".join(f"{legend.names[one]} ({counts[one]:,})" for one in unmapped):
        notes.append(f"Labels of a class that the map lacks, which count as its errors: {names}.")
    return SampleLabels(legend, of_map, truth, notes)


def _classes_of_map(points: PlacedPoints) -> tuple[Classes, list[str]]:
    """A name for each of its codes, with the former names that the labels use; and notes."""
    used, own, notes = points.used, points.used.legend, []
    earlier = _names_when_drawn(points) if _is_copy_of_sampled_map(points) else {}
    if not used.names and any(name != f"Class {code}" for code, name in earlier.items()):
        notes.append(f"“{used.label}” has no class names, so it takes those of the sampled map.")
    names = {code: f"Class {code}" for code in own.codes} | (used.names or earlier)
    taken, former = {*map(name_key, names.values()), *map(str, own.codes)}, {}
    for code, name in _renamed(points, earlier):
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


def _codes_now(points: PlacedPoints) -> Array:
    return np.append(points.used.legend.codes, np.nan)[points.classes]


def _is_copy_of_sampled_map(points: PlacedPoints) -> bool:
    """A sieve or a mosaic drops names and keeps codes. Retraining or merging may shift them."""
    before, now = _codes_when_drawn(points), _codes_now(points)
    told = np.isfinite(before + now)
    if not told.any() or np.mean((before == now)[told]) < _SAME_CODES_FROM:
        return False
    weights, is_lost = points.recorded.weights(told), ~np.isin(before, points.used.legend.codes)
    lost = np.average(is_lost[told], weights=None if weights is None else weights[told])
    kept = [np.mean(before[told & (now == code)] == code) for code in np.unique(now[told])]
    return bool(lost <= _LARGEST_SIEVED_AWAY and min(kept) >= 0.5)


def _as_when_drawn(labels: Classes, known: Classes, given: Array, points: PlacedPoints) -> Classes:
    """Labels that are codes of the sampled map, more than of this one, take that map's names."""
    named = {
        code: name
        for code, name in _names_when_drawn(points).items()
        if code not in labels.texts and name_key(name) in map(name_key, known.names.values())
    }
    fitted_before = np.sum((given == _codes_when_drawn(points)) & points.on_map)
    fits_better = fitted_before > np.sum(given == _codes_now(points))
    return replace(labels, names=named | labels.names) if fits_better else labels


def _renamed(points: PlacedPoints, earlier: dict[int, str]) -> Iterator[tuple[int, str]]:
    """Today's code for each former name or code that the labels use.

    A class may have been renamed because its name was wrong. So a name is left out if most points
    with that label lie on other classes, unless it was the usual label of the points that the
    sampled map gave it, or it was merged under a name that no label uses.
    """
    labels = np.array([name_key(tidy(one)).removesuffix(".0") for one in points.table.values])
    drawn = [name_key(tidy(one)) for one in points.table.column(NAME) or ()]
    own, model = points.used.legend, points.used.model
    former = {name: code for code, name in earlier.items()} | (model.known_names if model else {})
    unused = [code for code, name in zip(own.codes, own.names) if name_key(name) not in labels]
    names_of = Counter(code for name, code in former.items() if name_key(name) in labels)
    for name, code in former.items():
        under = points.classes[labels == name_key(name)]
        if len(under) and code in own.codes:
            was_unmapped = earlier and name not in earlier.values()
            is_code = whole_number(name) is not None
            said = Counter(one for one, was in zip(labels, drawn) if one and was == name_key(name))
            was_right = said[name_key(name)] == max([1, *said.values()])
            is_merged = code in unused and names_of[code] > 1
            is_found = np.mean(under == own.codes.index(code)) >= 0.5
            if is_code or was_unmapped or was_right or is_merged or is_found:
                yield code, name
