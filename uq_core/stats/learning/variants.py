"""The names under which the supervised ensembles are saved. Model files hold them."""

from __future__ import annotations

from .networks import DropoutEnsemble, NetworkEnsemble
from .process import ProcessEnsemble

VARIANTS: dict[str, type] = {
    "networks": NetworkEnsemble,
    "dropout": DropoutEnsemble,
    "gaussian-process": ProcessEnsemble,
}
