"""Every raster that a model can give: its name, bands, measures, style and help."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..errors import require
from ..model.styles import CIVIDIS, DIVERGING, MAGMA, VIRIDIS, Ramp, Style
from ..model.subject import Legend
from ..parameters import Parameter
from ..parameters.settings import ABOVE_VALUE, INTERVAL, OutputSettings
from ..stats.divergence import CEILING
from ..stats.measures import BASE, is_offered

if TYPE_CHECKING:  # QGIS imports this module as it starts
    from ..model.model import Model


#: Stored values are multiples of 2^-14, or 0.00006; in a regression, of that share of the value.
PRECISION_BITS = 14
# KL jumps when rounding moves a draw to the next bin.
_KL_TOLERANCE = 0.25
_WITHIN_BOUNDS = {"mean", "low", "high"}
_OF_EITHER_MAP = {"category", "probabilities", "confidence", "confident", "entropy", "std"}
# The top of a ramp whose span the subject sets.
_AS_SUBJECT = math.inf


class Role(Enum):
    """What a raster is to the tools that take one."""

    MAP = "the map"
    TRUSTED_MAP = "the map, less its doubtful pixels"
    MAP_WITHOUT_ADDED = "the map from the image alone"
    UNCERTAINTY = "one band that is high where the map is doubtful"
    EVIDENCE = "anything else"


@dataclass(frozen=True)
class Output:
    """One raster that a model can give.

    Attributes:
        title: names the layer; {noun} is "category", "class" or the quantity.
        ramp: None for a map of classes.
        label: names the parameter; by default, as the title does.
        measures: those that make its bands; by default, the one that has its name.
        per_category: whether its one measure has a band for each category.
        tolerance: how far another machine's rounding may move a value.
        parameters: the fields of `OutputSettings` that it takes. The toolbox offers them with it.
    """

    name: str
    title: str
    help: str
    ramp: Ramp | None
    role: Role = Role.EVIDENCE
    label: str = ""
    measures: tuple[str, ...] = ()
    per_category: bool = False
    tolerance: float = 0.02
    parameters: tuple[Parameter[Any], ...] = ()

    def __post_init__(self) -> None:
        label = self.label or self.title.format(noun="category", added="the added source")
        object.__setattr__(self, "label", label[0].upper() + label[1:])
        object.__setattr__(self, "measures", self.measures or (self.name.lower(),))

    @property
    def is_class_map(self) -> bool:
        return self.ramp is None

    def measure_of(self, name: str) -> str:
        """The model's measure that is `name` for the map that this raster stands for."""
        is_base = self.role is Role.MAP_WITHOUT_ADDED and name in _OF_EITHER_MAP
        return BASE + name if is_base else name

    def style(self, model: Model) -> Style:
        ramp, subject, measure = self.ramp, model.subject, self.measures[0]
        if ramp is None or ramp.high != _AS_SUBJECT:
            return ramp or model.legend
        if isinstance(subject, Legend):  # up to the entropy of an even split
            return replace(ramp, high=math.log(max(2, len(subject.codes))))
        if measure in _WITHIN_BOUNDS:
            return Ramp(ramp.colours, *subject.span(measure), subject.unit)
        return Ramp(ramp.colours, 0, subject.span("std")[1], subject.unit)

    def titled(self, model: Model, capital: bool = True) -> str:
        title = self.title.format(
            noun=model.subject.noun,
            added=model.added_names,
            members=model.members,
            **model.asked_in_words,
        )
        return title[:1].upper() + title[1:] if capital else title

    def bands(self, model: Model) -> tuple[str, ...]:
        if self.per_category:
            return model.legend.names
        return self.measures if len(self.measures) > 1 else (self.titled(model),)

    def values(self, model: Model, measures: Mapping[str, Array]) -> tuple[Array, float]:
        """(bands, n) as they are stored, and the value that stands for nodata."""
        values = np.vstack([measures[name] for name in self.measures])
        style = self.style(model)
        if isinstance(style, Legend):
            values = np.array(style.codes, style.encoding.dtype).take(values)
        else:
            values = quantised(values, relative=model.subject.continuous)
            if set(self.measures) <= _WITHIN_BOUNDS:
                # Rounding must not take a value past a bound.
                np.clip(values, model.predictor.bounds.low, model.predictor.bounds.high, out=values)
        return values, style.encoding.nodata


