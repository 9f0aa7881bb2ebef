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
    from .jobs.apply import apply
    from .jobs.areas import areas
    from .jobs.assess import assess
    from .jobs.change import change
    from .jobs.choose_categories import choose_categories
    from .jobs.classify import classify
    from .jobs.classify_arrays import classify_arrays
    from .jobs.import_probabilities import import_probabilities
    from .jobs.inspect import inspect
    from .jobs.name_classes import name_classes
    from .jobs.overlay import overlay
    from .jobs.rank_sources import rank_sources
    from .jobs.regress import regress
    from .jobs.review_points import review_points
    from .jobs.source_effect import source_effect
    from .jobs.supervised_classify import supervised_classify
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
