"""How to train a map again on its own scene, from what the project remembers of its runs."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ....uq_core.errors import PixelUQError
from ....uq_core.results.finding import open_sources
from ...toolbox import scene
from ..current import CurrentRun
from ..runs import Run


def training_of(run: Run, current: CurrentRun) -> tuple[str, dict[str, Any]]:
    """The algorithm and its inputs. These include labels if any trained or named the map."""
    model, recipes = run.result.model, [one.recipe for one in run.lineage(current.runs)]
    algorithm = "regress" if model.subject.continuous else "supervisedclassify"
    algorithm = "change" if model.compares_dates else algorithm
    first = next((one for one in recipes if one.algorithm != "nameclasses"), run.recipe)
    of_scene = {one.name() for one in (*scene.sources(), *scene.second_date(True), *scene.area())}
    inputs = {
        name: value
        for name, value in first.inputs.items()
        if first.algorithm == algorithm or name in of_scene
    }
    for recipe in recipes[: recipes.index(first)]:
        for name in ("REFERENCE", "REFERENCE_RASTER"):
            if name in recipe.inputs and not has_labels(inputs):
                inputs[name.replace("REFERENCE", "TRAINING")] = recipe.inputs[name]
                inputs["FIELD"] = recipe.inputs.get("FIELD")
    return algorithm, inputs if "INPUT" in inputs else _sources(run, current) | inputs


def has_labels(inputs: dict[str, Any]) -> bool:
    return "TRAINING" in inputs or "TRAINING_RASTER" in inputs


def _sources(run: Run, current: CurrentRun) -> dict[str, Any]:
    """Of a result that was opened from its file."""
    with suppress(PixelUQError), open_sources(run.result, current.whereabouts(run)) as found:
        (image, *bands), *others = (
            [part.file.raster.layer_id or part.file.raster.path for part in reader.parts]
            for reader in found.readers
        )
        added = [file for files in others for file in files]
        if run.result.model.compares_dates:
            return {"INPUT": image, "MORE_BANDS": bands, "AFTER": added[0], "MORE_AFTER": added[1:]}
        return {"INPUT": image, "MORE_BANDS": bands, "ADDED": added}
    return {}
