"""A parameter is declared once, for Python, the toolbox and the manual alike."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from numbers import Integral
from typing import Any, Generic, TypeVar, cast

import numpy as np

from ..errors import require, require_between, require_type

Value = TypeVar("Value")


class Choice(IntEnum):
    """One of a list of options, written `NAME = number, "label"`. Scripts hold the numbers."""

    label: str

    def __new__(cls, number: int, label: str = "") -> Choice:
        member = int.__new__(cls, number)
        member._value_, member.label = number, label
        return member


@dataclass(frozen=True)
class Parameter(Generic[Value]):
    """A number, choice, switch or typed list, as the type of its default says.

    With None for its default, it is a number that may be left out.
    """

    name: str
    default: Value
    label: str
    help: str
    limits: tuple[float, float] | None = None

    def checked(self, value: Any) -> Value:
        """The value, if it is of the right kind and within the limits."""
        if value is None and self.default is None:
            return self.default
        kind: Any = float if self.default is None else type(self.default)
        if kind is bool:
            require_type(self.name.lower(), value, (Integral, np.bool_), "True or False")
        elif kind is str:
            require_type(self.name.lower(), value, str, "text")
        limits = (0, len(kind) - 1) if issubclass(kind, Choice) else self.limits
        if limits is None:
            return cast(Value, value)
        require(
            isinstance(value, Integral) or kind is float, f"{self.name} must be a whole number."
        )
        require_between(self.name, value, *limits)
        return cast(Value, kind(value))


def declare(
    default: Value, label: str, help: str, limits: tuple[float, float] | None = None
) -> Value:
    """A field of a dataclass that is the parameter with its name in capitals."""
    return like(Parameter("", default, label, help, limits))


def like(parameter: Parameter[Value], **changes: Any) -> Value:
    """A field of a dataclass for a parameter that is declared elsewhere."""
    parameter = replace(parameter, **changes)
    return field(default=parameter.default, metadata={"parameter": parameter})


def parameters_of(settings: Any) -> dict[str, Parameter[Any]]:
    """A dataclass's parameters by field name. An instance's values stand for the defaults."""
    return {
        one.name: replace(
            one.metadata["parameter"], name=one.name.upper(), default=getattr(settings, one.name)
        )
        for one in fields(settings)
        if "parameter" in one.metadata
    }


def check_fields(settings: object) -> None:
    """Checks and converts a frozen dataclass's parameters, in its `__post_init__`."""
    for name, parameter in parameters_of(type(settings)).items():
        object.__setattr__(settings, name, parameter.checked(getattr(settings, name)))


def recorded(settings: Any, *unused: str) -> tuple[tuple[str, str], ...]:
    """A settings dataclass as (parameter, value), to repeat the run; less the `unused` fields."""
    used = [one for name, one in parameters_of(settings).items() if name not in unused]
    texts = {one.name: _as_text(one.default) for one in used}
    return tuple((name, text) for name, text in texts.items() if text)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, tuple):
        return ", ".join(map(str, value or ()))
    return value.label if isinstance(value, Choice) else str(value)
