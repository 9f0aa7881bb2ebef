"""A result raster, opened again: its model, and the pixels that it was made from."""

from __future__ import annotations

import json
import os
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array, lazy
from ..errors import PixelUQError, require
from ..labels.declared import declared_classes
from ..mapping.outputs import Output, outputs_of
from ..model.model import Model
from ..model.subject import Legend
from ..raster.files import RasterFile
from ..raster.spec import Overrides, Raster
from ..raster.windows import Window
from ..raster.writer import DOMAIN
from ..runtime.staging import MODEL_SIDECAR
from .codec import decode_array, digest
from .locator import LOCATOR_FORMAT
from .model_format import MODEL_FORMAT, read_model_text


class NotAResult(PixelUQError):
    """The raster carries no model."""


class Tile(NamedTuple):
    """A result, and where it lies on the grid of a mosaic."""

    result: Result
    window: Window

    def has_values_at(self, pixels: Array) -> Array:
        """(n,) for (n, 2) columns and rows of the mosaic."""
        own, found = pixels - self.window[:2], np.zeros(len(pixels), bool)
        inside = np.flatnonzero(((own >= 0) & (own < self.window[2:])).all(axis=1))
        if not len(inside):
            return found
        with closing(RasterFile(self.result.raster)) as file:
            for index in inside:
                column, row = own[index].tolist()
                found[index] = np.isfinite(file.read([1], Window(column, row, 1, 1))).all()
        return found


class Result:
    """Holds no file open."""

    def __init__(self, raster: Raster) -> None:
        self.raster = replace(raster, overrides=Overrides())
        self.label = raster.label
        file = RasterFile(self.raster)
        self.grid = file.grid
        self._metadata = file.dataset.GetMetadata(DOMAIN) or {}
        file.close()
        if "LOCATOR" not in self._metadata:
            raise NotAResult(
                f"“{self.label}” is not a PixelUQ result, or is a copy that lost its model "
                "(Save As, Translate and Warp drop it). Choose a raster that PixelUQ wrote."
            )
        self.locator = LOCATOR_FORMAT.loads(self._metadata["LOCATOR"], self.label)
        require(
            self.locator.fingerprint.fits(self.grid.bounds, len(self.locator.sources)),
            f"“{self.label}” has been cut or resampled since PixelUQ wrote it. Use the original.",
        )

    @property
    def tiles(self) -> list[Tile]:
        """Itself, unless it is a mosaic."""
        return [Tile(self, self.grid.bounds)]

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return Path(os.path.abspath(self.raster.path)).parent

    @lazy
    def model(self) -> Model:
        text = self._metadata.get("MODEL") or self._model_beside()
        model = MODEL_FORMAT.loads(text, self.label)
        bands = [
            sum(len(link.bands) for link in links[: len(links) - source.mask_files])
            for links, source in zip(self.locator.sources, model.sources)
        ]
        require(
            digest(text) == self.locator.model_digest
            and len(self.locator.sources) == len(model.sources)
            and bands == [len(source.bands) for source in model.sources],
            f"The model found for “{self.label}” is not the one that made it. Run it again.",
        )
        return model

    @property
    def label_hashes(self) -> Array | None:
        """Those of a result in format 2. They never enter its model, so nothing passes them on."""
        if not self.model.label_sets:
            return None
        text = self._metadata.get("MODEL") or self._model_beside()
        hashes = json.loads(text)["content"].get("label_marks")
        with suppress(PixelUQError, TypeError, ValueError, LookupError):
            return decode_array(hashes)
        return None

    @property
    def output(self) -> Output:
        """Which of its model's rasters this is."""
        offered = outputs_of(self.model)
        require(self.locator.output in offered, f"“{self.label}” is no output of its own model.")
        return offered[self.locator.output]

    def current_legend(self, raster: Raster) -> Legend:
        """With the names and colours that are set on `raster`, its layer, if it is a class map."""
        legend = self.model.legend
        if not isinstance(self.output.style(self.model), Legend):
            return legend
        with closing(RasterFile(raster)) as file:
            declared = declared_classes(file)
        return replace(
            legend,
            names=tuple(map(declared.names.get, legend.codes, legend.names)),
            colours=tuple(map(declared.colours.get, legend.codes, legend.colours)),
        )

    def _model_beside(self) -> bytes:
        path = Path(self.raster.path + MODEL_SIDECAR)
        require(
            path.is_file(),
            f"“{self.label}” needs its model file “{path.name}” beside it. Copy both together.",
        )
        return read_model_text(path)
