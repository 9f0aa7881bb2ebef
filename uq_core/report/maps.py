"""The report's maps, in the colours and ranges of the layers."""

from __future__ import annotations

from typing import cast

from ..arrays import Array
from ..mapping.findings import Effect
from ..mapping.outputs import outputs_of
from ..mapping.survey import Survey
from ..mapping.tally import Tally
from ..model.styles import Ramp
from . import page
from .figures.maps import category_picture, photo_picture, ramp_picture, to_png
from .page import Html


def _tile(
    survey: Survey, picture: Array, caption: str, ramp: Ramp | None = None, *marks: Html
) -> Html:
    """The picture may be of the whole scene or of a part, in pixels of the same shape."""
    aspect = survey.sketch.pixel_aspect * picture.shape[1] / picture.shape[0]
    key = page.ramp_key(ramp) if ramp else ""
    return page.figure(page.framed_map(to_png(picture), caption, aspect, *marks), key, caption)


def _ramp(survey: Survey, output: str) -> Ramp:
    return cast(Ramp, outputs_of(survey.model)[output].style(survey.model))


def _ramp_tile(survey: Survey, output: str, values: Array, caption: str, *marks: Html) -> Html:
    ramp = _ramp(survey, output)
    return _tile(survey, ramp_picture(ramp, values), caption, ramp, *marks)


def _views(survey: Survey) -> list[tuple[str, str]]:
    """The prefix of the measures, and words for them: without the added source, then with."""
    added = survey.model.added_names
    return (
        [("base_", f" without {added}"), ("", f" with {added}")]
        if survey.model.has_added
        else [("", "")]
    )


def photos(survey: Survey) -> list[Html]:
    names = survey.model.band_names
    return [
        _tile(survey, photo_picture(photo), ", ".join(names[band] for band in bands))
        for photo, bands in zip(survey.photos, survey.pictured)
        if bands
    ]


def scene_and_map(survey: Survey) -> Html:
    model, tiles = survey.model, photos(survey)
    noun = model.legend.noun
    for prefix, words in _views(survey):
        picture = category_picture(model.legend, survey.maps[f"{prefix}category"])
        tiles.append(_tile(survey, picture, f"Most likely {noun}{words}"))
    return page.section("The scene and its map", page.gallery(tiles), page.legend_key(model.legend))


def classification(survey: Survey) -> list[Html]:
    model, noun = survey.model, survey.model.legend.noun
    key = page.legend_key(model.legend)
    entropy = page.section(
        "Entropy",
        f"How mixed a pixel is: high where more than one {noun} fits.",
        page.gallery(_doubt_tiles(survey, "ENTROPY", "entropy", "Entropy")),
        key,
    )
    if model.predictor.ensemble.size == 1:
        return [entropy]
    tiles = _doubt_tiles(survey, "STD", "std", "Standard deviation")
    if not model.has_added:
        caption = f"KL: disagreement of {model.members}"
        tiles.append(_ramp_tile(survey, "KL", survey.maps["kl"], caption))
    text = f"How far the {model.members} disagree on the chosen {noun}'s probability."
    return [entropy, page.section("Standard deviation", text, page.gallery(tiles), key)]


def _doubt_tiles(survey: Survey, output: str, measure: str, title: str) -> list[Html]:
    """The measure itself, and the map faded by it."""
    alone, faded = [], []
    for prefix, words in _views(survey):
        values, classes = survey.maps[prefix + measure], survey.maps[f"{prefix}category"]
        alone.append(_ramp_tile(survey, output, values, title + words))
        doubt = values / _ramp(survey, output).high
        picture = category_picture(survey.model.legend, classes, doubt)
        faded.append(_tile(survey, picture, f"The map{words}, whiter as {title.lower()} rises"))
    return alone + faded


def regression(survey: Survey) -> list[Html]:
    tiles = [
        _ramp_tile(survey, output, survey.maps[measure], caption)
        for output, measure, caption in (
            ("MEAN", "mean", "Predicted value"),
            ("STD", "std", "Standard deviation, whole"),
            ("STD", "aleatoric", "Aleatoric part: scatter that the bands cannot explain"),
            ("STD", "epistemic", "Epistemic part: what more training data would remove"),
        )
    ]
    return [page.section("The prediction and its uncertainty", page.gallery(tiles))]


def source_effect(survey: Survey, tally: Tally, effect: Effect) -> Html:
    """The whole scene's KL, and a closer look at the category that gained and lost the most."""
    model, added = survey.model, survey.model.added_names
    category, window, before, after, kl = effect
    name = model.legend.names[category]
    caption = f"KL for each pixel's own {model.legend.noun}"
    box = page.outline(*survey.lattice.outline(window))
    scene = [_ramp_tile(survey, "KL", survey.maps["kl"], caption, box)]
    closer = [
        _ramp_tile(survey, "PROBABILITIES", before, f"Probability of {name} without {added}"),
        _ramp_tile(survey, "PROBABILITIES", after, f"Probability of {name} with {added}"),
        _ramp_tile(
            survey, "PROBABILITY_CHANGE", after - before, "The difference: with minus without"
        ),
        _ramp_tile(survey, "KL", kl, f"KL for {name}"),
    ]
    return page.section(
        f"What {added} changed",
        f"KL is how far the {model.members}' probabilities moved, in level or in spread. It "
        f"averages {tally.mean('kl'):.2f} nats; 0 is no change.",
        page.gallery(scene),
        f"{name} gained and lost the most pixels. This is a closer look, within the red outline:",
        page.gallery(closer),
    )
