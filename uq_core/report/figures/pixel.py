"""A pixel's figure, the same in the dock, in a saved file and in the report.

Violins are drawn on one axes with a few collections, as a click must be answered at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure

from ...arrays import Array
from ...mapping.pixel import Pixel, QuantityPixel
from ...model.subject import Legend, Quantity
from ...stats.predictive import Predictive
from ...wording import percent, short_number
from .canvas import Theme, plain, quiet_axes, rendered

#: Up to this many draws are shown as they are: a density would invent a shape.
MOST_DOTS = 30
#: Of more categories than this, the likeliest are shown.
MOST_ROWS = 12

_GRID = np.linspace(0, 1, 161)
_BANDWIDTH = 0.018
_KERNEL = sum(
    np.exp(-0.5 * np.square((_GRID[:, None] - image) / _BANDWIDTH))
    for image in (_GRID, -_GRID, 2 - _GRID)
)
_FAINTEST = 1e-4

_WHOLE, _POINT_MASS, _EPISTEMIC = "#56b4e9", "#0072b2", "#d55e00"
_BINS = 160
_SHOWN = (0.002, 0.998)
# The curve stands on 1 and reaches this far up; the members' means lie below it.
_TALLEST = 1.55
# In mean heights. A narrow peak is cut off here, or it would flatten a long tail out of sight.
_HIGHEST_PEAK = 8
_LEAST_MASS = 0.005


def plot_pixel(
    figure: Figure, pixel: Pixel, pinned: Pixel | None = None, theme: Theme = Theme()
) -> None:
    """Replace the figure's contents."""
    figure.set_facecolor(theme.paper)
    if isinstance(pixel, QuantityPixel) and pixel.predictive:
        other = pinned.predictive if isinstance(pinned, QuantityPixel) else None
        _draw_predictive(figure, pixel, pixel.predictive, other, theme)
    else:
        legend, added = pixel.subject.as_legend(), pixel.model.added_names
        draws = pinned.draws if pinned else None
        draw_violins(figure, legend, pixel.draws, pixel.without, added, draws, theme)


def pixel_png(pixel: Pixel) -> bytes:
    figure = Figure((3.8, max(3, 0.42 * min(len(pixel.draws), MOST_ROWS) + 1)))
    plot_pixel(figure, pixel)
    return rendered(figure)


def outline(draws: Array) -> Array:
    """Half-widths along 0..1, at most 1: the density's square root, so that small modes show."""
    cells = np.rint(np.clip(draws, 0, 1) * (len(_GRID) - 1)).astype(int)
    density = _KERNEL @ np.bincount(cells, minlength=len(_GRID))
    density /= density.max()
    return np.sqrt(np.where(density > _FAINTEST, density, 0))


def draw_violins(
    figure: Figure,
    legend: Legend,
    draws: Array,
    without: Array | None = None,
    added: str = "",
    pinned: Array | None = None,
    theme: Theme = Theme(),
) -> None:
    """Plot (K, S) probabilities; above them those without the added source, if given.

    `pinned` are another pixel's, drawn as a dashed outline.
    """
    notes = [f"upper, pale: without {added}", f"lower, solid: with {added}"]
    notes = [] if without is None else notes
    notes += [] if pinned is None else ["dashed: the pinned pixel"]
    names, colours = list(legend.names), to_rgba_array(legend.colours)
    if len(names) > MOST_ROWS:
        peaks: Array = np.max(
            [one.mean(axis=1) for one in (draws, without, pinned) if one is not None], axis=0
        )
        kept = np.sort(np.argsort(-peaks, kind="stable")[:MOST_ROWS])
        rest = np.delete(peaks, kept)
        notes.append(f"not shown: {len(rest)} more, none above {rest.max():.0%}")
        names, colours, draws = [names[row] for row in kept], colours[kept], draws[kept]
        without, pinned = (None if one is None else one[kept] for one in (without, pinned))
    axes = _frame(figure, names, notes, theme)
    rows = np.arange(len(draws), dtype=float)
    shift, reach = (0.0, 0.4) if without is None else (0.21, 0.19)
    if without is not None:
        _series(axes, without, rows - shift, reach, colours, theme, solid=False)
    _series(axes, draws, rows + shift, reach, colours, theme, solid=True)
    if pinned is not None:
        dashed = {"edgecolors": theme.ink, "linestyles": "--", "linewidths": 1, "zorder": 5}
        _draws(axes, pinned, rows + shift, reach, np.zeros_like(colours), 46, **dashed)


