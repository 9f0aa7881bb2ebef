"""The dock: a click to its plot at S = 1000, the categories' pictures, a key to the next point.

Also the plugin's share of QGIS's start-up.
"""

from __future__ import annotations

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

import harness
import uq_core

from .measure import print_table, sentinel_scene, timed

SIDES = 256, 10_980


def make_results(folder: Path) -> None:
    """A patch of each scene is mapped, by a mask whose corners keep the whole grid."""
    for side in SIDES:
        scene = sentinel_scene(folder / f"scene{side}.tif", side)
        flags = gdal.Translate(
            str(folder / f"flags{side}.tif"),
            scene,
            bandList=[1],
            outputType=gdal.GDT_Byte,
            scaleParams=[[0, 1, 1, 1]],
        )
        flags.GetRasterBand(1).WriteArray(np.zeros((256, 256)), *[side // 512 * 256] * 2)
        del flags
        inputs = uq_core.Inputs(
            scene, added_bands=[4], mask_raster=folder / f"flags{side}.tif", mask_values="1"
        )
        uq_core.classify(
            inputs,
            {"CATEGORY": folder / f"{side}.tif"},
            uq_core.Settings(replicates=1000, sample_size=2000),
        )


def show_categories(inspector: Any) -> None:
    from harness import desktop

    tab = inspector.categories
    inspector.tabs.setCurrentWidget(tab)
    desktop.wait_for(
        lambda: inspector.categories.profiles and not tab.cards[-1].chips[0].image.isNull()
    )


def label_times(inspector: Any, canvas: Any) -> list[float]:
    """From a key to the label saved and the next point's imagery drawn, in seconds."""
    from qgis.PyQt.QtCore import QEventLoop

    from harness import desktop

    tab, drawing = inspector.labelling, QEventLoop()
    inspector.tabs.setCurrentWidget(tab)
    tab.sample.click()
    desktop.wait_for_tasks()
    desktop.pause(2)
    canvas.mapCanvasRefreshed.connect(drawing.quit)

    def press() -> None:
        tab.choices.buttons[0].click()
        drawing.exec()

    return [timed(press)[0] for _ in range(30)]


def in_desktop() -> None:
    from qgis.core import QgsProject, QgsRasterLayer
    from qgis.PyQt.QtWidgets import QApplication
    from qgis.utils import iface, plugin_times

    from harness import desktop

    def click(inspector: Any, point: Any) -> None:
        inspector.click(point)
        QApplication.processEvents()  # the deferred drawing
        inspector.repaint()

    desktop.arrange_window()
    rows, tab_rows = [], []
    for side in SIDES:
        QgsProject.instance().clear()
        layer = QgsProject.instance().addMapLayer(
            QgsRasterLayer(f"{os.environ['RESULTS']}/{side}.tif", "map")
        )
        inspector = desktop.open_inspector()
        desktop.zoom_to(layer)
        desktop.pause(2)
        places = side // 512 * 256 + np.random.default_rng(0).integers(256, size=(30, 2))
        times = []
        for place in places.tolist():
            times.append(
                1000 * timed(partial(click, inspector, desktop.pixel_centre(layer, *place)))[0]
            )
            if inspector.pixel.shown is None:
                raise RuntimeError(inspector.pixel.message.text())
        rows.append(
            (
                f"{side} × {side}",
                *(f"{one:.0f} ms" for one in (times[0], np.median(times), max(times[1:]))),
            )
        )
        pictures, _ = timed(partial(show_categories, inspector))
        keys = label_times(inspector, iface.mapCanvas())
        seconds = pictures, np.median(keys), max(keys)
        tab_rows.append((f"{side} × {side}", *(f"{1000 * one:.0f} ms" for one in seconds)))
    print_table(("Scene", "Categories with pictures", "Key, median of 30", "Slowest key"), tab_rows)
    print_table(
        ("Scene, with an added source", "First click", "Median of 30", "Slowest later click"), rows
    )
    print(
        f"Start-up, as QGIS times it: PixelUQ {plugin_times['pixeluq']}, Processing "
        f"{plugin_times['processing']}."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        make_results(Path(name))
        print(
            harness.run_desktop(Path(name), "benchmarks.inspector:in_desktop", {"RESULTS": name})[1]
        )


if __name__ == "__main__":
    main()
