"""The errors that reach users, and the scrubbing of text that might hold a credential."""

from __future__ import annotations

import importlib
import numbers
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any


class PixelUQError(Exception):
    """A problem that the user can mend. The message names the cause and the way out."""


class NoSuchField(PixelUQError):
    """A layer lacks the field that was asked for."""


class TooFewPoints(PixelUQError):
    """A sample is too small for what was asked of it. About `more` further points would do."""

    def __init__(self, message: str, more: int) -> None:
        super().__init__(message)
        self.more = more


class Cancelled(Exception):
    """The user stopped the job."""


_SECRETS = (
    (re.compile(r"(?<=://)[^/\s]*@"), ""),
    # GDAL begins a complaint with what follows the last slash, which may be half a signature.
    (re.compile(r"^(?:[^\s/]*[%=&][^\s/]*|[^\s/.]+(?=: TIFF|, band \d+: ))(?::|, band \d+:) "), ""),
    # A query: whatever follows the ? of a URL or of a file's name, and any ?name=value.
    (re.compile(r"(://[^\s?]*|\.[A-Za-z]\w*)\?[^\s'\"`”]+"), r"\1"),
    (re.compile(r"\?(?=\S*=)[^\s'\"`”]*"), ""),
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


def require_type(name: str, value: object, types: Any, expected: str) -> None:
    """Checks an argument of the Python API. Its value is not shown, as it may be a credential."""
    require(isinstance(value, types), f"`{name}` must be {expected}, not {type(value).__name__}.")


def as_tuple(name: str, values: Any, types: Any, expected: str) -> tuple[Any, ...]:
    """The items of a list argument, each of these types. One item serves for a list of it."""
    is_list = isinstance(values, Iterable) and not isinstance(values, (str, bytes))
    items = tuple(values) if is_list and getattr(values, "ndim", None) != 0 else (values,)
    for item in items:
        require_type(name, item, types, f"a list of {expected}")
    return items


@contextmanager
def needing(package: str, feature: str) -> Iterator[None]:
    """Wrap an import of a package that some installers of QGIS leave out."""
    try:
        yield
    except ImportError:
        raise PixelUQError(
            f"{feature} needs {package}. Install it for QGIS's Python, then restart QGIS. "
            f"{_how_to_install(package)}"
        ) from None


def needing_sklearn(feature: str) -> AbstractContextManager[None]:
    return needing("scikit-learn", feature)


def require_package(name: str, feature: str) -> None:
    """Refuses a feature whose package is missing, before any work is done."""
    with needing(name, feature):
        importlib.import_module(name)


def _how_to_install(package: str) -> str:
    if Path(sys.prefix, "conda-meta").is_dir():
        return f"In this conda environment, run: conda install -c conda-forge {package}"
    if sys.prefix != sys.base_prefix:
        return f"In this virtual environment, run: python -m pip install {package}"
    if "FLATPAK_ID" in os.environ:
        return f"Run: flatpak run --command=pip3 org.qgis.qgis install --user {package}"
    debian = package.replace("scikit-learn", "sklearn")
    return {
        "win32": f"In the OSGeo4W Shell (in the Start menu), run: python -m pip install {package}",
        # Some macOS bundles have no pip.
        "darwin": "The current macOS bundle of QGIS, from qgis.org, includes it.",
    }.get(
        sys.platform,
        f"On Debian or Ubuntu, run: sudo apt install python3-{debian}",
    )