def _frame(figure: Figure, names: Sequence[str], notes: Sequence[str], theme: Theme) -> Axes:
    width, height = figure.get_size_inches() * 72
    letter, line = 0.6 * theme.points, 1.3 * theme.points
    letters = max(4, min(max(map(len, names)), int(0.36 * width / letter)))
    left, right = (letters + 1.5) * letter, 6.5 * letter
    top, bottom = (len(notes) + 0.5) * line, 2.6 * line
    box = [left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height]
    # Building an axes costs as much as drawing it, so the last one is emptied and kept.
    if [axes.get_label() for axes in figure.axes] != ["violins"]:
        figure.clear()
        figure.add_axes((0, 0, 1, 1), label="violins").set_axis_off()
    [axes] = figure.axes
    for artist in (*axes.collections, *axes.texts):
        artist.remove()
    count = len(names)
    axes.set_position(np.maximum(box, (0, 0, 0.05, 0.05)))
    axes.set(xlim=(-0.02, 1.02), ylim=(count - 0.5, -0.5))
    lines = [[(x, -0.5), (x, count - 0.5)] for x in (0, 0.25, 0.5, 0.75, 1)]
    lines += [[(0, row - 0.5), (1, row - 0.5)] for row in range(count + 1)]
    axes.add_collection(
        LineCollection(lines, colors=[to_rgba(theme.ink, 0.16)], linewidths=0.6, clip_on=False)
    )
    for row, name in enumerate(names):
        axes.text(-0.04, row, plain(name, letters), **theme.text(ha="right", va="center"))

    def at(x: float, points: float, text: str, align: str = "center") -> None:
        """Placed in points from the figure's bottom."""
        y = (points - bottom) / max(1, height - top - bottom)
        axes.text(x, y, text, transform=axes.transAxes, **theme.text(0.9, ha=align, va="top"))

    for x in (0, 0.5, 1):
        at((x + 0.02) / 1.04, bottom - 3, f"{x:g}")
    at(0.5, bottom - 3 - line, "probability (bar: mean)")
    for index, note in enumerate(notes):
        start = (letter - left) / max(1, width - left - right)
        at(start, height - 3 - index * line, plain(note, int(width / (0.88 * letter))), "left")
    return axes


def _series(
    axes: Axes, draws: Array, rows: Array, reach: float, colours: Array, theme: Theme, solid: bool
) -> None:
    means = draws.mean(axis=1)
    bars = [
        [(0, row - reach), (mean, row - reach), (mean, row + reach), (0, row + reach)]
        for row, mean in zip(rows, means)
    ]
    tint = colours * (1, 1, 1, 0.3 if solid else 0.14)
    axes.add_collection(PolyCollection(bars, facecolors=tint, linewidths=0))
    fills = colours if solid else 0.3 * colours + 0.7 * to_rgba_array(theme.paper)
    # An edge in ink keeps yellow visible on white, and indigo on black.
    edge = [to_rgba(theme.ink, 0.7 if solid else 0.5)]
    _draws(axes, draws, rows, reach, fills, 24, edgecolors=edge, linewidths=0.6, zorder=3)
    for row, mean in zip(rows, means):
        weight = "bold" if mean == means.max() else "normal"
        style = theme.text(0.9, va="center", weight=weight, alpha=1 if solid else 0.7)
        axes.text(1.04, row, f"{mean:.0%}", **style)


def _draws(
    axes: Axes, draws: Array, rows: Array, reach: float, fills: Array, size: int, **look: object
) -> None:
    """Plots each row's draws as dots of this size or, if they are many, as a violin."""
    if (count := draws.shape[1]) <= MOST_DOTS:
        places = rows[:, None] + 0.75 * reach * np.linspace(-1, 1, count)
        axes.scatter(draws, places, size, facecolors=fills.repeat(count, 0), clip_on=False, **look)
        return
    polygons = []
    for row, one in zip(rows, draws):
        half = reach * outline(one)
        held = np.flatnonzero(half)
        span = slice(held[0], held[-1] + 1)
        x, half = _GRID[span], half[span]
        polygons.append(np.column_stack([np.r_[x, x[::-1]], row + np.r_[half, -half[::-1]]]))
    axes.add_collection(PolyCollection(polygons, facecolors=fills, **look))


