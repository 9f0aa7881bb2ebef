"""From each released format version to the next. Models and locators share their versions."""

from __future__ import annotations

import json
from typing import Any

from ...model.model import APPLIED
from ..codec import Upgrade, digest


def _with_defaults(content: Any) -> Any:
    """For a version that only adds keys."""
    return content


def _without_label_hashes(model: Any) -> Any:
    """Format 2 kept a hash of each label's place, from which the places can be found."""
    hashes = model.pop("label_marks", None)
    return model | {"label_sets": [digest(json.dumps(model))[:16]] if hashes else []}


def _from_format_2(model: Any) -> Any:
    """Only its settings tell that a model was applied, and not named again since."""
    names = [str(name) for name, _ in model.get("settings", [])]
    is_applied = any(name.startswith("Model: ") for name in names) and not any(
        name.startswith("REFERENCE") for name in names
    )
    return _without_label_hashes(model) | {"unchecked": APPLIED if is_applied else ""}


MODEL_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _from_format_2}
LOCATOR_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _with_defaults}
