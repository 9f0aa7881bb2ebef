"""The classes of a layer of labels, and which of them are the same in another layer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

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
        former: names, and codes as text, that a class had before it was renamed or merged.
    """

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    former: dict[str, int] = field(default_factory=dict)

    def name_of(self, code: int) -> str:
        return self.names.get(code, f"Class {code}")

    def spellings(self, code: int) -> list[str]:
        """The ways in which a class may be written in another layer."""
        return [name_key(text) for text in (self.texts.get(code), self.name_of(code)) if text]


def field_classes(
    shapes: Shapes, known: Collection[str] = ()
) -> tuple[Array, Classes, Counter[str]]:
    """Each feature's code, or NaN; what the codes mean; and the slips that were left out.

    A `known` name is never a slip.
    """
    require_legible(shapes.values, shapes.field, shapes.label)
    codes, texts = class_codes(shapes.values, known)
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


def match_classes(
    known: Classes,
    known_codes: Sequence[int],
    own: Classes,
    codes: Sequence[int],
    layer: str,
    any_case: bool = False,
) -> tuple[dict[int, int], Classes]:
    """The known code for each of a layer's own, and the classes of both.

    A class is matched by its name, or else by its code. A new name gets the next free code. Known
    names and colours stand, and of known codes that share a name the first does. With `any_case`,
    short names match in another case too.
    """
    by_name = {key: code for code in reversed(known_codes) for key in known.spellings(code)}
    by_name = {name_key(name): code for name, code in known.former.items()} | by_name
    caseless = {key.casefold(): code for key, code in by_name.items()}
    matched = {}
    for code in codes:
        keys = own.spellings(code) if code in own.texts else [str(code), *own.spellings(code)]
        found = [by_name[key] for key in keys if key in by_name]
        if any_case:
            found += [caseless[key.casefold()] for key in keys if key.casefold() in caseless]
        if found or code not in own.texts:
            matched[code] = (found or [code])[0]
        else:  # A name that lost a letter to its encoding would pass for a new class.
            require(
                UNREADABLE not in own.texts[code] or all(map(str.isascii, by_name)),
                f"“{own.texts[code]}” in “{layer}” is not UTF-8, so it cannot be matched with a "
                f"class. {ENCODING}",
            )
    both = Classes(dict(known.names), dict(known.colours), dict(known.texts), known.former)
    free = count(max([0, *known_codes, *matched.values()]) + 1)
    for code in codes:
        if code not in matched:
            matched[code] = next(free)
            both.texts[matched[code]] = own.texts[code]
        if code in own.names and own.names[code] != f"Class {matched[code]}":
            both.names.setdefault(matched[code], own.names[code])
        if code in own.colours:
            both.colours.setdefault(matched[code], own.colours[code])
    return matched, both


def match_layer(
    known: Classes, known_codes: Sequence[int], own: Classes, codes: Sequence[int], layer: str
) -> tuple[dict[int, int], Classes]:
    """As `match_classes`, but a layer that is at odds with the earlier ones is refused."""
    matched, both = match_classes(known, known_codes, own, codes, layer)
    for code, common in matched.items():
        require(
            not (code in own.names and common in known.names)
            or set(own.spellings(code)) & set(known.spellings(common)),
            f"“{layer}” calls class {code} “{own.name_of(code)}”, and an earlier layer calls it "
            f"“{known.name_of(code)}”. Give each class one name or one code in all layers.",
        )
    # Names beside bare codes would make every class twice.
    are_named = any(code in known.names for code in known_codes)
    theirs = ", ".join(map(own.name_of, codes[:5]))
    ours = ", ".join(map(known.name_of, known_codes[:5]))
    require(
        len(codes) < 2
        or set(known_codes) & set(matched.values())
        or are_named == any(code in own.names for code in codes),
        f"The labels of “{layer}” ({theirs}) match none of the earlier ones ({ours}). Use "
        "codes in all layers or names in all, or name the codes in their layer's legend.",
    )
    return matched, both
