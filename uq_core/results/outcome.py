"""What a job gives back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # QGIS imports this module as it starts
    from ..model.model import Model


@dataclass(frozen=True)
class Layer:
    """How to show a raster that a job wrote."""

    title: str
    qml: str


class _Values(dict[str, Any]):
    """Serves both as the attribute `values` and as the method `values()` of a mapping."""

    def __call__(self) -> ValuesView[Any]:
        return self.values()


@dataclass(frozen=True, eq=False)
class Outcome(Mapping[str, Any]):
    """What a job gives back: a path, array, table or number for each output's name."""

    # Without `field`, the method that it replaces would be taken for its default.
    values: Mapping[str, Any] = field()  # type: ignore[assignment]
    model: Model | None = None
    layers: Mapping[str, Layer] = field(default_factory=dict)

    # Arrays cannot be compared as a mapping's values are.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _Values(self.values))

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise KeyError(f"There is no output {name}. This run gave {', '.join(self.values)}.")
        return self.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def including(self, values: Mapping[str, Any]) -> Outcome:
        return replace(self, values={**self.values, **values})
