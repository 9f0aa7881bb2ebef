"""The report's tables: what each category is, and where its pixels came from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..mapping.findings import ClassFindings
from ..wording import short_number
from . import page


def tables(findings: ClassFindings) -> list[page.Html]:
    survey, tally, model = findings.survey, findings.tally, findings.survey.model
    names, noun = page.swatches(model.legend), model.legend.noun
    pixels = [f"{count:,}" for count in tally.transitions.sum(axis=0)]
    overview: dict[str, Sequence[str]] = {noun.capitalize(): names, "Pixels": pixels}
    stability = ""
    if findings.stability is not None:
        overview["Stability"] = [f"{steady:.2f}" for steady in findings.stability]
        stability = (
            f"Stability is the overlap of a {noun} on this map with the same {noun} on the maps of "
            f"the single {model.members}, on a sample of pixels: 1 if they all draw it alike."
        )
    bands, shown = model.band_names, survey.profiled
    means = [
        (bands[band], *("–" if np.isnan(mean) else short_number(mean) for mean in row))
        for band, row in zip(shown, survey.band_means)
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
            (name, *(f"{count / tally.valid:.1%}" if count else "–" for count in row))
            for name, row in zip(names, tally.transitions)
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
