"""Two class maps as one, whose classes are the pairs "from → to"."""

from __future__ import annotations

import colorsys
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels.classes import Classes, match_classes
from ..mapping.stored import MOST_CLASSES
from ..mapping.totals import Totals
from ..model.palette import means_no_change, to_rgb
from ..model.subject import Legend
from ..raster.windows import Window
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..tables import Table

_PLACEHOLDER = re.compile(r"(Class|Category) -?\d+")
# What stayed is its class's colour, this far on the way to a light grey.
_MUTING, _GREY = 0.7, 225
# Hues this far apart never repeat, and the first few differ most.
_GOLDEN_TURN = 0.381966


def _recoded(read: Callable[[Window], Array], table: Array) -> Callable[[Window], Array]:
    """Reads each class as its entry in a table. Nodata stays -1."""
    return lambda window: np.append(table, -1)[read(window)]


class ClassPairs:
    """The classes of both maps, and each pixel's pair of them.

    With K classes, a pixel that goes from the i-th to the j-th has the code i × K + j + 1.
    """

    def __init__(self, before: Map, after: Map, change: Map | None, progress: Progress) -> None:
        first, second = before.classes_on(before.grid), after.classes_on(before.grid)
        common, self.classes = _common_classes(before, after, progress)
        self._before = _recoded(first, np.searchsorted(self.classes.codes, before.legend.codes))
        self._after = _recoded(second, np.searchsorted(self.classes.codes, common))
        self._change = change and _recoded(
            change.classes_on(before.grid), _is_changed(change, progress)
        )
        self.first = before

    def codes_in(self, window: Window) -> Array:
        """(height, width), and 0 where any of the maps has no data."""
        start, end = self._before(window), self._after(window)
        valid = (start >= 0) & (end >= 0)
        if self._change:
            changed = self._change(window)
            valid, end = valid & (changed >= 0), np.where(changed, end, start)
        return np.where(valid, start * len(self.classes.codes) + end + 1, 0)

    def areas(self, progress: Progress) -> TransitionAreas:
        """Of the pairs that occur. It takes one pass."""
        count = len(self.classes.codes)
        totals = Totals(count**2 + 1)
        for window in progress.through(self.first.windows()):
            codes = self.codes_in(window)
            totals.add([codes[codes > 0]], self.first.areas.of_window(window)[codes > 0])
        [codes], sums = totals.cells()
        require(len(codes), "The maps have no valid pixel in common.")
        require(
            len(codes) <= MOST_CLASSES,
            f"The maps give {len(codes):,} transitions, and the limit is {MOST_CLASSES:,}. Merge "
            "some classes first.",
        )
        start, end = np.divmod(codes - 1, count)
        return TransitionAreas(self.classes, codes, start, end, sums["area"], self.first.areas.unit)


@dataclass(frozen=True, eq=False)
class TransitionAreas:
    """For each of n transitions: its code, the places of its two classes, and its area."""

    classes: Legend
    codes: Array
    start: Array
    end: Array
    area: Array
    unit: str

    @property
    def changed_area(self) -> float:
        return float(self.area[self.start != self.end].sum())

    def legend(self) -> Legend:
        """What stayed is muted. What changed is strong, and the largest changes differ most."""
        names = self.classes.names
        rgb = np.rint((1 - _MUTING) * to_rgb(self.classes.colours)[self.start] + _MUTING * _GREY)
        changes = [one for one in np.argsort(-self.area) if self.start[one] != self.end[one]]
        for rank, one in enumerate(changes):
            brightness = (230, 170)[rank // 5 % 2]
            rgb[one] = colorsys.hsv_to_rgb(rank * _GOLDEN_TURN % 1, 0.95, brightness)
        return Legend(
            tuple(self.codes.tolist()),
            tuple(f"{names[start]} → {names[end]}" for start, end in zip(self.start, self.end)),
            tuple(f"#{colour.tobytes().hex()}" for colour in rgb.astype(np.uint8)),
            named=True,
        )

    def table(self) -> Table:
        codes, names = self.classes.codes, self.classes.names
        columns = {"from": int, "to": int, "from_name": str, "to_name": str}
        rows = [
            (codes[start], codes[end], names[start], names[end], area, code)
            for start, end, area, code in zip(
                self.start, self.end, self.area.tolist(), self.codes.tolist()
            )
        ]
        return Table({**columns, f"area_{self.unit}": float, "code": int}, rows)


def _common_classes(before: Map, after: Map, progress: Progress) -> tuple[list[int], Legend]:
    """The common code of each of the later map's classes, and the classes of both."""
    known, own = _classes_of(before), _classes_of(after)
    theirs = {key for code in known.names for key in known.spellings(code)}
    by_name = any(theirs.intersection(own.spellings(code)) for code in own.names)
    if by_name:
        # Where the maps share names, a name that only the later has is a class of its own.
        own = Classes(own.names, own.colours, texts=own.names)
    elif known.names and own.names:
        progress.warn(
            f"“{before.label}” and “{after.label}” share no class name, so their classes are "
            "matched by code. If that is wrong, give the same classes the same names."
        )
    elif _are_separate_fits(before, after):
        progress.warn(
            f"“{before.label}” and “{after.label}” were fitted apart, so their categories need "
            "not correspond. Name both, or apply the first one's model to the second date."
        )
    codes = sorted({*before.legend.codes, *known.names})
    matched, both = match_classes(known, codes, own, after.legend.codes, after.label)
    codes = sorted({*before.legend.codes, *matched.values()})
    placeholders = dict(zip(before.legend.codes, before.legend.names))
    names = {code: placeholders.get(code, f"Class {code}") for code in codes}
    names |= {code: both.names[code] for code in codes if code in both.names}
    return [matched[code] for code in after.legend.codes], Legend.of(names, both.colours)


def _classes_of(used: Map) -> Classes:
    names = {code: name for code, name in used.names.items() if not _PLACEHOLDER.fullmatch(name)}
    return Classes(names, dict(zip(used.legend.codes, used.legend.colours)))


def _are_separate_fits(before: Map, after: Map) -> bool:
    """Whether both are categories, and not of one model."""
    if not (before.model and after.model) or before.legend.named or after.legend.named:
        return False
    first, second = (model.predictor.scalings[0].mean for model in (before.model, after.model))
    return not np.array_equal(first, second)


def _is_changed(change: Map, progress: Progress) -> Array:
    """For each class of a change map, 0 if it is no change, else 1."""
    legend = change.legend
    stable = [code for code, name in change.names.items() if means_no_change(name)]
    require(
        stable or 0 not in legend.codes or max(legend.codes) > 1,
        f"“{change.label}” holds 0 and 1, and CHANGE takes 1 for no change. If its 1 means change, "
        "add 1 to it in the Raster Calculator, or label its 0 “No change” in the layer's legend.",
    )
    if not stable and (0 in legend.codes or _classes_of(change).names):
        # A 1 may then be only the first kind of change, or the first name in the alphabet.
        largest = change.census(progress).area.sum(axis=1).argmax()
        require(
            legend.codes[largest] == 1,
            f"CHANGE takes 1 for no change, but most of “{change.label}” is "
            f"“{legend.names[largest]}”. In the layer's legend, call what did not change "
            "“No change”.",
        )
    names = [f"“{change.names.get(code, code)}”" for code in stable or [1]]
    progress.info(f"A pixel keeps its class where “{change.label}” is {' or '.join(names)}.")
    return np.where(np.isin(legend.codes, stable or [1]), 0, 1)
