"""The stated limits of a model. Anything larger is refused before the work."""

from __future__ import annotations

from ..errors import require

MOST_CATEGORIES = 64
MOST_REPLICATES = 10_000
MOST_DRAWS = 200
MOST_FEATURES = 64
MOST_PARAMETERS = 4_000_000
MOST_SAMPLE_TERMS = 50_000_000


def require_feature_limit(features: int) -> None:
    require(
        features <= MOST_FEATURES,
        f"The sources give {features} bands to fit together; the limit is {MOST_FEATURES}. "
        "Use fewer sources, or stack them so that they are reduced to principal components.",
    )
