"""A scene of sensors that were classified apart, where a pixel needs only one of them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array, lazy
from ..runtime.progress import Progress
from .scene import Mask, Scene
from .valid_mask import Coverage
from .windows import Block, Window


class SensorScene(Scene):
    """With no `sensors` it is a plain scene. With some, a missing sensor's values are NaN."""

    def __init__(self) -> None:
        super().__init__()
        #: For each, how many of the readers are its own, and its own masks.
        self.sensors: list[tuple[int, list[Mask]]] = []

    @classmethod
    def sharing(cls, scene: Scene, sources: Sequence[int]) -> SensorScene:
        """The scene's open files and masks, with its readers dealt to sensors."""
        shared = cls()
        vars(shared).update(vars(scene), sensors=[(count, []) for count in sources])
        return shared

    def masks_of(self, source: int) -> list[Mask]:
        """All that limits one of the readers."""
        own = [masks for count, masks in self.sensors for _ in range(count)]
        return [*self.masks, *(own[source] if own else ())]

    def read(self, window: Window) -> Block:
        if not self.sensors:
            return super().read(window)
        blocks = [Scene.read(part, window) for part in self._parts]
        valid = np.logical_or.reduce([block.valid for block in blocks])
        values = np.concatenate([block.image(block.values, np.nan)[:, valid] for block in blocks])
        missing = tuple(count for block in blocks for count in block.missing)
        return Block(window, valid, values, int(np.count_nonzero(valid)), missing)

    def coverage(self, progress: Progress) -> tuple[Coverage, ...]:
        """Where each sensor has pixels. It takes a pass over the scene."""
        windows = self.windows()

        def parts(sensor: Scene, step: Progress) -> Iterator[tuple[Window, Array]]:
            for done, window in enumerate(windows):
                step.advance(done / len(windows))
                yield window, Scene.read(sensor, window).valid

        steps = progress.split(*[1] * len(self.sensors))
        return tuple(
            Coverage.of(self.bounds, parts(sensor, step))
            for sensor, step in zip(self._parts, steps)
        )

    @lazy
    def _parts(self) -> list[Scene]:
        parts, start = [], 0
        for count, masks in self.sensors:
            part: Scene = copy.copy(self)
            part.readers, part.masks = self.readers[start : start + count], [*self.masks, *masks]
            parts.append(part)
            start += count
        return parts
