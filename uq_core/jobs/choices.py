"""The jobs that weigh a choice by trial fits: a number of categories, or an added source."""

from __future__ import annotations

from dataclasses import replace

from ..errors import require
from ..fitting.mixtures import read_for_mixtures, require_enough_pixels
from ..fitting.named_model import MOST_LABELLED
from ..fitting.permutation_test import PermutationTest
from ..fitting.pool import most_features
from ..fitting.replicates import fit_replicates
from ..labels.pixels import read_labelled
from ..parameters import recorded
from ..parameters.settings import (
    CHOOSING,
    FOR_MAPPING,
    MAX_CATEGORIES,
    RANKING,
    Settings,
)
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike, Shapes
from ..report.choices import categories_page, ranking_findings, sources_page
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..stats.mixtures.selection import recommend, weigh
from ..tables import Table


def choose_categories(
    inputs: Inputs | RasterLike,
    outputs: Destinations | None = None,
    max_categories: int = MAX_CATEGORIES.default,
    settings: Settings = CHOOSING,
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """RECOMMENDED, CLARITY and TABLE, for 2 to `max_categories`; REPORT if it has a path."""
    max_categories = MAX_CATEGORIES.checked(max_categories)
    inputs, settings = as_inputs(inputs), replace(settings, categories=max_categories)
    with running(runtime, outputs or {}, others=["REPORT"]) as job:
        scene = job.open_scene(inputs)
        counts = range(2, max_categories + 1)
        reading, *steps = job.progress.split(4, *counts)
        pool = read_for_mixtures(scene, scene.sources, settings, reading)
        require_enough_pixels(pool, settings, scene.sources[0].name, job.progress)
        sample = pool.features[:, pool.probe(settings.sample_size)]
        evidence = []
        for count, step in zip(counts, steps):
            fitting, weighing = step.split(6, 1)
            trial, which = replace(settings, categories=count), f" of {count} categories"
            ensemble, _, likelihoods = fit_replicates(pool, trial, fitting, which)
            evidence.append(weighing.call(weigh, ensemble, likelihoods, sample, pool.floor))
        choice = recommend(evidence)
        job.progress.info(
            f"Recommended: {choice.categories} categories ({choice.clarity}). {choice.reason}"
        )
        rows = [(*one, int(one.categories == choice.categories)) for one in evidence]
        table = Table.of_rows((*evidence[0]._fields, "recommended"), rows)
        if report := job.staging.targets.get("REPORT"):
            used = [*inputs.described(), ("MAX_CATEGORIES", str(max_categories))]
            used += recorded(settings, "categories", *FOR_MAPPING)
            page = categories_page(scene.sources[0].name, evidence, choice, used, title)
            job.staging.write_text(report, page)
        job.progress.advance(1)
        values = {"RECOMMENDED": choice.categories, "CLARITY": choice.clarity}
        return Outcome({**job.staging.commit(), **values, "TABLE": table})


def rank_sources(
    inputs: Inputs,
    outputs: Destinations | None = None,
    reference: Shapes | RasterLike | None = None,
    settings: Settings = RANKING,
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """TABLE: a row for each added source, ranked if there is a reference; REPORT if wanted.

    Noise changes a map too, and can even make it more confident. So each source is set beside
    itself with its pixels shuffled, and only labels show its worth.
    """
    require(inputs.added or inputs.added_bands, "Give at least one ADDED source to weigh.")
    with running(runtime, outputs or {}, others=["REPORT"]) as job:
        scene = job.open_scene(inputs)
        image, *added = scene.sources
        labels = None if reference is None else job.open_labels(scene, reference)
        features = max(most_features([image, one], settings.components) for one in added)
        reading, labelling, alone, *steps = job.progress.split(1, 0.5, 2, *[5] * len(added))
        pool = read_for_mixtures(scene, scene.sources, settings, reading, features)
        known = None
        if labels:
            known = read_labelled(
                scene, labels, pool.scalings, MOST_LABELLED, settings.seed, labelling
            )
        usable = [index for index, one in enumerate(pool.scalings) if index and one.features]
        widest = max(usable, key=lambda index: pool.scalings[index].features)
        require_enough_pixels(pool.of_sources(0, widest), settings, image.name, job.progress)
        trial = PermutationTest(pool, known, settings, alone)
        rows = []
        for index in usable:
            name = scene.sources[index].name
            rows.append({"source": name, **trial.weigh(index, name, steps[index - 1])})
        if known:
            rows.sort(key=lambda row: -row["gain"])
            rows = [{"rank": rank, **row} for rank, row in enumerate(rows, 1)]
        job.progress.info(*ranking_findings(rows))
        if report := job.staging.targets.get("REPORT"):
            used = [*inputs.described(), *recorded(settings, *FOR_MAPPING)]
            used += labels.described("REFERENCE", "REFERENCE_RASTER") if labels else []
            job.staging.write_text(report, sources_page(image.name, rows, used, title))
        job.progress.advance(1)
        table = Table.of_rows(rows[0], (row.values() for row in rows))
        return Outcome({**job.staging.commit(), "TABLE": table})
