"""The report of a run that made maps: a page for a client, then the evidence and settings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..mapping.report_data import ClassReportData, ReportData
from ..parameters import recorded
from ..parameters.using import CONFIDENT
from ..stats.assessment.scores import Scores
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent, short_number
from . import maps, page
from .client import client_sheet
from .held_out import validation_section
from .sheet import map_title

_LIMITS = (
    "No measure of doubt says that a pixel is right. Each says how firmly the model holds its "
    "answer, and a model can be firm and wrong. Only reference data can tell accuracy."
)


def compose(data: ReportData, scores: Scores | None, title: str, labels: str) -> str:
    preview, model = data.preview, data.preview.model
    summary, *sections = _classes(data) if isinstance(data, ClassReportData) else _quantity(data)
    asked = recorded(model.predictor.asked) if model.subject.continuous else ()
    return page.page(
        title or map_title(model),
        client_sheet(data, scores, labels),
        summary,
        validation_section(scores, preview, labels) if scores else "",
        *sections,
        page.settings_section((*model.settings, *asked)),
    )


def _quantity(data: ReportData) -> list[page.Html]:
    preview, summary = data.preview, data.summary
    facts = [
        (short_number(summary.mean("mean")), f"mean predicted {preview.model.subject.noun}"),
        (f"± {short_number(summary.mean('std'))}", "mean standard deviation of a pixel"),
    ]
    meaning = "The standard deviation covers both scatter in the data and the model's own doubt."
    scene = page.section("The scene", page.gallery(maps.photos(preview)))
    return [
        _summary(data, facts, meaning),
        scene,
        maps.regression(preview),
        maps.telling_pixels(data),
    ]


def _classes(data: ClassReportData) -> list[page.Html]:
    preview, summary, model = data.preview, data.summary, data.preview.model
    with_added = f" with {model.added_names}" if model.has_added else ""
    confident = "confident (unchecked)" if model.caveat else "confident"
    facts = [(percent(summary.confident_share), f"of the area is {confident}{with_added}")]
    size = model.predictor.ensemble.size
    averaged = f", averaged over {size:,} {model.members}" if size > 1 else ""
    familiar = ", and it is like the pixels that were fitted" if "novel" in preview.maps else ""
    meaning = (
        f"A pixel is confident when its {model.legend.noun} has a probability of {CONFIDENT} "
        f"or more{averaged}{familiar}. {model.caveat}"
    ).strip()
    sections = [maps.scene_and_map(preview), *maps.classification(preview)]
    if model.has_added:
        facts += [
            (percent(summary.mean("base_confident")), f"is confident without {model.added_names}"),
            (percent(summary.changed_share), f"of the map changed {model.legend.noun}"),
        ]
        meaning += " A change is not in itself a gain: noise changes a map too."
    if data.effect:
        sections.append(maps.source_effect(preview, summary, data.effect))
    return [_summary(data, facts, meaning), *sections, maps.telling_pixels(data), *_tables(data)]


def _summary(data: ReportData, facts: list[tuple[str, str]], meaning: str) -> page.Html:
    preview, summary = data.preview, data.summary
    if "novel" in preview.maps and (
        preview.model.is_supervised or summary.mean("novel") >= MUCH_NOVELTY
    ):
        facts.append((percent(summary.mean("novel")), "is unlike the pixels that were fitted"))
    step = preview.lattice.step
    thinned = f", and the small maps show one in {step} each way" if step > 1 else ""
    counted = f"Numbers cover all {summary.valid:,} valid pixels{thinned}."
    return page.section(
        "How firm the map is",
        page.cards(*facts),
        f"{meaning} {counted}",
        *summary.caveats(),
        _LIMITS,
    )


def _tables(data: ClassReportData) -> list[page.Html]:
    preview, summary, model = data.preview, data.summary, data.preview.model
    names, noun = page.swatches(model.legend), model.legend.noun
    pixels = [f"{count:,}" for count in summary.class_pixels]
    overview: dict[str, Sequence[str]] = {noun.capitalize(): names, "Pixels": pixels}
    stability = ""
    if data.stability is not None:
        overview["Stability"] = [f"{steady:.2f}" for steady in data.stability]
        stability = (
            f"Stability is the overlap of a {noun} on this map with the same {noun} on the maps of "
            f"the single {model.members}, on a sample of pixels: 1 if they all draw it alike."
        )
    bands, shown = model.band_names, preview.profiled
    means = [
        (bands[band], *("–" if np.isnan(mean) else short_number(mean) for mean in row))
        for band, row in zip(shown, preview.band_means)
    ]
    sections = [
        page.section(
            f"Each {noun}",
            stability,
            page.table(list(overview), zip(*overview.values())),
            "Mean band values"
            + (f" ({len(shown)} of {len(bands)} bands):" if len(shown) < len(bands) else ":"),
            page.table(("Band", *names), means),
        )
    ]
    if model.has_added:
        rows = [
            (name, *(f"{area / summary.area:.1%}" if area else "–" for area in row))
            for name, row in zip(names, summary.transitions)
        ]
        sections.append(
            page.section(
                "From without to with",
                f"Shares of the area. Rows are the map without {model.added_names}, columns the "
                f"map with it; the diagonal kept its {noun}.",
                page.table(("Without ↓ With →", *names), rows),
            )
        )
    return sections
