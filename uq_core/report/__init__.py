"""Renders values as pages and figures. It computes none of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..mapping.findings import Findings
    from ..stats.assessment.scores import Scores


def map_report(findings: Findings, scores: Scores | None = None, title: str = "") -> str:
    from .compose import compose  # matplotlib is slow to import, and optional

    return compose(findings, scores, title)
