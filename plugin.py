"""What QGIS loads: the Processing provider and, in the desktop, a menu and two buttons."""

from __future__ import annotations

from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication, QgsProject
from qgis.PyQt import sip

from .ui import icon
from .ui.toolbox.layer_tree import restore_hidden
from .ui.toolbox.loading import remove_legends, style_arrivals
from .ui.toolbox.provider import ALGORITHMS, Provider

if TYPE_CHECKING:
    from .ui.dock.inspector import Inspector


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self._menu: Any = None
        self._buttons: list[Any] = []
        self._dialogs: list[Any] = []
        self.inspector: Inspector | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            QgsProject.instance().layersAdded.connect(style_arrivals)
            style_arrivals(QgsProject.instance().mapLayers().values())

    def initGui(self) -> None:
        from qgis.PyQt.QtWidgets import QAction, QMenu

        self.initProcessing()
        self._menu = menu = QMenu("&PixelUQ", self._iface.mainWindow())
        menu.setIcon(icon("pixeluq"))
        classify = QAction(menu.icon(), "Classify with Uncertainty…", menu)
        classify.setObjectName("PixelUQClassify")
        classify.triggered.connect(partial(self._open_dialog, "classify", {}))
        inspect = QAction(icon("inspect"), "Inspect Pixel Uncertainty", menu, checkable=True)
        inspect.setObjectName("PixelUQInspect")
        inspect.triggered.connect(self._open_inspector)
        self._buttons = [classify, inspect]
        for action in self._buttons:
            self._iface.addToolBarIcon(action)
        menu.addAction(inspect)
        for question, algorithms in groupby(ALGORITHMS, lambda one: one.GROUP):
            menu.addSection(question)
            for one in algorithms:
                menu.addAction(f"{one.TITLE}…", partial(self._open_dialog, one().name(), {}))
        self._iface.rasterMenu().addMenu(menu)
        self._iface.projectRead.connect(restore_hidden)

    def unload(self) -> None:
        if self.inspector is not None:
            self.inspector.dispose()
        while self._dialogs:
            if not sip.isdeleted(dialog := self._dialogs.pop()):
                dialog.close()
        for action in self._buttons:
            self._iface.removeToolBarIcon(action)
        if self._menu is not None:
            self._iface.projectRead.disconnect(restore_hidden)
            sip.delete(self._menu)
        if self._provider is not None:
            QgsProject.instance().layersAdded.disconnect(style_arrivals)
            remove_legends(QgsProject.instance().mapLayers().values())
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self._provider, self._menu, self._buttons, self.inspector = None, None, [], None

    def _open_dialog(self, algorithm: str, parameters: dict[str, Any], *_checked: bool) -> None:
        import processing

        # Not modal, so that the map can be inspected between runs.
        self._dialogs.append(processing.createAlgorithmDialog(f"pixeluq:{algorithm}", parameters))
        self._dialogs[-1].show()

    def _open_inspector(self) -> None:
        if self.inspector is None:
            # Only now, to spare QGIS's start-up.
            from .ui.dock.inspector import Inspector

            self.inspector = Inspector(self._buttons[1], self._open_dialog)
        self.inspector.activate()
