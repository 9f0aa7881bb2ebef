"""What each source added, in words."""

from __future__ import annotations

from typing import Any

from ..wording import percent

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
