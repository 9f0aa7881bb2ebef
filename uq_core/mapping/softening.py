"""Measures what gaps cost a model, by giving some of a scene's pixels further ones."""

from __future__ import annotations

from dataclasses import replace
from itertools import cycle

import numpy as np

from ..arrays import Array, random_stream
from ..model.model import Model
from ..raster.windows import Block, Readable, Window
from ..runtime.progress import Progress
from ..stats.measures import Measures
from ..stats.predictor import Predictor, by_source, transform
from ..stats.smoothing import Patch
from ..stats.softening import Seen, Softening, fit_rate, gap_odds
from .runner import measured

_SIDE, _PIECES, _MOST_TRIED = 16, 32, 400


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
    if not any(np.isnan(block.values).any() for block in pieces):
        return model
    values = np.hstack([block.values for block in pieces])
    valid = np.vstack([np.pad(block.valid, predictor.halo) for block in pieces])
    cloudier = np.where(_lent_gaps(pieces), np.nan, values)
    bands = [scaling.bands for scaling in predictor.scalings]
    # No pixel loses all the bands of a source.
    for new, old in zip(by_source(bands, cloudier), by_source(bands, values)):
        np.copyto(new, old, where=np.isnan(new).all(axis=0))
    before, after = (
        step.call(_answers, predictor, valid, one)
        for step, one in zip(progress.split(1, 1), (values, cloudier))
    )
    if softening is None:
        softening = Softening(0.0 if is_new else float(gap_odds(before["bridged"]).mean()))
    softening = replace(softening, rate=fit_rate(before, after, softening.usual))
    return replace(model, predictor=replace(predictor, softening=softening))


def _pieces(scene: Readable, progress: Progress) -> list[Block]:
    """A fixed random few small windows of one shape that have valid pixels."""
    bounds, stream, pieces = scene.bounds, random_stream(0), []
    for _ in range(_MOST_TRIED):
        progress.advance(0)
        row, column = (int(stream.integers(max(1, side - _SIDE + 1))) for side in bounds.shape)
        window = Window(column, row, _SIDE, _SIDE).within(bounds)
        if (block := scene.read(window)).count:
            pieces.append(block)
        if len(pieces) == _PIECES or window == bounds:
            break
    return pieces


def _lent_gaps(pieces: list[Block]) -> Array:
    """(bands, n) for each piece's pixels the gaps of another, turned in case there is no other.

    Clouds keep their shapes, or smoothing would undo the errors that they cause.
    """
    gaps = [block.image(np.isnan(block.values), False) for block in reversed(pieces)]
    lent = cycle(one[:, ::-1, ::-1] for one in gaps if one.any())
    return np.hstack([one[:, block.valid] for block, one in zip(pieces, lent)])


def _answers(predictor: Predictor, valid: Array, values: Array) -> Measures:
    """Of the (bands, n) values of an image's valid pixels."""
    features = np.zeros((sum(one.features for one in predictor.scalings), *valid.shape), np.float32)
    features[:, valid] = transform(predictor.scalings, values)
    names = ["mean", "std", "bridged"] if predictor.continuous else ["probabilities", "bridged"]
    seen = Seen.of(predictor.scalings, values)
    return measured(predictor, names, Patch(features, valid, valid), seen)
