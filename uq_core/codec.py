"""Dataclasses of plain values and arrays as checked, versioned JSON.

A document may come from a stranger. Nothing in it names code to run: its shape is dictated by
the type annotations of the class asked for, and each class then checks its own values.
"""

from __future__ import annotations

import base64
import hashlib
import json
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from .errors import PixelUQError, require

Content = TypeVar("Content")

MOST_CHARACTERS = 100_000_000

_ARRAY_TYPES = ("<f4", "<f8")
_DAMAGE = (PixelUQError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Format(Generic[Content]):
    """One kind of document. `variants` names the classes that may stand for an abstract one."""

    noun: str
    version: int
    content: type[Content]
    variants: Mapping[str, type]

    def dumps(self, value: Content) -> str:
        content = self._encode(value)
        header = {"format": f"pixeluq-{self.noun}", "version": self.version}
        return _compact({**header, "sha256": digest(_compact(content)), "content": content})

    def loads(self, text: str | bytes, label: str) -> Content:
        what = f"The PixelUQ {self.noun} in “{label}”"
        require(
            len(text) <= MOST_CHARACTERS,
            f"{what} is larger than the limit of {MOST_CHARACTERS // 10**6} MB.",
        )
        try:
            document = json.loads(text)
            require(document["format"] == f"pixeluq-{self.noun}", "It is something else.")
            version = _typed(document["version"], int)
        except _DAMAGE:
            raise PixelUQError(
                f"“{label}” holds no readable PixelUQ {self.noun}: it is damaged, cut short, "
                "or another kind of file."
            ) from None
        require(
            version <= self.version,
            f"{what} has format version {version}, and this release reads up to version "
            f"{self.version}. Update PixelUQ to open it.",
        )
        try:
            content = document["content"]
            require(version >= 1, "Its version is unknown.")
            require(document["sha256"] == digest(_compact(content)), "Its checksum is wrong.")
            with np.errstate(all="ignore"):
                return typing.cast(Content, self._decode(self.content, content))
        except _DAMAGE as error:
            reason = f" {error}" if isinstance(error, PixelUQError) else ""
            raise PixelUQError(f"{what} is damaged.{reason} Run the algorithm again.") from None

    def _encode(self, value: Any) -> Any:
        if is_dataclass(value):
            kinds = [("kind", name) for name, kind in self.variants.items() if type(value) is kind]
            return dict(kinds) | {
                f.name: self._encode(getattr(value, f.name)) for f in fields(value)
            }
        if isinstance(value, np.ndarray):
            array = value.astype("<f4" if value.dtype == np.float32 else "<f8")
            data = base64.b64encode(array.tobytes()).decode()
            return {"type": array.dtype.str, "shape": array.shape, "base64": data}
        if isinstance(value, tuple):
            return [self._encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def _decode(self, hint: Any, value: Any) -> Any:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Union:
            return None if value is None else self._decode(arguments[0], value)
        if origin is tuple:
            items = _typed(value, list)
            hints = arguments[:1] * len(items) if arguments[-1] is ... else arguments
            require(len(hints) == len(items), "A list has the wrong length.")
            return tuple(map(self._decode, hints, items))
        if origin is not None:
            return _decode_array(value)
        if hint in (int, float, str, bool):
            return _typed(value, hint)
        members = dict(_typed(value, dict))
        kind = self.variants[members.pop("kind")] if "kind" in members else hint
        require(issubclass(kind, hint) and is_dataclass(kind), "A part is of the wrong kind.")
        types = typing.get_type_hints(kind)
        return kind(**{name: self._decode(types[name], item) for name, item in members.items()})


def digest(text: str | bytes) -> str:
    return hashlib.sha256(text.encode() if isinstance(text, str) else text).hexdigest()


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _typed(value: Any, kind: type) -> Any:
    if kind is float and type(value) is int:
        value = float(value)
    require(type(value) is kind, "A value has the wrong type.")
    require(kind is not float or not math.isnan(value), "A number is not a number.")
    require(kind is not int or abs(value) < 2**53, "A number is too large.")
    require(kind is not str or value.encode(errors="replace").decode() == value, "Broken text.")
    return value


def _decode_array(value: Any) -> Any:
    require(value["type"] in _ARRAY_TYPES, "An array has the wrong type.")
    shape = [_typed(length, int) for length in value["shape"]]
    array = np.frombuffer(base64.b64decode(value["base64"], validate=True), value["type"])
    require(min(shape) >= 0 and np.isfinite(array).all(), "An array is not finite.")
    return array.reshape(shape)
