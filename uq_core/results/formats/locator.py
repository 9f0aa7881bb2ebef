"""The LOCATOR document."""

from __future__ import annotations

from ...mapping.census import Census
from ..codec import Format, Record
from ..fingerprint import Fingerprint
from ..locator import Locator
from .links import LINK_RECORDS
from .upgrades import LOCATOR_UPGRADES

_RECORDS = (
    Record(Locator, "run output sources fingerprint model_digest checksum census"),
    Record(Census, "pixels area"),
    Record(Fingerprint, "cell sums"),
    *LINK_RECORDS,
)
LOCATOR_FORMAT = Format("locator", Locator, _RECORDS, LOCATOR_UPGRADES)
