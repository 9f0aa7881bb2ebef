"""Maps another scene with a fitted model, so that both share one legend."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..errors import require
from ..model import Model, load_model
from ..progress import Progress
from ..raster.fill import dark_bands
from ..raster.inputs import Inputs, Raster, RasterLike, Source, as_inputs, as_raster
from ..raster.sources import Part, SourceReader, describe
from ..staging import Destinations
from ..stats.novelty import MUCH_NOVELTY
from ..stats.scaling import Scaling
from ..workers import Runtime
from .job import running
from .maps import FILES, write_maps
from .outputs import CLASSIFICATION, REGRESSION, Outcome, names
from .result import Result
from .tally import percent

_FITTED = "Model: "


def apply(
    model: Model | RasterLike,
    inputs: Inputs | RasterLike,
    outputs: Destinations,
    runtime: Runtime = Runtime(),
) -> Outcome:
    """Write those outputs of `classify` or `regress` that fit the model, and NOVEL_SHARE.

    Args:
        model: a `Model`, the path of a model file, or any result raster (.tif).
    """
    inputs = as_inputs(inputs)
    with running(runtime, outputs, names((*CLASSIFICATION, *REGRESSION)), FILES) as job:
        if not isinstance(model, Model):
            job.staging.protect([as_raster(model).path])
            is_raster = isinstance(model, Raster) or os.fspath(model).lower().endswith(
                (".tif", ".tiff")
            )
            raster = as_raster(model)
            model = Result(raster).model if is_raster else load_model(raster.path)
        scene = job.open_scene(inputs, partial(_match_sources, model, job.progress))
        scene.readers = [
            SourceReader(
                reader.parts, _with_both_fills(reader, fitted, scaling, job.progress), scene.grid
            )
            for reader, fitted, scaling in zip(
                scene.readers, model.sources, model.predictor.scalings
            )
        ]
        settings = (*inputs.described(), *_fit_settings(model))
        model = replace(model, sources=scene.sources, settings=settings)
        outcome = write_maps(job, model, scene, job.progress, novelty=True)
        _report_novelty(outcome["NOVEL_SHARE"], outcome["VALID_PIXELS"], model, job.progress)
        return outcome


def _fit_settings(model: Model) -> list[tuple[str, str]]:
    """Those of the run that fitted the model, not of an earlier application of it."""
    earlier = [(name, value) for name, value in model.settings if name.startswith(_FITTED)]
    return earlier or [(_FITTED + name, value) for name, value in model.settings]


def _match_sources(model: Model, progress: Progress, sources: list[list[Part]]) -> list[list[Part]]:
    wanted = len(model.sources) - 1
    listed = f" ({model.added_names})" if wanted else ""
    require(
        len(sources) - 1 == wanted,
        f"The number of added sources is {len(sources) - 1}, and the model was fitted with "
        f"{wanted}{listed}. Give the same kinds of source, in the same order.",
    )
    return [_match_bands(parts, fitted, progress) for parts, fitted in zip(sources, model.sources)]


def _match_bands(parts: list[Part], fitted: Source, progress: Progress) -> list[Part]:
    given = describe(parts)
    require(
        len(given.bands) == len(fitted.bands),
        f"The number of bands is {len(given.bands)} in “{given.name}”, and the model was fitted on "
        f"{len(fitted.bands)} ({', '.join(fitted.bands[:12])}). Choose the same bands with BANDS "
        "or MORE_BANDS.",
    )
    order = band_order(fitted.descriptions, given.descriptions)
    pairs = [(given.descriptions[place], name) for place, name in zip(order, fitted.descriptions)]
    unlike = [
        f"“{new}” for “{old}”"
        for new, old in pairs
        if new and old and new.casefold() != old.casefold()
    ]
    if unlike:
        progress.warn(f"Matched by position, though named otherwise: {', '.join(unlike[:8])}.")
    if order == sorted(order):
        return parts
    progress.info(f"“{given.name}”: bands reordered to match the model's, by their descriptions.")
    singly = [replace(part, bands=(band,)) for part in parts for band in part.bands]
    return [singly[place] for place in order]


def band_order(fitted: Sequence[str], given: Sequence[str]) -> list[int]:
    """For each fitted band, the given one of the same description, else the next one left."""
    old, new = ([name.casefold() for name in names] for names in (fitted, given))
    matched = {
        place: new.index(name)
        for place, name in enumerate(old)
        if name and old.count(name) == new.count(name) == 1
    }
    left = iter(sorted(set(range(len(new))) - set(matched.values())))
    return [matched[place] if place in matched else next(left) for place in range(len(old))]


def _with_both_fills(
    reader: SourceReader, fitted: Source, scaling: Scaling, progress: Progress
) -> Source:
    """A cut-out may lack the border that gives its fill away; a new tile may have its own."""
    source = reader.source
    dark = dark_bands(reader.parts, progress) if fitted.fill.zero_bands else set()
    lacking = [source.bands[place] for place in source.fill.empty if place in scaling.used]
    require(not lacking, f"“{', '.join(lacking)}” is empty, and the model needs it.")
    zero_bands = tuple(place for place in fitted.fill.zero_bands if place not in dark)
    fill = replace(fitted.fill, zero_bands=zero_bands) | source.fill
    return replace(source, fill=fill)


def _report_novelty(share: float, valid: int, model: Model, progress: Progress) -> None:
    text = f"Of {valid:,} pixels, {percent(share)} are unlike those that the model was fitted on."
    if share < MUCH_NOVELTY:
        progress.info(text)
        return
    cause = (
        "It may hold a cover that the training data lacks, or differ"
        if model.is_supervised
        else "It may differ"
    )
    progress.warn(
        f"{text} {cause} in bands, scaling or season. The novelty band of DIAGNOSTICS shows where "
        "the map is guesswork."
    )
