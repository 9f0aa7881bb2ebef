"""What the labels are for: to assess the map, or to make a better one."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtWidgets import QLineEdit, QWidget

from ....uq_core.errors import PixelUQError
from ....uq_core.labels.sample_fields import REFERENCE
from ....uq_core.parameters.using import COUNT, MIN_ACCURACY, Strategy
from ....uq_core.results.finding import open_sources
from ....uq_core.wording import percent
from ...toolbox.algorithms import define
from ...toolbox.arguments import Values, as_items
from ...toolbox.recipes import Recipe
from ..runs import CurrentRun
from ..tasks import NEW_LAYER, TEMPORARY, Tasks, open_page
from ..widgets import Text, button, column
from .findings import Findings, assess
from .maps import LabelledMap
from .points import Points

#: In the project: the title of the assessment's report.
_TITLE_ENTRY = "pixeluq", "title"
#: In the refusal of a trusted map. Processing passes on nothing of an error but its text.
_MORE_POINTS = re.compile(r"About ([\d,]+) more points")
_FEWEST_MORE = 50
_MOST_USES = 4
_SPENT = "They cannot assess the map that they made: that takes a new sample."
_RIGHT = f"{MIN_ACCURACY.default:.0%} right"
_LABELS = {"TRAINING", "TRAINING_RASTER"}


class _Use(NamedTuple):
    title: str
    hint: str
    start: Callable[[], None]


class Uses(QWidget):
    """A button for each use of the labels, and the figures of their assessment."""

    def __init__(self, current: CurrentRun, tasks: Tasks, start_anew: Callable[[], None]) -> None:
        super().__init__()
        self._current, self._tasks, self._start_anew = current, tasks, start_anew
        self._points, self._mapped, self._page = Points(QgsVectorLayer()), LabelledMap(), ""
        #: How many more points a trusted map has asked for, by the id of their layer.
        self._lacking: dict[str, int] = {}
        tasks.refused.connect(self._note_lack)
        self.title = QLineEdit(placeholderText="Title of the report")
        self.title.textEdited.connect(lambda text: current.project.writeEntry(*_TITLE_ENTRY, text))
        self.buttons = [button("", "", partial(self._start, index)) for index in range(_MOST_USES)]
        self._hints, self.findings = [Text() for _ in self.buttons], Text(is_rich=True)
        self.report = button("Open the Report", "", lambda: open_page(self._page))
        parts = [part for pair in zip(self.buttons, self._hints) for part in pair]
        column(self.title, *parts[:2], self.findings, self.report, *parts[2:], within=self)
        self.setContentsMargins(0, self.fontMetrics().height() // 2, 0, 0)

    def offer(self, points: Points, mapped: LabelledMap) -> None:
        """While points remain, the eye should stay on the classes, and figures would sway it."""
        if points is not self._points:
            self.title.setText(self._current.project.readEntry(*_TITLE_ENTRY)[0])
        self._points, self._mapped = points, mapped
        is_over, figures, self._page = points.index is None, "", ""
        found = Findings.of_layer(mapped.places.layer) if mapped.places else None
        if is_over and mapped.places and found and found.points_id == points.layer_id:
            figures = found.as_html(points.checksum())
            self._page = Recipe.of_layer(mapped.places.layer).page("ASSESSMENT")
        uses = self._uses()[: None if is_over else 1]
        for one, hint, use in zip_longest(self.buttons, self._hints, uses):
            one.setVisible(use is not None)
            one.setEnabled(points.done > 0)
            hint.show_text(use.hint if use and is_over and not figures else "")
            if use:
                one.setText(use.title)
                one.setToolTip(use.hint)
        self.title.setVisible(is_over and uses[0].start == self._assess)
        self.findings.show_text(figures)
        self.report.setVisible(bool(self._page))

    def _start(self, index: int) -> None:
        self._points.go_to(None)
        self._current.changed.emit()
        self._uses()[index].start()

    def _labels(self, parameter: str) -> Values:
        return {parameter: self._points.layer_id, "FIELD": REFERENCE}

    def _uses(self) -> list[_Use]:
        """What can be done with the labels, the likeliest next step first."""
        points, mapped = self._points, self._mapped
        if mapped.places is None:
            job = "assess" if points.is_random else "supervisedclassify"
            labels = self._labels("SAMPLE" if points.is_random else "TRAINING")
            ask = partial(self._tasks.open_dialog, job, labels)
            return [_Use("Use These…", "Choose the raster that they are for.", ask)]
        hint = "Gives the accuracy, estimates with their intervals, and a report."
        assessing = _Use("Assess the Map", hint, self._assess)
        more = self._enlarging()
        if mapped.is_foreign:
            return [assessing, *more]
        if not points.is_random:
            return [self._training()]
        recipes = [one.recipe for one in self._current.lineage()]
        if any(points.layer in one.layers("REFERENCE", "TRAINING") for one in recipes):
            return [_Use("New Points…", f"These are spent. {_SPENT}", self._start_anew)]
        if mapped.is_unnamed:
            return [_Use("Name the Categories from These", _SPENT, self._name)]
        if mapped.is_quantity:
            return [assessing, *more]
        hint = f"Learns from these labels what each class really is on this ground. {_SPENT}"
        correct = _Use("Correct the Map with These", hint, self._name)
        hint = f"Maps the largest part that these show to be {_RIGHT}."
        return [assessing, correct, _Use("Keep the Trusted Part", hint, self._trust), *more]

    def _assess(self) -> None:
        inputs = self._labels("SAMPLE") | {"MAP": self._mapped.layer_id, "TITLE": self.title.text()}
        matrix = None if self._mapped.is_quantity else NEW_LAYER
        outputs = {"TABLE": NEW_LAYER, "MATRIX": matrix, "REPORT": TEMPORARY}
        assess(self._current, self._tasks, self._points, inputs | outputs)

    def _name(self) -> None:
        inputs = {"RESULT": self._mapped.layer_id, **self._labels("REFERENCE")}
        self._tasks.replace_run("nameclasses", inputs, lambda _results: self._start_anew())

    def _trust(self) -> None:
        def tell(results: Values) -> None:
            kept = f"{percent(results['TRUSTED_SHARE'])} of the map is kept."
            self._tasks.tell(f"{kept} With 95% confidence, that part is at least {_RIGHT}.")

        inputs = {"RESULT": self._mapped.layer_id, **self._labels("SAMPLE"), "OUTPUT": NEW_LAYER}
        self._tasks.run("trustedmap", inputs, tell)

    def _note_lack(self, parameters: Values, refusal: str) -> None:
        if "SAMPLE" in parameters and (asked := _MORE_POINTS.search(refusal)):
            self._lacking[parameters["SAMPLE"]] = int(asked[1].replace(",", ""))
            self._current.touch()

    def _enlarging(self) -> list[_Use]:
        """The offer to draw more points, if PixelUQ drew this sample and its map is at hand."""
        points, project = self._points, self._current.project
        recipe = Recipe.of_layer(points.layer)
        if recipe.algorithm != "reviewpoints" or not (origins := recipe.layers("RESULT")):
            return []

        def append(results: Values) -> None:
            with self._tasks.warning():
                if project.mapLayer(points.layer_id) is not None:
                    points.append(project.mapLayer(results["OUTPUT"]))
            project.removeMapLayer(results["OUTPUT"])
            self._lacking.pop(points.layer_id, None)

        count = self._lacking.get(points.layer_id) or max(_FEWEST_MORE, len(points.all) // 2)
        count = min(count, int(max(COUNT.limits or [count])))
        inputs = {"RESULT": origins[0].id(), "ADD_TO": points.layer_id, "SEED": len(points.all)}
        inputs |= {"COUNT": count, "STRATEGY": int(Strategy.FOR_ASSESSMENT), "OUTPUT": NEW_LAYER}
        draw = partial(self._tasks.run, "reviewpoints", inputs, append)
        hint = "They join this sample, where they narrow its intervals most."
        return [_Use(f"Draw {count:,} More Points", hint, draw)]

    def _training(self) -> _Use:
        def tell(results: Values) -> None:
            if accuracy := results.get("HELD_OUT_ACCURACY"):
                self._tasks.tell(f"The new map is right on {accuracy:.0%} of held-out labels.")

        algorithm, inputs = _training_of(self._current)
        if _LABELS & inputs.keys() and algorithm != "regress":
            more = [*as_items(inputs.get("MORE_TRAINING")), self._points.layer_id]
            inputs["MORE_TRAINING"] = list(dict.fromkeys(more))
            train = partial(self._tasks.replace_run, algorithm, inputs, tell)
            return _Use("Train Again with These", "Adds them to the map's own labels.", train)
        # The user sees the dialog, as these points alone are no fair sample of any class.
        ask = partial(self._tasks.open_dialog, algorithm, inputs | self._labels("TRAINING"))
        hint = "Opens the training dialog, filled in. Add some clear examples too, if you have any."
        return _Use("Train a Map on These…", hint, ask)


def _training_of(current: CurrentRun) -> tuple[str, Values]:
    """The algorithm and its inputs. These include labels if any trained or named the map."""
    model, recipes = current.run.result.model, [one.recipe for one in current.lineage()]
    algorithm = "regress" if model.subject.continuous else "supervisedclassify"
    algorithm = "change" if model.compares_dates else algorithm
    first = next((one for one in recipes if one.algorithm != "nameclasses"), recipes[0])
    scene = {"AFTER", *(one.name() for one in define.SOURCES + define.SECOND_DATE + define.AREA)}
    is_same = first.algorithm == algorithm
    inputs = {name: value for name, value in first.inputs.items() if is_same or name in scene}
    for recipe in recipes[: recipes.index(first)]:
        for name in ("REFERENCE", "REFERENCE_RASTER"):
            if name in recipe.inputs and not _LABELS & inputs.keys():
                inputs[name.replace("REFERENCE", "TRAINING")] = recipe.inputs[name]
                inputs["FIELD"] = recipe.inputs.get("FIELD")
    return algorithm, inputs if "INPUT" in inputs else _sources(current) | inputs


def _sources(current: CurrentRun) -> Values:
    """The source parameters of a result that has no recipe, as it was opened from its file."""
    with suppress(PixelUQError), open_sources(current.run.result, current.whereabouts()) as found:
        (image, *bands), *others = (
            [part.file.raster.layer_id or part.file.raster.path for part in reader.parts]
            for reader in found.readers
        )
        added = [file for files in others for file in files]
        if current.run.result.model.compares_dates:
            return {"INPUT": image, "MORE_BANDS": bands, "AFTER": added[0], "MORE_AFTER": added[1:]}
        return {"INPUT": image, "MORE_BANDS": bands, "ADDED": added}
    return {}
