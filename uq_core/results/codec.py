"""Dataclasses of plain values and arrays as checked, versioned JSON.

A document may come from a stranger. Nothing in it names code to run: its shape is dictated by
the format's records and their type annotations, and each class then checks its own values.
"""

from __future__ import annotations

import base64
import hashlib
import json
import math
import re
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require

Content = TypeVar("Content")

MOST_CHARACTERS = 100_000_000

_ARRAY_TYPES = ("<f4", "<f8", "|b1", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4")
_DAMAGE = (PixelUQError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Record:
    """How one dataclass is stored. A key that a document lacks takes its field's default.

    Attributes:
        keys: separated by spaces. A key whose field has another name is written "key=field".
        kind: stored with a class that stands for an abstract one.
    """

    of: type
    keys: str
    kind: str = ""

    @lazy
    def fields(self) -> dict[str, str]:
        """Key -> field name."""
        return {key.split("=")[0]: key.split("=")[-1] for key in self.keys.split()}

    @lazy
    def types(self) -> dict[str, Any]:
        """Key -> type."""
        # Python 3.9 cannot evaluate "X | None".
        written = {
            one.name: re.sub(r"^(.*) \| None$", r"Optional[\1]", str(one.type))
            for one in fields(self.of)
        }
        names = {**vars(sys.modules[self.of.__module__]), "Optional": typing.Optional}
        hints = typing.get_type_hints(SimpleNamespace(__annotations__=written), names)
        return {key: hints[name] for key, name in self.fields.items()}


@dataclass(frozen=True)
class Format(Generic[Content]):
    """One kind of document. `upgrades` takes each earlier version's content to the next."""

    noun: str
    content: type[Content]
    records: Sequence[Record]
    upgrades: Mapping[int, Callable[[Any], Any]] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def dumps(self, value: Content) -> str:
        content = self._encode(value)
        header = {"format": f"pixeluq-{self.noun}", "version": self.version}
        return _compact({**header, "sha256": digest(_compact(content)), "content": content})

    def digest_of(self, part: Any) -> str:
        """A hash of any records, arrays or tuples. It is equal where they are stored alike."""
        return digest(_compact(self._encode(part)))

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
            for earlier in range(version, self.version):
                content = self.upgrades[earlier](content)
            with np.errstate(all="ignore"):
                return typing.cast(Content, self._decode(self.content, content))
        except _DAMAGE as error:
            reason = f" {error}" if isinstance(error, PixelUQError) else ""
            raise PixelUQError(f"{what} is damaged.{reason} Run the algorithm again.") from None

    def _encode(self, value: Any) -> Any:
        if is_dataclass(value):
            [record] = [one for one in self.records if one.of is type(value)]
            stored = {
                key: self._encode(getattr(value, name)) for key, name in record.fields.items()
            }
            return {"kind": record.kind, **stored} if record.kind else stored
        if isinstance(value, np.ndarray):
            array = value.astype(value.dtype.newbyteorder("<"))
            data = base64.b64encode(array.tobytes()).decode()
            return {"type": array.dtype.str, "shape": array.shape, "base64": data}
        if isinstance(value, tuple):
            return [self._encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def _decode(self, hint: Any, value: Any) -> Any:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint == Array:
            return decode_array(value)
        if origin is tuple:
            items = _typed(value, list)
            hints = arguments[:1] * len(items) if arguments[-1] is ... else arguments
            require(len(hints) == len(items), "A list has the wrong length.")
            return tuple(map(self._decode, hints, items))
        if type(None) in arguments:
            return None if value is None else self._decode(arguments[0], value)
        if hint in (int, float, str, bool):
            return _typed(value, hint)
        stored = dict(_typed(value, dict))
        kind = stored.pop("kind", "")
        kinds = arguments or hint
        fitting = [one for one in self.records if one.kind == kind and issubclass(one.of, kinds)]
        require(fitting, "A part is of the wrong kind.")
        [record] = fitting
        values = {key: self._decode(record.types[key], item) for key, item in stored.items()}
        return record.of(**{record.fields[key]: item for key, item in values.items()})


def with_defaults(content: Any) -> Any:
    """The upgrade to a version that only adds keys."""
    return content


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


def decode_array(value: Any) -> Array:
    require(value["type"] in _ARRAY_TYPES, "An array has the wrong type.")
    shape = [_typed(length, int) for length in value["shape"]]
    array = np.frombuffer(base64.b64decode(value["base64"], validate=True), value["type"])
    require(min(shape) >= 0 and np.isfinite(array).all(), "An array is not finite.")
    return array.reshape(shape)
