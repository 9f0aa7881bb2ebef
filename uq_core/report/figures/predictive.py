"""One pixel of a regression: the predictive distribution, and its two parts."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from ...arrays import Array
from .canvas import Theme, plain, quiet_axes
from .violins import MOST_DOTS

_WHOLE, _ALEATORIC, _EPISTEMIC = "#56b4e9", "#009e73", "#d55e00"


def draw_predictive(
    figure: Figure, name: str, draws: Array, pinned: Array | None = None, theme: Theme = Theme()
) -> None:
    """Plot (2, S) means and variances as three rows on one scale."""
    figure.clear()
    figure.set_facecolor(theme.paper)
    height = figure.get_size_inches()[1] * 72
    bottom = min(0.5, 3.4 * theme.points / height)
    axes = figure.add_axes((0.05, bottom, 0.9, 0.98 - bottom))
    quiet_axes(axes, theme, ("bottom",))
    shown = (draws if pinned is None else np.hstack([draws, pinned])).astype(np.float64)
    reach = 3.5 * np.sqrt(shown[1])
    x = np.linspace((shown[0] - reach).min(), (shown[0] + reach).max(), 400)
    means, variances = draws.astype(np.float64)

    def curve(row: int, label: str, colour: str, heights: Array | None) -> None:
        axes.text(
            0, row + 0.92, label, transform=axes.get_yaxis_transform(), **theme.text(va="top")
        )
        if heights is not None:
            axes.fill_between(x, row, row + heights, color=colour, alpha=0.85, linewidth=0.8)

    label = "prediction" if pinned is None else "prediction (dashed: the pinned pixel)"
    curve(2, label, _WHOLE, _mixture(x, means, variances))
    curve(1, "aleatoric: scatter in the data", _ALEATORIC, _mixture(x, means.mean(), variances))
    few = len(means) <= MOST_DOTS
    bandwidth = max(means.std() / 3, x[1] - x[0])
    curve(
        0,
        "epistemic: each draw's mean",
        _EPISTEMIC,
        None if few else _mixture(x, means, bandwidth**2),
    )
    if few:
        axes.scatter(means, np.linspace(0.15, 0.55, len(means)), s=24, color=_EPISTEMIC, zorder=3)
    if pinned is not None:
        axes.plot(
            x, 2 + _mixture(x, *pinned.astype(np.float64)), "--", color=theme.ink, linewidth=1
        )
    axes.vlines([means.mean()] * 3, [0, 1, 2], [0.66, 1.66, 2.66], color=theme.ink, linewidth=0.7)
    axes.set(xlim=(x[0], x[-1]), ylim=(0, 3), yticks=[])
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(plain(name, 40), **theme.text())


def _mixture(x: Array, means: Array | float, variances: Array | float) -> Array:
    """The density of an even mixture of Gaussians, scaled to fit its row."""
    variances = np.maximum(variances, np.square(x[1] - x[0]))
    density = (np.exp(-0.5 * np.square(x[:, None] - means) / variances) / np.sqrt(variances)).sum(
        axis=1
    )
    return 0.62 * density / density.max()
