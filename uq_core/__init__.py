"""PixelUQ's computing core: classification with per-pixel uncertainty, without QGIS.

Names are imported on first use, so that QGIS starts no slower and the array API needs no GDAL.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_HOMES = {
    "Cancelled": "errors",
    "Feedback": "progress",
    "Inputs": "raster.inputs",
    "PixelUQError": "errors",
    "Raster": "raster.inputs",
    "Runtime": "workers",
    "Settings": "stats.settings",
    "classify": "jobs.classify",
    "classify_arrays": "jobs.in_memory",
    "load_model": "model",
    "read_shapes": "raster.shapes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
