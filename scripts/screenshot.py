"""Takes the manual's pictures: the synthetic scene in the QGIS desktop, with real clicks."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import harness
from harness.synthetic import CLASSES, TREE, make_place, write_place

PICTURES = harness.ROOT / "docs" / "images"
_POINTS, _LABELLED = 120, 37
_MIDDLE = np.s_[40:200, 100:260]


def _save(widget: Any, name: str) -> None:
    from harness import desktop

    desktop.xdotool("mousemove", 0, 0)
    desktop.pause(1)
    widget.grab().save(str(PICTURES / name))


def _arrange(folder: Path) -> dict[str, Any]:
    """Classify as a user would. Gives the layers by the first word of their names."""
    import processing
    from qgis.core import QgsProject, QgsRasterLayer
    from qgis.PyQt.QtWidgets import QToolBar
    from qgis.utils import iface

    from harness import desktop

    project, window = QgsProject.instance(), iface.mainWindow()
    photo, height = map(QgsRasterLayer, map(str, write_place(folder)), ("photo", "height"))
    for layer in (height, photo):
        project.layerTreeRoot().findLayer(project.addMapLayer(layer)).setExpanded(False)
    outputs = dict.fromkeys(("CATEGORY", "ENTROPY", "STD", "KL"), "TEMPORARY_OUTPUT")
    inputs = {"INPUT": photo, "ADDED": [height], "CATEGORIES": len(CLASSES)}
    processing.runAndLoadResults("pixeluq:classify", inputs | outputs)
    project.write(str(folder / "street.qgz"))
    for toolbar in window.findChildren(QToolBar):
        if toolbar.parent() is window:
            toolbar.setVisible(toolbar.objectName() in ("mMapNavToolBar", "mPluginToolBar"))
    window.statusBar().hide()
    desktop.arrange_window(1240, 830)
    return {layer.name().split()[0]: layer for layer in project.mapLayers().values()}


def in_desktop() -> None:
    from osgeo import gdal
    from qgis.utils import iface

    from harness import desktop

    folder, window, truth = Path(os.environ["FOLDER"]), iface.mainWindow(), make_place().classes
    layers = _arrange(folder)
    mapped, entropy, std = (
        gdal.Open(layers[name].source()).ReadAsArray()
        for name in ("Category", "Entropy", "Standard")
    )

    desktop.open_inspector()
    desktop.zoom_to(layers["Category"], 0.53)
    # A tree's edge, where the replicates spread widely but not into two camps.
    spread = np.where((truth == TREE) & (entropy > 0.6) & (std < 0.2), std, 0)[_MIDDLE]
    row, column = np.unravel_index(spread.argmax(), spread.shape)
    desktop.click_pixel(layers["Category"], _MIDDLE[1].start + column, _MIDDLE[0].start + row)
    _save(window, "inspector.png")

    categories = desktop.open_tab("Categories").panel.categories
    codes = range(1, len(CLASSES) + 1)
    names = [CLASSES[np.bincount(truth[mapped == code]).argmax()] for code in codes]
    desktop.click(categories.cards[0].name)
    desktop.type_text("".join(f"{name}\n" for name in names))
    _save(window, "categories.png")
    desktop.click(categories.apply)
    desktop.wait_for_tasks()

    tab = desktop.open_tab("Label").panel.labelling
    tab.count.setValue(_POINTS)
    desktop.click(tab.sample)
    desktop.wait_for_tasks()
    extent, side = layers["photo"].extent(), layers["photo"].rasterUnitsPerPixelX()
    for _ in range(_LABELLED):
        centre = iface.mapCanvas().center()
        offsets = extent.yMaximum() - centre.y(), centre.x() - extent.xMinimum()
        tab.labelled.emit(CLASSES[truth[tuple(int(one / side) for one in offsets)]])
    tab.storage.hide()  # it would show this machine's folders
    _save(window, "label.png")


def main() -> int:
    from PIL import Image

    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        status, output = harness.run_desktop(
            Path(folder), "scripts.screenshot:in_desktop", {"FOLDER": folder}
        )
    print(output)
    for name in ("inspector.png", "categories.png", "label.png"):
        # 256 colours make the file a third of the size.
        picture = Image.open(PICTURES / name).convert("RGB")
        picture.quantize(method=Image.Quantize.FASTOCTREE).save(PICTURES / name, optimize=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