def _draw_predictive(
    figure: Figure, pixel: Pixel, predictive: Predictive, pinned: Predictive | None, theme: Theme
) -> None:
    """A quantity's density and point masses, darker within its interval."""
    quantity, interval = cast(Quantity, pixel.subject), pixel.model.predictor.asked.interval
    name = f"{quantity.noun} ({quantity.unit})" if quantity.unit else quantity.noun
    figure.clear()
    height = figure.get_size_inches()[1] * 72
    bottom = min(0.5, 3.4 * theme.points / height)
    axes = figure.add_axes((0.05, bottom, 0.9, 0.98 - bottom))
    quiet_axes(axes, theme, ("bottom",))
    edges = _edges([predictive, pinned or predictive])
    x, heights = (edges[1:] + edges[:-1]) / 2, 1 + _heights(predictive, edges)
    low, high = (predictive.quantile((1 + side * interval) / 2).item() for side in (-1, 1))
    axes.fill_between(x, 1, heights, color=_WHOLE, alpha=0.35, linewidth=0.8)
    axes.fill_between(x, 1, heights, (low <= x) & (x <= high), color=_WHOLE, linewidth=0)
    _point_masses(axes, predictive, theme)
    if pinned is not None:
        axes.plot(x, 1 + _heights(pinned, edges), "--", color=theme.ink, linewidth=1)
    means, mean = predictive.member_moments[0, :, 0], predictive.moments.mean.item()
    size = max(6, 24 - len(means) / 3)
    axes.scatter(means, np.linspace(0.12, 0.5, len(means)), s=size, color=_EPISTEMIC, zorder=3)
    axes.vlines([mean] * 2, [0, 1], [0.6, 1 + _TALLEST / 2], color=theme.ink, linewidth=0.7)
    dashed = "" if pinned is None else "; dashed: pinned"
    for top, label in (
        (2.95, f"prediction (darker: {100 * interval:g}%{dashed})"),
        (0.88, "epistemic: each draw's mean"),
    ):
        axes.text(0, top, label, transform=axes.get_yaxis_transform(), **theme.text(va="top"))
    margin = (edges[-1] - edges[0]) / 40
    axes.set(xlim=(edges[0] - margin, edges[-1] + margin), ylim=(0, 3), yticks=[])
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(plain(name, 40), **theme.text())


def _edges(shown: list[Predictive]) -> Array:
    """The edges of the bins. A pixel that is all on a bound still gets an axis."""
    ends = [one.quantile(level).item() for one in shown for level in _SHOWN]
    ends += [mean for one in shown for mean in one.member_moments[0, :, 0].tolist()]
    low, high = min(ends), max(ends)
    return np.linspace(low, max(high, low + 1e-3 * (abs(low) or 1)), _BINS + 1)


def _heights(predictive: Predictive, edges: Array) -> Array:
    """The density between the bounds, lower as more of the probability lies on them."""
    between = 1 - (predictive.on_floor + predictive.on_ceiling).item()
    # The recalibration's slope is noisy, and would draw peaks that are not there.
    smooth = replace(predictive, recalibration=None)
    below = np.clip(smooth.cdf(edges), smooth.on_floor, 1 - smooth.on_ceiling)
    masses = np.maximum(np.diff(below), 0)
    masses = np.minimum(masses, _HIGHEST_PEAK * masses.mean())
    return _TALLEST * between * masses / (masses.max() or 1)


def _point_masses(axes: Axes, predictive: Predictive, theme: Theme) -> None:
    for bound, mass, side in (
        (predictive.bounds.low, predictive.on_floor.item(), "left"),
        (predictive.bounds.high, predictive.on_ceiling.item(), "right"),
    ):
        if mass >= _LEAST_MASS:
            top = 1 + _TALLEST * mass
            axes.vlines(bound, 1, top, color=_POINT_MASS, linewidth=5, zorder=3)
            label = f"  {percent(min(1, mass))} at {short_number(bound)}  "
            axes.text(
                bound, top, label, **theme.text(ha=side, va="bottom" if mass < 0.9 else "top")
            )
