"""A fitted model: all that is needed to map a scene again. It holds no paths."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .codec import MOST_CHARACTERS, Format
from .errors import PixelUQError, require
from .raster.inputs import MOST_BANDS, Source
from .stats.learning.variants import VARIANTS
from .stats.mixture import MixtureEnsemble
from .stats.predictor import Predictor
from .styles import Legend, Quantity, Subject


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted method, and what it was fitted on.

    Attributes:
        sources: the image, then each added source.
        members: what the ensemble consists of, in the plural, such as "replicates".
        is_supervised: whether it learnt from labels, and not from the whole scene.
        settings: (parameter, value) of the run, as text.
    """

    sources: tuple[Source, ...]
    predictor: Predictor
    subject: Subject
    members: str
    is_supervised: bool = False
    settings: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        counts = [len(source.bands) for source in self.sources]
        require(
            counts == [scaling.bands for scaling in self.predictor.scalings]
            and 0 < sum(counts) <= MOST_BANDS,
            "The scaling does not fit the sources.",
        )
        require(
            self.predictor.continuous
            if self.quantity
            else not self.predictor.continuous
            and len(self.legend.codes) == self.predictor.categories,
            "The legend does not fit.",
        )
        self._require_finite_draws()

    @property
    def quantity(self) -> Quantity | None:
        """What a regression predicts; None in a classification."""
        return self.subject if isinstance(self.subject, Quantity) else None

    @property
    def legend(self) -> Legend:
        if not isinstance(self.subject, Legend):
            raise PixelUQError("This is a regression, which has no classes. Give a classification.")
        return self.subject

    @property
    def has_added(self) -> bool:
        """Whether the model can tell what the added sources changed."""
        return self.predictor.base is not None

    @property
    def added_names(self) -> str:
        return ", ".join(source.name for source in self.sources[1:])

    def _require_finite_draws(self) -> None:
        """Finite parameters can still overflow. The fences are the farthest a pixel can lie."""
        predictor = self.predictor
        bands = sum(scaling.bands for scaling in predictor.scalings)
        features = predictor.transform(np.tile([-np.inf, np.inf], (bands, 1)))
        ensembles = [predictor.ensemble, predictor.novelty.density, predictor.base]
        for ensemble in filter(None, ensembles):
            draws = ensemble.draw(features[: ensemble.features])
            require((np.abs(draws) < 1e36).all(), "Its draws are not finite.")


MODEL_FORMAT = Format(
    "model",
    1,
    Model,
    {"legend": Legend, "quantity": Quantity, "mixtures": MixtureEnsemble, **VARIANTS},
)


def read_model_text(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            # One byte past the limit is enough for the format to refuse it.
            return file.read(min(os.fstat(file.fileno()).st_size, MOST_CHARACTERS + 1))
    except OSError as error:
        raise PixelUQError(
            f"The model file “{Path(path).name}” cannot be read: {error.strerror}."
        ) from None


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read and check a MODEL file."""
    return MODEL_FORMAT.loads(read_model_text(path), Path(path).name)
