"""Lists of numbers and ranges, as people type them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from ..errors import PixelUQError, require

Range = tuple[float, float]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})(?:-({_NUMBER}))?")
_GROUPS_OF_DIGITS = re.compile(
    r"(?<![\d.])\d+(?:(?:,\d+)+|(?: \d{3}\b)+)(?:\.\d*)?(?:[eE][-+]?\d+)?"
)
# A comma separates values, but these are more likely one number.
_MAY_BE_ONE_NUMBER = re.compile(
    r"""
      [1-9]\d?,(?:0\d\d|25[6-9]|2[6-9]\d|[3-9]\d\d)(?:\.\d*)?  # 65,535 but not 1,255
    | [1-9]\d{0,2}(?:,\d{3})*,0\d\d(?:,\d{3})*  # 100,000
    | [1-9]\d{0,2}(?:,999){2,} | 2,147,483,64[78] | 4,294,967,295
    | (?:0|[1-9]\d*),0\d+  # 0,05
    | 9{3,},9{1,2}  # 9999,9
    | [1-9],\d+[eE][-+]?\d+  # 3,4e38
    """,
    re.VERBOSE,
)
_ONE_COMMA = re.compile(r"\d+,\d+")
_MOST_WHOLE = 2**16


def value_ranges(values: str | float | Sequence[float], parameter: str) -> tuple[Range, ...]:
    """Read "3, 8-10" as ((3, 3), (8, 10))."""
    ranges = []
    for item in _items(values, parameter, _MAY_BE_ONE_NUMBER):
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


def whole_numbers(values: str | float | Sequence[float], parameter: str) -> list[int]:
    """Read "3, 8-10" as [3, 8, 9, 10], for what is counted: bands, bits."""
    ranges = value_ranges(values, parameter)
    for number in (end for ends in ranges for end in ends):
        require(
            0 <= number < _MOST_WHOLE and number.is_integer(),
            f"{parameter} must be whole numbers such as 1,2,4-6, and cannot be {number:.10g}.",
        )
    return [number for low, high in ranges for number in range(int(low), int(high) + 1)]


def amounts(values: str | float | Sequence[float], parameter: str) -> list[float]:
    """Numbers that often have decimals, so that "0,5" may be a half. There are no ranges."""
    items = _items(values, parameter, _ONE_COMMA)
    for item in items:
        require(
            re.fullmatch(_NUMBER, item),
            f"{parameter} must be numbers separated by commas, such as 2, 2, 0.15. “{item}” is not "
            "a number.",
        )
    return list(map(float, items))


def _items(
    values: str | float | Sequence[float], parameter: str, ambiguous: re.Pattern[str]
) -> list[str]:
    if not isinstance(values, str):
        items = [] if values is None else [values] if isinstance(values, (int, float)) else values
        return list(map(str, items))
    text = re.sub(r"[‐‑‒–—−]", "-", unicodedata.normalize("NFKC", values)).replace("、", ",")
    text = re.sub(r"""[][(){}"'“”‘’]|\band\b|&""", " ", text)
    # A dash that leans on the next number alone is its sign: 0 -9999.
    text = re.sub(r"\s*-\s+|(?<=\d)\s*(?:\.{2,3}|to)\s*", "-", text)
    for run in _GROUPS_OF_DIGITS.finditer(text):
        # A space can mark thousands, but never decimals.
        doubtful = ambiguous if "," in run[0] else _MAY_BE_ONE_NUMBER
        require(
            not doubtful.fullmatch(run[0].replace(" ", ",")),
            f"In {parameter}, “{run[0]}” may be one number or several. Write a number with a "
            f"decimal point and no mark for thousands, or put a comma and a space between numbers.",
        )
    return re.findall(r"[^\s,;]+", text)
