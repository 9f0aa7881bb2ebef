"""The report's tables: what each category is, and where its pixels came from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..mapping.report_data import ClassReportData
from ..wording import short_number
from . import page


def tables(data: ClassReportData) -> list[page.Html]:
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
