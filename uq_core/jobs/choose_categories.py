"""How many categories does a scene support?"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..fitting.mixtures import (
    fit_ensemble,
    require_affordable,
    require_enough_pixels,
    require_usable,
)
from ..fitting.pool import most_features, prepare
from ..parameters.settings import CHOOSING, MAX_CATEGORIES, Settings, recorded_fit
from ..raster.inputs import Inputs, as_inputs
from ..raster.spec import RasterLike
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
        require_affordable(settings, most_features(scene.sources, settings.components))
        require_usable(settings, scene.sources)
        counts = range(2, max_categories + 1)
        reading, *steps = job.progress.split(4, *counts)
        pool = prepare(
            scene, scene.sources, settings.components, settings.seed, job.workers, reading
        )
        require_enough_pixels(pool, settings, scene.sources[0].name, job.progress)
        sample = pool.features[:, pool.probe(settings.sample_size)]
        evidence = []
        for count, step in zip(counts, steps):
            fitting, weighing = step.split(6, 1)
            trial, which = replace(settings, categories=count), f" of {count} categories"
            ensemble = fit_ensemble(pool, trial, job.workers, fitting, which)
            evidence.append(
                job.workers.call(partial(weigh, ensemble, sample, pool.floor), weighing)
            )
        choice = recommend(evidence)
        job.progress.info(
            f"Recommended: {choice.categories} categories ({choice.clarity}). {choice.reason}"
        )
        columns = dict(
            zip((*evidence[0]._fields, "recommended"), (int, float, float, float, float, int))
        )
        table = Table(
            columns, [(*one, int(one.categories == choice.categories)) for one in evidence]
        )
        if "REPORT" in job.staging.targets:
            from ..report.choices import categories_page

            used = recorded_fit(settings, "CATEGORIES")
            used = [*inputs.described(), ("MAX_CATEGORIES", str(max_categories)), *used]
            page = categories_page(scene.sources[0].name, evidence, choice, used, title)
            job.staging.write_text(job.staging.targets["REPORT"], page)
        job.progress.advance(1)
        values = {"RECOMMENDED": choice.categories, "CLARITY": choice.clarity, "TABLE": table}
        return Outcome({**job.staging.commit(), **values})
