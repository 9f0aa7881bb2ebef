"""From each released format version to the next. Models and locators share their versions."""

from __future__ import annotations

from typing import Any

from ..codec import Upgrade


def _with_defaults(content: Any) -> Any:
    """For a version that only adds keys."""
    return content


MODEL_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _with_defaults}
LOCATOR_UPGRADES: dict[int, Upgrade] = {1: _with_defaults, 2: _with_defaults}
