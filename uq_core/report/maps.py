"""The report's maps, in the colours and ranges of the layers, and a few telling pixels."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from matplotlib.figure import Figure

from ..arrays import Array
from ..mapping.outputs import outputs_of
from ..mapping.report_data import Effect, ReportData, RunPreview
from ..mapping.summary import RunSummary
from ..model.styles import Ramp
from . import page
from .figures.canvas import rendered
from .figures.maps import category_picture, photo_picture, ramp_picture, to_png
from .figures.pixel import plot_pixel
from .figures.violins import MOST_ROWS
from .page import Html


def _tile(
    preview: RunPreview, picture: Array, caption: str, ramp: Ramp | None = None, *marks: Html
) -> Html:
    """The picture may be of the whole scene or of a part, in pixels of the same shape."""
    aspect = preview.pixel_aspect * picture.shape[1] / picture.shape[0]
    # A client has no use for the unit of entropy.
    key = page.ramp_key(replace(ramp, unit=ramp.unit.replace("nats", ""))) if ramp else ""
    return page.figure(page.framed_map(to_png(picture), caption, aspect, *marks), key, caption)


def _ramp(preview: RunPreview, output: str) -> Ramp:
    return cast(Ramp, outputs_of(preview.model)[output].style(preview.model))


def _ramp_tile(preview: RunPreview, output: str, values: Array, caption: str, *marks: Html) -> Html:
    ramp = _ramp(preview, output)
    return _tile(preview, ramp_picture(ramp, values), caption, ramp, *marks)


def _views(preview: RunPreview) -> list[tuple[str, str]]:
    """The prefix of the measures, and words for them: without the added source, then with."""
    added = preview.model.added_names
    both = [("base_", f" without {added}"), ("", f" with {added}")]
    return both if preview.model.has_added else [("", "")]


def photos(preview: RunPreview) -> list[Html]:
    names = [band for source in preview.model.sources for band in source.bands]
    captions = [", ".join(names[band] for band in bands) for bands in preview.pictured]
    if preview.model.compares_dates:
        captions = [f"{date}: {bands}" for date, bands in zip(("Before", "After"), captions)]
    return [
        _tile(preview, photo_picture(photo), caption)
        for photo, caption in zip(preview.photos, captions)
        if caption
    ]


def scene_and_map(preview: RunPreview) -> Html:
    model, tiles = preview.model, photos(preview)
    noun = model.legend.noun
    for prefix, words in _views(preview):
        picture = category_picture(model.legend, preview.maps[f"{prefix}category"])
        tiles.append(_tile(preview, picture, f"Most likely {noun}{words}"))
    title = "The scene and its map"
    if model.compares_dates:
        caption = "Magnitude of the change, in typical differences"
        tiles.append(_ramp_tile(preview, "MAGNITUDE", preview.maps["magnitude"], caption))
        title = "Before, after, and what changed"
    return page.section(title, page.gallery(tiles), page.legend_key(model.legend))


def classification(preview: RunPreview) -> list[Html]:
    model, noun = preview.model, preview.model.legend.noun
    key = page.legend_key(model.legend)
    entropy = page.section(
        "Entropy",
        f"How mixed a pixel is: high where more than one {noun} fits.",
        page.gallery(_doubt_tiles(preview, "ENTROPY", "entropy", "Entropy")),
        key,
    )
    if model.predictor.ensemble.size == 1:
        return [entropy]
    tiles = _doubt_tiles(preview, "STD", "std", "Standard deviation")
    if not model.has_added:
        caption = f"KL: disagreement of {model.members}"
        tiles.append(_ramp_tile(preview, "KL", preview.maps["kl"], caption))
    text = f"How far the {model.members} disagree on the chosen {noun}'s probability."
    return [entropy, page.section("Standard deviation", text, page.gallery(tiles), key)]


def _doubt_tiles(preview: RunPreview, output: str, measure: str, title: str) -> list[Html]:
    """The measure itself, and the map faded by it."""
    alone, faded = [], []
    for prefix, words in _views(preview):
        values, classes = preview.maps[prefix + measure], preview.maps[f"{prefix}category"]
        alone.append(_ramp_tile(preview, output, values, title + words))
        doubt = values / _ramp(preview, output).high
        picture = category_picture(preview.model.legend, classes, doubt)
        faded.append(_tile(preview, picture, f"The map{words}, whiter as {title.lower()} rises"))
    return alone + faded


def regression(preview: RunPreview) -> Html:
    asked = preview.model.asked_in_words
    tiles = [
        _ramp_tile(preview, output, preview.maps[measure], caption)
        for output, measure, caption in (
            ("MEAN", "mean", "Predicted value"),
            ("STD", "std", "Standard deviation, whole"),
            ("LOW", "low", f"Lower bound of the {asked['interval']} interval"),
            ("HIGH", "high", f"Upper bound of the {asked['interval']} interval"),
            ("ABOVE", "above", f"Probability of more than {asked['above_value']}"),
            ("STD", "aleatoric", "Aleatoric part: scatter that the bands cannot explain"),
            ("STD", "epistemic", "Epistemic part: what more training data would remove"),
        )
        if measure in preview.maps
    ]
    return page.section("The prediction and its uncertainty", page.gallery(tiles))


def source_effect(preview: RunPreview, summary: RunSummary, effect: Effect) -> Html:
    """The whole scene's KL, and a closer look at the category that gained and lost the most."""
    model, added = preview.model, preview.model.added_names
    category, window, before, after, kl = effect
    name = model.legend.names[category]
    caption = f"KL for each pixel's own {model.legend.noun}"
    box = page.outline(*preview.lattice.outline(window))
    scene = [_ramp_tile(preview, "KL", preview.maps["kl"], caption, box)]
    closer = [
        _ramp_tile(preview, "PROBABILITIES", before, f"Probability of {name} without {added}"),
        _ramp_tile(preview, "PROBABILITIES", after, f"Probability of {name} with {added}"),
        _ramp_tile(
            preview, "PROBABILITY_CHANGE", after - before, "The difference: with minus without"
        ),
        _ramp_tile(preview, "KL", kl, f"KL for {name}"),
    ]
    return page.section(
        f"What {added} changed",
        f"KL is how far the {model.members}' probabilities moved, in level or in spread. It "
        f"averages {summary.mean('kl'):.2f}; 0 is no change.",
        page.gallery(scene),
        f"{name} gained and lost the most pixels. This is a closer look, within the red outline:",
        page.gallery(closer),
    )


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
