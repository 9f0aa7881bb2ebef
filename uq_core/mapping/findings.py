"""All that a run's report shows, as values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..parameters.using import CONFIDENT
from ..raster.windows import Window
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.mixtures.alignment import stability
from .pixel import UNSTABLE, Pixel, pixel_at
from .runner import run_windows
from .source import MeasureSource
from .survey import Survey
from .tally import ClassTally, Tally

_STABILITY_PIXELS = 5000
# The closer look measures every category's KL, so its cost is held to this many of them.
_CLOSER_VALUES = 60_000
_CLOSER_MEASURES = ("base_probabilities", "probabilities", "kl_by_category")

#: Which of the survey's pixels are of a case, and how clearly.
_Case = tuple[Array, Array]


class Effect(NamedTuple):
    """The category that gained and lost the most by the added sources, where it did so most."""

    category: int
    window: Window
    before: Array
    after: Array
    kl: Array


@dataclass(frozen=True, eq=False)
class Findings:
    """Attributes:
    left_out: the share of the grid's pixels that is not mapped.
    notes: what else was left out, or guessed about the inputs, in sentences.
    telling: the clearest example of each case, by its row and column in the survey.
    """

    survey: Survey
    tally: Tally
    left_out: float
    notes: Sequence[str]
    telling: Mapping[tuple[int, int], Pixel]


@dataclass(frozen=True, eq=False)
class ClassFindings(Findings):
    tally: ClassTally
    stability: Array | None  # (K,); a single draw has none
    effect: Effect | None


def findings_of(
    survey: Survey,
    tally: Tally,
    source: MeasureSource,
    notes: Sequence[str],
    workers: Workers,
    progress: Progress,
) -> Findings:
    left_out = 1 - tally.valid / source.bounds.area
    if not isinstance(tally, ClassTally):
        telling = _telling(survey, source, _quantity_cases(survey))
        return Findings(survey, tally, left_out, notes, telling)
    steadying, comparing = progress.split(1, 1)
    predictor, steadiness, effect = survey.model.predictor, None, None
    if predictor.ensemble.size > 1:
        features = survey.features[:, survey.valid]
        probe = features[:, :: 1 + features.shape[1] // _STABILITY_PIXELS]
        steadiness = workers.call(partial(stability, predictor.members, probe), steadying)
    if all(map(source.offers, _CLOSER_MEASURES)):
        effect = _effect(survey, tally, source, workers, comparing)
    telling = _telling(survey, source, _class_cases(survey))
    return ClassFindings(survey, tally, left_out, notes, telling, steadiness, effect)


def _effect(
    survey: Survey, tally: ClassTally, source: MeasureSource, workers: Workers, progress: Progress
) -> Effect:
    moved = tally.transitions - np.diag(tally.transitions.diagonal())
    category = int((moved.sum(axis=0) + moved.sum(axis=1)).argmax())
    changed = (survey.maps["category"] == category) != (survey.maps["base_category"] == category)
    side, bounds = int((_CLOSER_VALUES / len(moved)) ** 0.5), source.bounds
    crowding = _share_around(changed, 1 + side // survey.lattice.step)
    column, row = survey.lattice.on_grid(*_best(survey.valid, crowding))
    left = max(0, min(column - side // 2, bounds.width - side))
    top = max(0, min(row - side // 2, bounds.height - side))
    window = Window(left, top, side, side).within(bounds)
    [mapped] = run_windows(source, _CLOSER_MEASURES, workers, progress, windows=[window])
    images = [
        mapped.block.image(mapped.measures[name][category], np.nan) for name in _CLOSER_MEASURES
    ]
    return Effect(category, window, *map(survey.lattice.upright, images))


def _quantity_cases(survey: Survey) -> list[_Case]:
    maps, familiar = survey.maps, _familiar(survey)
    return [(familiar, -maps["std"]), (familiar, maps["aleatoric"]), (familiar, maps["epistemic"])]


def _class_cases(survey: Survey) -> list[_Case]:
    maps, familiar, has_added = survey.maps, _familiar(survey), survey.model.has_added
    std = maps.get("std", np.zeros(familiar.shape))
    steady = familiar & (std < UNSTABLE)
    cases = [
        (
            steady & (maps["confidence"] >= CONFIDENT),
            -maps["entropy"] - (maps["kl"] if has_added else 0),
        ),
        (steady & (maps["confidence"] < CONFIDENT), maps["entropy"] - 3 * std),
        (familiar & ~steady, std),
    ]
    if has_added:
        cases.append((familiar & (maps["category"] != maps["base_category"]), maps["kl"]))
    return cases


def _familiar(survey: Survey) -> Array:
    """Imported probabilities have no novelty."""
    return survey.maps["novel"] == 0 if "novel" in survey.maps else survey.valid


def _telling(
    survey: Survey, source: MeasureSource, cases: list[_Case]
) -> dict[tuple[int, int], Pixel]:
    novel, chosen = survey.valid & ~_familiar(survey), {}
    for eligible, score in (*cases, (novel, np.zeros(novel.shape))):
        if eligible.any():
            # Among equals, one in the middle of a patch of its kind.
            score = np.nan_to_num(score) / (np.ptp(score[eligible]) or 1)
            place = _best(eligible, score + 0.2 * _share_around(eligible, 7))
            chosen[place] = pixel_at(survey.model, source, *survey.lattice.on_grid(*place))
    return chosen


def _share_around(mask: Array, side: int) -> Array:
    from scipy.ndimage import uniform_filter

    return uniform_filter(mask.astype(float), side, mode="constant")


def _best(eligible: Array, score: Array) -> tuple[int, int]:
    """A row and a column."""
    return divmod(int(np.where(eligible, score, -np.inf).argmax()), eligible.shape[1])
