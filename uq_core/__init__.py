"""PixelUQ's computing core: classification with per-pixel uncertainty, without QGIS.

Names are imported on first use, so that QGIS starts no slower and the array API needs no GDAL.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

_MODULES = {
    "errors": ["Cancelled", "PixelUQError"],
    "estimator": ["BootstrapGaussianMixture"],
    "jobs.choices": ["choose_categories", "rank_sources"],
    "jobs.classify_arrays": ["classify_arrays"],
    "jobs.fit": ["change", "classify", "regress", "supervised_classify"],
    "jobs.inspect": ["inspect"],
    "jobs.measuring": ["areas", "assess", "review_points", "transitions"],
    "jobs.remap": ["apply", "import_probabilities", "name_classes", "source_effect"],
    "jobs.trust": ["overlay", "trusted_map"],
    "labels.vector_files": ["read_shapes"],
    "parameters.settings": ["Learning", "Settings"],
    "raster.inputs": ["Inputs"],
    "raster.spec": ["Raster", "Shapes"],
    "results.finding": ["Whereabouts"],
    "results.model_format": ["load_model"],
    "runtime.progress": ["Feedback"],
    "runtime.workers": ["Runtime"],
}

if TYPE_CHECKING:
    from .errors import Cancelled, PixelUQError
    from .estimator import BootstrapGaussianMixture
    from .jobs.choices import choose_categories, rank_sources
    from .jobs.classify_arrays import classify_arrays
    from .jobs.fit import change, classify, regress, supervised_classify
    from .jobs.inspect import inspect
    from .jobs.measuring import areas, assess, review_points, transitions
    from .jobs.remap import apply, import_probabilities, name_classes, source_effect
    from .jobs.trust import overlay, trusted_map
    from .labels.vector_files import read_shapes
    from .parameters.settings import Learning, Settings
    from .raster.inputs import Inputs
    from .raster.spec import Raster, Shapes
    from .results.finding import Whereabouts
    from .results.model_format import load_model
    from .runtime.progress import Feedback
    from .runtime.workers import Runtime
else:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                found = getattr(import_module(f".{module}", __name__), name)
                return globals().setdefault(name, found)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
