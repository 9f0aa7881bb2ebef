"""One pixel's draws: a violin for each category, over a bar as long as its mean.

All is drawn on one axes with a few collections, as a click must be answered at once.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure

from ...arrays import Array
from ...model.subject import Legend
from .canvas import Theme, plain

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
    notes = (
        [] if without is None else [f"upper, pale: without {added}", f"lower, solid: with {added}"]
    )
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
        dashed = {"facecolors": "none", "edgecolors": theme.ink, "linestyles": "--", "zorder": 5}
        if pinned.shape[1] <= MOST_DOTS:
            _dots(axes, pinned, rows + shift, reach, s=46, **dashed)
        else:
            axes.add_collection(
                PolyCollection(_violins(pinned, rows + shift, reach), linewidths=1, **dashed)
            )


def _frame(figure: Figure, names: Sequence[str], notes: Sequence[str], theme: Theme) -> Axes:
    figure.set_facecolor(theme.paper)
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
    look = {
        "edgecolors": [to_rgba(theme.ink, 0.7 if solid else 0.5)],
        "linewidths": 0.6,
        "zorder": 3,
    }
    if draws.shape[1] <= MOST_DOTS:
        _dots(
            axes, draws, rows, reach, s=24, facecolors=np.repeat(fills, draws.shape[1], 0), **look
        )
    else:
        axes.add_collection(PolyCollection(_violins(draws, rows, reach), facecolors=fills, **look))
    for row, mean in zip(rows, means):
        weight = "bold" if mean == means.max() else "normal"
        style = theme.text(0.9, va="center", weight=weight, alpha=1 if solid else 0.7)
        axes.text(1.04, row, f"{mean:.0%}", **style)


def _violins(draws: Array, rows: Array, reach: float) -> list[Array]:
    """One polygon for each row, from its lowest draw to its highest."""
    polygons = []
    for row, one in zip(rows, draws):
        half = reach * outline(one)
        held = np.flatnonzero(half)
        span = slice(held[0], held[-1] + 1)
        x, half = _GRID[span], half[span]
        polygons.append(np.column_stack([np.r_[x, x[::-1]], row + np.r_[half, -half[::-1]]]))
    return polygons


def _dots(axes: Axes, draws: Array, rows: Array, reach: float, **look: object) -> None:
    places = rows[:, None] + 0.75 * reach * np.linspace(-1, 1, draws.shape[1])
    axes.scatter(draws.ravel(), places.ravel(), clip_on=False, **look)
