"""Works the QGIS desktop as a user does: with the real pointer and keyboard."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from typing import Any

from qgis.core import QgsCoordinateTransform, QgsPointXY, QgsProject
from qgis.PyQt.QtCore import QEventLoop, QMetaObject, QPoint, QTimer
from qgis.PyQt.QtWidgets import QAction, QApplication, QDockWidget, QFileDialog, QLineEdit
from qgis.utils import iface, plugins


def pause(seconds: float = 0.1) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def settle() -> None:
    """Handle all that the X server has sent, and what follows at once from that."""
    for _ in range(3):
        QApplication.sync()
        pause(0.005)


def wait_for(condition: Callable[[], Any], seconds: float = 40) -> Any:
    end = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > end:
            said = [item.text() for item in iface.messageBar().items()]
            raise TimeoutError(f"the desktop did not get there; its messages: {said}")
        pause(0.02)
    return outcome


def xdotool(*arguments: object) -> None:
    subprocess.run(["xdotool", *map(str, arguments)], check=True)
    settle()


def click(widget: Any, spot: QPoint | None = None) -> None:
    place = (
        widget.mapToGlobal(widget.rect().center() if spot is None else spot)
        * widget.devicePixelRatioF()
    )
    # With no window manager, nothing else gives the window the keyboard.
    focus = "windowfocus", int(widget.window().winId())
    # xdotool's own "click" then sleeps.
    xdotool(*focus, "mousemove", place.x(), place.y(), "mousedown", 1, "mouseup", 1)


def arrange_window(width: int = 1400, height: int = 860) -> None:
    window = iface.mainWindow()
    window.showNormal()
    window.setGeometry(0, 0, width, height)
    for dock in window.findChildren(QDockWidget):
        if dock.objectName() not in ("Layers", "PixelUQInspector"):
            dock.hide()
    iface.messageBar().clearWidgets()
    # Or two quick clicks would be a double click.
    QApplication.setDoubleClickInterval(1)
    settle()


def open_inspector() -> Any:
    """By its toolbar button."""
    action = iface.mainWindow().findChild(QAction, "PixelUQInspect")
    click(iface.pluginToolBar().widgetForAction(action))
    return wait_for(lambda: plugins["pixeluq"].inspector)


def open_tab(title: str) -> Any:
    """By a click on it. Gives the inspector."""
    inspector = plugins["pixeluq"].inspector
    if inspector is None or not inspector.isVisible():
        inspector = open_inspector()
    bar = inspector.tabs.tabBar()
    index = [bar.tabText(one) for one in range(bar.count())].index(title)
    click(bar, bar.tabRect(index).center())
    return inspector


def type_text(text: str) -> None:
    """A line break presses Enter."""
    xdotool("type", "--delay", 10, text.replace("\n", "\r"))


def wait_for_tasks() -> None:
    wait_for(lambda: not plugins["pixeluq"].inspector.tasks.progress.isVisible(), 120)
    settle()


def zoom_to(layer: Any, scale: float = 1.2) -> None:
    settle()
    canvas = iface.mapCanvas()
    canvas.setExtent(canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent()))
    canvas.zoomByFactor(scale)
    settle()


def pixel_centre(layer: Any, column: float, row: float) -> QgsPointXY:
    """On the canvas, for a north-up layer."""
    extent = layer.extent()
    x = extent.xMinimum() + (column + 0.5) * layer.rasterUnitsPerPixelX()
    y = extent.yMaximum() - (row + 0.5) * layer.rasterUnitsPerPixelY()
    crs = iface.mapCanvas().mapSettings().destinationCrs()
    return QgsCoordinateTransform(layer.crs(), crs, QgsProject.instance()).transform(x, y)


def click_pixel(layer: Any, column: float, row: float) -> None:
    canvas = iface.mapCanvas()
    spot = canvas.getCoordinateTransform().transform(pixel_centre(layer, column, row))
    click(canvas.viewport(), QPoint(round(spot.x()), round(spot.y())))


def answer_dialog(kind: type, answer: Callable[[Any], object]) -> None:
    """Fill in and accept the next modal dialog of a kind."""

    def attempt() -> None:
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, kind):
            answer(dialog)
            QMetaObject.invokeMethod(dialog, "accept")
        else:
            QTimer.singleShot(50, attempt)

    QTimer.singleShot(50, attempt)


def answer_file_dialog(path: object) -> None:
    answer_dialog(
        QFileDialog, lambda one: one.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    )
