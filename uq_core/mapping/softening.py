"""Measures what gaps cost a model, by giving some of a scene's pixels further ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import joined, random_stream
from ..model.model import Model
from ..raster.windows import Block, Readable, Window
from ..runtime.progress import Progress
from ..stats.measures import Measures
from ..stats.predictor import by_source
from ..stats.softening import Softening, fit_rate, gap_odds
from .runner import ModelSource, run_windows

_SIDE, _PIECES, _MOST_TRIED = 24, 16, 200


def with_softening(model: Model, scene: Readable, is_new: bool, progress: Progress) -> Model:
    """The model, ready for a scene with gaps. A rate is fitted once, so that tiles share it.

    Args:
        is_new: whether the model was fitted on another scene.
    """
    predictor, softening = model.predictor, model.predictor.softening
    is_fitted = softening is not None and softening.rate is not None
    if is_fitted or not any(source.is_bridged for source in model.sources):
        return model
    pieces = _pieces(scene, progress)
    if not any(np.isnan(block.values).any() for block in pieces.values()):
        return model
    answers = ["mean", "std"] if predictor.continuous else ["probabilities"]

    def measured(scene: Readable, progress: Progress) -> Measures:
        source, names = ModelSource(scene, predictor), [*answers, "bridged"]
        mapped = run_windows(source, names, progress, windows=list(pieces))
        return joined([one.measures for one in mapped])

    cloudier = _Cloudier(scene, pieces, [scaling.bands for scaling in predictor.scalings])
    before, after = map(measured, (scene, cloudier), progress.split(1, 1))
    if softening is None:
        softening = Softening(0.0 if is_new else float(gap_odds(before["bridged"]).mean()))
    softening = replace(softening, rate=fit_rate(before, after, softening.usual))
    return replace(model, predictor=replace(predictor, softening=softening))


def _pieces(scene: Readable, progress: Progress) -> dict[Window, Block]:
    """A fixed random few small windows that have valid pixels."""
    bounds, stream, pieces = scene.bounds, random_stream(0), {}
    for _ in range(_MOST_TRIED):
        progress.advance(0)
        row, column = (int(stream.integers(max(1, side - _SIDE + 1))) for side in bounds.shape)
        window = Window(column, row, _SIDE, _SIDE).within(bounds)
        if (block := scene.read(window)).count:
            pieces[window] = block
        if len(pieces) == _PIECES or window == bounds:
            break
    return pieces


class _Cloudier:
    """A scene in which each window also has the gaps of a piece from elsewhere."""

    def __init__(self, scene: Readable, pieces: dict[Window, Block], bands: list[int]) -> None:
        """`bands` are how many each source has. No pixel loses all the bands of a source."""
        self._scene, self.bounds, self.is_cut_out = scene, scene.bounds, False
        gaps = [np.isnan(block.values) for block in pieces.values()]
        self._gaps = [one for one in gaps if one.any()]
        self._bands, self._reads = bands, 0

    def windows(self) -> list[Window]:
        return self._scene.windows()

    def read(self, window: Window) -> Block:
        block = self._scene.read(window)
        self._reads += 1
        lent = self._gaps[self._reads % len(self._gaps)]
        gaps = lent[:, np.linspace(lent.shape[1] - 1, 0, block.count).astype(int)]
        values = np.where(gaps, np.nan, block.values)
        for new, old in zip(by_source(self._bands, values), by_source(self._bands, block.values)):
            np.copyto(new, old, where=np.isnan(new).all(axis=0))
        return replace(block, values=values)
