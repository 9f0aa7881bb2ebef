"""The report of a run that made maps: findings first, then the evidence, then the settings."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...figures import page
from ...progress import Progress
from ...raster.scene import Scene
from ...stats.novelty import MUCH_NOVELTY
from ...stats.summary import CONFIDENT
from ...styles import short_number
from ...workers import Workers
from ..tally import Tally, percent
from . import categories, maps, pixels
from .survey import Survey

_LIMITS = (
    "None of these measures says that a pixel is right. They say how firmly the model holds its "
    "answer, and a model can be firm and wrong. Only reference data can tell accuracy."
)


def compose(
    survey: Survey,
    tally: Tally,
    scene: Scene,
    validation: Callable[[Survey], Sequence[str]],
    workers: Workers,
    progress: Progress,
) -> str:
    model = survey.model
    builders: list[Callable[[Progress], Sequence[str]]] = [
        lambda _: validation(survey),
        lambda _: [maps.sources(survey)],
        lambda _: maps.regression(survey) if model.quantity else maps.classification(survey),
        lambda step: [maps.source_effect(survey, tally, workers, step)] if model.has_added else [],
        lambda step: [pixels.telling_pixels(survey, step)],
        lambda step: [] if model.quantity else categories.tables(survey, tally, workers, step),
    ]
    sections = [_findings(survey, tally, scene)]
    for build, step in zip(builders, progress.split(*[1] * len(builders))):
        step.advance(0)
        sections += build(step)
    sections += [
        page.settings_section(model.settings),
        page.section("What this cannot tell", _LIMITS),
    ]
    return page.page(f"PixelUQ report: {model.sources[0].name}", *sections)


def _findings(survey: Survey, tally: Tally, scene: Scene) -> str:
    model = survey.model
    if model.quantity:
        facts = [
            (short_number(tally.mean("mean")), f"mean predicted {model.quantity.name}"),
            (f"± {short_number(tally.mean('std'))}", "mean standard deviation of a pixel"),
        ]
        meaning = (
            "The standard deviation covers both scatter in the data and the model's own doubt."
        )
    else:
        with_added = f" with {model.added_names}" if model.has_added else ""
        facts = [(percent(tally.confident_share), f"of the area is confident{with_added}")]
        meaning = (
            f"A pixel is confident when its {model.legend.noun} has a probability of {CONFIDENT} "
            f"or more, averaged over {model.predictor.ensemble.size:,} {model.members}."
        )
    if model.has_added:
        facts += [
            (percent(tally.mean("base_confident")), f"is confident without {model.added_names}"),
            (percent(tally.changed_share), f"of the map changed {model.legend.noun}"),
        ]
        meaning += " A change is not in itself a gain: noise changes a map too."
    if model.is_supervised or tally.mean("novel") >= MUCH_NOVELTY:
        facts.append((percent(tally.mean("novel")), "is unlike the pixels that were fitted"))
    if tally.mean("novel") >= MUCH_NOVELTY:
        meaning += " Where a pixel is unlike the fitted ones, even a confident answer is guesswork."
    thinned = f", and maps show one in {survey.step} each way" if survey.step > 1 else ""
    counted = f"Numbers cover all {tally.valid:,} valid pixels{thinned}."
    if left_out := scene.bounds.area - tally.valid:
        counted += f" Masks and nodata leave out {percent(left_out / scene.bounds.area)}."
    return page.section(
        "Findings", page.cards(*facts), f"{meaning} {counted}", *tally.caveats(), *scene.fill_notes
    )
