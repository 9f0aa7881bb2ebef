"""The LOCATOR document."""

from __future__ import annotations

from ...mapping.totals import Census
from ...raster.spec import Overrides
from ..codec import Format, Record
from ..links import Link
from ..locator import Fingerprint, Locator
from .upgrades import LOCATOR_UPGRADES

_RECORDS = (
    Record(Locator, "run output sources fingerprint model_digest checksum census"),
    Record(Census, "pixels area"),
    Record(Fingerprint, "cell sums"),
    Record(Link, "name bands alpha overrides path before after options layer"),
    Record(Overrides, "crs nodata_ranges ignore_nodata"),
)
LOCATOR_FORMAT = Format("locator", Locator, _RECORDS, LOCATOR_UPGRADES)
