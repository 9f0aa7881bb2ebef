"""The report of a run that made maps: a page for a client, then the evidence and settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from ..arrays import Array
from ..mapping.outputs import outputs_of
from ..mapping.report_data import Effect, ReportData, RunPreview
from ..model.styles import Ramp
from ..parameters import recorded
from ..parameters.using import CONFIDENT
from ..stats.assessment.scores import Scores
from ..stats.novelty import MUCH_NOVELTY
from ..wording import percent, short_number
from . import page
from .held_out import validation_section
from .maps import framed, key, mark, picture
from .page import Html
from .sheet import client_sheet, map_title


def map_report(
    data: ReportData, title: str = "", scores: Scores | None = None, notes: Sequence[str] = ()
) -> str:
    """`scores` are on held-out labels. `notes` tell a client what was left out, such as a class."""
    preview, model = data.preview, data.preview.model
    if not model.subject.continuous:
        maps, tables, asked = [*_class_maps(data)], [*_class_tables(data)], []
    else:
        maps, tables, asked = [_quantity_maps(preview)], [], [*recorded(model.predictor.asked)]
    return page.page(
        title or map_title(model),
        client_sheet(data, scores, notes),
        _firmness(data),
        validation_section(scores, preview) if scores else "",
        *maps,
        _telling_pixels(data),
        *tables,
        page.settings_section((*model.settings, *asked)),
    )


def _firmness(data: ReportData) -> Html:
    preview, summary, model = data.preview, data.summary, data.preview.model
    facts, knows_novelty = [], "novel" in preview.maps
    meaning = "The standard deviation covers both scatter in the data and the model's own doubt."
    if not model.subject.continuous:
        noun, added, size = model.legend.noun, model.added_names, model.predictor.ensemble.size
        confident = "confident (unchecked)" if model.caveat else "confident"
        confident += f" with {added}" if model.has_added else ""
        averaged = f", averaged over {size:,} {model.members}" if size > 1 else ""
        familiar = ", and it is like the pixels that were fitted" if knows_novelty else ""
        meaning = (
            f"A pixel is confident when its {noun} has a probability of {CONFIDENT} or more"
            f"{averaged}{familiar}."
        )
        facts = [(summary.confident_share, f"of the area is {confident}")]
        if model.has_added:
            meaning += " A change is not in itself a gain: noise changes a map too."
            facts.append((summary.mean("base_confident"), f"is confident without {added}"))
            facts.append((summary.changed_share, f"of the map changed {noun}"))
    if knows_novelty and (model.is_supervised or summary.mean("novel") >= MUCH_NOVELTY):
        facts.append((summary.mean("novel"), "is unlike the pixels that were fitted"))
    step = preview.lattice.step
    thinned = f", and the small maps show one in {step} each way" if step > 1 else ""
    return page.section(
        "How firm the map is",
        page.cards(*((percent(share), text) for share, text in facts)),
        f"{meaning} Numbers cover all {summary.valid:,} valid pixels{thinned}.",
        model.caveat,
        *summary.caveats(),
        "No measure of doubt says that a pixel is right. Each says how firmly the model holds its "
        "answer, and a model can be firm and wrong. Only reference data can tell accuracy.",
    )


def _tile(preview: RunPreview, output: str, values: Array, caption: str, *marks: Html) -> Html:
    """Values of the scene or of a part, in an output's style. With no output, they are a photo."""
    style = outputs_of(preview.model)[output].style(preview.model) if output else None
    aspect = preview.pixel_aspect * values.shape[-1] / values.shape[-2]
    frame = framed(picture(values, style), caption, aspect, *marks)
    return page.figure(frame, key(style) if isinstance(style, Ramp) else "", caption)


def _photos(preview: RunPreview) -> Iterator[Html]:
    names = [band for source in preview.model.sources for band in source.bands]
    for number, (photo, bands) in enumerate(zip(preview.photos, preview.pictured)):
        date = ("Before: ", "After: ")[number] if preview.model.compares_dates else ""
        if bands:
            yield _tile(preview, "", photo, date + ", ".join(names[band] for band in bands))


