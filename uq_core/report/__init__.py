"""Renders values as pages and figures. It computes none of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..mapping.findings import Findings
    from ..stats.assessment.scores import Scores


def map_report(
    findings: Findings,
    scores: Scores | None = None,
    title: str = "",
    *,
    labels: str = "training",
    notes: Sequence[str] = (),
) -> str:
    """Args:
    scores: how the map did on labels that were held out.
    labels: what those are called: "training" or "reference".
    notes: what the job left out, such as a class, in sentences for a client.
    """
    from .compose import compose  # matplotlib is slow to import, and optional

    return compose(replace(findings, notes=(*notes, *findings.notes)), scores, title, labels)
