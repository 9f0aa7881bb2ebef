"""Takes the manual's pictures: the synthetic scene in the QGIS desktop, with real clicks."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

import harness
from harness.synthetic import (
    CLASSES,
    CROPS,
    TRANSFORM,
    TREE,
    make_later_photo,
    make_place,
    pixel_under,
    write_later_photo,
    write_place,
    write_season,
)

PICTURES = harness.ROOT / "docs" / "images"
_POINTS, _LABELLED, _PLOTS = 120, 37, 2000
_MIDDLE = np.s_[40:200, 100:260]


def _save(widget: Any, name: str) -> None:
    from harness import desktop

    desktop.xdotool("mousemove", 0, 0)
    desktop.pause(1)
    widget.grab().save(str(PICTURES / name))


def _plots(folder: Path, truth: Any, field: str = "class") -> dict[str, str]:
    """The training inputs for random points that take their labels from `truth`."""
    rows, columns = (np.random.default_rng(0).random((_PLOTS, 2)) * truth.shape).astype(int).T
    west, side, _, north, *_ = TRANSFORM
    points = zip(west + side * (columns + 0.5), north - side * (rows + 0.5), truth[rows, columns])
    path = folder / "plots.csv"
    path.write_text(f"x,y,{field}\n" + "".join(f"{x},{y},{label}\n" for x, y, label in points))
    return {"TRAINING": str(path), "FIELD": field}


def _arrange(folder: Path) -> dict[str, Any]:
    """Classify as a user would."""
    import processing
    from qgis.core import QgsProject, QgsRasterLayer

    project = QgsProject.instance()
    photo, height = map(QgsRasterLayer, map(str, write_place(folder)), ("photo", "height"))
    for layer in (height, photo):
        project.layerTreeRoot().findLayer(project.addMapLayer(layer)).setExpanded(False)
    outputs = dict.fromkeys(("CATEGORY", "ENTROPY", "STD", "KL"), "TEMPORARY_OUTPUT")
    inputs = {"INPUT": photo, "ADDED": [height], "CATEGORIES": len(CLASSES)}
    processing.runAndLoadResults("pixeluq:classify", inputs | outputs)
    return _tidied(folder)


def _tidied(folder: Path) -> dict[str, Any]:
    """Clear the window of all but the map. Gives the layers by the first word of their names."""
    from qgis.core import QgsProject
    from qgis.PyQt.QtWidgets import QToolBar
    from qgis.utils import iface

    from harness import desktop

    project, window = QgsProject.instance(), iface.mainWindow()
    project.write(str(folder / "street.qgz"))
    for toolbar in window.findChildren(QToolBar):
        if toolbar.parent() is window:
            toolbar.setVisible(toolbar.objectName() in ("mMapNavToolBar", "mPluginToolBar"))
    window.statusBar().hide()
    desktop.arrange_window(1240, 830)
    return {layer.name().split()[0]: layer for layer in project.mapLayers().values()}


def in_desktop() -> None:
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

    categories = desktop.open_tab("Categories").categories
    codes = range(1, len(CLASSES) + 1)
    names = [CLASSES[np.bincount(truth[mapped == code]).argmax()] for code in codes]
    desktop.click(categories.cards[0].name)
    desktop.type_text("".join(f"{name}\n" for name in names))
    _save(window, "categories.png")
    desktop.click(categories.apply)
    desktop.wait_for_tasks()

    tab = desktop.open_tab("Label").labelling
    tab.count.setValue(_POINTS)
    desktop.click(tab.sample)
    desktop.wait_for_tasks()
    extent, side = layers["photo"].extent(), layers["photo"].rasterUnitsPerPixelX()
    for _ in range(_LABELLED):
        centre = iface.mapCanvas().center()
        offsets = extent.yMaximum() - centre.y(), centre.x() - extent.xMinimum()
        tab.label(CLASSES[truth[tuple(int(one / side) for one in offsets)]])
    tab.storage.hide()  # it would show this machine's folders
    _save(window, "label.png")


def quantity_in_desktop() -> None:
    """Height from the photo alone, learnt from scattered plots."""
    import processing
    from qgis.core import QgsRasterLayer
    from qgis.utils import iface

    from harness import desktop

    folder, height = Path(os.environ["FOLDER"]), make_place().height
    photo = QgsRasterLayer(str(write_place(folder)[0]), "photo")
    # As a field crew writes them down: nothing under half a metre.
    measured = np.where(height < 0.5, 0, height)
    inputs = {"INPUT": photo, "UNIT": "m", **_plots(folder, measured, "height")}
    outputs = dict.fromkeys(("MEAN", "STD", "ABOVE"), "TEMPORARY_OUTPUT")
    processing.runAndLoadResults("pixeluq:regress", inputs | outputs | {"ABOVE_VALUE": 5})
    layers = _tidied(folder)
    mean = gdal.Open(layers["Predicted"].source()).ReadAsArray()
    desktop.open_inspector()
    desktop.zoom_to(layers["Predicted"], 0.53)
    doubtful = np.abs(mean - 4)[_MIDDLE]
    row, column = np.unravel_index(doubtful.argmin(), doubtful.shape)
    desktop.click_pixel(layers["Predicted"], _MIDDLE[1].start + column, _MIDDLE[0].start + row)
    _save(iface.mainWindow(), "quantity.png")


def season_in_desktop() -> None:
    """A crop map from a cloudy series, and a pixel that lacks six of its dates."""
    import processing
    from qgis.utils import iface

    from harness import desktop

    folder = Path(os.environ["FOLDER"])
    season, crops = write_season(folder)
    inputs = {"INPUT": str(season), **_plots(folder, np.array(CROPS)[crops])}
    outputs = dict.fromkeys(("CATEGORY", "ENTROPY", "OBSERVED"), "TEMPORARY_OUTPUT")
    processing.runAndLoadResults("pixeluq:supervisedclassify", inputs | outputs)
    mapped = _tidied(folder)["Class"]
    gaps = np.isnan(gdal.Open(str(season)).ReadAsArray()).sum(axis=0)
    places = np.argwhere(((gaps == 6) & (crops == 1))[_MIDDLE])
    row, column = places[len(places) // 2]
    tab = desktop.open_inspector().pixel
    desktop.zoom_to(mapped, 0.53)
    desktop.click_pixel(mapped, _MIDDLE[1].start + column, _MIDDLE[0].start + row)
    desktop.wait_for(lambda: "usual range" in tab.series_key.text(), 20)
    _save(iface.mainWindow(), "series.png")


def change_in_desktop() -> None:
    """The first point of a sample that lies on a change, away from the edge."""
    import processing
    from qgis.core import QgsProject, QgsRasterLayer
    from qgis.utils import iface

    from harness import desktop

    folder, changed = Path(os.environ["FOLDER"]), make_later_photo()[1]
    before = QgsRasterLayer(str(write_place(folder)[0]), "before")
    after = QgsRasterLayer(str(write_later_photo(folder)), "after")
    for layer in QgsProject.instance().addMapLayers([after, before]):
        QgsProject.instance().layerTreeRoot().findLayer(layer).setExpanded(False)
    outputs = dict.fromkeys(("CATEGORY", "ENTROPY", "STD", "MAGNITUDE"), "TEMPORARY_OUTPUT")
    processing.runAndLoadResults("pixeluq:change", {"INPUT": before, "AFTER": after} | outputs)
    desktop.zoom_to(_tidied(folder)["before"])
    tab = desktop.open_tab("Label").labelling
    desktop.click(tab.sample)
    desktop.wait_for_tasks()
    while not (
        changed[place := pixel_under(*iface.mapCanvas().center())] and place[0] < _MIDDLE[0].stop
    ):
        tab.label("Change" if changed[place] else "No change")
    tab.storage.hide()
    _save(iface.mainWindow(), "change.png")


def parcels_in_desktop() -> None:
    """The street as two tiles of one model, joined, with a grid of plots over one half."""
    import processing
    from qgis.utils import iface

    from harness import desktop

    folder, truth = Path(os.environ["FOLDER"]), make_place().classes
    (photo, lidar), (height, width) = map(str, write_place(folder)), truth.shape
    side = TRANSFORM[1]
    inputs = {"INPUT": photo, "ADDED": [lidar], **_plots(folder, np.array(CLASSES)[truth])}
    model = processing.run("pixeluq:supervisedclassify", inputs | {"CATEGORY": f"{folder}/m.tif"})
    for name, left in (("west", 0), ("east", width // 2)):
        tile = str(folder / f"{name}.tif")
        gdal.Translate(tile, photo, srcWin=[left, 0, width // 2, height])
        inputs = {
            "RESULT": model["CATEGORY"],
            "INPUT": tile,
            "ADDED": [lidar],
            "CATEGORY": f"{folder}/{name}_map.tif",
        }
        processing.runAndLoadResults("pixeluq:apply", inputs)
    _tidied(folder)
    desktop.answer_file_dialog(folder / "street.vrt")
    desktop.click(desktop.open_inspector().join)
    street = _tidied(folder)["street"]
    half = street.extent()
    half.setXMinimum(half.center().x())
    sizes = {"HSPACING": 14 * side, "VSPACING": 20 * side, "TYPE": 2, "CRS": street.crs()}
    plots = processing.run("native:creategrid", sizes | {"EXTENT": half, "OUTPUT": "memory:"})
    outputs = dict.fromkeys(("TABLE", "PARCELS"), "TEMPORARY_OUTPUT")
    processing.runAndLoadResults(
        "pixeluq:areas", {"RESULT": street, "ZONES": plots["OUTPUT"]} | outputs
    )
    desktop.zoom_to(street, 0.6)
    desktop.click_pixel(street, width * 0.4, height * 0.4)
    _save(iface.mainWindow(), "parcels.png")


#: The pictures that each function takes, in a QGIS of its own.
_SESSIONS = {
    in_desktop: ("inspector", "categories", "label"),
    season_in_desktop: ("series",),
    change_in_desktop: ("change",),
    quantity_in_desktop: ("quantity",),
    parcels_in_desktop: ("parcels",),
}


def main(wanted: list[str]) -> int:
    """Takes the pictures that are named, or else all."""
    from PIL import Image

    PICTURES.mkdir(exist_ok=True)
    status = 0
    for function, names in _SESSIONS.items():
        if wanted and set(wanted).isdisjoint(names):
            continue
        with tempfile.TemporaryDirectory() as folder:
            failed, output = harness.run_desktop(
                Path(folder), f"scripts.screenshot:{function.__name__}", {"FOLDER": folder}
            )
        print(output)
        status = status or failed
    for path in PICTURES.glob("*.png"):
        # 256 colours make the file a third of the size.
        if (picture := Image.open(path)).mode != "P":
            few = picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
            few.save(path, optimize=True)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
