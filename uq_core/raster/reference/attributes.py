"""From a field's values, as people type them, to classes or numbers."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...errors import PixelUQError, require
from ..fill.markers import USUAL, far_from

_NO_NUMBER = re.compile(r"|na|n/a|#n/a|nan|null|none|-|–", re.IGNORECASE)
_EXPORTED_NULLS = ("NULL", "<Null>", "#N/A", "nan")
_WHOLE = re.compile(r"[-+]?\d{1,10}(?:\.0*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Shorter names may be map symbols, in which case matters: Qa is not QA.
_SHORTEST_CASELESS = 4


def _tidy(value: object) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def same_names(values: Sequence[object]) -> list[str]:
    """Each value as text, with spellings that differ in spaces or case made the commonest one."""
    texts = [_tidy(value) for value in values]

    def key(text: str) -> str:
        return text.casefold() if len(text) >= _SHORTEST_CASELESS else text

    spelling = {key(text): text for text, _ in reversed(Counter(texts).most_common())}
    return [spelling[key(text)] for text in texts]


def class_codes(values: Sequence[object]) -> tuple[Array, dict[int, str]]:
    """Each value's code (NaN if empty), and the names of those codes that stand for text."""
    texts = ["" if text in _EXPORTED_NULLS else text for text in same_names(values)]
    distinct = sorted(set(texts) - {""}, key=lambda text: (text.casefold(), text))
    whole = [text for text in distinct if not _NO_NUMBER.fullmatch(text)]
    # 011 beside 11 are two labels, and 11.0 beside 11 is one.
    spellings = {text.split(".")[0] for text in whole}
    if (
        whole
        and all(map(_WHOLE.fullmatch, whole))
        and len(set(map(int, spellings))) == len(spellings)
    ):
        return np.array([_number(text, "") for text in texts]), {}
    codes = {text: code for code, text in enumerate(distinct, 1)}
    return np.array([codes.get(text, np.nan) for text in texts], float), dict(
        enumerate(distinct, 1)
    )


def numbers(values: Sequence[object], field: str) -> Array:
    """NaN where empty or fill. A decimal comma is read as such, unless it may mark thousands."""
    texts = [_tidy(value).replace("−", "-") for value in values]
    with_comma = [text for text in texts if "," in text]
    if with_comma:
        require(
            not all(map(_THOUSANDS_OR_DECIMAL.fullmatch, with_comma)),
            f"“{field}” holds “{with_comma[0]}”, whose comma may mark decimals or thousands. "
            "Convert the field to numbers first.",
        )
    found = np.array([_number(text, field) for text in texts], float)
    return np.where(
        np.isin(found, far_from(found[np.isfinite(found)], (*USUAL, 9999, 99999))), np.nan, found
    )


def _number(text: str, field: str) -> float:
    try:
        return math.nan if _NO_NUMBER.fullmatch(text) else float(text.replace(",", "."))
    except ValueError:
        raise PixelUQError(
            f"“{field}” holds “{text}”, which is not a number. Choose a field of numbers."
        ) from None
