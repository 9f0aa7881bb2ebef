"""The report's maps, in the colours and ranges of the layers."""

from __future__ import annotations

from functools import partial
from typing import cast

import numpy as np

from ...arrays import Array
from ...figures import page
from ...figures.maps import category_picture, photo_picture, ramp_picture, to_png
from ...figures.page import Html
from ...progress import Progress
from ...stats.summary import category_effect
from ...styles import Ramp
from ...workers import Workers
from ..outputs import outputs_of
from ..runner import run_pixels
from ..tally import Tally
from .survey import Survey


def _tile(picture: Array, caption: str, ramp: Ramp | None = None) -> Html:
    key = page.ramp_key(ramp) if ramp else ""
    return page.figure(page.framed_map(to_png(picture), caption), key, caption)


def _ramp(survey: Survey, output: str) -> Ramp:
    return cast(Ramp, outputs_of(survey.model)[output].style(survey.model))


def _ramp_tile(survey: Survey, output: str, values: Array, caption: str) -> Html:
    ramp = _ramp(survey, output)
    return _tile(ramp_picture(ramp, values), caption, ramp)


def _views(survey: Survey) -> list[tuple[str, str]]:
    """The prefix of the measures, and words for them: without the added source, then with."""
    added = survey.model.added_names
    return (
        [("base_", f" without {added}"), ("", f" with {added}")]
        if survey.model.has_added
        else [("", "")]
    )


def sources(survey: Survey) -> Html:
    """The inputs and, in a classification, the category maps beside them."""
    model = survey.model
    names = [band for source in model.sources for band in source.bands]
    tiles = [
        _tile(photo_picture(photo), ", ".join(names[band] for band in bands))
        for photo, bands in zip(survey.photos, survey.pictured)
        if bands
    ]
    if model.quantity:
        return page.section("The scene", page.gallery(tiles))
    noun = model.legend.noun
    for prefix, words in _views(survey):
        picture = category_picture(model.legend, survey.maps[f"{prefix}category"])
        tiles.append(_tile(picture, f"Most likely {noun}{words}"))
    return page.section("The scene and its map", page.gallery(tiles), page.legend_key(model.legend))


def classification(survey: Survey) -> list[Html]:
    model = survey.model
    sections = []
    for output, title, text in (
        (
            "ENTROPY",
            "Entropy",
            f"How mixed a pixel is: high where more than one {model.legend.noun} fits.",
        ),
        (
            "STD",
            "Standard deviation",
            f"How far the {model.members} disagree on the chosen {model.legend.noun}'s "
            "probability.",
        ),
    ):
        alone, faded = [], []
        for prefix, words in _views(survey):
            values = survey.maps[prefix + output.lower()]
            alone.append(_ramp_tile(survey, output, values, title + words))
            doubt = values / _ramp(survey, output).high
            picture = category_picture(model.legend, survey.maps[f"{prefix}category"], doubt)
            faded.append(_tile(picture, f"The map{words}, whiter as {title.lower()} rises"))
        if output == "STD" and not model.has_added:
            faded.append(
                _ramp_tile(survey, "KL", survey.maps["kl"], f"KL: disagreement of {model.members}")
            )
        sections.append(
            page.section(title, text, page.gallery(alone + faded), page.legend_key(model.legend))
        )
    return sections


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


def source_effect(survey: Survey, tally: Tally, workers: Workers, progress: Progress) -> Html:
    """The whole scene's KL, and a closer look at the category that gained and lost the most."""
    model, added = survey.model, survey.model.added_names
    moved = tally.transitions - np.diag(tally.transitions.diagonal())
    category = int((moved.sum(axis=0) + moved.sum(axis=1)).argmax())
    name = model.legend.names[category]
    task = partial(category_effect, model.predictor, category)
    found = run_pixels(survey.features[:, survey.valid], model.predictor, task, workers, progress)
    before, after, kl = (survey.image(found[key]) for key in ("without", "with", "kl"))
    scene = [
        _ramp_tile(survey, "KL", survey.maps["kl"], f"KL for each pixel's own {model.legend.noun}")
    ]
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
        f"{name} gained and lost the most pixels:",
        page.gallery(closer),
    )
