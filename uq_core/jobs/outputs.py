"""Every raster that a model can give: its name, bands, measures, style and help."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..arrays import Array
from ..stats.divergence import CEILING
from ..styles import CIVIDIS, DIVERGING, MAGMA, VIRIDIS, Legend, Quantity, Ramp, Style

if TYPE_CHECKING:  # QGIS imports this module as it starts
    from ..model import Model


@dataclass(frozen=True)
class Output:
    """One raster.

    Attributes:
        label: names the parameter.
        title: names the layer; {noun} is "category", "class" or the quantity.
        measures: the attributes of `Summary` that make its bands.
        per_category: whether its one measure has a band for each category.
    """

    name: str
    label: str
    title: str
    help: str
    measures: tuple[str, ...]
    style: Callable[[Model], Style]
    applies: Callable[[Model], bool] = lambda model: not model.quantity
    per_category: bool = False

    def titled(self, model: Model) -> str:
        noun = model.quantity.name if model.quantity else model.legend.noun
        title = self.title.format(noun=noun, added=model.added_names, members=model.members)
        return title[:1].upper() + title[1:]

    def bands(self, model: Model) -> tuple[str, ...]:
        if self.per_category:
            return model.legend.names
        return self.measures if len(self.measures) > 1 else (self.titled(model),)

    def values(self, model: Model, measures: Mapping[str, Array]) -> tuple[Array, float]:
        """(bands, n) as they are stored, and the value that stands for nodata."""
        values = np.vstack([measures[name] for name in self.measures])
        style = self.style(model)
        if isinstance(style, Legend):
            dtype, nodata = style.storage
            return np.array(style.codes, dtype)[values], nodata
        return values, np.nan


@dataclass(frozen=True)
class Layer:
    """How to show a raster that a job wrote."""

    title: str
    qml: str


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a job gives back. Index it by output name for a path, array, table or number."""

    values: Mapping[str, Any]
    model: Model | None = None
    layers: Mapping[str, Layer] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]


def _legend(model: Model) -> Style:
    return model.legend


def _has_added(model: Model) -> bool:
    return model.has_added


def _nats(colours: tuple[str, ...]) -> Callable[[Model], Style]:
    """From 0 to the entropy of an even split among the categories."""
    return lambda model: Ramp(colours, 0, math.log(max(2, len(model.legend.codes))), "nats")


def _is_regression(model: Model) -> bool:
    return model.quantity is not None


def _value_ramp(model: Model) -> Style:
    quantity = cast(Quantity, model.quantity)
    return Ramp(VIRIDIS, quantity.low, quantity.high)


def _deviation_ramp(model: Model) -> Style:
    """Up to the doubt of one who knows the training values and has not seen the image."""
    return Ramp(MAGMA, 0, cast(Quantity, model.quantity).deviation)


def _fixed(ramp: Ramp) -> Callable[[Model], Style]:
    return lambda _model: ramp


_STD = _fixed(Ramp(VIRIDIS, 0, 0.5))
_PROBABILITY = _fixed(Ramp(VIRIDIS, 0, 1))
_CHANGE = _fixed(Ramp(CIVIDIS, 0, CEILING, "nats"))
_KL_HELP = (
    "With an added source, how far it moved the replicates' probabilities, from 0 (not at all) "
    "to 7 nats. That is change, not improvement. Without one, how far the replicates disagree."
)

