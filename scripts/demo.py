"""make demo: the main job through QGIS, on a synthetic scene or on $INPUT and $ADDED."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import ROOT, start_headless
from harness.synthetic import CLASSES, write_place

_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL", "BASE_CATEGORY")


def run_demo(
    folder: Path, image: str = "", added: str = "", categories: str = ""
) -> dict[str, Any]:
    """Fill the current project, and give its layers by parameter name."""
    import processing
    from qgis.core import QgsProcessingFeedback, QgsProject, QgsRasterLayer

    class Printed(QgsProcessingFeedback):
        def pushInfo(self, text: str) -> None:  # noqa: N802
            if not text.startswith("Results: "):
                print(text)

        pushWarning = pushInfo  # noqa: N815

        def reportError(self, _text: str, _fatal: bool = False) -> None:  # noqa: N802
            """It is raised too."""

    folder.mkdir(exist_ok=True)
    if not image:
        image, added = map(str, write_place(folder))
        categories = categories or str(len(CLASSES))
    sources = {
        name: os.path.abspath(path) for name, path in (("INPUT", image), ("ADDED", added)) if path
    }
    layers = {name: QgsRasterLayer(path, Path(path).stem) for name, path in sources.items()}
    project = QgsProject.instance()
    project.addMapLayers([layer for layer in layers.values() if layer.isValid()])
    outputs = {name: str(folder / f"{name.lower()}.tif") for name in _LAYERS[: 5 if added else 4]}
    settings = {"CATEGORIES": categories or 5, "REPORT": str(folder / "report.html")}
    results = processing.run("pixeluq:classify", sources | outputs | settings, feedback=Printed())
    for name in reversed(outputs):
        layer = layers[name] = QgsRasterLayer(results[name])
        layer.setName(layer.dataProvider().generateBandName(1).split(": ", 1)[-1])
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer).setItemVisibilityChecked(name == "CATEGORY")
    project.setCrs(layers["INPUT"].crs())
    return layers


def save_picture(layers: dict[str, Any], path: Path) -> None:
    """Each layer as QGIS draws it: the inputs above, the four results below."""
    import numpy as np
    from matplotlib.figure import Figure
    from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings
    from qgis.PyQt.QtCore import QSize
    from qgis.PyQt.QtGui import QImage

    extent = layers["INPUT"].extent()
    aspect = min(2, max(0.4, extent.height() / extent.width()))
    figure = Figure((12, 6 * aspect + 0.7), layout="constrained")
    for place, name in enumerate(("INPUT", "ADDED", "BASE_CATEGORY", "", *_LAYERS[:4]), 1):
        if name not in layers:
            continue
        settings = QgsMapSettings()
        settings.setLayers([layers[name]])
        settings.setDestinationCrs(layers["INPUT"].crs())
        settings.setOutputSize(QSize(720, round(720 * aspect)))
        settings.setExtent(extent)
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        image = job.renderedImage().convertToFormat(QImage.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
        axes = figure.add_subplot(2, 4, place)
        axes.imshow(pixels.reshape(image.height(), image.width(), 4))
        axes.set_title(layers[name].name()[:42], fontsize=10, parse_math=False)
        axes.set_axis_off()
    figure.savefig(path, dpi=110)


def main() -> int:
    folder = ROOT / "demo"
    image, added, categories = (
        os.path.expanduser(os.environ.get(name, "")) for name in ("INPUT", "ADDED", "CATEGORIES")
    )
    if added and not image:
        print("ADDED needs INPUT: make demo INPUT=image.tif ADDED=height.tif", file=sys.stderr)
        return 2
    from qgis.core import QgsProcessingException, QgsProject, QgsReferencedRectangle

    try:
        layers = run_demo(folder, image, added, categories)
    except QgsProcessingException as error:
        print(error, file=sys.stderr)
        return 1
    save_picture(layers, folder / "layers.png")
    project, first = QgsProject.instance(), layers["INPUT"]
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(first.extent(), first.crs()))
    project.write(str(folder / "demo.qgz"))
    scene = "" if image else "The scene is synthetic. "
    print(f"\n{scene}In demo/: layers.png, report.html, the rasters, and demo.qgz to open in QGIS.")
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as profile:
        alive = start_headless(Path(profile))
        status = main()
    sys.stdout.flush()
    os._exit(status)  # QGIS can crash while Python takes it apart
