"""From a field's values, as people type them, to classes or numbers."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from os.path import commonprefix

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..parameters.settings import MOST_CATEGORIES
from ..raster.fill.markers import USUAL, far_from
from .sample_fields import CANNOT_TELL

_NO_NUMBER = re.compile(
    rf"|na|#?n/a|nan|<?null>?|none|#[a-z/0]+[!?]|[-–—?]+|{CANNOT_TELL}", re.IGNORECASE
)
# Among names, case matters: "None" may be a grade of damage, and "Na" a map symbol.
_NO_NAME = re.compile(rf"|NULL|<Null>|#?N/A|n/a|nan|#[A-Z/0]+[!?]|[-–—?]+|(?i:{CANNOT_TELL})")
_WHOLE = re.compile(r"[-+]?\d{1,10}(?:\.0*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})")
_GAP_IN_DIGITS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# Shorter names may be map symbols, in which case matters: Qa is not QA.
_SHORTEST_CASELESS = 4
# A label that stands once is taken for a slip only beside labels that stand this often.
_ESTABLISHED = 3
_SHORTEST_MISSPELT = 5
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}\N{SOFT HYPHEN}"))
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
ENCODING = (
    "Choose the encoding under Layer Properties ▸ Source ▸ Data source encoding, name it in a "
    ".cpg file beside a shapefile, or save a table as CSV UTF-8."
)


def tidy(value: object) -> str:
    """As text, without stray spaces. Bytes that are not UTF-8 become replacement characters."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    # GDAL hands over such text as bytes, or with the bytes escaped.
    raw = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    text = raw.decode(errors="replace").translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    """The same for two tidy spellings of one name."""
    name = unicodedata.normalize("NFKC", name).rstrip(".,;")
    return name.casefold() if len(name) >= _SHORTEST_CASELESS else name


def same_names(values: Sequence[object]) -> list[str]:
    """Each value as text, with spellings that differ in spaces or case made the commonest one."""
    texts = [tidy(value) for value in values]
    spelling = {name_key(text): text for text, _ in reversed(Counter(texts).most_common())}
    return [spelling[name_key(text)] for text in texts]


def whole_number(text: str) -> int | None:
    return int(text.split(".")[0]) if _WHOLE.fullmatch(text) else None


def class_codes(
    values: Sequence[object], known: Collection[str] = ()
) -> tuple[Array, dict[int, str]]:
    """Each value's code, NaN if it is empty or a slip; and the names of codes that stand for text.

    Whole numbers are their own codes. Names are numbered after them, in alphabetical order.
    """
    texts = same_names(values)
    keys = set(map(name_key, known))
    kept = {text for text in set(texts) if name_key(text) in keys}
    counts = Counter(text for text in texts if text in kept or not _NO_NAME.fullmatch(text))
    codes = {text: code for text in counts if (code := whole_number(text)) is not None}
    # 011 beside 11 are two labels, unless it is a slip, and 11.0 beside 11 is one.
    established = {code for text, code in codes.items() if counts[text] >= _ESTABLISHED}
    meant = [text for text, code in codes.items() if counts[text] > 1 or code not in established]
    if len({text.split(".")[0] for text in meant}) > len(set(codes.values())):
        codes = {}
    words = {text: count for text, count in counts.items() if text not in codes}
    slips = _slips_among_codes(words, [counts[text] for text in codes]) | _slips_among_names(words)
    ordered = sorted(words.keys() - (slips - kept), key=lambda text: (text.casefold(), text))
    names = dict(enumerate(ordered, max([0, *codes.values()]) + 1))
    codes |= {name: code for code, name in names.items()}
    return np.array([codes.get(text, np.nan) for text in texts], float), names


def _slips_among_codes(words: dict[str, int], code_counts: list[int]) -> set[str]:
    if sum(code_counts) <= sum(words.values()):
        return set()
    codes_repeat = max(code_counts) >= _ESTABLISHED
    return {
        word
        for word, count in words.items()
        if _NO_NUMBER.fullmatch(word) or (count == 1 and codes_repeat)
    }


def _slips_among_names(words: dict[str, int]) -> set[str]:
    # Beside SA and EU, NA is a name.
    are_symbols = all(len(word) < _SHORTEST_CASELESS and word.isupper() for word in words)
    established = [word.casefold() for word, count in words.items() if count >= _ESTABLISHED]
    # So many are no classes, which is refused later.
    if len(words) > 2 * MOST_CATEGORIES:
        return set()
    return {
        word
        for word, count in words.items()
        if (word == "NA" and not are_symbols)
        or (word.endswith("?") and word.rstrip("? ") in words)
        or (count == 1 and any(_is_misspelt(word.casefold(), other) for other in established))
    }


def _is_misspelt(text: str, name: str) -> bool:
    """Whether a letter is added, dropped or changed, or two are swapped, in a long word."""
    start = len(commonprefix([text, name]))  # noqa: RUF071 (these are no paths)
    end = len(commonprefix([text[start:][::-1], name[start:][::-1]]))  # noqa: RUF071
    typed, meant = text[start : len(text) - end], name[start : len(name) - end]
    is_swap = len(typed) == 2 and typed == meant[::-1]
    is_one_slip = (typed + meant).isalpha() and (is_swap or max(len(typed), len(meant)) == 1)
    # At either end, a letter or a numeral may tell two classes apart: zone A, forest II.
    is_inside = name[start - 1 : start].isalpha() and end > 0 and name[-end].isalpha()
    is_appended = not meant and not end and name[-_SHORTEST_MISSPELT:].isalpha()
    return is_one_slip and (is_inside or is_appended) and len(name) >= _SHORTEST_MISSPELT


def require_legible(values: Sequence[object], field: str, layer: str) -> None:
    """Refuse names that a wrong encoding may have made equal."""
    damaged = [value for value in set(map(str, values)) if UNREADABLE in tidy(value)]
    texts = {tidy(value).casefold() for value in damaged}
    require(
        len({" ".join(value.casefold().split()) for value in damaged}) <= len(texts)
        # QGIS has replaced the bytes already, so all that can be asked is that letters are left.
        and all(text.count(UNREADABLE) <= sum(map(str.isalpha, text)) for text in texts),
        f"The names in “{field}” of “{layer}” are not UTF-8, and cannot be told apart. {ENCODING}",
    )


def numbers(values: Sequence[object], field: str) -> Array:
    """Measurements: NaN where empty or fill."""
    found = as_numbers(values, field)
    return np.where(
        np.isin(found, far_from(found[np.isfinite(found)], (*USUAL, 9999, 99999))), np.nan, found
    )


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
    if _NO_NUMBER.fullmatch(text):
        return math.nan
    plain = text.replace(".", "") if _GROUPED_BY_POINTS.fullmatch(text) else text
    try:
        return float(plain.replace(",", "" if comma_groups else "."))
    except ValueError:
        raise PixelUQError(
            f"“{field}” holds “{text}”, which is not a number. Mend it, or choose another field."
        ) from None
