"""Typed names for categories, and a model whose categories of one name are merged."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import require
from ..model.model import Model
from ..model.subject import Legend
from ..parameters.lists import value_ranges
from .attributes import same_names, whole_number

_CODES = r"(?:(?:category|class)\s*)?(-?\d+(?:\s*(?:[-–,+&]|and)\s*\d+)*)"
_KEY = rf"{_CODES}\s*[=:]"
_NUMBERED = re.compile(rf"{_KEY}\s*(.*)", re.DOTALL | re.IGNORECASE)
# As in a numbered list, or two columns pasted from a table. A name may begin like this too.
_LISTED = re.compile(r"(\d+)(?:[.),;\t]|\s+[-–—])\s*([^\d\s].*)", re.DOTALL)
_LISTED_IN_A_LINE = re.compile(r"\d+[.):]\s*[^\d\s]")
_BULLET = re.compile(r"^[-*•–]\s+")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_PLAIN_MARKS = str.maketrans("，、；“”", ',,;""')
_HOW = "Give one name for each category, in order, or number them all: 1=water, 2,3=forest."


def split_names(text: str) -> list[str]:
    """Splits at any lines, tabs or semicolons, or else at commas. Quotes keep a name whole."""
    text = text.translate(_PLAIN_MARKS).strip()
    if text.startswith("[") and text.endswith("]"):
        text = re.sub(r"'([^']*)'", r'"\1"', text[1:-1].strip())
    # Of the same length, so that a place in it is a place in the text.
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    delimiter = next((mark for mark in "\n\t;" if mark in bare), ",")
    if delimiter not in bare and _LISTED_IN_A_LINE.match(bare):
        return list(map(_unquoted, re.split(rf"\s+(?={_LISTED_IN_A_LINE.pattern})", text)))
    if _NUMBERED.match(bare):
        return _split_numbered(text, bare, delimiter)
    if delimiter == "\n":
        return [_unquoted(_BULLET.sub("", line.strip())) for line in text.splitlines()]
    return next(
        csv.reader([" ".join(text.splitlines())], delimiter=delimiter, skipinitialspace=True), []
    )


def _split_numbered(text: str, bare: str, delimiter: str) -> list[str]:
    # In "1=zone 2, 3=forest" the space is within a name, and in "1=water 2=forest" it is not.
    by_spaces = re.search(r"[^\s,;]\s+\d+\s*=", bare) and delimiter == ","
    before = r"\s" if by_spaces else r"[,;\t\n]\s*"
    keys = list(re.finditer(rf"(?:^|{before}|(?<=[,;])){_KEY}", bare, re.IGNORECASE))
    items = []
    for key, end in zip(keys, [*(later.start() for later in keys[1:]), len(text)]):
        require(
            delimiter not in bare[key.end() : end].strip().rstrip(",;"),
            f"NAMES numbers only some of “{text[key.start(1) : end]}”. {_HOW} Put a name that has "
            "a comma in double quotes.",
        )
        items.append(f"{key[1]}={_unquoted(text[key.end() : end])}")
    return items


def _unquoted(name: str) -> str:
    name = name.strip().rstrip(",;").strip()
    return name[1:-1].replace('""', '"') if _QUOTED.fullmatch(name) else name


def in_legend_order(typed: Sequence[str], legend: Legend) -> list[str]:
    """A name for every category; one that is given none keeps its own."""
    names = list(typed)
    if (by_code := _by_code([name.strip() for name in names if name.strip()], legend)) is not None:
        names = [by_code.get(code, "") for code in legend.codes]
    while len(names) > len(legend.codes) and not names[-1].strip():
        names.pop()
    require(
        len(names) == len(legend.codes),
        f"NAMES has {len(names)} names for {len(legend.codes)} categories. {_HOW}",
    )
    return [new or old for new, old in zip(same_names(names), legend.names)]


def _by_code(names: list[str], legend: Legend) -> dict[int, str] | None:
    """Each category's new name by its code; None if the names are not numbered."""
    numbered = [match for match in map(_NUMBERED.fullmatch, names) if match]
    if len(numbered) < len(names):
        require(
            not any(re.fullmatch(rf"{_CODES}\s*=.*|.*=\s*\d+", name) for name in names),
            f"NAMES mixes names and numbers in a way that cannot be read. {_HOW}",
        )
        numbered = [match for match in map(_LISTED.fullmatch, names) if match]
        numbers = {int(match[1]) for match in numbered}
        if len(numbers) < len(names) or not numbers <= set(legend.codes):
            leading = [whole_number(name.split()[0]) for name in names if " " in name]
            require(
                set(leading) != set(legend.codes) or tuple(leading) == legend.codes,
                f"The numbers in NAMES may be those of categories, or parts of names. {_HOW}",
            )
            return None
    pairs = [(code, match[2]) for match in numbered for code in _codes(match[1], legend)]
    by_code = dict(pairs)
    require(
        len(by_code) == len(pairs) and by_code.keys() <= set(legend.codes),
        f"NAMES may number each of {', '.join(map(str, legend.codes))} once, and no other.",
    )
    return by_code


def _codes(text: str, legend: Legend) -> list[int]:
    """A range stands for its ends, and for those between that the legend has."""
    return [
        code
        for low, high in value_ranges(re.sub(r"[,+]", ", ", text), "NAMES")
        for code in {int(low), int(high), *(one for one in legend.codes if low < one < high)}
    ]


def merged(
    model: Model,
    given: Sequence[str],
    codes: dict[str, int],
    colours: Mapping[str, str] | None = None,
) -> Model:
    """The model with its categories renamed.

    A class takes the colour given for its name, else keeps that name's, else gets a usual one.
    """
    distinct = list(dict.fromkeys(given))
    free = iter(range(max(codes.values(), default=0) + 1, 2**31))
    numbered = {name: codes[name] if name in codes else next(free) for name in distinct}
    distinct.sort(key=numbered.__getitem__)
    own = {**dict(zip(model.legend.names, model.legend.colours)), **(colours or {})}
    legend = Legend.of(
        {numbered[name]: name for name in distinct},
        {code: own.get(name, "") for name, code in numbered.items()},
    )
    earlier = model.predictor.classes or range(len(given))
    predictor = replace(
        model.predictor, classes=tuple(distinct.index(given[one]) for one in earlier)
    )
    settings = (*model.settings, ("NAMES", "; ".join(given)))
    renumbered = {code: numbered[name] for code, name in zip(model.legend.codes, given)}
    former = tuple(
        (name, renumbered[code]) for name, code in model.known_names.items() if code in renumbered
    )
    if model.legend.named:
        former += tuple((str(old), new) for old, new in renumbered.items() if old != new)
    return replace(
        model, predictor=predictor, subject=legend, settings=settings, former_names=former
    )
