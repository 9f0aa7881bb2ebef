"""How a model stores the supervised ensembles."""

from __future__ import annotations

from ...stats.learning.blend import Blend
from ...stats.learning.discriminants import Discriminants
from ...stats.learning.networks import DropoutEnsemble, NetworkEnsemble
from ...stats.learning.process import ProcessEnsemble
from ...stats.learning.units import Units
from ..codec import Record

LEARNER_RECORDS = (
    Record(NetworkEnsemble, "layers units", "networks"),
    Record(DropoutEnsemble, "network masks", "dropout"),
    Record(
        ProcessEnsemble,
        "kernel lengths inputs offsets coefficients whitener deviates units",
        "gaussian-process",
    ),
    Record(Blend, "learner discriminants gain share sharpness", "blend"),
    Record(Discriminants, "whiteners heights masses offsets gain", "discriminants"),
    Record(Units, "centre spread noise growth"),
)
