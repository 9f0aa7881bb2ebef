"""The reports that help to choose: a number of categories, or a sensor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..stats.mixtures.selection import CountEvidence, Recommendation
from ..wording import percent
from . import page
from .figures.canvas import chart

#: (parameter, value).
Used = Sequence[tuple[str, str]]

# The interval resamples the labels, not the fit, which moves agreement too.
_LEAST_GAIN = 0.01


def categories_page(
    name: str, evidence: Sequence[CountEvidence], choice: Recommendation, settings: Used, title: str
) -> str:
    counts, _, bic, icl, stability = zip(*evidence)
    of_fit = "BIC weighs fit against size. ICL also counts overlap between categories against it."
    of_stability = "Stability is the mean overlap of a replicate's categories with the consensus."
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


def sources_page(name: str, records: Sequence[dict[str, Any]], settings: Used, title: str) -> str:
    ranked = "gain" in records[0]
    header = ["Source", "Map changed", "Confident", "Mean KL"]
    header += ["Held-out agreement", "Gain in points (95% interval)"] if ranked else []
    alone = [f"{name} alone", "–", percent(records[0]["confident_without"]), "–"]
    rows = [alone + ([f"{records[0]['agreement_without']:.1%}", "–"] if ranked else [])]
    for record in records:
        rows.append([page.tag("b", "+ ", record["source"]), *_cells(record, "")])
        rows.append(["\u2003the same, shuffled", *_cells(record, "shuffled_")])
    return page.page(
        title or f"What each source adds: {name}",
        page.section("Findings", *ranking_findings(records)),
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
        cells += [f"{record[f'{prefix}agreement']:.1%}", "{} ({})".format(*_gain(record, prefix))]
    return cells


def _gain(record: dict[str, Any], prefix: str) -> tuple[str, str]:
    """A source's gain in points of agreement, and its interval."""
    gain, low, high = (100 * record[f"{prefix}gain{end}"] for end in ("", "_low", "_high"))
    return f"{gain:+.1f}", f"{low:+.1f} to {high:+.1f}"


def ranking_findings(records: Sequence[dict[str, Any]]) -> Iterator[str]:
    for row in records:
        text = (
            f"“{row['source']}” changed {percent(row['changed'])} of the map "
            f"({percent(row['shuffled_changed'])} when shuffled)."
        )
        if "gain" in row:
            verdict = "is a loss" if row["gain_high"] < 0 else "does not show a real gain"
            if row["gain_low"] > max(0, row["shuffled_gain"]) + _LEAST_GAIN:
                verdict = "is a real gain"
            (gain, interval), (chance, _) = _gain(row, ""), _gain(row, "shuffled_")
            text = (
                f"{row['rank']}. {text} Held-out agreement went from {row['agreement_without']:.1%}"
                f" to {row['agreement']:.1%}: {gain} points (95% interval {interval}; shuffled, "
                f"{chance}). That {verdict}."
            )
        yield text
    if "gain" not in records[0]:
        yield "Without a REFERENCE this is change, not worth, so nothing is ranked."
