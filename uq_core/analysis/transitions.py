"""Two class maps as one, whose classes are the pairs "from → to"."""

from __future__ import annotations

import colorsys
import re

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


class Transitions:
    """The pairs of classes that occur between two maps, which take one pass to measure.

    With K classes, a pixel that goes from the i-th to the j-th has the code i × K + j + 1.

    Attributes:
        codes, start, end, area: (n,) of each pair; its two classes are places in `classes`.
    """

    def __init__(self, before: Map, after: Map, change: Map | None, progress: Progress) -> None:
        self._readers = [one.classes_on(before.grid) for one in (before, after, change) if one]
        later, self.classes = _common_classes(before, after, progress)
        earlier = before.legend.codes
        # What each class of each map reads as.
        self._tables = [np.searchsorted(self.classes.codes, one) for one in (earlier, later)]
        self._tables += [_is_changed(change, progress)] if change else []
        count, self.unit = len(self.classes.codes), before.areas.unit
        totals = Totals(count**2 + 1)
        for window in progress.begin("Measuring").through(before.windows()):
            codes = self.codes_in(window)
            totals.add([codes[codes > 0]], before.areas.of_window(window)[codes > 0])
        [self.codes], sums = totals.cells()
        require(len(self.codes), "The maps have no valid pixel in common.")
        require(
            len(self.codes) <= MOST_CLASSES,
            f"The maps give {len(self.codes):,} transitions, and the limit is {MOST_CLASSES:,}. "
            "Merge some classes first.",
        )
        (self.start, self.end), self.area = np.divmod(self.codes - 1, count), sums["area"]

    def codes_in(self, window: Window) -> Array:
        """(height, width), and 0 where any of the maps has no data."""
        images = [read(window) for read in self._readers]
        start, end, *changed = (table[image] for table, image in zip(self._tables, images))
        end = np.where(changed[0], end, start) if changed else end
        is_valid = np.logical_and.reduce([image >= 0 for image in images])
        return np.where(is_valid, start * len(self.classes.codes) + end + 1, 0)

    def legend(self) -> Legend:
        """What stayed is muted. What changed is strong, and the largest changes differ most."""
        names = self.classes.names
        rgb = np.rint((1 - _MUTING) * to_rgb(self.classes.colours)[self.start] + _MUTING * _GREY)
        changes = [one for one in np.argsort(-self.area) if self.start[one] != self.end[one]]
        for rank, one in enumerate(changes):
            brightness = (230, 170)[rank // 5 % 2]
            rgb[one] = colorsys.hsv_to_rgb(rank * _GOLDEN_TURN % 1, 0.95, brightness)
        pairs = tuple(f"{names[start]} → {names[end]}" for start, end in zip(self.start, self.end))
        colours = tuple(f"#{colour.tobytes().hex()}" for colour in rgb.astype(np.uint8))
        return Legend(tuple(self.codes.tolist()), pairs, colours, named=True)

    def table(self) -> Table:
        codes, names = np.array(self.classes.codes), np.array(self.classes.names, object)
        columns = {"from": codes[self.start], "to": codes[self.end]}
        columns |= {"from_name": names[self.start], "to_name": names[self.end]}
        return Table.of(columns | {f"area_{self.unit}": self.area, "code": self.codes})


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