def quantised(values: Array, relative: bool) -> Array:
    """Rounds to PRECISION_BITS, in place. The bits below are noise, and take half a file's room."""
    if relative:
        bits, dropped = values.view(np.uint32), 23 - PRECISION_BITS
        bits += np.uint32(1 << dropped - 1)
        bits &= np.uint32(2**32 - (1 << dropped))
    else:
        values *= np.float32(2**PRECISION_BITS)
        np.rint(values, out=values)
        values /= np.float32(2**PRECISION_BITS)
    return values


def _without_added(output: Output, help: str) -> Output:
    name, title = f"BASE_{output.name}", f"{output.title} without {{added}}"
    role = Role.MAP_WITHOUT_ADDED if output.role is Role.MAP else output.role
    return Output(name, title, help, output.ramp, role, per_category=output.per_category)


_PROBABILITY, _CHANGE = Ramp(VIRIDIS, 0, 1), Ramp(CIVIDIS, 0, CEILING, "nats")
_VALUE, _DEVIATION = Ramp(VIRIDIS, 0, _AS_SUBJECT), Ramp(MAGMA, 0, _AS_SUBJECT)

_CATEGORY = Output(
    "CATEGORY",
    "{noun}",
    "The most likely category of each pixel, from all sources together.",
    None,
    Role.MAP,
)
_ENTROPY = Output(
    "ENTROPY",
    "entropy",
    "How mixed a pixel is: 0 when one category has all the probability, ln K when all K are "
    "equally likely.",
    Ramp(MAGMA, 0, _AS_SUBJECT, "nats"),
    Role.UNCERTAINTY,
)
_STD = Output(
    "STD",
    "standard deviation",
    "How much the probability of the pixel's category varies between replicates: 0 when they "
    "agree, 0.5 when half say yes and half say no.",
    Ramp(VIRIDIS, 0, 0.5),
    Role.UNCERTAINTY,
)
_PROBABILITIES = Output(
    "PROBABILITIES",
    "probabilities",
    "One band for each category: its mean probability.",
    _PROBABILITY,
    per_category=True,
)
_DIAGNOSTICS = Output(
    "DIAGNOSTICS",
    "diagnostics",
    "Four bands: confidence (the largest probability), the aleatoric and epistemic parts of the "
    "entropy, and novelty (how unlike the fitted pixels this one is).",
    _PROBABILITY,
    measures=("confidence", "aleatoric", "epistemic", "novelty"),
)
OBSERVED = Output(
    "OBSERVED",
    "share observed",
    "The share of the pixel's bands that had a value. The others were bridged, or left out.",
    _PROBABILITY,
)
_KL = Output(
    "KL",
    "KL: change from {added}",
    "With an added source, how far it moved the replicates' probabilities, from 0 (not at all) "
    "to 7 nats. That is change, not improvement. Without one, how far the replicates disagree.",
    _CHANGE,
    Role.UNCERTAINTY,
    "KL divergence",
    tolerance=_KL_TOLERANCE,
)
_KL_OF_ONE_SOURCE = replace(
    _KL,
    title="KL: disagreement of {members}",
    ramp=Ramp(CIVIDIS, 0, _AS_SUBJECT, "nats"),
    tolerance=Output.tolerance,
)
_BASE_CATEGORY = _without_added(
    _CATEGORY, "The map from the image alone, in matching colours. Needs an added source."
)
MAGNITUDE = Output(
    "MAGNITUDE",
    "magnitude of change",
    "How much two dates differ, in multiples of the difference at a typical unchanged pixel.",
    Ramp(MAGMA, 0, 12),
)

