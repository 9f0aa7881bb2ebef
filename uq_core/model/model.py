"""A fitted model: all that is needed to map a scene again. It holds no paths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from ..raster.inputs import MOST_BANDS, Source
from ..raster.valid_mask import Coverage
from ..stats.calibration.ensemble import CalibratedEnsemble
from ..stats.measures import is_offered
from ..stats.predictor import Predictor
from .subject import Legend, Subject

_WITHOUT_ADDED = ("base_category", "base_confidence", "base_entropy", "base_std")

#: The values of `Model.unchecked`.
APPLIED, CHOSEN = "applied", "chosen"
_CAVEATS = {
    APPLIED: "This map is unchecked: the model's labels may lie on other ground, where its "
    "probabilities need not hold. Label 50 random points of this map (Pick points to review), and "
    "give them to Name the categories, which corrects it.",
    CHOSEN: "The probabilities are unchecked: chosen places, such as polygons, cannot vouch for "
    "them. 100 random points or more would (Pick points to review), given to Name the categories "
    "or to an assessment.",
}
_OF_APPLIED_QUANTITY = (
    "This map is unchecked: the model's plots may lie on other ground, where its values and "
    "bounds need not hold. Assess it with a random sample of plots (Pick points to review)."
)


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
        unchecked: why its labels cannot vouch for its probabilities, if so: it was APPLIED to other
            ground, or they are CHOSEN places.
        labelled_shares: of each of the ensemble's classes, on the scene that was labelled.
        reveals_labels: whether its labelled pixels can be found from it and the image.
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
    unchecked: str = ""
    labelled_shares: Array | None = None
    reveals_labels: bool = False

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
        require(self.unchecked in ("", *_CAVEATS), "It is unchecked for no known reason.")
        if self.labelled_shares is not None:
            require_shape("class shares", self.labelled_shares, self.predictor.ensemble.outputs)
        self._require_finite_draws()

    @property
    def saw_labels(self) -> bool:
        """Whether labels shaped it. If not, its probabilities tell agreement, not accuracy."""
        return self.is_supervised or isinstance(self.predictor.ensemble, CalibratedEnsemble)

    @property
    def is_applied(self) -> bool:
        return self.unchecked == APPLIED

    @property
    def caveat(self) -> str:
        """What must be said wherever an unchecked map is called confident, or given bounds."""
        if self.subject.continuous:
            return _OF_APPLIED_QUANTITY if self.is_applied else ""
        return _CAVEATS[self.unchecked] if self.unchecked and self.saw_labels else ""

    def shift_to(self, areas: Array) -> float:
        """How much of a map with these (C,) areas must change class to have the labelled mix."""
        if (shares := self.labelled_shares) is None:
            return 0.0
        merged = np.bincount(self.predictor.classes or range(len(shares)), shares)
        return float(np.abs(merged - areas / (areas.sum() or 1)).sum() / 2)

    @property
    def legend(self) -> Legend:
        return self.subject.as_legend()

    @property
    def pixel_measures(self) -> tuple[str, ...]:
        """The measures that have one value for each pixel, and are worth telling."""
        names = (*self.subject.measures, *_WITHOUT_ADDED)
        return tuple(name for name in names if is_offered(self.predictor, name))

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
        dates = (" (before)", " (after)") if self.compares_dates else ("",) * len(self.sources)
        return [band + date for source, date in zip(self.sources, dates) for band in source.bands]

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
        draws = [one.draw(features[: one.features]) for one in predictor.ensembles]
        draws += [one.density.draw(features[part]) for part, one in predictor.novelties]
        require(all((np.abs(one) < 1e36).all() for one in draws), "Its draws are not finite.")
