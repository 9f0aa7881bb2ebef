"""The reports that help to choose: a number of categories, or a sensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..stats.mixtures.selection import CountEvidence, Recommendation
from ..tables import Table
from ..wording import percent
from . import page
from .figures.canvas import chart

#: (parameter, value).
Used = Sequence[tuple[str, str]]


def categories_page(
    name: str, evidence: Sequence[CountEvidence], choice: Recommendation, settings: Used, title: str
) -> str:
    counts, _, bic, icl, stability = zip(*evidence)
    of_fit = "BIC weighs fit against size. ICL also counts overlap between categories against it."
    of_stability = (
        "Stability is the mean overlap of each replicate's categories with the consensus."
    )
    best, criteria = choice.categories, {"BIC": bic, "ICL": icl}
    charts = [
        chart(of_fit, counts, criteria, ("categories", "lower is better"), chosen=best),
        chart(of_stability, counts, stability, ("categories", "stability"), chosen=best),
    ]
    rows = [
        (one.categories, f"{one.bic:,.0f}", f"{one.icl:,.0f}", f"{one.stability:.2f}")
        for one in evidence
    ]
    return page.page(
        title or f"How many categories: {name}",
        page.section(
            "Recommendation",
            page.cards((str(best), "categories"), (choice.clarity, "is the evidence for that")),
            choice.reason,
            "If you will name the categories, take a few more: those of one name are merged.",
        ),
        page.section(
            "Evidence",
            page.gallery(charts, wide=True),
            page.table(("Categories", "BIC", "ICL", "Stability"), rows),
        ),
        page.settings_section(settings),
    )


def sources_page(
    name: str, table: Table, findings: Sequence[str], settings: Used, title: str
) -> str:
    records = table.records()
    ranked = "gain" in table.columns
    header = ["Source", "Map changed", "Confident", "Mean KL"]
    header += ["Held-out agreement", "Gain in points (95% interval)"] if ranked else []
    alone = [f"{name} alone", "–", percent(records[0]["confident_without"]), "–"]
    rows = [alone + ([f"{records[0]['agreement_without']:.1%}", "–"] if ranked else [])]
    for record in records:
        rows.append([page.tag("b", "+ ", record["source"]), *_cells(record, "")])
        rows.append(["\u2003the same, shuffled", *_cells(record, "shuffled_")])
    return page.page(
        title or f"What each source adds: {name}",
        page.section("Findings", *findings),
        page.section(
            "Each source beside its control",
            "The control is the same source with its pixels shuffled: the same values, in the "
            "wrong places. It shows roughly what noise alone changes; another seed gives another "
            "figure.",
            page.table(header, rows),
        ),
        page.settings_section(settings),
    )


def _cells(record: dict[str, Any], prefix: str) -> list[str]:
    cells = [percent(record[f"{prefix}changed"]), percent(record[f"{prefix}confident"])]
    cells.append(f"{record[f'{prefix}mean_kl']:.2f}")
    if "gain" in record:
        gain, low, high = (
            100 * record[prefix + name] for name in ("gain", "gain_low", "gain_high")
        )
        cells += [f"{record[f'{prefix}agreement']:.1%}", f"{gain:+.1f} ({low:+.1f} to {high:+.1f})"]
    return cells


# What each source added, in words.


# The interval resamples the labels, not the fit, which moves agreement too.
_LEAST_GAIN = 0.01


def ranking_finding(row: dict[str, Any]) -> str:
    text = (
        f"“{row['source']}” changed {percent(row['changed'])} of the map "
        f"({percent(row['shuffled_changed'])} when shuffled)."
    )
    if "gain" not in row:
        return text
    if row["gain_low"] > max(0, row["shuffled_gain"]) + _LEAST_GAIN:
        verdict = "That is a real gain."
    else:
        verdict = "That is a loss." if row["gain_high"] < 0 else "That does not show a real gain."
    return (
        f"{row['rank']}. {text} Held-out agreement went from {row['agreement_without']:.1%} to "
        f"{row['agreement']:.1%}: {100 * row['gain']:+.1f} points (95% interval "
        f"{100 * row['gain_low']:+.1f} to {100 * row['gain_high']:+.1f}; shuffled, "
        f"{100 * row['shuffled_gain']:+.1f}). {verdict}"
    )
