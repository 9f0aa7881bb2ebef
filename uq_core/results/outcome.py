"""What a job gives back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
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
class Outcome(Mapping[str, Any]):
    """A path, array, table or number for each output's name."""

    by_name: Mapping[str, Any]
    model: Model | None = None
    layers: Mapping[str, Layer] = field(default_factory=dict)
    #: The main findings as rows of plain text, for a host to show. The first is a headline.
    figures: Sequence[Sequence[str]] = ()

    # Arrays cannot be compared as a mapping's values are.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, name: str) -> Any:
        if name not in self.by_name:
            raise KeyError(f"There is no output {name}. This run gave {', '.join(self.by_name)}.")
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def including(self, values: Mapping[str, Any]) -> Outcome:
        return replace(self, by_name={**self.by_name, **values})
