"""PixelUQ's computing core: classification with per-pixel uncertainty, without QGIS.

Names are imported on first use, so that QGIS starts no slower and the array API needs no GDAL.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

# A function that is not listed is in the module of `jobs` with its name.
_HOMES = {
    "BootstrapGaussianMixture": "estimator",
    "Cancelled": "errors",
    "Feedback": "runtime.progress",
    "Inputs": "raster.inputs",
    "Learning": "parameters.settings",
    "PixelUQError": "errors",
    "Raster": "raster.spec",
    "Runtime": "runtime.workers",
    "Settings": "parameters.settings",
    "Shapes": "raster.vector.spec",
    "Whereabouts": "results.finding",
    "classify": "jobs.fit",
    "change": "jobs.fit",
    "regress": "jobs.fit",
    "supervised_classify": "jobs.fit",
    "apply": "jobs.remap",
    "import_probabilities": "jobs.remap",
    "name_classes": "jobs.remap",
    "source_effect": "jobs.remap",
    "choose_categories": "jobs.choices",
    "rank_sources": "jobs.choices",
    "load_model": "results.model_format",
    "read_shapes": "labels.vector_files",
}

__all__ = [
    "BootstrapGaussianMixture",
    "Cancelled",
    "Feedback",
    "Inputs",
    "Learning",
    "PixelUQError",
    "Raster",
    "Runtime",
    "Settings",
    "Shapes",
    "Whereabouts",
    "apply",
    "areas",
    "assess",
    "change",
    "choose_categories",
    "classify",
    "classify_arrays",
    "import_probabilities",
    "inspect",
    "load_model",
    "name_classes",
    "overlay",
    "rank_sources",
    "read_shapes",
    "regress",
    "review_points",
    "source_effect",
    "supervised_classify",
    "transitions",
    "trusted_map",
]

if TYPE_CHECKING:
    from .errors import Cancelled, PixelUQError
    from .estimator import BootstrapGaussianMixture
    from .jobs.areas import areas
    from .jobs.assess import assess
    from .jobs.choices import choose_categories, rank_sources
    from .jobs.classify_arrays import classify_arrays
    from .jobs.fit import change, classify, regress, supervised_classify
    from .jobs.inspect import inspect
    from .jobs.overlay import overlay
    from .jobs.remap import apply, import_probabilities, name_classes, source_effect
    from .jobs.review_points import review_points
    from .jobs.transitions import transitions
    from .jobs.trusted_map import trusted_map
    from .labels.vector_files import read_shapes
    from .parameters.settings import Learning, Settings
    from .raster.inputs import Inputs
    from .raster.spec import Raster
    from .raster.vector.spec import Shapes
    from .results.finding import Whereabouts
    from .results.model_format import load_model
    from .runtime.progress import Feedback
    from .runtime.workers import Runtime
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = getattr(import_module(f".{_HOMES.get(name, f'jobs.{name}')}", __name__), name)
        return globals().setdefault(name, found)

    def __dir__() -> list[str]:
        return __all__
