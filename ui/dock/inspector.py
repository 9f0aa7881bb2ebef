"""The dock itself: the run's selector, the three tabs, and the map tool."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from qgis.core import QgsPointXY
from qgis.gui import QgsDockWidget, QgsMapToolEmitPoint
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import QAction, QTabWidget, QTreeWidget
from qgis.utils import iface

from ...uq_core.errors import PixelUQError
from ..toolbox.layer_tree import restore_hidden
from . import keeping
from .categories import CategoriesTab
from .labelling.findings import Findings
from .labelling.tab import LabelTab
from .pixel import PixelTab
from .runs import CurrentRun, Run
from .tab import Tab
from .tasks import DialogOpener, Tasks, open_page
from .widgets import Selector, Text, column, row, tool_button

_NARROWEST_CHARACTERS, _USUAL_CHARACTERS = 42, 58


class Inspector(QgsDockWidget):
    def __init__(self, action: QAction, open_dialog: DialogOpener) -> None:
        super().__init__("PixelUQ Inspector", iface.mainWindow())
        self.setObjectName("PixelUQInspector")
        self.current = current = CurrentRun(self)
        self.tasks = tasks = Tasks(self, current, open_dialog)
        self.pixel = PixelTab(current, tasks)
        self.categories = CategoriesTab(current, tasks)
        self.labelling = LabelTab(current, tasks)
        self._at_work: Tab | None = None
        self._is_in_view = True

        self.selector = Selector("The run that the tabs show", current.choose)
        self.report = tool_button("Report", "Open this run's report", self._open_report)
        tip = "This run is temporary. Save all of it into a folder."
        self.keep = tool_button("Keep…", tip, partial(keeping.keep, current, tasks))
        tip = "Save a VRT of this model's tiles, which is one map."
        self.join = tool_button("Join Tiles…", tip, partial(keeping.join_tiles, current, tasks))
        self.tabs, self.next_step = QTabWidget(documentMode=True), Text()
        self.tabs.addTab(self.pixel, "Pixel")
        self.tabs.addTab(self.categories, "Categories")
        self.tabs.addTab(self.labelling, "Label")
        top = row(self.selector, self.report, self.keep, self.join, stretched=self.selector)
        parts = top, tasks.notice_box, self.tabs, self.next_step, tasks.bar
        self.setWidget(column(*parts, margin=3))
        self._take_place()

        canvas = iface.mapCanvas()
        self.tool = QgsMapToolEmitPoint(canvas)
        self.tool.setAction(action)
        self.tool.canvasClicked.connect(self.click)
        self.tool.activated.connect(lambda: canvas.installEventFilter(self.pixel.keys))
        self.tool.deactivated.connect(lambda: canvas.removeEventFilter(self.pixel.keys))
        self.closed.connect(lambda: canvas.unsetMapTool(self.tool))
        self.visibilityChanged.connect(self._set_in_view)
        self.tabs.currentChanged.connect(self._change_tab)
        current.changed.connect(self.refresh)

    def _take_place(self) -> None:
        """Joins the other docks as a tab: stacked, they would leave the violins no room."""
        window, character = iface.mainWindow(), self.fontMetrics().averageCharWidth()
        self.widget().setMinimumWidth(_NARROWEST_CHARACTERS * character)
        iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self, [], True)
        window.resizeDocks([self], [_USUAL_CHARACTERS * character], Qt.Orientation.Horizontal)
        self._to_front = QTimer(self, singleShot=True, timeout=self._cover_viewer)
        self._viewer = window.findChild(QgsDockWidget, "ResultsViewer")
        if self._viewer is not None:
            self._viewer.opened.connect(self._to_front.start)
            for results in self._viewer.findChildren(QTreeWidget):
                results.model().rowsInserted.connect(self._to_front.start)
            # Whoever asks for the viewer wants to see it.
            for action in window.findChildren(QAction, "resultsViewer"):
                action.triggered.connect(self._to_front.stop)

    def _cover_viewer(self) -> None:
        """Processing opens its results viewer for each report."""
        window = iface.mainWindow()
        is_beside = window.dockWidgetArea(self._viewer) == window.dockWidgetArea(self)
        if self.isVisible() and is_beside and not (self.isFloating() or self._viewer.isFloating()):
            window.tabifyDockWidget(self, self._viewer)
            self.raise_()

    def activate(self) -> None:
        self._is_in_view = True
        self.setUserVisible(True)
        self.tabs.setCurrentWidget(self.pixel)
        self._change_tab()

    def dispose(self) -> None:
        self.tasks.stop()
        self._set_in_view(False)
        iface.mapCanvas().unsetMapTool(self.tool)
        self.blockSignals(True)
        self.tabs.blockSignals(True)
        iface.removeDockWidget(self)
        sip.delete(self.tool)
        sip.delete(self)

    def refresh(self) -> None:
        tab, current = self.tabs.currentWidget() if self._is_in_view else None, self.current
        if tab is not self._at_work:
            if self._at_work is not None:
                self._at_work.leave()
            restore_hidden()
            current.unlisted.clear()
        self._at_work = tab
        if tab is None:
            return
        current.update()
        runs, run, tiles = current.runs, current.shown, len(current.tiles())
        self.selector.offer([one.name for one in runs], runs.index(run) if run else -1)
        self.keep.setVisible(bool(run) and keeping.needs_keeping(current))
        self.report.setVisible(bool(run and run.recipe.page("ASSESSMENT", "REPORT")))
        self.join.setVisible(tiles > 1)
        step = _next_step(run, tiles) if run and tab is not self.labelling else ""
        self.next_step.show_text(step)
        tab.show_problem(None)
        try:
            tab.refresh()
        except PixelUQError as error:
            tab.show_problem(error)

    def click(self, point: QgsPointXY) -> None:
        self.pixel.mark(point)
        if self._at_work is self.categories:
            self.categories.select_at(point)
            return
        self._is_in_view = True
        self.raise_()
        self.refresh()

    def _set_in_view(self, is_in_view: bool) -> None:
        if is_in_view != self._is_in_view:
            self._is_in_view = is_in_view
            self.refresh()

    def _change_tab(self) -> None:
        if self.tabs.currentWidget() is not self.labelling:
            iface.mapCanvas().setMapTool(self.tool)
            self.tool.action().setChecked(True)
        elif iface.mapCanvas().mapTool() is self.tool:
            iface.actionPan().trigger()
        self.refresh()

    def _open_report(self) -> None:
        open_page(self.current.run.recipe.page("ASSESSMENT", "REPORT"))


def _next_step(run: Run, tiles: int) -> str:
    """What to do next with a run, in one line, to leave the violins their room."""
    if found := Findings.of_layer(run.layer):
        return found.headline
    if tiles > 1:
        return f"Next: join the {tiles} tiles into one map, above."
    with suppress(PixelUQError):  # the tabs say what is wrong
        if run.result.model.subject.continuous or run.result.model.legend.named:
            return "Next: measure its accuracy, in the Label tab."
        return "Next: type names in the Categories tab."
    return ""
