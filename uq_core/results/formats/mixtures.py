"""How a model stores its band scaling, its mixtures and its density."""

from __future__ import annotations

from ...stats.mixtures.ensemble import MixtureEnsemble
from ...stats.novelty import Novelty
from ...stats.scaling import Scaling
from ..codec import Record

MIXTURE_RECORDS = (
    Record(Scaling, "bands used low high mean deviation projection floor tail logarithms bridge"),
    Record(MixtureEnsemble, "moments freedom", "mixtures"),
    Record(Novelty, "density levels"),
)
