"""A sample's labels as classes of a map: by name, or else by code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels import sample_fields
from ..labels.attributes import name_key, tidy, whole_number
from ..labels.classes import field_classes, require_intact
from ..mapping.stored import MOST_CLASSES
from ..model.palette import colours_for
from ..model.subject import Legend
from ..raster.vector.spec import Shapes

_MOST_LISTED = 6
# Sieving or editing a map changes fewer of its points than another tool's codes would.
_SAME_CODES_FROM = 0.7


class Matched(NamedTuple):
    """Attributes:
    legend: the map's classes, those of one name as one, and those that only the labels have.
    of_map: for each of the map's own classes, its place in that legend.
    truth: each point's place in it, or -1 without a label.
    slips: the labels that were taken for none, and how often each stands.
    notes: how names were found, where that was not plain.
    """

    legend: Legend
    of_map: Array
    truth: Array
    slips: Counter[str]
    notes: list[str]


def matched(
    sample: Shapes,
    own: Legend,
    names: dict[int, str],
    mapped: Array,
    label: str,
    known: dict[str, int],
) -> Matched:
    """`names` are those that the map declares, and `mapped` each point's place in its legend.

    `known` are the codes of the names that the map's model has or had.
    """
    earlier, notes = _names_from_points(sample, own, mapped), []
    if not names and any(name != f"Class {code}" for code, name in earlier.items()):
        notes.append(f"“{label}” has no class names, so it takes those of the sampled map.")
    names = {code: f"Class {code}" for code in own.codes} | (names or earlier)
    # Codes that the map holds come first, so that they stand for a name that several have.
    by_name: dict[str, int] = {}
    for code in (*own.codes, *sorted(names)):
        by_name.setdefault(name_key(names[code]), code)
    for code, name in _renamed(sample, own, mapped, earlier, known):
        if name_key(name) not in by_name:
            by_name[name_key(name)] = code
            notes.append(f"Labels “{name}” count as “{names[code]}”, as the map now calls it.")
    codes, new_names, slips = _codes_of(sample, names, by_name)
    names |= new_names
    merged = {code: by_name.get(name_key(name), code) for code, name in names.items()}
    labelled = {merged[code] for code in codes if code is not None}
    require(
        labelled,
        f"“{sample.field}” is empty in every point of “{sample.label}”. Label the points with the "
        "name or the code of their class, or choose another FIELD.",
    )
    kept = sorted(labelled | {merged[code] for code in own.codes})
    require(
        not labelled <= new_names.keys() and len(kept) <= MOST_CLASSES,
        f"The labels of “{sample.label}” ({_listed(sorted(labelled), names)}) are not the classes "
        f"of “{label}” ({_listed(own.codes, names)}). Label with its codes, or give its classes "
        "those names under Layer Properties ▸ Symbology.",
    )
    colours = dict(zip(own.codes, own.colours))
    kept_names = tuple(names[code] for code in kept)
    kept_colours = colours_for(kept_names, [colours.get(code, "") for code in kept])
    places = {code: kept.index(one) for code, one in merged.items() if one in kept}
    return Matched(
        Legend(tuple(kept), kept_names, kept_colours, named=True),
        np.array([places[code] for code in own.codes]),
        np.array([-1 if code is None else places[code] for code in codes]),
        slips,
        notes,
    )


def _codes_of(
    sample: Shapes, names: dict[int, str], by_name: dict[str, int]
) -> tuple[list[int | None], dict[int, str], Counter[str]]:
    """Each point's code or None, the names of the codes that are new, and the slips."""
    numbers, classes, slips = field_classes(sample)
    caseless = {name.casefold(): code for name, code in reversed(by_name.items())}

    def named(text: str) -> int | None:
        return by_name.get(name_key(text), caseless.get(text.casefold()))

    codes: list[int | None] = []
    new_names: dict[int, str] = {}
    numbered = [int(one) for one in numbers if np.isfinite(one) and one not in classes.texts]
    first_free = max([0, *names, *numbered]) + 1
    given: dict[int, int] = {}
    for value, number in zip(sample.values, numbers):
        code = named(tidy(value))
        if code is not None:
            slips.pop(tidy(value), None)
        elif np.isfinite(number):
            own = int(number)
            code = named(classes.names.get(own, ""))
            if code is None:
                code = (
                    given.setdefault(own, first_free + len(given)) if own in classes.texts else own
                )
            if code not in names:
                new_names[code] = classes.name_of(own)
                require_intact(new_names[code], names.values(), sample.label)
        codes.append(code)
    return codes, new_names, slips


def _names_from_points(sample: Shapes, own: Legend, mapped: Array) -> dict[int, str]:
    """A sieve or a mosaic drops a map's names, but review points picked before it have them."""
    codes = [whole_number(tidy(one)) for one in sample.column(sample_fields.CATEGORY) or ()]
    same = [code == own.codes[place] for code, place in zip(codes, mapped) if place >= 0]
    if not same or np.mean(same) < _SAME_CODES_FROM:
        return {}
    names = map(tidy, sample.column(sample_fields.NAME) or ())
    return {code: name for code, name in zip(codes, names) if code is not None and name}


def _renamed(
    sample: Shapes, own: Legend, mapped: Array, earlier: dict[int, str], known: dict[str, int]
) -> Iterator[tuple[int, str]]:
    """The earlier names that labels use, unless those show that the name was a mistake."""
    labels = np.array([name_key(tidy(value)) for value in sample.values])
    for name, code in ({name: code for code, name in earlier.items()} | known).items():
        under = mapped[labels == name_key(name)]
        if len(under) and code in own.codes:
            was_unmapped = earlier and name not in earlier.values()
            if was_unmapped or np.mean(under == own.codes.index(code)) >= 0.5:
                yield code, name


def _listed(codes: list[int] | tuple[int, ...], names: dict[int, str]) -> str:
    listed = ", ".join(names[code] for code in codes[:_MOST_LISTED])
    return listed + (", …" if len(codes) > _MOST_LISTED else "")
