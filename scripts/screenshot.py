"""Takes the README's picture: the demo in the QGIS desktop, after a real click on a tree."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import harness
from harness.synthetic import TREE, make_place

from .demo import run_demo, save_picture

PICTURES = harness.ROOT / "docs" / "images"


def in_desktop() -> None:
    from osgeo import gdal
    from qgis.core import QgsProject
    from qgis.PyQt.QtWidgets import QToolBar
    from qgis.utils import iface

    from harness import desktop

    layers = run_demo(Path(os.environ["FOLDER"]))
    save_picture(layers, PICTURES / "layers.png")
    for toolbar in iface.mainWindow().findChildren(QToolBar):
        if toolbar.parent() is iface.mainWindow():
            toolbar.setVisible(
                toolbar.objectName() in ("mFileToolBar", "mMapNavToolBar", "mPluginToolBar")
            )
    for node in QgsProject.instance().layerTreeRoot().children():
        node.setExpanded(node.layer() in (layers["CATEGORY"], layers["ENTROPY"]))
    desktop.arrange_window(1420, 860)
    desktop.open_inspector()
    iface.setActiveLayer(layers["CATEGORY"])
    desktop.zoom_to(layers["CATEGORY"], 0.68)
    std, photo = (gdal.Open(layers[name].source()) for name in ("STD", "INPUT"))
    red, green, _ = photo.ReadAsArray().astype(int)
    # An ordinary green, as an odd one would only be "unlike the rest of the scene".
    doubt = (
        std.ReadAsArray()
        * (make_place().classes == TREE)
        * (np.abs(green - red - 44) < 4)
        * (red < 100)
    )
    row, column = np.add(np.unravel_index(doubt[40:-40, 80:-80].argmax(), (160, 200)), (40, 80))
    desktop.click_pixel(layers["CATEGORY"], int(column), int(row))
    desktop.pause(1)
    iface.mainWindow().grab().save(str(PICTURES / "inspector.png"))


def main() -> int:
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        status, output = harness.run_desktop(
            Path(folder), "scripts.screenshot:in_desktop", {"FOLDER": folder}
        )
    print(output)
    return status


if __name__ == "__main__":
    sys.exit(main())
