"""The report of a run that made maps: a page for a client, then the evidence and settings."""

from __future__ import annotations

from typing import NamedTuple

from ..mapping.findings import ClassFindings, Findings
from ..parameters.using import CONFIDENT
from ..stats.assessment.scores import Scores
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent, short_number
from . import categories, maps, page, pixels
from .client import client_sheet
from .held_out import validation_section

_LIMITS = (
    "No measure of doubt says that a pixel is right. Each says how firmly the model holds its "
    "answer, and a model can be firm and wrong. Only reference data can tell accuracy."
)


class _Body(NamedTuple):
    facts: list[tuple[str, str]]
    meaning: str
    sections: list[page.Html]


def compose(findings: Findings, scores: Scores | None, title: str, labels: str) -> str:
    survey = findings.survey
    model = survey.model
    body = _classes(findings) if isinstance(findings, ClassFindings) else _quantity(findings)
    mapped = model.subject.noun if model.subject.continuous else model.sources[0].name
    return page.page(
        title or f"Map of {mapped}",
        client_sheet(findings, scores, labels),
        _summary(findings, body),
        *([validation_section(scores, survey, labels)] if scores else []),
        *body.sections,
        page.settings_section(model.settings),
    )


def _quantity(findings: Findings) -> _Body:
    survey, tally = findings.survey, findings.tally
    facts = [
        (short_number(tally.mean("mean")), f"mean predicted {survey.model.subject.noun}"),
        (f"± {short_number(tally.mean('std'))}", "mean standard deviation of a pixel"),
    ]
    meaning = "The standard deviation covers both scatter in the data and the model's own doubt."
    scene = page.section("The scene", page.gallery(maps.photos(survey)))
    return _Body(facts, meaning, [scene, *maps.regression(survey), pixels.telling_pixels(findings)])


def _classes(findings: ClassFindings) -> _Body:
    survey, tally, model = findings.survey, findings.tally, findings.survey.model
    with_added = f" with {model.added_names}" if model.has_added else ""
    facts = [(percent(tally.confident_share), f"of the pixels are confident{with_added}")]
    size = model.predictor.ensemble.size
    averaged = f", averaged over {size:,} {model.members}" if size > 1 else ""
    familiar = ", and it is like the pixels that were fitted" if "novel" in survey.maps else ""
    meaning = (
        f"A pixel is confident when its {model.legend.noun} has a probability of {CONFIDENT} "
        f"or more{averaged}{familiar}."
    )
    sections = [maps.scene_and_map(survey), *maps.classification(survey)]
    if model.has_added:
        facts += [
            (percent(tally.mean("base_confident")), f"are confident without {model.added_names}"),
            (percent(tally.changed_share), f"of the map changed {model.legend.noun}"),
        ]
        meaning += " A change is not in itself a gain: noise changes a map too."
    if findings.effect:
        sections.append(maps.source_effect(survey, tally, findings.effect))
    return _Body(
        facts, meaning, [*sections, pixels.telling_pixels(findings), *categories.tables(findings)]
    )


def _summary(findings: Findings, body: _Body) -> str:
    survey, tally = findings.survey, findings.tally
    facts = list(body.facts)
    if "novel" in survey.maps and (
        survey.model.is_supervised or tally.mean("novel") >= MUCH_NOVELTY
    ):
        facts.append((percent(tally.mean("novel")), "are unlike the pixels that were fitted"))
    step = survey.lattice.step
    thinned = f", and the small maps show one in {step} each way" if step > 1 else ""
    counted = f"Numbers cover all {tally.valid:,} valid pixels{thinned}."
    return page.section(
        "How firm the map is",
        page.cards(*facts),
        f"{body.meaning} {counted}",
        *tally.caveats(),
        _LIMITS,
    )
