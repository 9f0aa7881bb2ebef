"""The classes of a layer of labels, and which of them are the same in another layer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.vector.spec import Shapes
from .attributes import (
    ENCODING,
    UNREADABLE,
    class_codes,
    name_key,
    require_legible,
    same_names,
    tidy,
    whole_number,
)


@dataclass(frozen=True)
class Classes:
    """What a layer says of its codes.

    Attributes:
        names, colours: of the codes that have one.
        texts: for the codes that we gave to text, that text. The others are the layer's own.
    """

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)

    def name_of(self, code: int) -> str:
        return self.names.get(code, f"Class {code}")

    def spellings(self, code: int) -> list[str]:
        """The ways in which a class may be written in another layer."""
        return [name_key(text) for text in (self.texts.get(code), self.name_of(code)) if text]


def field_classes(shapes: Shapes) -> tuple[Array, Classes, Counter[str]]:
    """Each feature's code, or NaN; what the codes mean; and the slips that were left out."""
    require_legible(shapes.values, shapes.field, shapes.label)
    codes, texts = class_codes(shapes.values)
    by_text = {name_key(text): code for code, text in texts.items()}
    names, colours = dict(texts), {}
    for entry in shapes.legend:
        value, name = tidy(entry.value), tidy(entry.name)
        code = by_text.get(name_key(value), whole_number(value))
        if code is None or (code in texts and name_key(value) not in by_text):
            continue
        if name and name_key(name) != name_key(value) and whole_number(name) != code:
            names[code] = name
        if entry.colour:
            colours[code] = entry.colour
    written = same_names(shapes.values)
    slips = Counter(text for text, code in zip(written, codes) if text and np.isnan(code))
    return codes, Classes(names, colours, texts), slips


class Matching:
    """One set of classes for several layers. The earlier layer's code, name and colour stand."""

    def __init__(self, classes: Classes, codes: list[int]) -> None:
        self.classes = Classes(dict(classes.names), dict(classes.colours), dict(classes.texts))
        self._codes = {*codes, *classes.names}

    def add(self, own: Classes, codes: list[int], layer: str) -> dict[int, int]:
        """The common code for each of a further layer's: by name, or else by code."""
        known = {key: code for code in self._codes for key in self.classes.spellings(code)}
        matched = {}
        for code in codes:
            by_name = [known[key] for key in own.spellings(code) if key in known]
            if by_name:
                matched[code] = by_name[0]
            elif code not in own.texts:
                self._require_same_meaning(own, code, layer)
                matched[code] = code
            else:
                require_intact(own.texts[code], known, layer)
        self._require_common_terms(own, codes, matched, layer)
        self._codes |= set(matched.values())
        for code in codes:
            common = matched.setdefault(code, max([0, *self._codes]) + 1)
            if common not in self._codes:
                self._codes.add(common)
                self.classes.texts[common] = own.texts[code]
            if code in own.names and own.names[code] != f"Class {common}":
                self.classes.names.setdefault(common, own.names[code])
            if code in own.colours:
                self.classes.colours.setdefault(common, own.colours[code])
        return matched

    def _require_same_meaning(self, own: Classes, code: int, layer: str) -> None:
        require(
            code not in own.names or code not in self.classes.names,
            f"“{layer}” calls class {code} “{own.name_of(code)}”, and an earlier layer calls it "
            f"“{self.classes.name_of(code)}”. Give each class one name or one code in all layers.",
        )

    def _require_common_terms(
        self, own: Classes, codes: list[int], matched: dict[int, int], layer: str
    ) -> None:
        """Names beside bare codes would make every class twice."""
        ours_are_named = any(code in self.classes.names for code in self._codes)
        is_foreign = (
            len(codes) > 1
            and not self._codes & set(matched.values())
            and ours_are_named != any(code in own.names for code in codes)
        )
        theirs = ", ".join(own.name_of(code) for code in codes[:5])
        ours = ", ".join(self.classes.name_of(code) for code in sorted(self._codes)[:5])
        require(
            not is_foreign,
            f"The labels of “{layer}” ({theirs}) match none of the earlier ones ({ours}). Use "
            "codes in all layers or names in all, or name the codes in their layer's legend.",
        )


def require_intact(name: str, known: Iterable[str], layer: str) -> None:
    """A name that lost a letter to its encoding would pass for a new class."""
    require(
        UNREADABLE not in name or all(map(str.isascii, known)),
        f"“{name}” in “{layer}” is not UTF-8, so it cannot be matched with a class. {ENCODING}",
    )
