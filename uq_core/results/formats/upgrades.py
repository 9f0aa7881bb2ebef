"""From each released format version to the next. Models and locators share their versions."""

from __future__ import annotations

from ..codec import Upgrade

MODEL_UPGRADES: dict[int, Upgrade] = {}
LOCATOR_UPGRADES: dict[int, Upgrade] = {}
