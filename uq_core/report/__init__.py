"""Renders values as pages and figures. It computes none of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..mapping.report_data import ReportData
    from ..stats.assessment.scores import Scores


def map_report(
    data: ReportData,
    scores: Scores | None = None,
    title: str = "",
    *,
    labels: str = "training",
    notes: Sequence[str] = (),
) -> str:
    """The report of a run that made maps.

    Args:
        scores: how the map did on labels that were held out.
        labels: what those are called: "training" or "reference".
        notes: what the job left out, such as a class, in sentences for a client.
    """
    from .compose import compose  # matplotlib is slow to import, and optional

    return compose(replace(data, notes=(*notes, *data.notes)), scores, title, labels)
