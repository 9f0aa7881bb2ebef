"""Holds the Python API's arguments to their annotations, so that a wrong type is explained."""

from __future__ import annotations

import ast
import builtins
import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from enum import IntEnum
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, ForwardRef, Union, get_args, get_origin

import numpy as np

from ..errors import PixelUQError

_NONE = type(None)
#: For a plain type: what may stand for it, and what to call it.
_PLAIN: dict[type, tuple[tuple[type, ...], str]] = {
    bool: ((Integral, np.bool_), "True or False"),
    int: ((Integral,), "a whole number"),
    float: ((Real,), "a number"),
    str: ((str,), "text"),
    bytes: ((bytes, bytearray), "bytes"),
    os.PathLike: ((os.PathLike,), "a path"),
    _NONE: ((_NONE,), "None"),
}
#: Dataclasses that callers fill, whose fields are checked in turn.
_RECORDS = ("Inputs", "Raster", "Runtime", "Shapes", "Whereabouts")
_HINTS = {"Shapes": "Shapes from read_shapes(path, field)", "Model": "an outcome's model"}
_MISFIT = object()


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, checking its arguments first."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        bound = signature.bind(*positional, **named)
        for name, value in bound.arguments.items():
            kind = _resolved(signature.parameters[name].annotation, function.__module__)
            subject = f"The argument `{name}` of {function.__name__}"
            bound.arguments[name] = _conformed(value, kind, subject)
        return function(*bound.args, **bound.kwargs)

    return call


def check_types(record: Any) -> None:
    """For the start of a frozen dataclass's `__post_init__`."""
    for name, value in _conformed_fields(record).items():
        object.__setattr__(record, name, value)


def _conformed_fields(record: Any) -> dict[str, Any]:
    owner = type(record)
    return {
        field.name: _conformed(
            getattr(record, field.name),
            _resolved(str(field.type), owner.__module__),
            f"The argument `{field.name}` of {owner.__name__}",
        )
        for field in fields(record)
        if field.init
    }


def _conformed(value: Any, kind: Any, subject: str) -> Any:
    """The value, with any collection as a tuple. One item serves for a list, a path for text."""
    value = tuple(value) if isinstance(value, Iterator) else value
    readings = [value, (value,)] if get_origin(kind) is not tuple else [value]
    for reading in [*readings, os.fspath(value)] if isinstance(value, os.PathLike) else readings:
        if (found := _as_kind(reading, kind)) is not _MISFIT:
            return found
    # The value itself may hold a credential.
    raise PixelUQError(f"{subject} must be {_in_words(kind)}, not {_type_in_words(value)}.")


def _as_kind(value: Any, kind: Any) -> Any:
    origin, members = get_origin(kind) or kind, _members(kind)
    if origin is Union:
        readings = (_as_kind(value, member) for member in members)
        return next((one for one in readings if one is not _MISFIT), _MISFIT)
    if origin is Any or not isinstance(origin, type):
        return value
    if members and issubclass(origin, Mapping):
        fits = isinstance(value, Mapping) and all(
            _as_kind(part, member) is not _MISFIT
            for item in value.items()
            for part, member in zip(item, members)
        )
        return value if fits else _MISFIT
    if members and issubclass(origin, (Sequence, Collection)):
        return _as_tuple(value, members, is_fixed=origin is tuple and members[-1] is not ...)
    if origin.__name__ in _RECORDS and isinstance(value, origin):
        return replace(value, **_conformed_fields(value))  # type: ignore[type-var]
    origin = int if issubclass(origin, IntEnum) else origin
    return (
        value if isinstance(value, _PLAIN[origin][0] if origin in _PLAIN else origin) else _MISFIT
    )


def _as_tuple(value: Any, members: Sequence[Any], is_fixed: bool) -> Any:
    is_list = isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))
    if not is_list or getattr(value, "ndim", 1) == 0:
        return _MISFIT
    items = tuple(value)
    if members[0] is object and not is_fixed:
        return items
    kinds = members if is_fixed else [members[0]] * len(items)
    found = tuple(map(_as_kind, items, kinds))
    return (
        found if len(items) == len(kinds) and all(one is not _MISFIT for one in found) else _MISFIT
    )


@cache
def _members(kind: Any) -> tuple[Any, ...]:
    return tuple(
        _resolved(member.__forward_arg__, __name__) if isinstance(member, ForwardRef) else member
        for member in get_args(kind)
    )


@cache
def _resolved(annotation: object, module: str) -> Any:
    """As typing.get_type_hints, which cannot read `A | B` on Python 3.9."""
    names = {**vars(builtins), **vars(sys.modules[module])}

    def read(node: ast.AST) -> Any:
        if isinstance(node, ast.BinOp):
            return Union[read(node.left), read(node.right)]
        if isinstance(node, ast.Subscript):
            return Any if (base := read(node.value)) is Any else base[read(node.slice)]
        if isinstance(node, ast.Tuple):
            return tuple(map(read, node.elts))
        if isinstance(node, ast.Attribute):
            return getattr(read(node.value), node.attr, Any)
        # What counts as an array is numpy's to say.
        if isinstance(node, ast.Name) and node.id != "ArrayLike":
            return names.get(node.id, Any)
        return node.value if isinstance(node, ast.Constant) else Any

    return read(ast.parse(annotation, mode="eval").body) if isinstance(annotation, str) else Any


def _in_words(kind: Any) -> str:
    origin, members = get_origin(kind) or kind, _members(kind)
    if origin is Union:
        is_path = any(get_origin(member) is os.PathLike for member in members)
        shown = [member for member in members if not (is_path and member is str)]
        return " or ".join(map(_in_words, shown))
    if origin in _PLAIN:
        return _PLAIN[origin][1]
    if not isinstance(origin, type) or origin in (object, Any):
        return "anything"
    if members and issubclass(origin, Mapping):
        return f"a dict (each key {_in_words(members[0])}, each value {_in_words(members[1])})"
    if members:
        count = f" of {len(members)}" if origin is tuple and members[-1] is not ... else ""
        return f"a list{count} (each {_in_words(members[0])})"
    if issubclass(origin, int):
        return "the number of a choice"
    return _HINTS.get(origin.__name__, f"{origin.__name__}(…)")


def _type_in_words(value: Any) -> str:
    name = type(value).__name__
    if isinstance(value, (list, tuple, dict)):
        items = value.values() if isinstance(value, dict) else value
        held = ", ".join(dict.fromkeys(type(item).__name__ for item in items))
        return f"a {name} of {len(value)}" + (f" ({held})" if held else "")
    return _PLAIN[type(value)][1] if type(value) in (str, _NONE) else name
