"""All that a run's report shows, as values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..parameters.using import CONFIDENT
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.measures import category_effect
from ..stats.mixtures.alignment import stability
from ..stats.novelty import NOVEL
from .pixel import UNSTABLE, Pixel
from .runner import run_tasks
from .source import MeasureSource, tasks_of
from .survey import Survey
from .tally import ClassTally, Tally

_STABILITY_PIXELS = 5000


class Effect(NamedTuple):
    """Pictures of the category that gained and lost the most by the added sources."""

    category: int
    before: Array
    after: Array
    kl: Array


@dataclass(frozen=True, eq=False)
class Findings:
    """Attributes:
    area: the pixels of the grid, valid or not.
    notes: what was guessed about the inputs, in sentences.
    telling: the clearest example of each case, by its row and column in the survey.
    """

    survey: Survey
    tally: Tally
    area: int
    notes: Sequence[str]
    telling: Mapping[tuple[int, int], Pixel]


@dataclass(frozen=True, eq=False)
class ClassFindings(Findings):
    tally: ClassTally
    stability: Array  # (K,)
    effect: Effect | None


def findings_of(
    survey: Survey,
    tally: Tally,
    source: MeasureSource,
    notes: Sequence[str],
    workers: Workers,
    progress: Progress,
) -> Findings:
    area = source.bounds.area
    if not isinstance(tally, ClassTally):
        return Findings(survey, tally, area, notes, _telling(survey, _quantity_cases(survey)))
    predictor, features = survey.model.predictor, survey.features[:, survey.valid]
    steadying, comparing = progress.split(1, 1)
    probe = features[:, :: 1 + features.shape[1] // _STABILITY_PIXELS]
    steadiness = workers.call(partial(stability, predictor.voters, probe), steadying)
    effect = None
    if survey.model.has_added:
        moved = tally.transitions - np.diag(tally.transitions.diagonal())
        category = int((moved.sum(axis=0) + moved.sum(axis=1)).argmax())
        tasks = tasks_of(partial(category_effect, predictor, category), predictor, features)
        found = run_tasks(tasks, workers, comparing)
        effect = Effect(category, *(survey.image(found[key]) for key in ("without", "with", "kl")))
    telling = _telling(survey, _class_cases(survey))
    return ClassFindings(survey, tally, area, notes, telling, steadiness, effect)


def _quantity_cases(survey: Survey) -> list[tuple[Array, Array]]:
    """For each case, which pixels are of it, and how clearly."""
    maps = survey.maps
    familiar = maps["novelty"] <= NOVEL
    return [(familiar, -maps["std"]), (familiar, maps["aleatoric"]), (familiar, maps["epistemic"])]


def _class_cases(survey: Survey) -> list[tuple[Array, Array]]:
    maps, has_added = survey.maps, survey.model.has_added
    familiar = maps["novelty"] <= NOVEL
    steady = familiar & (maps["std"] < UNSTABLE)
    cases = [
        (
            steady & (maps["confidence"] >= CONFIDENT),
            -maps["entropy"] - (maps["kl"] if has_added else 0),
        ),
        (steady & (maps["confidence"] < CONFIDENT), maps["entropy"] - 3 * maps["std"]),
        (familiar & ~steady, maps["std"]),
    ]
    if has_added:
        cases.append((familiar & (maps["category"] != maps["base_category"]), maps["kl"]))
    return cases


def _telling(survey: Survey, cases: list[tuple[Array, Array]]) -> dict[tuple[int, int], Pixel]:
    from scipy.ndimage import uniform_filter

    novelty, chosen = survey.maps["novelty"], {}
    for eligible, score in (*cases, (novelty > NOVEL, novelty)):
        if eligible.any():
            # Among equals, one in the middle of a patch of its kind.
            score = np.nan_to_num(score) / (np.ptp(score[eligible]) or 1)
            score = score + 0.2 * uniform_filter(eligible.astype(float), 7, mode="constant")
            row, column = divmod(int(np.where(eligible, score, -np.inf).argmax()), survey.shape[1])
            chosen[row, column] = survey.pixel(row, column)
    return chosen
