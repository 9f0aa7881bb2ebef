"""Opens a MODEL file."""

from __future__ import annotations

import os
from pathlib import Path

from ..model.model import Model
from ..results.formats.model import MODEL_FORMAT, read_model_text


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read and check a MODEL file."""
    return MODEL_FORMAT.loads(read_model_text(path), Path(path).name)
