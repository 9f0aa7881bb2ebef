"""An assessment's main figures. They are kept with the map's layer, and so with the project."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from qgis.core import QgsMapLayer

from ....uq_core.report.page import join, tag
from ...toolbox.arguments import Values
from ...toolbox.layer_tree import group_of, move_node
from ...toolbox.recipes import Recipe
from ..runs import CurrentRun
from ..tasks import Tasks
from ..widgets import table
from .points import Points

_PROPERTY = "pixeluq/findings"


@dataclass(frozen=True)
class Findings:
    """An assessment's figures, as plain text, since a project may come from a stranger.

    Attributes:
        rows: a heading, then a name, an estimate and an interval for each figure.
        labels: the checksum of the labels that were assessed.
        tables: the ids of the assessment's layers.
    """

    headline: str
    rows: Sequence[Sequence[str]]
    points_id: str
    labels: str
    tables: Sequence[str]

    @classmethod
    def of_layer(cls, layer: QgsMapLayer) -> Findings | None:
        with suppress(TypeError, ValueError):
            return cls(**json.loads(layer.customProperty(_PROPERTY)))
        return None

    def as_html(self, labels: str) -> str:
        """`labels` is the checksum of the labels as they are now."""
        outdated = "" if labels == self.labels else "The labels have changed since. Assess again."
        figures = table(self.rows[0], self.rows[1:]) if len(self.rows) > 1 else ""
        return join(tag("p", tag("b", self.headline), " ", tag("i", outdated)), figures)


def assess(current: CurrentRun, tasks: Tasks, points: Points, parameters: Values) -> None:
    """The tables that these points gave before, for the same map, are outdated by it."""
    project, map_id, labels = current.project, parameters["MAP"], points.checksum()

    def keep(results: Values) -> None:
        if (layer := project.mapLayer(map_id)) is None:
            return
        [headline], *rows = Recipe.of_layer(project.mapLayer(results["TABLE"])).figures
        tables = [results[name] for name in ("TABLE", "MATRIX") if name in results]
        findings = Findings(headline, rows, points.layer_id, labels, tables)
        layer.setCustomProperty(_PROPERTY, json.dumps(asdict(findings)))
        Recipe.of_layer(layer).store(layer, ASSESSMENT=results["REPORT"])
        if (group := group_of(current.root, map_id)) is not None:
            for one in tables:
                move_node(current.root.findLayer(one), group, -1)
        current.touch()

    earlier = Findings.of_layer(project.mapLayer(map_id))
    outdated = earlier.tables if earlier and earlier.points_id == points.layer_id else ()
    tasks.run("assess", parameters, keep, outdated)
