"""A pixel's figure, the same in the dock, in a saved file and in the report."""

from __future__ import annotations

from matplotlib.figure import Figure

from ...mapping.pixel import Pixel, QuantityPixel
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
    if isinstance(pixel, QuantityPixel) and pixel.predictive:
        name, unit = pixel.quantity.noun, pixel.quantity.unit
        other = pinned.predictive if isinstance(pinned, QuantityPixel) else None
        interval = pixel.model.predictor.asked.interval
        title = f"{name} ({unit})" if unit else name
        draw_predictive(figure, title, pixel.predictive, interval, other, theme)
    else:
        legend, added = pixel.subject.as_legend(), pixel.model.added_names
        draws = pinned.draws if pinned else None
        draw_violins(figure, legend, pixel.draws, pixel.without, added, draws, theme)
