"""Reads a scene's pixels as a model takes them: scaled, and after its steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from ..raster.sampling import read_at, windows_around
from ..raster.windows import Block, Readable, Window
from ..runtime.progress import Progress
from ..stats.features.scaling import Scaling
from ..stats.features.steps import Step, halo_of, stepped
from ..stats.predictor import transform
from ..stats.smoothing import REACH, Patch


class FeatureReader:
    """Reads windows as features. Past the scene's bounds is nodata, unless it is a cut-out."""

    def __init__(
        self, scene: Readable, scalings: Sequence[Scaling], steps: Sequence[Step] = ()
    ) -> None:
        self._scene, self._scalings, self._steps = scene, scalings, steps
        self.bounds = scene.bounds

    def scaled_of(self, window: Window) -> tuple[Block, Array]:
        """A window's valid pixels, and their (D, n) features before any step."""
        block = self._scene.read(window)
        return block, transform(self._scalings, block.values)

    def features_of(self, window: Window) -> tuple[Block, Array]:
        """A window's valid pixels, and their (D, n) features after the steps."""
        if not self._steps:
            return self.scaled_of(window)
        block, _, patch = self._scaled_around(window, halo_of(self._steps))
        return block, after_steps(self._steps, patch).wanted_features

    def patch_of(self, window: Window) -> Patch:
        """The features after the steps, with all that smoothing looks at."""
        _, _, patch = self._scaled_around(window, halo_of(self._steps) + REACH)
        return after_steps(self._steps, patch)

    def squares_at(self, rows: Array, columns: Array, progress: Progress) -> dict[str, Array]:
        """The `Patch.squares` around these valid pixels, in their order."""
        groups, found = windows_around(np.column_stack([columns, rows])), dict[str, Array]()
        for box, own in progress.through(list(groups.items())):
            squares = self.patch_of(box).squares(rows[own] - box.row, columns[own] - box.column)
            for name, values in squares.items():
                # Filled in place, as joining and sorting would hold them three times.
                if name not in found:
                    found[name] = np.empty((*values.shape[:-1], len(rows)), values.dtype)
                found[name][..., own] = values
        return found

    def features_at(self, rows: Array, columns: Array, progress: Progress) -> Array:
        """(D, n) of these valid pixels, in their order and after the steps."""

        def read(boxes: list[Window]) -> Iterator[tuple[Block, dict[str, Array]]]:
            for block, features in map(self.features_of, progress.through(boxes)):
                yield block, {"features": features}

        return read_at(np.column_stack([columns, rows]), read)[1]["features"]

    def _scaled_around(self, window: Window, halo: int) -> tuple[Block, Array, Patch]:
        around = window.grown(halo)
        block, features = self.scaled_of(around.within(self.bounds))
        if self._scene.is_cut_out and block.window != around:
            # A subclass checks what it reads, and can do so only within the bounds.
            block, features = FeatureReader.scaled_of(self, around)
        valid, wanted = np.zeros((2, *around.shape), bool)
        valid[block.window.slices_in(around)] = block.valid
        wanted[window.slices_in(around)] = valid[window.slices_in(around)]
        image = Block(around, valid, block.values).image(features.astype(np.float32, copy=False), 0)
        return block.cropped(window), block.inside(window, features), Patch(image, valid, wanted)


def after_steps(steps: Sequence[Step], patch: Patch) -> Patch:
    """The patch with the steps taken, less the rim that they looked at."""
    halo = halo_of(steps)
    rows, columns = (slice(halo, side - halo) for side in patch.valid.shape)
    patch = patch._replace(features=stepped(steps, patch.features, patch.valid))
    return Patch(*(image[..., rows, columns] for image in patch))
