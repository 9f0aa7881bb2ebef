"""A pixel's figure, the same in the dock, in a saved file and in the report."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...arrays import Array
from ...mapping.pixel import Pixel, QuantityPixel
from ...stats.predictive import Predictive
from ...wording import percent, short_number
from .canvas import Theme, plain, quiet_axes
from .violins import draw_violins


def plot_pixel(
    figure: Figure, pixel: Pixel, pinned: Pixel | None = None, theme: Theme = Theme()
) -> None:
    """Replace the figure's contents."""
    if isinstance(pixel, QuantityPixel) and pixel.predictive:
        name, unit = pixel.quantity.noun, pixel.quantity.unit
        other = pinned.predictive if isinstance(pinned, QuantityPixel) else None
        interval = pixel.model.predictor.asked.interval
        title = f"{name} ({unit})" if unit else name
        _draw_predictive(figure, title, pixel.predictive, interval, other, theme)
    else:
        legend, added = pixel.subject.as_legend(), pixel.model.added_names
        draws = pinned.draws if pinned else None
        draw_violins(figure, legend, pixel.draws, pixel.without, added, draws, theme)


# One pixel of a regression: its predictive distribution, and each member's mean.


_WHOLE, _POINT_MASS, _EPISTEMIC = "#56b4e9", "#0072b2", "#d55e00"
_BINS = 160
_SHOWN = (0.002, 0.998)
# The curve stands on 1 and reaches this far up; the members' means lie below it.
_TALLEST = 1.55
# In mean heights. A narrow peak is cut off here, or it would flatten a long tail out of sight.
_HIGHEST_PEAK = 8
_LEAST_MASS = 0.005


def _draw_predictive(
    figure: Figure,
    name: str,
    predictive: Predictive,
    interval: float,
    pinned: Predictive | None,
    theme: Theme,
) -> None:
    """Plot one pixel's density and point masses, darker within the interval of this level."""
    figure.clear()
    figure.set_facecolor(theme.paper)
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
    """Of the bins. A pixel that is all on a bound still gets an axis."""
    ends = [one.quantile(level).item() for one in shown for level in _SHOWN]
    ends += [mean for one in shown for mean in one.member_moments[0, :, 0].tolist()]
    low, high = min(ends), max(ends)
    return np.linspace(low, max(high, low + 1e-3 * (abs(low) or 1)), _BINS + 1)


def _heights(predictive: Predictive, edges: Array) -> Array:
    """The density between the bounds, lower as more of the probability lies on them."""
    between = 1 - (predictive.on_floor + predictive.on_ceiling).item()
    below = np.clip(predictive.cdf(edges), predictive.on_floor, 1 - predictive.on_ceiling)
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
