"""What all plots share: colours, fonts, safe text and export."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
    installed = {font.name for font in font_manager.fontManager.ttflist}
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
