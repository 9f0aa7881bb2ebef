"""All that a report shows, as values: small pictures filled as the windows pass, and examples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..parameters.using import CONFIDENT
from ..raster.geodesy import flips_of, ground_of
from ..raster.grid import Grid
from ..raster.windows import Block, Window
from ..runtime.progress import Progress
from ..stats.mixtures.alignment import stability
from .pixel import UNSTABLE, Pixel, pixel_at
from .runner import Mapped, MeasureSource, run_windows
from .summary import RunSummary

# About 130 dots to the inch across an A4 page.
_PRINTED_SIDE = 900
THUMBNAIL_SIDE = 400
_MOST_PROFILED_BANDS = 24
_STABILITY_PIXELS = 5000
# The closer look measures every category's KL, so its cost is held to this many of them.
_CLOSER_VALUES = 60_000
_CLOSER_MEASURES = ("base_probabilities", "probabilities", "kl_by_category")


class Lattice:
    """Every nth pixel of a grid each way, and its place in a picture that has north up."""

    def __init__(self, grid: Grid, longest_side: int) -> None:
        self.step = math.ceil(max(grid.width, grid.height) / longest_side)
        self.shape = math.ceil(grid.height / self.step), math.ceil(grid.width / self.step)
        self._flips = flips_of(grid)
        self._found_any = False
        self._stray: dict[tuple[int, int], tuple[int, int]] = {}

    def blank(self, *layers: int) -> Array:
        return np.full((*layers, *self.shape), np.nan, np.float32)

    def pick(self, block: Block) -> tuple[Array, Array, Array]:
        """Which of the block's valid pixels to show, and their rows and columns in the picture."""
        window, step = block.window, self.step
        top, left = -window.row % step, -window.column % step
        rows, columns = np.nonzero(block.valid[top::step, left::step])
        rows, columns = rows * step + top, columns * step + left
        # A sparse scene may miss the lattice altogether, so its first pixel stands in.
        if block.count and not (len(rows) or self._found_any):
            rows, columns = (one[:1] for one in np.nonzero(block.valid))
            row, column = window.row + int(rows[0]), window.column + int(columns[0])
            self._stray[row // step, column // step] = column, row
        self._found_any |= bool(len(rows))
        chosen = np.cumsum(block.valid, dtype=np.int32)[rows * window.width + columns] - 1
        return chosen, *self._turned((rows + window.row) // step, (columns + window.column) // step)

    def on_grid(self, row: int, column: int) -> tuple[int, int]:
        """The grid's column and row of a valid pixel, from its place in the picture."""
        row, column = self._turned(row, column)
        return self._stray.get((row, column), (column * self.step, row * self.step))

    def upright(self, image: Array) -> Array:
        """Any (height, width) part of the grid, turned like the picture."""
        return image[:: -1 if self._flips.rows else 1, :: -1 if self._flips.columns else 1]

    def outline(self, window: Window) -> tuple[float, float, float, float]:
        """A window's left, top, width and height, as shares of the picture's."""
        height, width = (side * self.step for side in self.shape)
        left = width - window.column - window.width if self._flips.columns else window.column
        top = height - window.row - window.height if self._flips.rows else window.row
        return left / width, top / height, window.width / width, window.height / height

    def _turned(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        rows = self.shape[0] - 1 - rows if self._flips.rows else rows
        return rows, self.shape[1] - 1 - columns if self._flips.columns else columns


class Preview:
    """A map as a report prints it.

    Attributes:
        model: what made the map, if that is known.
        picture: (height, width), and NaN where it has no data.
        photos: (1 or 3, height, width) of each of the model's first sources, if they were read.
        pixel_aspect, aspect: width over height on the ground, where a degree is not square.
    """

    def __init__(self, grid: Grid, model: Model | None = None) -> None:
        self.grid, self.model, self.ground = grid, model, ground_of(grid)
        self.photos: list[Array] = []
        self._lattice = Lattice(grid, _PRINTED_SIDE)
        self.picture = self._lattice.blank()
        width, height = self.ground.metres or self.ground.pixel or (1, 1)
        self.pixel_aspect, self.aspect = width / height, width / height * grid.width / grid.height

    def add(self, block: Block, values: Array) -> None:
        """The valid pixels' (n,) places in the legend, or values of a quantity."""
        chosen, rows, columns = self._lattice.pick(block)
        self.picture[rows, columns] = values[chosen]


class RunPreview(Preview):
    """A preview with thumbnails of a run's measures and sources, and each class's band means.

    Attributes:
        maps, features: pictures on the lattice, NaN where there is no data.
        pictured: for each source, the bands of its photo, counted through all sources.
    """

    model: Model

    def __init__(self, model: Model, grid: Grid) -> None:
        super().__init__(grid, model)
        self.lattice = Lattice(grid, THUMBNAIL_SIDE)
        # Whether a pixel is novel costs a twentieth of how novel it is.
        shown = ["novel" if name == "novelty" else name for name in model.pixel_measures]
        self.measures = [*shown, "features"]
        self.maps = {name: self.lattice.blank() for name in shown}
        self.features = self.lattice.blank(model.predictor.ensemble.features)
        self.pictured: list[list[int]] = []
        bands, used = 0, list[int]()
        for source, scaling in zip(model.sources, model.predictor.scalings):
            self.pictured.append([bands + band for band in photo_bands(scaling.used)])
            used += [bands + band for band in scaling.used]
            bands += len(source.bands)
        self.photos = [self.lattice.blank(len(shown)) for shown in self.pictured]
        spread = np.linspace(0, len(used) - 1, _MOST_PROFILED_BANDS)
        self.profiled = np.take(used, np.unique(spread.round().astype(int)))
        shape = len(self.profiled), model.predictor.categories
        self._band_totals, self._band_counts = np.zeros((2, *shape))

    def add_mapped(self, mapped: Mapped) -> None:
        block, measures = mapped.block, mapped.measures
        self.add(block, measures[self.model.subject.answer])
        chosen, rows, columns = self.lattice.pick(block)
        for name, image in self.maps.items():
            image[rows, columns] = measures[name][chosen]
        self.features[:, rows, columns] = measures["features"][:, chosen]
        estimates = self.model.predictor.estimates(block.values[:, chosen])
        for photo, bands in zip(self.photos, self.pictured):
            photo[:, rows, columns] = estimates[bands]
        if not self.model.subject.continuous:
            classes, count = measures["category"].astype(np.intp), self.model.predictor.categories
            for row, band in enumerate(self.profiled):
                is_known = ~np.isnan(block.values[band])  # of fused sources, one may lack a pixel
                known = np.where(is_known, block.values[band], 0)
                self._band_totals[row] += np.bincount(classes, known, count)
                self._band_counts[row] += np.bincount(classes, is_known, count)

    @property
    def valid(self) -> Array:
        return np.isfinite(self.maps[self.model.subject.answer])

    @property
    def band_means(self) -> Array:
        """(profiled bands, classes); NaN where a class has no pixel."""
        return self._band_totals / np.where(self._band_counts, self._band_counts, np.nan)


def photo_bands(used: tuple[int, ...]) -> list[int]:
    """A photo's red, green and blue; of a satellite's bands, about infrared, red and green."""
    if len(used) <= 4:
        return list(used[:3] if len(used) >= 3 else used[:1])
    return [used[round(share * (len(used) - 1))] for share in (0.62, 0.3, 0.18)]


class Effect(NamedTuple):
    """The category that gained and lost the most by the added sources, where it did so most."""

    category: int
    window: Window
    before: Array
    after: Array
    kl: Array


class ReportData:
    """All that the report of a run shows.

    Attributes:
        left_out: the share of the grid's pixels that is not mapped.
        notes: what else was left out, or guessed about the inputs, in sentences.
        stability: (K,) of each category; a single draw or a quantity has none.
        examples: the clearest example of each case, by its row and column in the preview.
    """

    def __init__(
        self,
        preview: RunPreview,
        summary: RunSummary,
        source: MeasureSource,
        notes: Sequence[str],
        progress: Progress,
    ) -> None:
        self.preview, self.summary, self.notes = preview, summary, notes
        self.left_out = 1 - summary.valid / source.bounds.area
        model, (steadying, comparing) = preview.model, progress.split(1, 1)
        self.stability: Array | None = None
        if model.predictor.ensemble.size > 1 and not model.subject.continuous:
            features = preview.features[:, preview.valid]
            probe = features[:, :: 1 + features.shape[1] // _STABILITY_PIXELS]
            self.stability = steadying.call(stability, model.predictor.members, probe)
        self.effect = self._effect(source, comparing) if model.has_added else None
        self.examples: dict[tuple[int, int], Pixel] = {}
        for eligible, score in _cases(preview):
            if eligible.any():
                # Among equals, one in the middle of a patch of its kind.
                score = np.nan_to_num(score) / (np.ptp(score[eligible]) or 1)
                place = _best(eligible, score + 0.2 * share_around(eligible, 7))
                self.examples[place] = pixel_at(model, source, *preview.lattice.on_grid(*place))

    def _effect(self, source: MeasureSource, progress: Progress) -> Effect:
        maps, lattice, moved = self.preview.maps, self.preview.lattice, self.summary.moved
        category = int((moved.sum(axis=0) + moved.sum(axis=1)).argmax())
        changed = (maps["category"] == category) != (maps["base_category"] == category)
        side, bounds = int((_CLOSER_VALUES / len(moved)) ** 0.5), source.bounds
        crowding = share_around(changed, 1 + side // lattice.step)
        column, row = lattice.on_grid(*_best(self.preview.valid, crowding))
        left = max(0, min(column - side // 2, bounds.width - side))
        top = max(0, min(row - side // 2, bounds.height - side))
        window = Window(left, top, side, side).within(bounds)
        [mapped] = run_windows(source, _CLOSER_MEASURES, progress, windows=[window])
        closer = (mapped.measures[name][category] for name in _CLOSER_MEASURES)
        images = (mapped.block.image(values, np.nan) for values in closer)
        return Effect(category, window, *map(lattice.upright, images))


def _cases(preview: RunPreview) -> Iterator[tuple[Array, Array]]:
    """For each case, which of the preview's pixels are of it, and how clearly."""
    maps, has_added, none = preview.maps, preview.model.has_added, np.zeros(preview.valid.shape)
    # Imported probabilities have no novelty, and a single draw has no spread.
    familiar, std = preview.valid & (maps.get("novel", none) == 0), maps.get("std", none)
    if preview.model.subject.continuous:
        yield from ((familiar, score) for score in (-std, maps["aleatoric"], maps["epistemic"]))
    else:
        steady, is_sure = familiar & (std < UNSTABLE), maps["confidence"] >= CONFIDENT
        yield steady & is_sure, -maps["entropy"] - (maps["kl"] if has_added else 0)
        yield steady & ~is_sure, maps["entropy"] - 3 * std
        yield familiar & ~steady, std
    if has_added:
        yield familiar & (maps["category"] != maps["base_category"]), maps["kl"]
    yield preview.valid & ~familiar, none


def share_around(mask: Array, side: int) -> Array:
    from scipy.ndimage import uniform_filter

    return uniform_filter(mask.astype(float), side, mode="constant")


def _best(eligible: Array, score: Array) -> tuple[int, int]:
    """A row and a column."""
    return divmod(int(np.where(eligible, score, -np.inf).argmax()), eligible.shape[1])
