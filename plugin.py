"""What QGIS loads: the Processing provider and, in the desktop, two actions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication
from qgis.PyQt import sip

from .ui import icon
from .ui.toolbox.provider import Provider
from .uq_core.errors import PixelUQError, require_package

if TYPE_CHECKING:
    from .ui.dock.pixel.inspector import Inspector

_MENU = "&PixelUQ"


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self._actions: list[Any] = []
        self._dialogs: list[Any] = []
        self.inspector: Inspector | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        from qgis.PyQt.QtWidgets import QAction

        self.initProcessing()
        window = self._iface.mainWindow()
        classify = QAction(icon("pixeluq"), "Classify with Uncertainty…", window)
        classify.setObjectName("PixelUQClassify")
        classify.triggered.connect(self._open_classify)
        inspect = QAction(icon("inspect"), "Inspect Pixel Uncertainty", window)
        inspect.setObjectName("PixelUQInspect")
        inspect.setCheckable(True)
        inspect.triggered.connect(self._open_inspector)
        self._actions = [classify, inspect]
        for action in self._actions:
            self._iface.addToolBarIcon(action)
            self._iface.addPluginToRasterMenu(_MENU, action)

    def unload(self) -> None:
        if self.inspector is not None:
            self.inspector.dispose()
        while self._dialogs:
            if not sip.isdeleted(dialog := self._dialogs.pop()):
                dialog.close()
        for action in self._actions:
            self._iface.removeToolBarIcon(action)
            self._iface.removePluginRasterMenu(_MENU, action)
            action.setParent(None)
        if self._actions:
            from qgis.PyQt.QtWidgets import QMenu

            # QGIS takes the emptied submenu off the menu, but keeps it.
            for menu in self._iface.mainWindow().findChildren(QMenu, _MENU.lstrip("&")):
                menu.setParent(None)
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self._provider, self._actions, self.inspector = None, [], None

    def _open_classify(self) -> None:
        import processing

        # Not modal, so that the map can be inspected between runs.
        self._dialogs.append(processing.createAlgorithmDialog("pixeluq:classify"))
        self._dialogs[-1].show()

    def _open_inspector(self) -> None:
        if self.inspector is None:
            try:
                require_package("matplotlib", "The inspector")
            except PixelUQError as error:
                self._iface.messageBar().pushWarning("PixelUQ", str(error))
                return
            # Only now: matplotlib takes half a second to import.
            from .ui.dock.pixel.inspector import Inspector

            classify, inspect = self._actions
            self.inspector = Inspector(self._iface, inspect, classify)
        self.inspector.activate()
