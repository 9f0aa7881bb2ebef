"""What a result raster knows besides its model: what it is, and where it came from."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import require
from ..mapping.census import Census
from .fingerprint import Fingerprint
from .links import Link


@dataclass(frozen=True, eq=False)
class Locator:
    """Stored in each result raster, beside the model.

    Attributes:
        run: the same for all rasters of one model on one scene.
        output: which output this raster is, such as ENTROPY.
        sources: the files of each source.
        model_digest: the SHA-256 of the model's text.
        checksum: of a class map's codes as they were written, which tells an edit.
        census: of the run's map, or of this one if it is a class map. Format 1 has neither.
    """

    run: str
    output: str
    sources: tuple[tuple[Link, ...], ...]
    fingerprint: Fingerprint
    model_digest: str
    checksum: str = ""
    census: Census | None = None

    def __post_init__(self) -> None:
        require(self.sources and all(self.sources), "A source has no files.")
