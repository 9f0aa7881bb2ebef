"""What a MODEL stores, key by key. Any change here makes a new format version."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ..errors import PixelUQError
from ..model.model import APPLIED, Model
from ..model.subject import Legend, Quantity
from ..parameters.settings import OutputSettings
from ..raster.inputs import DateMasks, Fill, Source
from ..raster.valid_mask import Coverage
from ..stats.calibration.blend import Blend
from ..stats.calibration.densities import ClassDensities
from ..stats.calibration.ensemble import CalibratedEnsemble, Expert, Familiarity
from ..stats.features.change import ChangeStep
from ..stats.features.context import Surroundings
from ..stats.features.gaps import Bridge, Covers
from ..stats.features.scaling import Scaling
from ..stats.imported import ImportedEnsemble
from ..stats.learning.losses import Units
from ..stats.learning.networks import DropoutEnsemble, NetworkEnsemble
from ..stats.learning.process import ProcessEnsemble, ProcessHead
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.novelty import Novelty
from ..stats.predictive import Bounds
from ..stats.predictor import Predictor, Sensor
from ..stats.recalibration import Recalibration
from ..stats.regions import Coreset, RegionCoresets
from ..stats.smoothing import Smoothing
from ..stats.softening import Softening
from ..stats.thresholds import Thresholds
from .codec import MOST_CHARACTERS, Format, Record, digest, with_defaults

_MANY_BANDS = 10
_RECORDS = (
    Record(
        Model,
        "sources predictor subject members is_supervised settings label_sets coverage former_names "
        "unchecked labelled_shares reveals_labels",
    ),
    Record(Coverage, "width height tiles"),
    Record(ImportedEnsemble, "classes rasters chosen against_rest", "imported"),
    Record(
        Predictor,
        "scalings steps ensemble novelty base classes continuous leaning=smoothing "
        "stand_ins=coresets sensors bounds asked softening recalibration",
    ),
    Record(Softening, "usual rate"),
    Record(ChangeStep, "before logarithms centre differences levels own edges", "change"),
    Record(Thresholds, "thresholds inputs", "thresholds"),
    Record(Smoothing, "own near wide"),
    Record(
        CalibratedEnsemble,
        "witnesses=experts prior sharpness likeness=density_weight familiarity",
        "named",
    ),
    Record(Expert, "ensemble tables power likeness=densities"),
    Record(Familiarity, "typical midpoint width"),
    Record(RegionCoresets, "centres ensemble base whiteners"),
    Record(Coreset, "members weights"),
    Record(Sensor, "sources novelty"),
    Record(Legend, "codes names colours named", "legend"),
    Record(Quantity, "name low high deviation unit spans", "quantity"),
    Record(Recalibration, "knots levels raw_levels"),
    Record(Bounds, "floor ceiling"),
    Record(OutputSettings, "interval above_value"),
    Record(Surroundings, "axes", "surroundings"),
    # The sources.
    Record(Source, "name bands descriptions fill files offsets gaps date_masks"),
    Record(DateMasks, "files dates values bits"),
    Record(Bridge, "mean loadings noise covers"),
    Record(Covers, "means variances shares gain"),
    Record(Fill, "ranges all_zero zero_bands empty bright=shared typed valid"),
    # The scaling, the mixtures and their density.
    Record(Scaling, "bands used low high mean deviation projection floor tail logarithms bridge"),
    Record(MixtureEnsemble, "moments freedom", "mixtures"),
    Record(Novelty, "density levels"),
    # The supervised ensembles.
    Record(NetworkEnsemble, "layers units", "networks"),
    Record(DropoutEnsemble, "network masks", "dropout"),
    Record(
        ProcessEnsemble,
        "kernel lengths inputs offsets coefficients whitener deviates units head",
        "gaussian-process",
    ),
    Record(ProcessHead, "knots table noise"),
    Record(Blend, "learner discriminants=densities gain share sharpness", "blend"),
    Record(ClassDensities, "whiteners heights masses offsets gain", "discriminants"),
    Record(Units, "centre spread noise growth"),
)


def _from_format_2(model: Any) -> Any:
    # It kept a hash of each label's place, from which the places can be found.
    hashes = model.pop("label_marks", None)
    label_sets = [digest(json.dumps(model))[:16]] if hashes else []
    # Only its settings tell that a model was applied, and not named again since.
    names = [str(name) for name, _ in model.get("settings", [])]
    is_applied = any(name.startswith("Model: ") for name in names) and not any(
        name.startswith("REFERENCE") for name in names
    )
    return model | {"label_sets": label_sets, "unchecked": APPLIED if is_applied else ""}


def _from_format_4(model: Any) -> Any:
    # It does not say how many labels it had, and on many bands they are usually too few.
    bands = sum(len(source["bands"]) for source in model["sources"])
    is_trained = model.get("is_supervised") and model["predictor"]["novelty"]
    has_labels = bool(is_trained or model.get("label_sets"))
    return model | {"reveals_labels": has_labels and bands >= _MANY_BANDS}


_UPGRADES = {1: with_defaults, 2: _from_format_2, 3: with_defaults, 4: _from_format_4}
MODEL_FORMAT = Format("model", Model, _RECORDS, _UPGRADES)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read and check a MODEL file."""
    return MODEL_FORMAT.loads(read_model_text(path), Path(path).name)


def read_model_text(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            # One byte past the limit is enough for the format to refuse it.
            return file.read(min(os.fstat(file.fileno()).st_size, MOST_CHARACTERS + 1))
    except OSError as error:
        raise PixelUQError(
            f"The model file “{Path(path).name}” cannot be read: {error.strerror}."
        ) from None
