"""The classes of a layer of labels, and which of them are the same in another layer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from os.path import commonprefix

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.settings import MOST_CATEGORIES
from ..raster.spec import Shapes
from .attributes import (
    NO_NUMBER,
    SHORTEST_CASELESS,
    UNREADABLE,
    name_key,
    same_names,
    tidy,
    whole_number,
)
from .sample_fields import CANNOT_TELL

# Among names, case matters: "None" may be a grade of damage, and "Na" a map symbol.
_NO_NAME = re.compile(rf"|NULL|<Null>|#?N/A|n/a|nan|#[A-Z/0]+[!?]|[-–—?]+|(?i:{CANNOT_TELL})")
# A label that stands once is taken for a slip only beside labels that stand this often.
_ESTABLISHED = 3
_SHORTEST_MISSPELT = 5
ENCODING = (
    "Choose the encoding under Layer Properties ▸ Source ▸ Data source encoding, name it in a "
    ".cpg file beside a shapefile, or save a table as CSV UTF-8."
)


@dataclass(frozen=True)
class Classes:
    """What a layer says of its codes.

    Attributes:
        names, colours: of the codes that have one.
        texts: for the codes that we gave to text, that text. The others are the layer's own.
        former: names, and codes as text, that a class had before it was renamed or merged.
        unlabelled: a raster's codes that are no class, such as a 0 called Unclassified.
        note: a sentence for the log, if those had to be inferred.
    """

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)
    former: dict[str, int] = field(default_factory=dict)
    unlabelled: frozenset[int] = frozenset()
    note: str = ""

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
    _require_legible(shapes.values, shapes.field, shapes.label)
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


def class_codes(
    values: Sequence[object], known: Collection[str] = ()
) -> tuple[Array, dict[int, str]]:
    """Each value's code, NaN if it is empty or a slip; and the names of codes that stand for text.

    Whole numbers are their own codes. Names are numbered after them, in alphabetical order.
    """
    texts = same_names(values)
    keys = set(map(name_key, known))
    kept = {text for text in set(texts) if name_key(text) in keys}
    counts = Counter(text for text in texts if text in kept or not _NO_NAME.fullmatch(text))
    codes = {text: code for text in counts if (code := whole_number(text)) is not None}
    # 011 beside 11 are two labels, unless it is a slip, and 11.0 beside 11 is one.
    established = {code for text, code in codes.items() if counts[text] >= _ESTABLISHED}
    meant = [text for text, code in codes.items() if counts[text] > 1 or code not in established]
    if len({text.split(".")[0] for text in meant}) > len(set(codes.values())):
        codes = {}
    words = {text: count for text, count in counts.items() if text not in codes}
    slips = _slips_among_codes(words, [counts[text] for text in codes]) | _slips_among_names(words)
    ordered = sorted(words.keys() - (slips - kept), key=lambda text: (text.casefold(), text))
    names = dict(enumerate(ordered, max([0, *codes.values()]) + 1))
    codes |= {name: code for code, name in names.items()}
    return np.array([codes.get(text, np.nan) for text in texts], float), names


def _slips_among_codes(words: dict[str, int], code_counts: list[int]) -> set[str]:
    if sum(code_counts) <= sum(words.values()):
        return set()
    codes_repeat = max(code_counts) >= _ESTABLISHED
    return {
        word
        for word, count in words.items()
        if NO_NUMBER.fullmatch(word) or (count == 1 and codes_repeat)
    }


def _slips_among_names(words: dict[str, int]) -> set[str]:
    # Beside SA and EU, NA is a name.
    are_symbols = all(len(word) < SHORTEST_CASELESS and word.isupper() for word in words)
    established = [word.casefold() for word, count in words.items() if count >= _ESTABLISHED]
    # So many are no classes, which is refused later.
    if len(words) > 2 * MOST_CATEGORIES:
        return set()
    return {
        word
        for word, count in words.items()
        if (word == "NA" and not are_symbols)
        or (word.endswith("?") and word.rstrip("? ") in words)
        or (count == 1 and any(_is_misspelt(word.casefold(), other) for other in established))
    }


def _is_misspelt(text: str, name: str) -> bool:
    """Whether a letter is added, dropped or changed, or two are swapped, in a long word."""
    start = len(commonprefix([text, name]))  # noqa: RUF071 (these are no paths)
    end = len(commonprefix([text[start:][::-1], name[start:][::-1]]))  # noqa: RUF071
    typed, meant = text[start : len(text) - end], name[start : len(name) - end]
    is_swap = len(typed) == 2 and typed == meant[::-1]
    is_one_slip = (typed + meant).isalpha() and (is_swap or max(len(typed), len(meant)) == 1)
    # At either end, a letter or a numeral may tell two classes apart: zone A, forest II.
    is_inside = name[start - 1 : start].isalpha() and end > 0 and name[-end].isalpha()
    is_appended = not meant and not end and name[-_SHORTEST_MISSPELT:].isalpha()
    return is_one_slip and (is_inside or is_appended) and len(name) >= _SHORTEST_MISSPELT


def _require_legible(values: Sequence[object], field: str, layer: str) -> None:
    """Refuse names that a wrong encoding may have made equal."""
    damaged = [value for value in set(map(str, values)) if UNREADABLE in tidy(value)]
    texts = {tidy(value).casefold() for value in damaged}
    require(
        len({" ".join(value.casefold().split()) for value in damaged}) <= len(texts)
        # QGIS has replaced the bytes already, so all that can be asked is that letters are left.
        and all(text.count(UNREADABLE) <= sum(map(str.isalpha, text)) for text in texts),
        f"The names in “{field}” of “{layer}” are not UTF-8, and cannot be told apart. {ENCODING}",
    )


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
