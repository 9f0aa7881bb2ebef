"""Typed names for categories, and a model whose categories of one name are merged."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import require
from ..raster.reference.attributes import same_names
from .model import Model
from .palette import colours_for
from .subject import Legend

_NUMBERED = re.compile(r"(-?\d+)\s*[=:]\s*(.*)", re.DOTALL)


def split_names(text: str) -> list[str]:
    """By lines, tabs or semicolons if there are any, else by commas. Quotes keep a name whole."""
    text = text.strip()
    if "\n" in text:
        return [line.strip().rstrip(",;") for line in text.splitlines()]
    bare = re.sub(r'"[^"]*"', "", text)
    delimiter = next((mark for mark in "\t;" if mark in bare), ",")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def in_legend_order(typed: list[str], legend: Legend) -> list[str]:
    """A name for every category; one that is given none keeps its own."""
    numbered = [_NUMBERED.fullmatch(name.strip()) for name in typed if name.strip()]
    if all(numbered):
        by_code = {int(match[1]): match[2] for match in numbered if match}
        require(
            len(by_code) == len(numbered) and by_code.keys() <= set(legend.codes),
            f"NAMES may number each of {', '.join(map(str, legend.codes))} once, and no other.",
        )
        typed = [by_code.get(code, "") for code in legend.codes]
    while len(typed) > len(legend.codes) and not typed[-1].strip():
        typed = typed[:-1]
    require(
        len(typed) == len(legend.codes),
        f"NAMES has {len(typed)} names for {len(legend.codes)} categories. Give one for each, "
        "in order, or number them: 1=water, 4=forest.",
    )
    return [new or old for new, old in zip(same_names(typed), legend.names)]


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
    legend = Legend(
        tuple(numbered[name] for name in distinct),
        tuple(distinct),
        colours_for(distinct, [own.get(name, "") for name in distinct]),
        named=True,
    )
    earlier = model.predictor.classes or range(len(given))
    predictor = replace(
        model.predictor, classes=tuple(distinct.index(given[one]) for one in earlier)
    )
    settings = (*model.settings, ("NAMES", "; ".join(given)))
    return replace(model, predictor=predictor, subject=legend, settings=settings)