CLASSIFICATION = (
    Output(
        "CATEGORY",
        "Category",
        "{noun}",
        "The most likely category of each pixel, from all sources together.",
        ("category",),
        _legend,
    ),
    Output(
        "ENTROPY",
        "Entropy",
        "entropy",
        "How mixed a pixel is: 0 when one category has all the probability, ln K when all K "
        "are equally likely.",
        ("entropy",),
        _nats(MAGMA),
    ),
    Output(
        "STD",
        "Standard deviation",
        "standard deviation",
        "How much the probability of the pixel's category varies between replicates: 0 when "
        "they agree, 0.5 when half say yes and half say no.",
        ("std",),
        _STD,
    ),
    Output(
        "KL", "KL divergence", "KL: change from {added}", _KL_HELP, ("kl",), _CHANGE, _has_added
    ),
    Output(
        "KL",
        "KL divergence",
        "KL: disagreement of {members}",
        _KL_HELP,
        ("kl",),
        _nats(CIVIDIS),
        lambda model: not model.has_added and not model.quantity,
    ),
    Output(
        "PROBABILITIES",
        "Probabilities",
        "probabilities",
        "One band for each category: its mean probability.",
        ("probabilities",),
        _PROBABILITY,
        per_category=True,
    ),
    Output(
        "DIAGNOSTICS",
        "Diagnostics",
        "diagnostics",
        "Four bands: confidence (the largest probability), the aleatoric and epistemic parts of "
        "the entropy, and novelty (how unlike the fitted pixels this one is).",
        ("confidence", "aleatoric", "epistemic", "novelty"),
        _PROBABILITY,
    ),
    Output(
        "BASE_CATEGORY",
        "Category without the added source",
        "{noun} without {added}",
        "The map from the image alone, in matching colours. Needs an added source.",
        ("base_category",),
        _legend,
        _has_added,
    ),
)

SOURCE_EFFECT = (
    Output(
        "BASE_ENTROPY",
        "Entropy without the added source",
        "entropy without {added}",
        "Entropy from the image alone.",
        ("base_entropy",),
        _nats(MAGMA),
        _has_added,
    ),
    Output(
        "BASE_STD",
        "Standard deviation without the added source",
        "standard deviation without {added}",
        "Standard deviation from the image alone.",
        ("base_std",),
        _STD,
        _has_added,
    ),
    Output(
        "BASE_PROBABILITIES",
        "Probabilities without the added source",
        "probabilities without {added}",
        "One band for each category: its mean probability from the image alone.",
        ("base_probabilities",),
        _PROBABILITY,
        _has_added,
        per_category=True,
    ),
    Output(
        "PROBABILITY_CHANGE",
        "Probability change",
        "probability change from {added}",
        "One band for each category: its probability with the added source, minus without.",
        ("probability_change",),
        _fixed(Ramp(DIVERGING, -1, 1)),
        _has_added,
        per_category=True,
    ),
    Output(
        "KL_BY_CATEGORY",
        "KL by category",
        "KL by {noun}: change from {added}",
        "One band for each category: how far the added source moved the replicates' "
        "probabilities of it, in nats.",
        ("kl_by_category",),
        _CHANGE,
        _has_added,
        per_category=True,
    ),
)

REGRESSION = (
    Output(
        "MEAN",
        "Predicted value",
        "predicted {noun}",
        "The predicted value.",
        ("mean",),
        _value_ramp,
        _is_regression,
    ),
    Output(
        "STD",
        "Standard deviation",
        "standard deviation of {noun}",
        "The whole predictive standard deviation, in the target's unit: scatter and the model's "
        "own doubt together.",
        ("std",),
        _deviation_ramp,
        _is_regression,
    ),
    Output(
        "DIAGNOSTICS",
        "Diagnostics",
        "diagnostics of {noun}",
        "Three bands: the aleatoric and epistemic standard deviations, whose squares add up to "
        "STD's, and novelty (how unlike the training pixels this one is).",
        ("aleatoric", "epistemic", "novelty"),
        _deviation_ramp,
        _is_regression,
    ),
)

TRUSTED = Output(
    "OUTPUT",
    "Trusted map",
    "trusted {noun}",
    "The category where the pixel is confident and not novel; nodata elsewhere.",
    ("category",),
    _legend,
)

ALL = (*CLASSIFICATION, *SOURCE_EFFECT, *REGRESSION, TRUSTED)


def names(outputs: tuple[Output, ...]) -> list[str]:
    return list(dict.fromkeys(output.name for output in outputs))


def outputs_of(model: Model) -> dict[str, Output]:
    """The rasters that this model can give, by name."""
    return {output.name: output for output in ALL if output.applies(model)}
