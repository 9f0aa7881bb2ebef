"""Joins the dock, the map tool and the project. Only the tab in view is at work."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from qgis.core import QgsPointXY, QgsRasterLayer
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QTimer, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QAction, QFileDialog, QTreeWidget

from ...uq_core.errors import PixelUQError
from ...uq_core.raster.spec import Raster
from ...uq_core.results.result import write_mosaic
from ..toolbox.groups import add_group
from ..toolbox.recipes import Recipe
from . import hiding, keeping
from .categories.controller import CategoriesController
from .current import CurrentRun
from .dates import Dates
from .labelling.controller import LabelController
from .labelling.findings import Findings
from .panel import Panel
from .pixel.controller import PixelController
from .runs import Run
from .tasks import Tasks
from .tool import ArrowKeys, PixelTool

_USUAL_CHARACTERS = 58


class Dock(QgsDockWidget):
    """A tab among the docks on its side, and in front of Processing's results viewer.

    Docks that are stacked would leave the violins no room.
    """

    def __init__(self, iface: Any, panel: Panel) -> None:
        self._window = window = iface.mainWindow()
        super().__init__("PixelUQ Inspector", window)
        self.setObjectName("PixelUQInspector")
        self.panel = panel
        self.setWidget(panel)
        iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self, [], True)
        width = _USUAL_CHARACTERS * self.fontMetrics().averageCharWidth()
        window.resizeDocks([self], [width], Qt.Orientation.Horizontal)

        self._to_front = QTimer(self)
        self._to_front.setSingleShot(True)
        self._to_front.timeout.connect(self._cover_viewer)
        self._viewer = window.findChild(QgsDockWidget, "ResultsViewer")
        if self._viewer is not None:
            self._viewer.opened.connect(self._viewer_opened)
            for results in self._viewer.findChildren(QTreeWidget):
                results.model().rowsInserted.connect(self._viewer_opened)
            # Whoever asks for the viewer wants to see it.
            for action in window.findChildren(QAction, "resultsViewer"):
                action.triggered.connect(self._to_front.stop)

    def _viewer_opened(self) -> None:
        if self.isVisible():
            self._to_front.start(0)

    def _cover_viewer(self) -> None:
        is_beside = self._window.dockWidgetArea(self._viewer) == self._window.dockWidgetArea(self)
        if is_beside and not (self.isFloating() or self._viewer.isFloating()):
            self._window.tabifyDockWidget(self, self._viewer)
            self.raise_()


class Controller(Protocol):
    def refresh(self) -> None:
        """Show the current run, which is up to date."""

    def leave(self) -> None:
        """Take away what it has put on the map."""


class Inspector(QObject):
    def __init__(
        self, iface: Any, action: QAction, open_dialog: Callable[[str, dict[str, Any]], None]
    ) -> None:
        super().__init__()
        self._iface, self._canvas, self._action = iface, iface.mapCanvas(), action
        self.current = current = CurrentRun(iface, self)
        self.panel = panel = Panel(
            Dates(current, offers_map=True), Dates(current, offers_map=False)
        )
        self.dock = Dock(iface, panel)
        self._tasks = tasks = Tasks(iface, panel, self)
        keys = ArrowKeys(self)
        panel.pixel.plot.installEventFilter(keys)
        self.tool = PixelTool(self._canvas, keys)
        self.tool.setAction(action)
        self.pixel = PixelController(panel.pixel, self._canvas, current, tasks)
        self.categories = CategoriesController(panel.categories, self._canvas, current, tasks)
        self.labelling = LabelController(panel.labelling, self._canvas, current, tasks, open_dialog)
        self._at_work: Controller | None = None
        self._is_in_view = True

        current.changed.connect(self.refresh)
        keys.pressed.connect(self._step)
        self.tool.clicked.connect(self.click)
        self.dock.visibilityChanged.connect(self._set_in_view)
        self.dock.closed.connect(self._drop_tool)
        panel.tabs.currentChanged.connect(self._change_tab)
        panel.selector.activated.connect(current.choose)
        panel.keep.clicked.connect(self._keep)
        panel.join.clicked.connect(self._join)
        panel.report.clicked.connect(self._open_report)
        panel.pixel.classify.clicked.connect(lambda: open_dialog("classify", {}))

    def activate(self) -> None:
        self._is_in_view = True
        self.dock.setUserVisible(True)
        self.panel.tabs.setCurrentWidget(self.panel.pixel)
        self._change_tab()

    def dispose(self) -> None:
        self._tasks.stop()
        self._set_in_view(False)
        self._drop_tool()
        self.dock.blockSignals(True)
        self._iface.removeDockWidget(self.dock)
        for owned in (self.tool, self, self.dock):
            sip.delete(owned)

    def refresh(self) -> None:
        controllers: list[Controller] = [self.pixel, self.categories, self.labelling]
        wanted = controllers[self.panel.tabs.currentIndex()] if self._is_in_view else None
        if wanted is not self._at_work:
            if self._at_work is not None:
                self._at_work.leave()
            hiding.restore()
        self._at_work = wanted
        if wanted is None:
            return
        run, runs = self.current.update(), self.current.runs
        self.panel.selector.offer([one.name for one in runs], runs.index(run) if run else -1)
        self.panel.keep.setVisible(run is not None and keeping.needs_keeping(run, runs))
        self.panel.report.setVisible(bool(self._report()))
        tiles = len(self.current.tiles())
        self.panel.join.setVisible(tiles > 1)
        step = _next_step(run, tiles) if run and wanted is not self.labelling else ""
        self.panel.next_step.show_text(step)
        wanted.refresh()

    def click(self, point: QgsPointXY) -> None:
        self.pixel.mark(point)
        if self._at_work is self.categories:
            self.categories.select_at(point)
            return
        self._is_in_view = True
        self.dock.raise_()
        self.refresh()

    def _step(self, right: int, down: int) -> None:
        if self._at_work is self.pixel:
            self.pixel.step(right, down)

    def _set_in_view(self, is_in_view: bool) -> None:
        if is_in_view != self._is_in_view:
            self._is_in_view = is_in_view
            self.refresh()

    def _change_tab(self) -> None:
        if self.panel.tabs.currentWidget() is not self.panel.labelling:
            self._canvas.setMapTool(self.tool)
            self._action.setChecked(True)
        elif self._canvas.mapTool() is self.tool:
            self._iface.actionPan().trigger()
        self.refresh()

    def _drop_tool(self) -> None:
        self._canvas.unsetMapTool(self.tool)

    def _report(self) -> str:
        recipe = self.current.run.recipe if self.current.run else Recipe()
        return recipe.page("ASSESSMENT") or recipe.page("REPORT")

    def _open_report(self) -> None:
        self.current.update()
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._report()))

    def _keep(self) -> None:
        folder = QFileDialog.getExistingDirectory(
            self.dock, "Keep This Run in a Folder", self.current.project.homePath()
        )
        if folder and (run := self.current.update()):
            self.panel.keep.setEnabled(False)
            self.panel.show_task("Keeping", can_cancel=False)
            keeping.keep(run, self.current, Path(folder), self._tasks, self._kept)

    def _join(self) -> None:
        self.current.update()
        tiles, project = self.current.tiles(), self.current.project
        if not tiles:
            return
        start = Path(tiles[0].source()).with_name("mosaic.vrt")
        with self._tasks.warning():
            if file := keeping.ask_for_file(self.dock, "Join the Tiles", start, "VRT (*.vrt)"):
                write_mosaic(str(file), [Raster(tile.source(), tile.name()) for tile in tiles])
                root = project.layerTreeRoot()
                root.findLayer(tiles[0].id()).parent().parent().setItemVisibilityChecked(False)
                layer = project.addMapLayer(QgsRasterLayer(str(file), file.stem), False)
                add_group(root, root, f"{len(tiles)} tiles as one map").addLayer(layer)
                self._iface.setActiveLayer(layer)

    def _kept(self) -> None:
        self.panel.keep.setEnabled(True)
        self.panel.show_task("")
        self.refresh()


def _next_step(run: Run, tiles: int) -> str:
    """In one line, to leave the violins their room."""
    if found := Findings.of_layer(run.layer):
        return found.headline
    if tiles > 1:
        return f"Next: join the {tiles} tiles into one map, above."
    try:
        model = run.result.model
    except PixelUQError:  # the tabs say what is wrong
        return ""
    if not (model.subject.continuous or model.legend.named):
        return "Next: type names in the Categories tab."
    return "Next: measure its accuracy, in the Label tab."
