"""The errors that reach users, and the scrubbing of text that might hold a credential."""

from __future__ import annotations

import importlib.util
import numbers
import re
from collections.abc import Iterator
from contextlib import contextmanager


class PixelUQError(Exception):
    """A problem that the user can mend. The message names the cause and the way out."""


class Cancelled(Exception):
    """The user stopped the job."""


_SECRETS = (
    (re.compile(r"(?<=://)[^/\s]*@"), ""),
    (re.compile(r"\?(?=\S*=)[^\s'\"`]*"), ""),
    (
        re.compile(
            r"(?i)\b(\w*(?:password|passwd|pwd|token|secret|key|sig|signature|authcfg|user(?:name)?))"
            r"\s*=\s*('[^']*'|\"[^\"]*\"|[^\s&,;|]*)"
        ),
        r"\1=…",
    ),
)


def without_secrets(text: str) -> str:
    """Remove logins, URL queries and password settings from a layer name or a GDAL message."""
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def require(condition: object, message: str) -> None:
    """Raise the message as a user error unless the condition holds."""
    if not condition:
        raise PixelUQError(message)


def require_between(name: str, value: float, lowest: float, highest: float) -> None:
    require(isinstance(value, numbers.Real), f"{name} must be a number, not “{value}”.")
    require(
        lowest <= value <= highest,
        f"{name} must be between {lowest:,} and {highest:,}, not {value:,}.",
    )


@contextmanager
def needing_sklearn(feature: str) -> Iterator[None]:
    """Wrap an import of scikit-learn, which QGIS for Windows does not ship."""
    try:
        yield
    except ImportError:
        raise PixelUQError(
            f"{feature} needs scikit-learn. Install it for QGIS's Python (on Windows, in the "
            "OSGeo4W Shell: python -m pip install scikit-learn) and restart QGIS."
        ) from None


def require_package(name: str, feature: str) -> None:
    """Before the work. QGIS from a Linux distribution comes without scipy and matplotlib."""
    require(
        importlib.util.find_spec(name),
        f"{feature} needs the Python package {name}. Install it for QGIS's Python (on Debian or "
        f"Ubuntu: sudo apt install python3-{name}) and restart QGIS.",
    )
