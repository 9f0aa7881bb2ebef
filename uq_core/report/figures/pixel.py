"""A pixel's figure, the same in the dock, in a saved file and in the report."""

from __future__ import annotations

from matplotlib.figure import Figure

from ...arrays import Array
from ...mapping.pixel import ClassPixel, Pixel, QuantityPixel
from .canvas import Theme
from .predictive import draw_predictive
from .violins import draw_violins


def plot_pixel(
    figure: Figure,
    pixel: Pixel,
    pinned: Pixel | None = None,
    theme: Theme = Theme(),
) -> None:
    """Replace the figure's contents."""
    _PLOTS[type(pixel)](figure, pixel, pinned.draws if pinned else None, theme)


def _violins(figure: Figure, pixel: Pixel, pinned: Array | None, theme: Theme) -> None:
    legend, added = pixel.subject.as_legend(), pixel.model.added_names
    draw_violins(figure, legend, pixel.draws, pixel.without, added, pinned, theme)


def _predictive(figure: Figure, pixel: Pixel, pinned: Array | None, theme: Theme) -> None:
    draw_predictive(figure, pixel.subject.noun, pixel.draws, pinned, theme)


_PLOTS = {ClassPixel: _violins, QuantityPixel: _predictive}
