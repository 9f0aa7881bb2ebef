"""Numbers and lists as the log, the dock and the reports write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

import numpy as np

#: A message that offers names to choose from lists this many.
MOST_CHOICES = 20
#: The year, month and day in the name of a file or a band.
DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0\d|1[0-2])[-_.]?([0-3]\d)(?:T\d{6})?(?!\d)")


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names with commas between them, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def percent(share: float) -> str:
    """Whole per cents, but never rounded to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def short_number(value: float) -> str:
    """Three significant digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def with_interval(value: float, low: float, high: float, margin: float = 0) -> tuple[str, str]:
    """An estimate and its interval, to the digits that a margin supports: by default, its own."""
    texts = rounded((value, low, high), margin or (high - low) / 2)
    return texts[0], "–" if math.isnan(low) else f"{texts[1]} to {texts[2]}"


def rounded(values: Iterable[float], margin: float) -> list[str]:
    """Writes values to the digit that a margin supports: its first, or its second if under 3."""
    values = list(values)
    if not 0 < margin < math.inf:
        return [short_number(value) if math.isfinite(value) else "–" for value in values]
    decimals = -math.floor(math.log10(margin / 3))

    def written(value: float) -> str:
        if value and not round(value, decimals):  # a small area must not read as none
            return np.format_float_positional(value, 1, fractional=False, trim="-")
        return f"{round(value, decimals) + 0.0:,.{max(0, decimals)}f}"

    return [written(value) if math.isfinite(value) else "–" for value in values]
