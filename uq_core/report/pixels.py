"""A few telling pixels: where they lie, and their draws."""

from __future__ import annotations

from matplotlib.figure import Figure

from ..mapping.report_data import ReportData
from . import page
from .figures.canvas import rendered
from .figures.maps import photo_picture, to_png
from .figures.pixel import plot_pixel
from .figures.violins import MOST_ROWS


def telling_pixels(data: ReportData) -> page.Html:
    preview = data.preview
    height, width = preview.lattice.shape
    pins, figures = [], []
    for letter, ((row, column), pixel) in zip("ABCDE", data.examples.items()):
        figure = Figure((3.8, min(12, max(3, 0.42 * min(len(pixel.draws), MOST_ROWS) + 1))))
        plot_pixel(figure, pixel)
        pins.append(page.pin(letter, (column + 0.5) / width, (row + 0.5) / height))
        picture = page.image(rendered(figure), f"The draws at pixel {letter}")
        place = f" (column {pixel.column}, row {pixel.row}) "
        figures.append(page.figure(picture, page.tag("b", letter), place, pixel.verdict()))
    photo = to_png(photo_picture(preview.photos[0]))
    where = page.framed_map(photo, "Where the pixels lie", preview.aspect, *pins)
    return page.section(
        "Telling pixels",
        "The draws behind the maps, at the clearest example of each case that the scene has. "
        "In QGIS, the inspector shows the same for any pixel.",
        page.gallery([page.figure(where, "Where they lie"), *figures], wide=True),
    )
