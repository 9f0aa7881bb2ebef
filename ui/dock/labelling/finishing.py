"""What the labels are for: to assess the map, or to make a better one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices

from ....uq_core.labels.sample_fields import REFERENCE
from ...toolbox import groups
from ...toolbox.recipes import Recipe
from ..current import CurrentRun
from ..keeping import is_scratch
from ..runs import Run
from ..tasks import TEMPORARY, Results, Tasks, like_run, new_layer
from .findings import findings
from .maps import LabelledMap
from .points import Points
from .tab import LabelTab

_TRAINING = "supervisedclassify"


class Finisher:
    def __init__(
        self,
        tab: LabelTab,
        current: CurrentRun,
        tasks: Tasks,
        open_dialog: Callable[[str, dict[str, Any]], None],
    ) -> None:
        self._tab, self._current, self._tasks, self._open_dialog = tab, current, tasks, open_dialog
        self._report = ""
        #: The map whose figures are on show.
        self.assessed_id = ""
        self._tables: dict[tuple[str, str], list[str]] = {}
        tab.report.clicked.connect(self._open_report)

    def offer(self, points: Points, mapped: LabelledMap | None) -> tuple[str, Callable[[], None]]:
        """The button's title, and what it does."""
        run = mapped.run if mapped else None
        if not points.is_random:
            # Alone they would make a poor map, as they are no fair sample of any class.
            if run is not None and run.recipe.algorithm == _TRAINING:
                return "Train Again with These", partial(self._train, points.layer_id, run)
            # The project does not know what else to train on, so the user must say.
            ask = partial(self._open_dialog, _TRAINING, {"MORE_TRAINING": [points.layer_id]})
            return "Add These to Training Data…", ask
        if mapped and run and mapped.is_to_be_named_by(points):
            return "Name the Categories from These", partial(self._name, points.layer_id, run)
        return "Assess the Map", partial(self._assess, points.layer_id, mapped)

    def _assess(self, points_id: str, mapped: LabelledMap | None) -> None:
        sample = {"SAMPLE": points_id, "FIELD": REFERENCE}
        if mapped is None:
            self._open_dialog("assess", sample)
            return
        outputs = {"TABLE": new_layer(), "MATRIX": new_layer(), "REPORT": TEMPORARY}
        parameters = {"MAP": mapped.layer.id(), **sample, **outputs}
        show = partial(self._show, mapped.layer.id(), points_id)
        self._tasks.run("Assessing", "assess", parameters, show)

    def _train(self, points_id: str, run: Run) -> None:
        earlier = run.recipe.inputs.get("MORE_TRAINING") or []
        more = [*(earlier if isinstance(earlier, list) else [earlier]), points_id]
        inputs = {**run.recipe.inputs, "MORE_TRAINING": list(dict.fromkeys(more))}
        hand_over = self._current.succeeding(run)

        def done(results: Results) -> None:
            hand_over(results)
            if accuracy := results.get("HELD_OUT_ACCURACY"):
                self._tasks.tell(f"The new map is right on {accuracy:.0%} of held-out labels.")

        self._tasks.run("Training", _TRAINING, inputs | like_run(run), done)

    def _name(self, points_id: str, run: Run) -> None:
        inputs = {"RESULT": run.layer.id(), "REFERENCE": points_id, "FIELD": REFERENCE}
        self._tasks.run(
            "Naming", "nameclasses", inputs | like_run(run), self._current.succeeding(run)
        )

    def _show(self, map_id: str, points_id: str, results: Results) -> None:
        """The tables and the report join the run, to be kept with it."""
        project = self._current.project
        root, table = project.layerTreeRoot(), project.mapLayer(results["TABLE"])
        rows = [dict(zip(table.fields().names(), one.attributes())) for one in table.getFeatures()]
        self._report, self.assessed_id = results["REPORT"], map_id
        # An assessment of the same map by the same points outdates the one before.
        for earlier in map(project.mapLayer, self._tables.get((map_id, points_id), ())):
            if earlier is not None and is_scratch(earlier):
                project.removeMapLayer(earlier)
            elif earlier is not None:
                earlier.setName(f"{earlier.name()} (outdated)")
        self._tables[map_id, points_id] = [results["TABLE"], results["MATRIX"]]
        self._tab.show_findings(findings(results, rows), has_report=True)
        if (group := groups.group_of(root, map_id)) is not None:
            for name in ("TABLE", "MATRIX"):
                groups.move_node(root.findLayer(results[name]), group, -1)
            recipe = Recipe.of_layer(layer := project.mapLayer(map_id))
            replace(recipe, files={**recipe.files, "ASSESSMENT": self._report}).store(layer)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._report))
