"""PixelUQ's computing core: classification with per-pixel uncertainty, without QGIS.

Names are imported on first use, so that QGIS starts no slower and the array API needs no GDAL.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_HOMES = {
    "BootstrapGaussianMixture": "estimator",
    "Cancelled": "errors",
    "Feedback": "progress",
    "Inputs": "raster.inputs",
    "Learning": "stats.learning.settings",
    "PixelUQError": "errors",
    "Raster": "raster.inputs",
    "Runtime": "workers",
    "Settings": "stats.settings",
    "Shapes": "raster.inputs",
    "Whereabouts": "jobs.result",
    "apply": "jobs.apply",
    "areas": "jobs.areas",
    "choose_categories": "jobs.choose",
    "classify": "jobs.classify",
    "classify_arrays": "jobs.in_memory",
    "inspect": "jobs.inspection",
    "load_model": "model",
    "name_classes": "jobs.naming",
    "overlay": "jobs.overlay",
    "rank_sources": "jobs.ranking",
    "read_shapes": "raster.shapes",
    "regress": "jobs.supervised",
    "review_points": "jobs.review",
    "source_effect": "jobs.derived",
    "supervised_classify": "jobs.supervised",
    "trusted_map": "jobs.derived",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
