"""The report's tables: what each category is, and where its pixels came from."""

from __future__ import annotations

import numpy as np

from ..mapping.findings import ClassFindings
from ..wording import percent, short_number
from . import page

_MOST_BANDS = 24


def tables(findings: ClassFindings) -> list[page.Html]:
    survey, tally, model = findings.survey, findings.tally, findings.survey.model
    names, noun = page.swatches(model.legend), model.legend.noun
    counts = tally.transitions.sum(axis=0)
    overview = [
        (
            name,
            percent(count / tally.valid),
            f"{count:,}",
            percent(sure / max(1, count)),
            f"{steady:.2f}",
        )
        for name, count, sure, steady in zip(names, counts, tally.confident, findings.stability)
    ]
    bands = model.band_names
    shown = np.unique(np.linspace(0, len(bands) - 1, _MOST_BANDS).round().astype(int))
    means = [
        (
            bands[band],
            *(
                short_number(total / n) if n else "–"
                for total, n in zip(survey.band_totals[band], counts)
            ),
        )
        for band in shown
    ]
    sections = [
        page.section(
            f"Each {noun}",
            f"Stability is the overlap of a {noun} on this map with the same {noun} on the maps of "
            f"the single {model.members}, on a sample of pixels: 1 if they all draw it alike.",
            page.table((noun.capitalize(), "Share", "Pixels", "Confident", "Stability"), overview),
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
