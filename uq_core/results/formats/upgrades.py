"""From each released format version to the next. Models and locators share their versions."""

from __future__ import annotations

import json
from typing import Any

from ..codec import Upgrade, digest


def _with_defaults(content: Any) -> Any:
    """For a version that only adds keys."""
    return content


def _without_label_hashes(model: Any) -> Any:
    """Format 2 kept a hash of each label's place, from which the places can be found."""
    hashes = model.pop("label_marks", None)
    return model | {"label_sets": [digest(json.dumps(model))[:16]] if hashes else []}


MODEL_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _without_label_hashes}
LOCATOR_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _with_defaults}
