"""What the labels are for: to assess the map, or to make a better one."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ....uq_core.errors import PixelUQError
from ....uq_core.labels.sample_fields import REFERENCE
from ....uq_core.parameters.using import COUNT, MIN_ACCURACY, Strategy
from ....uq_core.results.finding import open_sources
from ....uq_core.wording import percent
from ...toolbox import groups, shared
from ...toolbox.arguments import as_items
from ...toolbox.recipes import Recipe
from ..current import CurrentRun
from ..keeping import is_scratch
from ..runs import Run
from ..tasks import TEMPORARY, Results, Tasks, like_run, new_layer
from .findings import Findings, figures
from .maps import LabelledMap
from .points import Points
from .tab import Action

#: In the project: the title of the assessment's report.
TITLE_ENTRY = "pixeluq", "title"
#: In the refusal of a trusted map. Processing passes on nothing of an error but its text.
_MORE_POINTS = re.compile(r"About ([\d,]+) more points")
_FEWEST_MORE = 50
_SPENT = "They cannot assess the map that they made: that takes a new sample."


class Finisher:
    def __init__(
        self,
        current: CurrentRun,
        tasks: Tasks,
        open_dialog: Callable[[str, dict[str, Any]], None],
        start_anew: Callable[[], None],
        go_on: Callable[[], None],
    ) -> None:
        self._current, self._tasks = current, tasks
        self._open_dialog, self._start_anew, self._go_on = open_dialog, start_anew, go_on
        #: How many more points a trusted map has asked for, by the id of their layer.
        self._lacking: dict[str, int] = {}

    def offer(self, points: Points, mapped: LabelledMap | None) -> list[Action]:
        """The likeliest next step comes first."""
        if mapped is None:
            algorithm, layer = (
                ("assess", "SAMPLE") if points.is_random else ("supervisedclassify", "TRAINING")
            )
            ask = partial(
                self._open_dialog, algorithm, {layer: points.layer_id, "FIELD": REFERENCE}
            )
            return [Action("Use These…", "Choose the raster that they are for.", ask)]
        assess = Action(
            "Assess the Map",
            "Gives the accuracy, estimates with their intervals, and a report.",
            partial(self._assess, points, mapped),
            has_report=True,
        )
        more = self._enlarging(points)
        if (run := mapped.run) is None:
            return [assess, *more]
        if not points.is_random:
            return [self._training(points, run)]
        recipes = [one.recipe for one in run.lineage(self._current.runs)]
        if any(points.layer in one.layers("REFERENCE", "TRAINING") for one in recipes):
            return [Action("New Points…", f"These are spent. {_SPENT}", self._start_anew)]
        name = partial(self._name, points, run)
        if mapped.is_unnamed:
            return [Action("Name the Categories from These", _SPENT, name)]
        if mapped.is_quantity:
            return [assess, *more]
        trust = Action(
            "Keep the Trusted Part",
            f"Maps the largest part that these show to be {MIN_ACCURACY.default:.0%} right.",
            partial(self._trust, points, run),
        )
        hint = f"Learns from these labels what each class really is on this ground. {_SPENT}"
        return [assess, Action("Correct the Map with These", hint, name), trust, *more]

    def _enlarging(self, points: Points) -> list[Action]:
        """Only a sample that PixelUQ drew can grow, and only on the map that it was drawn from."""
        recipe = Recipe.of_layer(points.layer)
        if recipe.algorithm != "reviewpoints" or not (origins := recipe.layers("RESULT")):
            return []
        count = self._lacking.get(points.layer_id) or max(_FEWEST_MORE, len(points.all) // 2)
        count = min(count, int(max(COUNT.limits or [count])))
        inputs = {
            "RESULT": origins[0].id(),
            "ADD_TO": points.layer_id,
            "COUNT": count,
            "SEED": len(points.all),
            "STRATEGY": int(Strategy.FOR_ASSESSMENT),
            "OUTPUT": new_layer(),
        }
        append = partial(self._append, points)
        draw = partial(self._tasks.run, "Picking points", "reviewpoints", inputs, append)
        hint = "They join this sample, where they narrow its intervals most."
        return [Action(f"Draw {count:,} More Points", hint, draw)]

    def _append(self, points: Points, results: Results) -> None:
        project = self._current.project
        with self._tasks.warning():
            if project.mapLayer(points.layer_id) is not None:
                points.append(project.mapLayer(results["OUTPUT"]))
        project.removeMapLayer(results["OUTPUT"])
        self._lacking.pop(points.layer_id, None)
        self._go_on()

    def _trust(self, points: Points, run: Run) -> None:
        def done(results: Results) -> None:
            self._tasks.tell(
                f"{percent(results['TRUSTED_SHARE'])} of the map is kept. With 95% confidence, "
                f"that part is at least {MIN_ACCURACY.default:.0%} right."
            )

        def refused(reason: str) -> None:
            if asked := _MORE_POINTS.search(reason):
                self._lacking[points.layer_id] = int(asked[1].replace(",", ""))
                self._current.touch()

        inputs = {"RESULT": run.layer.id(), "SAMPLE": points.layer_id, "FIELD": REFERENCE}
        self._tasks.run("Mapping", "trustedmap", {**inputs, "OUTPUT": new_layer()}, done, refused)

    def _training(self, points: Points, run: Run) -> Action:
        algorithm, inputs = training_of(run, self._current)
        if has_labels(inputs) and algorithm != "regress":
            train = partial(self._train, algorithm, inputs, points, run)
            return Action("Train Again with These", "Adds them to the map's own labels.", train)
        # The user sees the dialog, as these points alone are no fair sample of any class.
        inputs |= {"TRAINING": points.layer_id, "FIELD": REFERENCE}
        hint = "Opens the training dialog, filled in. Add some clear examples too, if you have any."
        return Action("Train a Map on These…", hint, partial(self._open_dialog, algorithm, inputs))

    def _assess(self, points: Points, mapped: LabelledMap) -> None:
        title, _ = self._current.project.readEntry(*TITLE_ENTRY)
        inputs = {"MAP": mapped.layer.id(), "SAMPLE": points.layer_id, "FIELD": REFERENCE}
        tables = ("TABLE",) if mapped.is_quantity else ("TABLE", "MATRIX")
        outputs = {**{name: new_layer() for name in tables}, "REPORT": TEMPORARY}
        note = partial(self._note, inputs["MAP"], points.layer_id, points.checksum())
        self._outdate(Findings.of_layer(mapped.layer), points)
        self._tasks.run("Assessing", "assess", {**inputs, "TITLE": title, **outputs}, note)

    def _outdate(self, earlier: Findings | None, points: Points) -> None:
        """Remove, or mark as outdated, the tables that the same points gave for the same map."""
        is_repeated = earlier is not None and earlier.points_id == points.layer_id
        project = self._current.project
        for table in map(project.mapLayer, earlier.tables if earlier and is_repeated else ()):
            if table is not None and is_scratch(table):
                project.removeMapLayer(table)
            elif table is not None and not table.name().endswith(" (outdated)"):
                table.setName(f"{table.name()} (outdated)")

    def _note(self, map_id: str, points_id: str, labels: str, results: Results) -> None:
        """The figures, the tables and the report join the map, to be kept with it."""
        project = self._current.project
        if (layer := project.mapLayer(map_id)) is None:
            return
        root, table = project.layerTreeRoot(), project.mapLayer(results["TABLE"])
        rows = [dict(zip(table.fields().names(), one.attributes())) for one in table.getFeatures()]
        tables = [results[name] for name in ("TABLE", "MATRIX") if name in results]
        Findings(*figures(results, rows), points_id, labels, tables).store(layer)
        recipe = Recipe.of_layer(layer)
        replace(recipe, files={**recipe.files, "ASSESSMENT": results["REPORT"]}).store(layer)
        if (group := groups.group_of(root, map_id)) is not None:
            for one in tables:
                groups.move_node(root.findLayer(one), group, -1)
        self._current.touch()

    def _train(self, algorithm: str, inputs: dict[str, Any], points: Points, run: Run) -> None:
        more = [*as_items(inputs.get("MORE_TRAINING")), points.layer_id]
        inputs = {**inputs, "MORE_TRAINING": list(dict.fromkeys(more))}
        hand_over = self._current.succeeding(run)

        def done(results: Results) -> None:
            hand_over(results)
            if accuracy := results.get("HELD_OUT_ACCURACY"):
                self._tasks.tell(f"The new map is right on {accuracy:.0%} of held-out labels.")

        self._tasks.run("Training", algorithm, inputs | like_run(run), done)

    def _name(self, points: Points, run: Run) -> None:
        inputs = {"RESULT": run.layer.id(), "REFERENCE": points.layer_id, "FIELD": REFERENCE}
        hand_over = self._current.succeeding(run)

        def done(results: Results) -> None:
            hand_over(results)
            self._start_anew()

        self._tasks.run("Naming", "nameclasses", inputs | like_run(run), done)


def training_of(run: Run, current: CurrentRun) -> tuple[str, dict[str, Any]]:
    """The algorithm and its inputs. These include labels if any trained or named the map."""
    model, recipes = run.result.model, [one.recipe for one in run.lineage(current.runs)]
    algorithm = "regress" if model.subject.continuous else "supervisedclassify"
    algorithm = "change" if model.compares_dates else algorithm
    first = next((one for one in recipes if one.algorithm != "nameclasses"), run.recipe)
    of_scene = {"AFTER", *(one.name() for one in shared.SOURCES + shared.SECOND_DATE + shared.AREA)}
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
    """The source parameters of a result that has no recipe, as it was opened from its file."""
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