def _quantity_maps(preview: RunPreview) -> Html:
    asked = preview.model.asked_in_words
    tiles = [
        _tile(preview, output, preview.maps[measure], caption)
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
    return page.section(
        "The scene, the prediction and its uncertainty", page.gallery([*_photos(preview), *tiles])
    )


def _class_maps(data: ReportData) -> Iterator[Html]:
    preview, model, maps = data.preview, data.preview.model, data.preview.maps
    legend, noun, added = model.legend, model.legend.noun, model.added_names
    # The prefix of the measures, and words for them.
    views = {"base_": f" without {added}", "": f" with {added}"} if model.has_added else {"": ""}

    def tiles(output: str, title: str) -> Iterator[Html]:
        for prefix, words in views.items():
            yield _tile(preview, output, maps[prefix + output.lower()], title + words)

    def with_faded_maps(output: str, title: str) -> Iterator[Html]:
        yield from tiles(output, title)
        white = cast(Ramp, outputs_of(model)[output].style(model)).high
        for prefix, words in views.items():
            doubt = maps[prefix + output.lower()] / white
            faded = picture(maps[f"{prefix}category"], legend, doubt)
            caption = f"The map{words}, whiter as {title.lower()} rises"
            yield page.figure(framed(faded, caption, preview.aspect), caption)

    shown = [*_photos(preview), *tiles("CATEGORY", f"Most likely {noun}")]
    title = "The scene and its map"
    if model.compares_dates:
        shown += tiles("MAGNITUDE", "Magnitude of the change, in typical differences")
        title = "Before, after, and what changed"
    yield page.section(title, page.gallery(shown), key(legend))
    text = f"How mixed a pixel is: high where more than one {noun} fits."
    shown = [*with_faded_maps("ENTROPY", "Entropy")]
    yield page.section("Entropy", text, page.gallery(shown), key(legend))
    if model.predictor.ensemble.size > 1:
        text = f"How far the {model.members} disagree on the chosen {noun}'s probability."
        shown = [*with_faded_maps("STD", "Standard deviation")]
        shown += () if model.has_added else tiles("KL", f"KL: disagreement of {model.members}")
        yield page.section("Standard deviation", text, page.gallery(shown), key(legend))
    if data.effect:
        yield _source_effect(preview, data.effect, data.summary.mean("kl"))


def _source_effect(preview: RunPreview, effect: Effect, mean_kl: float) -> Html:
    """The whole scene's KL, and a closer look at the category that gained and lost the most."""
    model, added = preview.model, preview.model.added_names
    category, window, before, after, kl = effect
    name, caption = model.legend.names[category], f"KL for each pixel's own {model.legend.noun}"
    box = mark("outline", "", *preview.lattice.outline(window))
    closer = (
        ("PROBABILITIES", before, f"Probability of {name} without {added}"),
        ("PROBABILITIES", after, f"Probability of {name} with {added}"),
        ("PROBABILITY_CHANGE", after - before, "The difference: with minus without"),
        ("KL", kl, f"KL for {name}"),
    )
    return page.section(
        f"What {added} changed",
        f"KL is how far the {model.members}' probabilities moved, in level or in spread. It "
        f"averages {mean_kl:.2f}; 0 is no change.",
        page.gallery([_tile(preview, "KL", preview.maps["kl"], caption, box)]),
        f"{name} gained and lost the most pixels. This is a closer look, within the red outline:",
        page.gallery(_tile(preview, *one) for one in closer),
    )


def _telling_pixels(data: ReportData) -> Html:
    from .figures.pixel import pixel_png

    height, width = data.preview.lattice.shape
    pins, figures = [], []
    for letter, ((row, column), pixel) in zip("ABCDE", data.examples.items()):
        pins.append(mark("pin", letter, (column + 0.5) / width, (row + 0.5) / height))
        plot = page.image(pixel_png(pixel), f"The draws at pixel {letter}")
        place = f" (column {pixel.column}, row {pixel.row}) "
        figures.append(page.figure(plot, page.tag("b", letter), place, pixel.verdict()))
    where = _tile(data.preview, "", data.preview.photos[0], "Where they lie", *pins)
    return page.section(
        "Telling pixels",
        "The draws behind the maps, at the clearest example of each case that the scene has. "
        "In QGIS, the inspector shows the same for any pixel.",
        page.gallery([where, *figures], wide=True),
    )


def _class_tables(data: ReportData) -> Iterator[Html]:
    preview, summary, model = data.preview, data.summary, data.preview.model
    names, noun, bands = page.swatches(model.legend), model.legend.noun, model.band_names
    rows = [("Pixels", *(f"{count:,}" for count in summary.class_pixels))]
    some = f"{len(preview.profiled)} of " if len(preview.profiled) < len(bands) else ""
    text = f"The last rows are the means of {some}the {len(bands)} bands."
    if data.stability is not None:
        rows.append(("Stability", *(f"{steady:.2f}" for steady in data.stability)))
        text += (
            f" Stability is the overlap of a {noun} on this map with the same {noun} on the maps "
            f"of the single {model.members}, on a sample of pixels: 1 if they all draw it alike."
        )
    for band, means in zip(preview.profiled, preview.band_means):
        rows.append((bands[band], *("–" if np.isnan(one) else short_number(one) for one in means)))
    yield page.section(f"Each {noun}", text, page.table(("", *names), rows))
    if model.has_added:
        rows = [
            (name, *(f"{area / summary.area:.1%}" if area else "–" for area in row))
            for name, row in zip(names, summary.transitions)
        ]
        yield page.section(
            "From without to with",
            f"Shares of the area. Rows are the map without {model.added_names}, columns the map "
            f"with it; the diagonal kept its {noun}.",
            page.table(("Without ↓ With →", *names), rows),
        )
