"""A few telling pixels: where they lie, and their draws."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from ...arrays import Array
from ...figures import page
from ...figures.canvas import rendered
from ...figures.maps import photo_picture, to_png
from ...figures.violins import MOST_ROWS
from ...progress import Progress
from ...stats.novelty import NOVEL
from ...stats.summary import CONFIDENT
from ..pixel import UNSTABLE
from ..plotting import plot_pixel
from .survey import Survey


def telling_pixels(survey: Survey, progress: Progress) -> page.Html:
    height, width = survey.shape
    pins: list[tuple[str, float, float]] = []
    figures = []
    for letter, (row, column) in zip("ABCDE", _choose(survey)):
        progress.advance(len(pins) / 5)
        pixel = survey.pixel(row, column)
        figure = Figure((3.8, min(12, max(3, 0.42 * min(len(pixel.draws), MOST_ROWS) + 1))))
        plot_pixel(figure, pixel)
        pins.append((letter, (column + 0.5) / width, (row + 0.5) / height))
        picture = page.image(rendered(figure), f"The draws at pixel {letter}")
        place = f" (column {pixel.column}, row {pixel.row}) "
        figures.append(page.figure(picture, page.tag("b", letter), place, pixel.verdict()))
    where = page.framed_map(to_png(photo_picture(survey.photos[0])), "Where the pixels lie", pins)
    return page.section(
        "Telling pixels",
        "The draws behind the maps, at the clearest example of each case that the scene has. "
        "In QGIS, the inspector shows the same for any pixel.",
        page.gallery([page.figure(where, "Where they lie"), *figures], wide=True),
    )


def _choose(survey: Survey) -> list[tuple[int, int]]:
    from scipy.ndimage import uniform_filter

    maps = survey.maps
    familiar = maps["novelty"] <= NOVEL
    cases: list[tuple[Array, Array]]
    if survey.model.quantity:
        cases = [
            (familiar, -maps["std"]),
            (familiar, maps["aleatoric"]),
            (familiar, maps["epistemic"]),
        ]
    else:
        steady = familiar & (maps["std"] < UNSTABLE)
        cases = [
            (
                steady & (maps["confidence"] >= CONFIDENT),
                -maps["entropy"] - survey.model.has_added * maps["kl"],
            ),
            (steady & (maps["confidence"] < CONFIDENT), maps["entropy"] - 3 * maps["std"]),
            (familiar & ~steady, maps["std"]),
        ]
        if survey.model.has_added:
            cases.append((familiar & (maps["category"] != maps["base_category"]), maps["kl"]))
    cases.append((maps["novelty"] > NOVEL, maps["novelty"]))
    chosen = []
    for eligible, score in cases:
        if eligible.any():
            # Among equals, one in the middle of a patch of its kind.
            score = np.nan_to_num(score) / (np.ptp(score[eligible]) or 1)
            score = score + 0.2 * uniform_filter(eligible.astype(float), 7, mode="constant")
            row, column = np.divmod(np.where(eligible, score, -np.inf).argmax(), survey.shape[1])
            chosen.append((int(row), int(column)))
    return list(dict.fromkeys(chosen))
