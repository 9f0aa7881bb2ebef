"""Small tools for classes that hold arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, unique
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from .errors import require

if TYPE_CHECKING:
    from numpy.typing import NDArray  # new in numpy 1.21

    Array = NDArray[Any]
else:
    Array = np.ndarray

Value = TypeVar("Value")


class lazy(Generic[Value]):  # noqa: N801 - reads as a decorator
    """A property computed once. Before Python 3.12, cached_property locks across instances."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def require_shape(name: str, array: Array, *shape: int | None) -> None:
    """Check that an array is finite and has this shape. None stands for any length but 0."""
    fits = array.ndim == len(shape) and all(
        actual > 0 if wanted is None else actual == wanted
        for actual, wanted in zip(array.shape, shape)
    )
    require(fits, f"The {name} have the wrong shape.")
    require(np.isfinite(array).all(), f"The {name} are not all finite.")


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover 0..length."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


@unique
class Stream(IntEnum):
    """What random numbers are for. Changing a number changes the results of every seed."""

    REPLICATES = 1
    POOL_PROBE = 2
    IMITATED_SEEDS = 3
    PILOT = 4
    PERMUTATIONS = 5
    PROBED_TILES = 6
    CLEAR_PIXELS = 7
    SCORE_INTERVALS = 12
    NOVELTY_PIXELS = 13
    NAMING_FOLDS = 21
    NAMING_WEIGHTS = 22
    NETWORK_BATCHES = 101
    NETWORK_DRAWS = 102
    PROCESS_PIXELS = 103
    PROCESS_DRAWS = 104
    DENSITY_WEIGHTS = 105
    PROCESS_FOLDS = 106


def random_stream(seed: int, *purpose: int) -> np.random.Generator:
    """A generator of its own for each purpose, so that no result depends on the order of work."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(map(int, purpose))))


def joined(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Named (..., n) arrays, end to end."""
    return {name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]}


def ranks_within(labels: Array, keys: Array) -> Array:
    """(n,) each key's rank among those with the same label."""
    order = np.lexsort((keys, labels))
    ordered = labels[order]
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return ranks
