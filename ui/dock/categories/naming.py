"""How a legend changes when one of its categories is given a name or a colour."""

from __future__ import annotations

from dataclasses import replace

from ....uq_core.model.palette import colours_for, conventional_colours
from ....uq_core.model.subject import Legend


def renamed(legend: Legend, original: Legend, index: int, typed: str) -> Legend:
    """A blank gives back the name that the run gave, and another's name brings its colour.

    A common name brings its usual colour, unless the user has chosen this one.
    """
    others = {
        name: colour
        for at, (name, colour) in enumerate(zip(legend.names, legend.colours))
        if at != index
    }
    name = " ".join(typed.split()) or original.names[index]
    name = next((other for other in others if other.casefold() == name.casefold()), name)
    colour = legend.colours[index]
    automatic = original.colours[index], *conventional_colours(legend.names[index])
    if name in others:
        colour = others[name]
    elif name != legend.names[index] and colour in (*automatic, *others.values()):
        # An unnamed category's colour says nothing, so it does not keep "water" from being blue.
        if conventional_colours(name):
            others = {other: others[other] for other in others if conventional_colours(other)}
        is_fresh = conventional_colours(name) and name != original.names[index]
        own = "" if is_fresh else original.colours[index]
        colour = colours_for([*others, name], [*others.values(), own])[-1]
    return replace(
        legend, names=_with(legend.names, index, name), colours=_with(legend.colours, index, colour)
    )


def recoloured(legend: Legend, index: int, colour: str) -> Legend:
    """Categories of one name share a colour."""
    pairs = zip(legend.names, legend.colours)
    return replace(
        legend, colours=tuple(colour if name == legend.names[index] else old for name, old in pairs)
    )


def _with(values: tuple[str, ...], index: int, value: str) -> tuple[str, ...]:
    return (*values[:index], value, *values[index + 1 :])
