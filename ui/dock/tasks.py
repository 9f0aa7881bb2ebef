"""Work that the dock does in the background, and what it says of it."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)
from qgis.PyQt.QtCore import QObject, Qt, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QProgressBar, QWidget
from qgis.utils import iface

from ...uq_core.errors import PixelUQError
from ...uq_core.mapping.outputs import CHANGE, CLASSIFICATION, names
from ..layers import is_scratch, mark_outdated, project_context, restyle
from ..toolbox.arguments import Values
from ..toolbox.layer_tree import group_of
from ..toolbox.loading import load_results
from .runs import CurrentRun
from .widgets import Text, row, scrolling, tool_button

Done = Callable[[Values], None]
DialogOpener = Callable[[str, Values], None]
TEMPORARY = "TEMPORARY_OUTPUT"
#: A temporary output that is loaded into the project.
NEW_LAYER = QgsProcessingOutputLayerDefinition(TEMPORARY, QgsProject.instance())
# In characters: what the message bar shows in a small window.
_LINE = 60


def open_page(path: str) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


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

    #: The parameters of a run, and the reason.
    refused = pyqtSignal(object, str)
    _finished = pyqtSignal(object, object)

    def __init__(self, dock: QWidget, current: CurrentRun, open_dialog: DialogOpener) -> None:
        super().__init__(dock)
        self._current, self.open_dialog = current, open_dialog
        self._task: Any = None
        self._threads = ThreadPoolExecutor(2)
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.progress, self.notice = QProgressBar(), Text()
        self.cancel = tool_button("Cancel", "Stop this task", lambda: self._task.cancel())
        self.bar = row(self.progress, self.cancel)
        self.notice.setStyleSheet("color: black; background: #ffe9a8; padding: 0.4em")
        dismiss = tool_button("✕", "Dismiss", lambda: self.notice_box.hide())
        self.notice_box = row(scrolling(self.notice), dismiss)
        self.notice_box.layout().setAlignment(dismiss, Qt.AlignmentFlag.AlignTop)
        current.project.cleared.connect(self.notice_box.hide)
        self.notice_box.hide()
        self.bar.hide()

    def warn(self, text: str) -> None:
        """The message bar shows one line, so the dock shows the whole of a longer text."""
        line, dock = textwrap.shorten(text, _LINE, placeholder="… (see the dock)"), self.parent()
        iface.messageBar().pushWarning("PixelUQ", html.escape(line))
        self.notice.setText(text)
        height = self.notice.heightForWidth(dock.width() - 3 * dock.fontMetrics().height())
        self.notice_box.setFixedHeight(max(0, min(height, dock.height() // 2)))
        self.notice_box.setVisible(len(text) > _LINE)

    @contextmanager
    def warning(self) -> Iterator[None]:
        """A user's error ends the block, and is shown."""
        try:
            yield
        except PixelUQError as error:
            self.warn(str(error))

    def tell(self, text: str) -> None:
        iface.messageBar().pushSuccess("PixelUQ", html.escape(text))

    def begin(self, title: str, can_cancel: bool = False) -> bool:
        """Shows the bar, unless another task has it. A task without Cancel tells no progress."""
        if not self.bar.isHidden():
            self.warn("Another task is still running. Wait for it, or cancel it.")
            return False
        self.progress.setRange(0, 100 if can_cancel else 0)
        self.progress.setValue(0)
        self.progress.setFormat(f"{title}… %p%")
        self.cancel.setVisible(can_cancel)
        self.notice_box.hide()
        self.bar.show()
        return True

    def call(self, work: Callable[[], Any], done: Callable[[Future[Any]], None]) -> Future[Any]:
        """`done` is called on this thread."""
        future = self._threads.submit(work)
        future.add_done_callback(lambda one: self._finished.emit(done, one))
        return future

    def run(
        self, name: str, parameters: Values, done: Done | None = None, outdating: Sequence[str] = ()
    ) -> None:
        """Runs an algorithm as the toolbox would, and calls `done` once its layers have loaded.

        If it succeeds, the layers with the ids in `outdating` go, or are marked if they are saved.
        """
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"pixeluq:{name}")
        feedback, context = _Complaints(), project_context()
        is_acceptable, refusal = algorithm.checkParameterValues(parameters, context)
        if not is_acceptable:
            self.warn(refusal)
        if not (is_acceptable and self.begin(algorithm.displayName(), can_cancel=True)):
            return

        def finish(succeeded: bool, results: Values) -> None:
            self._task = None
            self.bar.hide()
            if succeeded and results and not feedback.isCanceled():
                for layer in filter(None, map(context.project().mapLayer, outdating)):
                    (layer.project().removeMapLayer if is_scratch(layer) else mark_outdated)(layer)
                load_results(context)
                self._current.update()
                if done:
                    done(results)
            elif feedback.lines:
                self.refused.emit(parameters, " ".join(feedback.lines))
            if feedback.lines:
                self.warn("\n\n".join(feedback.lines))

        self._task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        self._task.executed.connect(finish)
        self._task.progressChanged.connect(self._show_progress)
        QgsApplication.taskManager().addTask(self._task)

    def replace_run(self, name: str, inputs: Values, done: Done = lambda _results: None) -> None:
        """Make a run with the current one's outputs and restyled classes, and untick that one."""
        current, old = self._current, self._current.run
        layer_id, made, styled = old.layer.id(), old.result.model.legend, old.legend()
        looks = dict(zip(made.names, zip(styled.names, styled.colours))) if styled else {}

        def hand_over(results: Values) -> None:
            new = current.shown
            if new and (legend := new.legend()) and made.named and styled != made:
                pairs = zip(legend.names, legend.colours)
                shown, colours = zip(*(looks.get(pair[0], pair) for pair in pairs))
                restyle(new.layer, replace(legend, names=shown, colours=colours))
            if (node := current.root.findLayer(layer_id)) is not None:
                group = group_of(current.root, layer_id)
                (node if group is None else group).setItemVisibilityChecked(False)
            done(results)

        outputs = {"CATEGORY", *old.layers} & set(names(CLASSIFICATION + CHANGE))
        report = {"REPORT": TEMPORARY} if "REPORT" in old.recipe.files else {}
        self.run(name, inputs | dict.fromkeys(outputs, NEW_LAYER) | report, hand_over)

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._task.waitForFinished()
        self._threads.shutdown(cancel_futures=True)

    def _show_progress(self, percent: float) -> None:
        self.progress.setValue(int(percent))

    def _deliver(self, done: Callable[[Future[Any]], None], future: Future[Any]) -> None:
        if not future.cancelled():
            done(future)
