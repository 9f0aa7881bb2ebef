"""From a field's values, as people type them, to tidy names or numbers."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..raster.errors import readable
from ..raster.fill.markers import USUAL, far_from
from .sample_fields import CANNOT_TELL

NO_NUMBER = re.compile(rf"|na|#?n/a|nan|<?null>?|none|#[a-z/0]+[!?]|[-–—?]+|{CANNOT_TELL}", re.I)
_WHOLE = re.compile(r"[-+]?\d{1,10}(?:\.0*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})")
_GAP_IN_DIGITS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# Shorter names may be map symbols, in which case matters: Qa is not QA.
SHORTEST_CASELESS = 4
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}\N{SOFT HYPHEN}"))
UNREADABLE = "\N{REPLACEMENT CHARACTER}"


def tidy(value: object) -> str:
    """A value as text, without stray spaces. Bytes that are not UTF-8 become U+FFFD."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    text = readable(value if isinstance(value, bytes) else str(value)).translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    """A key that is equal for two tidy spellings of one name."""
    name = unicodedata.normalize("NFKC", name).rstrip(".,;")
    return name.casefold() if len(name) >= SHORTEST_CASELESS else name


def same_names(values: Sequence[object]) -> list[str]:
    """Each value as text, with spellings that differ in spaces or case made the commonest one."""
    texts = [tidy(value) for value in values]
    spelling = {name_key(text): text for text, _ in reversed(Counter(texts).most_common())}
    return [spelling[name_key(text)] for text in texts]


def whole_number(text: str) -> int | None:
    return int(text.split(".")[0]) if _WHOLE.fullmatch(text) else None


def numbers(values: Sequence[object], field: str) -> Array:
    """Measurements: NaN where empty or fill."""
    found = as_numbers(values, field)
    markers = far_from(found[np.isfinite(found)], (*USUAL, 9999, 99999))
    return np.where(np.isin(found, markers), np.nan, found)


def as_numbers(values: Sequence[object], field: str) -> Array:
    """NaN where empty. A comma is a decimal mark or marks thousands, as the whole field shows."""
    texts = [unicodedata.normalize("NFKC", tidy(value)).replace("−", "-") for value in values]
    texts = [_GAP_IN_DIGITS.sub("", text) for text in texts]
    with_comma = [text for text in texts if "," in text]
    comma_groups = all(map(_GROUPED_BY_COMMAS.fullmatch, with_comma))
    if with_comma:
        require(
            not all(map(_THOUSANDS_OR_DECIMAL.fullmatch, with_comma)),
            f"“{field}” holds “{with_comma[0]}”, whose comma may mark decimals or thousands. "
            "Convert the field to numbers first.",
        )
    return np.array([_number(text, field, comma_groups) for text in texts], float)


def _number(text: str, field: str, comma_groups: bool) -> float:
    if NO_NUMBER.fullmatch(text):
        return math.nan
    plain = text.replace(".", "") if _GROUPED_BY_POINTS.fullmatch(text) else text
    try:
        return float(plain.replace(",", "" if comma_groups else "."))
    except ValueError:
        raise PixelUQError(
            f"“{field}” holds “{text}”, which is not a number. Mend it, or choose another field."
        ) from None
