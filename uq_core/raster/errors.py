"""The one place that turns GDAL's two ways of failing into ours.

Whether GDAL raises or returns None is a process-wide setting that belongs to the host, and it
differs between QGIS versions.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from osgeo import gdal

from ..errors import PixelUQError, without_secrets

# libjpeg pads a damaged file with grey, and GDAL only warns.
_FATAL_WARNING = re.compile("Premature end|Corrupt JPEG", re.IGNORECASE)


def readable(text: str | bytes) -> str:
    """GDAL hands over text that is not UTF-8 as bytes, or with surrogates."""
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    return raw.decode(errors="replace")


def attempt(problem: str, action: Callable[[], Any], *, opening: bool = False) -> Any:
    """Run GDAL calls, or raise the problem with GDAL's reason.

    Opening may complain (about a CRS, say) and still succeed, so there only the outcome counts.
    """
    failures: list[str] = []

    def note(level: int, _code: int, message: str) -> None:
        if level >= gdal.CE_Failure or _FATAL_WARNING.search(readable(message)):
            failures.append(readable(message))

    outcome, raised = None, False
    gdal.PushErrorHandler(note)
    try:
        outcome = action()
    except (RuntimeError, SystemError, UnicodeDecodeError) as error:
        # The last two are how the bindings fail on a message that is not UTF-8.
        cause = error.__cause__ or error
        is_raw = isinstance(cause, UnicodeDecodeError)
        failures.append(readable(cause.args[1] if is_raw else str(error)))
        raised = True
    finally:
        gdal.PopErrorHandler()
    if raised or (outcome is None if opening else failures):
        reason = without_secrets(failures[0]).strip().splitlines()[:1] if failures else []
        raise PixelUQError(f"{problem} GDAL says: {reason[0][:300]}" if reason else problem)
    return outcome
