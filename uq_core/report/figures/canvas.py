"""What all plots share: colours, fonts, safe text and export; and a plain line chart."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from ...model.palette import palette
from .. import page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 3000
# matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Droid Sans Fallback",
)


@dataclass(frozen=True)
class Theme:
    paper: str = "#ffffff"
    ink: str = "#1f2328"
    points: float = 9

    def text(self, scale: float = 1, **more: Any) -> dict[str, Any]:
        """Keyword arguments for a piece of text."""
        return {"color": self.ink, "size": self.points * scale, "family": _fonts(), **more}


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


def plain(text: str, longest: int = 60) -> str:
    """A user's text, never read as mathematics. Shortening spares its end, often a number."""
    text = " ".join(text.split())
    text = text if len(text) <= longest else f"{text[: max(1, longest - 3)]}…{text[-2:]}"
    return text.replace("$", r"\$")


def quiet_axes(axes: Axes, theme: Theme, spines: tuple[str, ...] = ("left", "bottom")) -> None:
    axes.set_facecolor("none")
    axes.tick_params(colors=theme.ink, labelsize=theme.points * 0.9, length=2.5)
    for name, spine in axes.spines.items():
        spine.set(visible=name in spines, color=theme.ink, alpha=0.5)


def rendered(figure: Figure, kind: str = "png", dpi: int = 150) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, facecolor=figure.get_facecolor())
    return buffer.getvalue()


def chart(
    caption: str,
    x: Any,
    y: Any,
    labels: tuple[str, str],
    percent: str = "",
    diagonal: bool = False,
    chosen: float | None = None,
    scatter: bool = False,
) -> page.Html:
    """A line chart for a report. `y` is one line, or a dictionary of two by their names.

    `percent` has the letters of the axes that hold shares; `chosen` marks one of whole-number x.
    A `scatter` has dots alone, and the diagonal.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    lines = y if isinstance(y, dict) else {"": y}
    theme, few = Theme(points=10), slice(None, None, 1 + len(x) // _MOST_DOTS)
    figure = Figure((4.4, 3.2), constrained_layout=True)
    axes = figure.subplots()
    quiet_axes(axes, theme)
    axes.grid(alpha=0.2)
    style = {"linestyle": "none", "markersize": 2, "alpha": 0.4} if scatter else {"markersize": 4}
    for (name, line), colour in zip(lines.items(), palette(5)[::4]):
        axes.plot(x[few], line[few], marker="o", color=colour, label=name, **style)
    if diagonal or scatter:
        limits = *axes.get_xlim(), *axes.get_ylim()
        ends = min(limits), max(limits)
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
    return page.figure(page.image(rendered(figure), caption), caption)
