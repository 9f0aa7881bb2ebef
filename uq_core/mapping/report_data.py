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
from .preview import RunPreview
from .runner import run_windows
from .source import MeasureSource
from .summary import ClassSummary, RunSummary

_STABILITY_PIXELS = 5000
# The closer look measures every category's KL, so its cost is held to this many of them.
_CLOSER_VALUES = 60_000
_CLOSER_MEASURES = ("base_probabilities", "probabilities", "kl_by_category")

#: Which of the preview's pixels are of a case, and how clearly.
_Case = tuple[Array, Array]


class Effect(NamedTuple):
    """The category that gained and lost the most by the added sources, where it did so most."""

    category: int
    window: Window
    before: Array
    after: Array
    kl: Array


@dataclass(frozen=True, eq=False)
class ReportData:
    """Of any model's run.

    Attributes:
        left_out: the share of the grid's pixels that is not mapped.
        notes: what else was left out, or guessed about the inputs, in sentences.
        examples: the clearest example of each case, by its row and column in the preview.
    """

    preview: RunPreview
    summary: RunSummary
    left_out: float
    notes: Sequence[str]
    examples: Mapping[tuple[int, int], Pixel]


@dataclass(frozen=True, eq=False)
class ClassReportData(ReportData):
    summary: ClassSummary
    stability: Array | None  # (K,); a single draw has none
    effect: Effect | None


def report_data_of(
    preview: RunPreview,
    summary: RunSummary,
    source: MeasureSource,
    notes: Sequence[str],
    workers: Workers,
    progress: Progress,
) -> ReportData:
    left_out = 1 - summary.valid / source.bounds.area
    if not isinstance(summary, ClassSummary):
        examples = _example_pixels(preview, source, _quantity_cases(preview))
        return ReportData(preview, summary, left_out, notes, examples)
    steadying, comparing = progress.split(1, 1)
    predictor, steadiness, effect = preview.model.predictor, None, None
    if predictor.ensemble.size > 1:
        features = preview.features[:, preview.valid]
        probe = features[:, :: 1 + features.shape[1] // _STABILITY_PIXELS]
        steadiness = workers.call(partial(stability, predictor.members, probe), steadying)
    if all(map(source.offers, _CLOSER_MEASURES)):
        effect = _effect(preview, summary, source, workers, comparing)
    examples = _example_pixels(preview, source, _class_cases(preview))
    return ClassReportData(preview, summary, left_out, notes, examples, steadiness, effect)


def _effect(
    preview: RunPreview,
    summary: ClassSummary,
    source: MeasureSource,
    workers: Workers,
    progress: Progress,
) -> Effect:
    moved = summary.transitions - np.diag(summary.transitions.diagonal())
    category = int((moved.sum(axis=0) + moved.sum(axis=1)).argmax())
    changed = (preview.maps["category"] == category) != (preview.maps["base_category"] == category)
    side, bounds = int((_CLOSER_VALUES / len(moved)) ** 0.5), source.bounds
    crowding = _share_around(changed, 1 + side // preview.lattice.step)
    column, row = preview.lattice.on_grid(*_best(preview.valid, crowding))
    left = max(0, min(column - side // 2, bounds.width - side))
    top = max(0, min(row - side // 2, bounds.height - side))
    window = Window(left, top, side, side).within(bounds)
    [mapped] = run_windows(source, _CLOSER_MEASURES, workers, progress, windows=[window])
    images = [
        mapped.block.image(mapped.measures[name][category], np.nan) for name in _CLOSER_MEASURES
    ]
    return Effect(category, window, *map(preview.lattice.upright, images))


def _quantity_cases(preview: RunPreview) -> list[_Case]:
    maps, familiar = preview.maps, _familiar(preview)
    return [(familiar, -maps["std"]), (familiar, maps["aleatoric"]), (familiar, maps["epistemic"])]


def _class_cases(preview: RunPreview) -> list[_Case]:
    maps, familiar, has_added = preview.maps, _familiar(preview), preview.model.has_added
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


def _familiar(preview: RunPreview) -> Array:
    """Imported probabilities have no novelty."""
    return preview.maps["novel"] == 0 if "novel" in preview.maps else preview.valid


def _example_pixels(
    preview: RunPreview, source: MeasureSource, cases: list[_Case]
) -> dict[tuple[int, int], Pixel]:
    novel, chosen = preview.valid & ~_familiar(preview), {}
    for eligible, score in (*cases, (novel, np.zeros(novel.shape))):
        if eligible.any():
            # Among equals, one in the middle of a patch of its kind.
            score = np.nan_to_num(score) / (np.ptp(score[eligible]) or 1)
            place = _best(eligible, score + 0.2 * _share_around(eligible, 7))
            chosen[place] = pixel_at(preview.model, source, *preview.lattice.on_grid(*place))
    return chosen


def _share_around(mask: Array, side: int) -> Array:
    from scipy.ndimage import uniform_filter

    return uniform_filter(mask.astype(float), side, mode="constant")


def _best(eligible: Array, score: Array) -> tuple[int, int]:
    """A row and a column."""
    return divmod(int(np.where(eligible, score, -np.inf).argmax()), eligible.shape[1])
