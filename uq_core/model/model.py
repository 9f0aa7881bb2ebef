"""A fitted model: all that is needed to map a scene again. It holds no paths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..raster.inputs import MOST_BANDS, Source
from ..raster.valid_mask import Coverage
from ..stats.calibration.ensemble import CalibratedEnsemble
from ..stats.measures import is_offered
from ..stats.predictor import Predictor
from .subject import Legend, Subject

_WITHOUT_ADDED = ("base_category", "base_confidence", "base_entropy", "base_std")


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted method, and what it was fitted on.

    Attributes:
        sources: the image, then each added source.
        members: what the ensemble consists of, in the plural, such as "replicates".
        is_supervised: whether it learnt from labels, and not from the whole scene.
        settings: (parameter, value) of the run, as text.
        label_sets: an ID for each set of labels that trained or named it. It tells no place.
        coverage: in late fusion, where on the mapped scene each sensor had pixels.
        former_names: what its classes were called before they were renamed, with today's codes.
    """

    sources: tuple[Source, ...]
    predictor: Predictor
    subject: Subject
    members: str
    is_supervised: bool = False
    settings: tuple[tuple[str, str], ...] = ()
    label_sets: tuple[str, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    former_names: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        counts = [len(source.bands) for source in self.sources]
        require(
            counts == [scaling.bands for scaling in self.predictor.scalings]
            and 0 < sum(counts) <= MOST_BANDS,
            "The scaling does not fit the sources.",
        )
        require(
            self.subject.continuous == self.predictor.continuous
            and (self.subject.continuous or len(self.legend.codes) == self.predictor.categories),
            "The legend does not fit.",
        )
        require(len(self.coverage) in (0, len(self.predictor.sensors)), "A sensor has no coverage.")
        self._require_finite_draws()

    @property
    def saw_labels(self) -> bool:
        """Without any, its probabilities say how far its members agree, and nothing of accuracy."""
        return self.is_supervised or isinstance(self.predictor.ensemble, CalibratedEnsemble)

    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    @property
    def pixel_measures(self) -> tuple[str, ...]:
        """The measures that have one value for each pixel, and are worth telling."""
        return tuple(
            name
            for name in (*self.subject.measures, *_WITHOUT_ADDED)
            if is_offered(self.predictor, name)
        )

    @property
    def asked_in_words(self) -> dict[str, str]:
        """The settings of the outputs, for titles and labels."""
        asked, unit = self.predictor.asked, getattr(self.subject, "unit", "")
        return {
            "interval": f"{100 * asked.interval:g}%",
            "above_value": f"{asked.above_value or 0:g} {unit}".rstrip(),
        }

    @property
    def band_names(self) -> list[str]:
        return [band for source in self.sources for band in source.bands]

    @property
    def known_names(self) -> dict[str, int]:
        """The code of each name that its classes have or had. Labels may use any of them."""
        if not (isinstance(legend := self.subject, Legend) and legend.named):
            return {}
        return dict(self.former_names) | dict(zip(legend.names, legend.codes))

    @property
    def has_added(self) -> bool:
        """Whether the model can tell what the added sources changed."""
        return self.predictor.base is not None

    @property
    def compares_dates(self) -> bool:
        """Whether its two sources are a before and an after."""
        return is_offered(self.predictor, "magnitude")

    @property
    def added_names(self) -> str:
        return ", ".join(source.name for source in self.sources[self.predictor.base_sources :])

    def _require_finite_draws(self) -> None:
        """Finite parameters can still overflow. The fences are the farthest a pixel can lie."""
        predictor = self.predictor
        bands = sum(scaling.bands for scaling in predictor.scalings)
        features = predictor.transform(np.tile([-np.inf, np.inf], (bands, 1)))
        ensembles = [
            (slice(one.features), one) for one in (predictor.ensemble, predictor.base) if one
        ]
        for part, ensemble in [
            *ensembles,
            *((part, one.density) for part, one in predictor.novelties),
        ]:
            draws = ensemble.draw(features[part])
            require((np.abs(draws) < 1e36).all(), "Its draws are not finite.")
