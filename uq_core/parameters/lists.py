"""Lists of numbers and ranges, as people type them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import PixelUQError

Range = tuple[float, float]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})(?:-({_NUMBER}))?")


def value_ranges(values: str | float | Sequence[float], parameter: str) -> tuple[Range, ...]:
    """Read "3, 8-10" as ((3, 3), (8, 10))."""
    text = values if isinstance(values, str) else " ".join(map(str, as_list(values)))
    ranges = []
    for item in re.findall(r"[^\s,;]+", re.sub(r"\s+-\s+|\s*–\s*", "-", text.replace("−", "-"))):
        if item.lower() == "nan":  # always nodata
            continue
        match = _RANGE.fullmatch(item)
        if not match:
            raise PixelUQError(
                f"{parameter} must be numbers or ranges separated by commas, such as 3,8-10. "
                f"“{item}” is neither."
            )
        low, high = sorted((float(match[1]), float(match[2] or match[1])))
        ranges.append((low, high))
    return tuple(ranges)


def as_list(values: float | Sequence[float] | None) -> Sequence[float]:
    return [] if values is None else [values] if isinstance(values, (int, float)) else values