_OF_ONE_MAP = (_CATEGORY, _ENTROPY, _STD, _KL, _PROBABILITIES, _DIAGNOSTICS)
CLASSIFICATION = (*_OF_ONE_MAP, _BASE_CATEGORY, OBSERVED)
OF_ONE_SOURCE = (*_OF_ONE_MAP, OBSERVED)
CHANGE = (*OF_ONE_SOURCE, MAGNITUDE)

SOURCE_EFFECT = (
    _without_added(_ENTROPY, "Entropy from the image alone."),
    _without_added(_STD, "Standard deviation from the image alone."),
    _without_added(
        _PROBABILITIES, "One band for each category: its mean probability from the image alone."
    ),
    Output(
        "PROBABILITY_CHANGE",
        "probability change from {added}",
        "One band for each category: its probability with the added source, minus without.",
        Ramp(DIVERGING, -1, 1),
        label="Probability change",
        per_category=True,
    ),
    Output(
        "KL_BY_CATEGORY",
        "KL by {noun}: change from {added}",
        "One band for each category: how far the added source moved the replicates' "
        "probabilities of it, in nats.",
        _CHANGE,
        label="KL by category",
        per_category=True,
        tolerance=_KL_TOLERANCE,
    ),
)

REGRESSION = (
    Output("MEAN", "predicted {noun}", "The predicted value.", _VALUE, Role.MAP, "Predicted value"),
    Output(
        "STD",
        "standard deviation of {noun}",
        "The whole predictive standard deviation, in the target's unit: scatter and the model's "
        "own doubt together.",
        _DEVIATION,
        Role.UNCERTAINTY,
        "Standard deviation",
    ),
    Output(
        "LOW",
        "lower bound of {noun} ({interval})",
        "The lower end of the central predictive interval. It is never an impossible value.",
        _VALUE,
        label="Lower bound",
        parameters=(INTERVAL,),
    ),
    Output(
        "HIGH",
        "upper bound of {noun} ({interval})",
        "The upper end of that interval.",
        _VALUE,
        label="Upper bound",
        parameters=(INTERVAL,),
    ),
    Output(
        "ABOVE",
        "probability of {noun} above {above_value}",
        "The probability that the quantity is more than the value to exceed.",
        _PROBABILITY,
        label="Probability of exceeding the value",
        parameters=(ABOVE_VALUE,),
    ),
    Output(
        "DIAGNOSTICS",
        "diagnostics of {noun}",
        "Three bands: the aleatoric and epistemic standard deviations, whose squares add up to "
        "STD's, and novelty (how unlike the training pixels this one is).",
        _DEVIATION,
        label="Diagnostics",
        measures=("aleatoric", "epistemic", "novelty"),
    ),
    OBSERVED,
)

TRUSTED = Output(
    "OUTPUT",
    "trusted {noun}",
    "The category where the pixel is confident and not novel; nodata elsewhere.",
    None,
    Role.TRUSTED_MAP,
    "Trusted map",
    ("category",),
)

_OF_CLASSES = (*CLASSIFICATION, MAGNITUDE, *SOURCE_EFFECT, TRUSTED)
ALL = (*_OF_CLASSES, *REGRESSION)


def names(outputs: tuple[Output, ...]) -> list[str]:
    return list(dict.fromkeys(output.name for output in outputs))


def output_settings(wanted: Collection[str], **values: Any) -> OutputSettings:
    """The outputs' settings. A wanted output whose parameter is missing is refused."""
    for output in ALL:
        for parameter in output.parameters if output.name in wanted else ():
            require(
                values[parameter.name.lower()] is not None,
                f"{output.name} needs {parameter.name}: the {parameter.label.lower()}.",
            )
    return OutputSettings(**values)


def outputs_of(model: Model) -> dict[str, Output]:
    """The rasters that this model can give, by name, each with the bands that it can give."""
    offered = {}
    for output in REGRESSION if model.subject.continuous else _OF_CLASSES:
        output = _KL_OF_ONE_SOURCE if output is _KL and not model.has_added else output
        if measures := tuple(one for one in output.measures if is_offered(model.predictor, one)):
            offered[output.name] = replace(output, measures=measures)
    return offered
