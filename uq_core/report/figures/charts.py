"""Small line charts for reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...model.palette import palette
from .canvas import Theme, plain, quiet_axes, rendered


def line_chart(
    x: Any,
    lines: Mapping[str, Any],
    labels: tuple[str, str],
    percent: Sequence[str] = (),
    diagonal: bool = False,
    chosen: float | None = None,
    scatter: bool = False,
) -> bytes:
    """A PNG. `percent` names the axes that hold shares; `chosen` marks one of whole-number x."""
    theme = Theme(points=10)
    figure = Figure((4.4, 3.2), constrained_layout=True)
    axes = figure.subplots()
    quiet_axes(axes, theme)
    axes.grid(alpha=0.2)
    for (name, y), colour in zip(lines.items(), palette(5)[::4]):
        style = (
            {"linestyle": "none", "markersize": 2, "alpha": 0.4} if scatter else {"markersize": 4}
        )
        axes.plot(x, y, marker="o", color=colour, label=name, **style)
    if diagonal:
        ends = [
            min(axes.get_xlim()[0], axes.get_ylim()[0]),
            max(axes.get_xlim()[1], axes.get_ylim()[1]),
        ]
        axes.plot(ends, ends, "--", color=theme.ink, linewidth=0.8)
    if chosen is not None:
        axes.axvspan(chosen - 0.3, chosen + 0.3, color="#f0e442", alpha=0.45, linewidth=0)
        axes.locator_params(axis="x", integer=True)
    for name in percent:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(plain(labels[0], 44), **theme.text())
    axes.set_ylabel(plain(labels[1], 32), **theme.text())
    if len(lines) > 1:
        axes.legend(frameon=False)
    return rendered(figure)
