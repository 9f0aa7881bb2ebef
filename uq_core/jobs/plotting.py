"""A pixel's figure, the same in the dock, in a saved file and in the report."""

from __future__ import annotations

from matplotlib.figure import Figure

from ..figures.canvas import Theme
from ..figures.predictive import draw_predictive
from ..figures.violins import draw_violins
from .pixel import Pixel


def plot_pixel(
    figure: Figure,
    pixel: Pixel,
    pinned: Pixel | None = None,
    theme: Theme = Theme(),
) -> None:
    """Replace the figure's contents."""
    model, other = pixel.model, pinned.draws if pinned else None
    if model.quantity:
        draw_predictive(figure, model.quantity.name, pixel.draws, other, theme)
    else:
        draw_violins(
            figure, pixel.legend, pixel.draws, pixel.without, model.added_names, other, theme
        )
