"""Was a sensor worth it? Each added source beside a control: itself, with its pixels shuffled.

Noise changes a map too, and can even make it more confident. Only labels show worth.
"""

from __future__ import annotations

from typing import Any

from ..errors import require
from ..fitting.mixtures import require_affordable, require_enough_pixels, require_usable
from ..fitting.named_model import MOST_LABELLED
from ..fitting.permutation_test import PermutationTest
from ..fitting.pool import most_features, prepare
from ..labels.pixels import read_labelled
from ..parameters.settings import RANKING, Settings, recorded_fit
from ..raster.inputs import Inputs
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..report.choices import ranking_finding
from ..results.outcome import Outcome
from ..results.workspace import running
from ..runtime.staging import Destinations
from ..runtime.workers import Runtime
from ..tables import Table


def rank_sources(
    inputs: Inputs,
    outputs: Destinations | None = None,
    reference: Shapes | RasterLike | None = None,
    settings: Settings = RANKING,
    runtime: Runtime = Runtime(),
    *,
    title: str = "",
) -> Outcome:
    """TABLE: a row for each added source, ranked if there is a reference; REPORT if wanted."""
    require(inputs.added or inputs.added_bands, "Give at least one ADDED source to weigh.")
    with running(runtime, outputs or {}, others=["REPORT"]) as job:
        scene = job.open_scene(inputs)
        image, *added = scene.sources
        labels = None if reference is None else job.open_labels(reference, scene)
        require_affordable(
            settings, max(most_features([image, one], settings.components) for one in added)
        )
        require_usable(settings, scene.sources)
        reading, labelling, alone, *steps = job.progress.split(1, 0.5, 2, *[5] * len(added))
        pool = prepare(
            scene, scene.sources, settings.components, settings.seed, job.workers, reading
        )
        known = None
        if labels:
            known = read_labelled(
                scene, labels, pool.scalings, MOST_LABELLED, settings.seed, labelling
            )
        usable = [index for index, one in enumerate(pool.scalings) if index and one.features]
        widest = max(usable, key=lambda index: pool.scalings[index].features)
        require_enough_pixels(pool.of_sources(0, widest), settings, image.name, job.progress)
        trial = PermutationTest(pool, known, settings, job.workers, alone)
        rows = [
            {
                "source": scene.sources[index].name,
                **trial.weigh(index, scene.sources[index].name, steps[index - 1]),
            }
            for index in usable
        ]
        table = _table(rows, ranked=known is not None)
        findings = [ranking_finding(row) for row in table.records()]
        if known is None:
            findings.append("Without a REFERENCE this is change, not worth, so nothing is ranked.")
        for line in findings:
            job.progress.info(line)
        if "REPORT" in job.staging.targets:
            from ..report.choices import sources_page

            used = [*inputs.described(), *recorded_fit(settings)]
            used += labels.described("REFERENCE", "REFERENCE_RASTER") if labels else []
            page = sources_page(image.name, table, findings, used, title)
            job.staging.write_text(job.staging.targets["REPORT"], page)
        job.progress.advance(1)
        return Outcome({**job.staging.commit(), "TABLE": table})


def _table(rows: list[dict[str, Any]], ranked: bool) -> Table:
    if ranked:
        rows.sort(key=lambda row: -row["gain"])
        rows = [{"rank": rank, **row} for rank, row in enumerate(rows, 1)]
    return Table(
        {name: type(value) for name, value in rows[0].items()},
        [tuple(row.values()) for row in rows],
    )
