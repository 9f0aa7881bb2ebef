"""Work that the dock does in the background."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ...uq_core.errors import PixelUQError
from ...uq_core.mapping.outputs import CHANGE, CLASSIFICATION, names
from ..layers import project_context
from ..toolbox.loading import load_results
from .panel import Panel
from .runs import Run

Results = dict[str, Any]
TEMPORARY = "TEMPORARY_OUTPUT"
# In characters: what the message bar shows in a small window.
_LINE = 60


def new_layer() -> QgsProcessingOutputLayerDefinition:
    """A temporary output that is loaded into the project."""
    return QgsProcessingOutputLayerDefinition(TEMPORARY, QgsProject.instance())


def like_run(run: Run) -> dict[str, Any]:
    """The outputs for a run that takes this one's place: the same layers, and a report if any."""
    layers = {"CATEGORY", *run.layers} & set(names(CLASSIFICATION + CHANGE))
    report = {"REPORT": TEMPORARY} if "REPORT" in run.recipe.files else {}
    return {**{name: new_layer() for name in layers}, **report}


class _Complaints(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def reportError(self, error: str, _fatal: bool = False) -> None:
        self.lines.append(error)

    def pushWarning(self, warning: str) -> None:
        self.lines.append(warning)


class Tasks(QObject):
    """Runs one algorithm at a time, and functions of the core that touch no layer."""

    _finished = pyqtSignal(object, object)

    def __init__(self, iface: Any, panel: Panel, parent: QObject) -> None:
        super().__init__(parent)
        self._iface, self._panel = iface, panel
        self._task: Any = None
        self._threads = ThreadPoolExecutor(2)
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        panel.cancel.clicked.connect(self._cancel)
        QgsProject.instance().cleared.connect(self._clear_notice)

    def warn(self, text: str) -> None:
        """The message bar shows one line, so the dock shows the whole of a longer text."""
        line = textwrap.shorten(text, _LINE, placeholder="… (see the dock)")
        self._iface.messageBar().pushWarning("PixelUQ", html.escape(line))
        self._panel.show_notice(text if len(text) > _LINE else "")

    @contextmanager
    def warning(self) -> Iterator[None]:
        """A user's error ends the block, and is shown."""
        try:
            yield
        except PixelUQError as error:
            self.warn(str(error))

    def tell(self, text: str) -> None:
        self._iface.messageBar().pushSuccess("PixelUQ", html.escape(text))

    def call(self, work: Callable[[], Any], done: Callable[[Future[Any]], None]) -> None:
        """`done` is called on this thread."""
        self._threads.submit(work).add_done_callback(lambda one: self._finished.emit(done, one))

    def run(
        self,
        title: str,
        name: str,
        parameters: dict[str, Any],
        done: Callable[[Results], None] = lambda _results: None,
        refused: Callable[[str], None] = lambda _reason: None,
    ) -> None:
        """As the toolbox would. `done` is called once its layers have loaded."""
        if self._task is not None:
            self.warn("Another task is still running. Wait for it, or cancel it.")
            return
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"pixeluq:{name}")
        feedback, context = _Complaints(), project_context()
        self._clear_notice()
        is_acceptable, refusal = algorithm.checkParameterValues(parameters, context)
        if not is_acceptable:
            self.warn(refusal)
            return

        def finish(succeeded: bool, results: Results) -> None:
            self._task = None
            self._panel.show_task("")
            if succeeded and results and not feedback.isCanceled():
                load_results(context)
                done(results)
            elif feedback.lines:
                refused(" ".join(feedback.lines))
            if feedback.lines:
                self.warn("\n\n".join(feedback.lines))

        self._task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        self._task.executed.connect(finish)
        self._task.progressChanged.connect(self._show_progress)
        self._panel.show_task(title)
        QgsApplication.taskManager().addTask(self._task)

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._task.waitForFinished()
        self._threads.shutdown(cancel_futures=True)

    def _clear_notice(self) -> None:
        self._panel.show_notice("")

    def _cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()

    def _show_progress(self, percent: float) -> None:
        self._panel.progress.setValue(int(percent))

    def _deliver(self, done: Callable[[Future[Any]], None], future: Future[Any]) -> None:
        if not future.cancelled():
            done(future)
