"""What a job gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # QGIS imports this module as it starts
    from ..model.model import Model


@dataclass(frozen=True)
class Layer:
    """How to show a raster that a job wrote."""

    title: str
    qml: str


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a job gives back. Index it by output name for a path, array, table or number."""

    values: Mapping[str, Any]
    model: Model | None = None
    layers: Mapping[str, Layer] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def including(self, values: Mapping[str, Any]) -> Outcome:
        return replace(self, values={**self.values, **values})
